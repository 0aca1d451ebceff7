"""Running a command, and turning each way in which it can fail into one plain line."""

import io
import os
import sys

import typer

from memdesk_console.cli.app import application
from memdesk_console.cli.output import complain
from memdesk_store.core.errors import MemdeskError


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # pipes and files get UTF-8, whatever the locale
    app = application(*sys.argv[1:2])
    try:
        sys.exit(app(prog_name="memdesk", standalone_mode=False))
    except typer.TyperException as error:
        _misused(error)
        sys.exit(error.exit_code)
    except typer.Abort:  # no, Ctrl+C or Ctrl+D at a question
        complain("Stopped, so nothing was done.")
        sys.exit(1)
    except MemdeskError as error:
        complain(str(error))
        sys.exit(1)
    except BrokenPipeError:  # as under `| head`; the interpreter would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:  # such as a full disk behind standard output
        complain(f"{error.strerror or error}.")
        sys.exit(1)


def _misused(error: typer.TyperException) -> None:
    message, context = error.format_message().strip(), getattr(error, "ctx", None)
    if "Usage:" in message:  # a group without a command, which answers with its help
        typer.echo(message, err=True)
    else:
        more = f" See `{context.command_path} --help`." if context else ""
        complain(" ".join(message.split()) + "." * (message[-1] not in ".?") + more)
