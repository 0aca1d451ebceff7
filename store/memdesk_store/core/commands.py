"""Splitting a command that a person wrote into its arguments."""

import shlex
import sys


def split(command: str) -> list[str]:
    """Return the arguments without their quotes. Raises ValueError for a quote that is not closed.

    On Windows a backslash is part of a path, and only double quotes group.
    """
    if sys.platform != "win32":
        return shlex.split(command)
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters, words.escape, words.quotes = True, "", "", '"'
    return list(words)
