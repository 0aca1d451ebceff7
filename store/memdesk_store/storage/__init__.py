"""Keeping rows, sealed content and the signed log, and committing all three together."""
