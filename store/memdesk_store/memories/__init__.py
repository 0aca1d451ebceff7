"""Memories and their versions: writing, flagging and reading them."""
