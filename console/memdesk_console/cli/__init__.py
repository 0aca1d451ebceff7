"""The `memdesk` command. A command parses, calls one method of `Desk` and prints."""

import io
import os
import sys

from memdesk_console.cli.app import app
from memdesk_console.cli.output import complain
from memdesk_store.errors import MemdeskError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # pipes and files get UTF-8, whatever the locale
    try:
        app(prog_name="memdesk")
    except MemdeskError as error:
        complain(str(error))
        sys.exit(1)
    except BrokenPipeError:  # as under `| head`; the interpreter would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
