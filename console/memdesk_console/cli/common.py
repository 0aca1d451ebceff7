"""What the commands share: options, and opening the store."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from memdesk_console.cli import completion
from memdesk_console.cli.help import Command, Group
from memdesk_console.cli.output import complain
from memdesk_store.core.errors import InputError, RefusedError
from memdesk_store.core.vocabulary import EVIDENCE_SOURCES, KINDS

if TYPE_CHECKING:
    from memdesk import Desk
    from memdesk_store.connectors.folders.overview import FolderReview

_Command = TypeVar("_Command", bound=Callable[..., Any])

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int | None, typer.Option(metavar="N", help="Print at most this many.")]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the log.")]
Subject = Annotated[str | None, typer.Option(metavar="ID", help="A subject's id or alias.")]
MemoryOption = Annotated[
    str | None,
    typer.Option("--memory", metavar="ID", help="A memory's id.", autocompletion=completion.memories),
]
RunOption = Annotated[str | None, typer.Option("--run", metavar="RUN", help="A run's id or label.")]
ProjectOption = Annotated[
    str | None, typer.Option("--project", metavar="NAME", help="A project's name, as `status` lists it.")
]
Repo = Annotated[
    Path | None, typer.Option("--repo", metavar="DIR", help="Check the memories against this repository.")
]
MemoryId = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="ID or ID@VERSION; any unique prefix works.", autocompletion=completion.memories
    ),
]
Key = Annotated[
    str | None,
    typer.Option("--idempotency-key", metavar="KEY", help="With the same key, a repeat changes nothing."),
]
Kind = Annotated[
    str | None,
    typer.Option("--kind", metavar="KIND", help=", ".join(KINDS), autocompletion=completion.words(KINDS)),
]
AgentOption = Annotated[str | None, typer.Option("--agent", metavar="NAME", help="The writing agent.")]
Source = Annotated[
    str | None,
    typer.Option("--source", metavar="SOURCE", help=f"{', '.join(EVIDENCE_SOURCES)}, or an import's format."),
]
Flagged = Annotated[
    bool | None, typer.Option("--flagged/--unflagged", help="With or without a flag.", show_default=False)
]
GroupOption = Annotated[
    str | None,
    typer.Option(
        "--group", metavar="GROUP", help="A group from `inbox --by`, or a member's id for its duplicates."
    ),
]
Filters = Annotated[
    str | None, typer.Option("--filters", metavar="JSON", help="The metadata, kind or dates to match.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


class Commands(typer.Typer):
    """A group of commands that share a heading in the help."""

    def __init__(self, heading: str | None = None, **options: Any) -> None:
        super().__init__(cls=Group, **options)
        self.heading = heading

    def add(self, example: str, name: str | None = None) -> Callable[[_Command], _Command]:
        return self.command(name, cls=Command, rich_help_panel=self.heading, epilog=example)

    def group(self, name: str, help: str) -> "Commands":
        inner = Commands(no_args_is_help=True)
        self.add_typer(inner, name=name, help=help, rich_help_panel=self.heading)
        return inner


@contextmanager
def opened(*, read_only: bool = False) -> Iterator["Desk"]:
    from memdesk import Desk  # here, so that --help and an offline check load no database code

    with Desk(read_only=read_only) as desk:
        if desk.warning:
            complain(desk.warning, "warning")
        yield desk


def folder_at(desk: "Desk", path: str) -> "FolderReview":
    """Return the imported memory folder at a path, or the only one within it."""
    from memdesk_store.connectors.intake.importing import resolved

    given = Path(path) if desk.is_remote else resolved(path)
    within = [folder for folder in desk.folders() if Path(folder.path).is_relative_to(given)]
    found = [folder for folder in within if Path(folder.path) == given] or within
    if len(found) != 1:
        problem = "Several memory folders were" if found else "No memory folder was"
        raise InputError(f"{problem} imported from {given}. `memdesk status` lists them.")
    return desk.folder(found[0].id)


def require_own_store(what: str) -> None:
    """For a command that opens no Desk, and would otherwise act on this machine in place of the server."""
    if os.environ.get("MEMDESK_URL"):
        raise RefusedError(
            f"{what} needs the store's own files. Run it on the server's machine, without MEMDESK_URL."
        )


def text_or_stdin(text: str) -> str:
    """`-` reads standard input, which keeps the text out of the shell's history."""
    return sys.stdin.read().removesuffix("\n") if text == "-" else text


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_file(path: Path) -> str:
    from memdesk_store.connectors.parsing.lines import read_text

    with reading(path):
        return read_text(path, limit=64 * 2**20)


def require_terminal(otherwise: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(otherwise)
