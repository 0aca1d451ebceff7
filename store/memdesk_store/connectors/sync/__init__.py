"""Carrying decisions back to the tools that memories were imported from."""
