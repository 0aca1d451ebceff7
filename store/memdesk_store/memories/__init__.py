"""Memories and their versions: writing, reviewing and reading them."""
