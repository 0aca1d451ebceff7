"""Running the `memdesk` command in this process, through its real entry point."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from memdesk_console.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


class _Keyboard(io.StringIO):
    def isatty(self):
        return True


def run(*arguments, typed=None):
    """With `typed`, standard input is a terminal at which those lines are entered."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2))
    stdin = io.StringIO() if typed is None else _Keyboard("".join(f"{line}\n" for line in typed))
    with (
        patch.multiple(sys, argv=["memdesk", *map(str, arguments)], stdin=stdin),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
    return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def says(*arguments, **options):
    result = run(*arguments, **options)
    assert result.code == 0, result.err
    return result.out


def as_json(*arguments):
    return json.loads(says(*arguments, "--json"))


def refusal(*arguments, **options):
    """The one plain line with which the command fails."""
    result = run(*arguments, **options)
    assert (result.code, result.out) == (1, "")
    [message] = result.err.splitlines()
    assert message.startswith("memdesk: ")
    return message
