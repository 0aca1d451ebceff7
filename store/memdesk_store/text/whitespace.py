"""Comparing a memory's text with its copy in a file, whatever an editor has done to the ends of its lines."""

import re


def tidy(text: str) -> str:
    """Return a text with LF for each line end, and no space at the end of a line or around the whole."""
    return "\n".join(line.rstrip() for line in re.split("\r\n|\r|\n", text)).strip()
