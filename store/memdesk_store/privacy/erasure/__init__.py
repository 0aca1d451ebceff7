"""Erasing by destroying keys, and proving it."""
