"""What an empty store offers, and the preview of an import."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.importing import summary
from memdesk_console.render.layout import listed, paragraphs, section
from memdesk_console.render.words import line, plain
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import row
from memdesk_console.tui.query import Query
from memdesk_store.connectors.intake.report import ImportReport

_UNREAD = "Nothing in it has been read. Enter counts what it holds, and you then decide whether to import it."
# Each tool's folder, and the variable that moves it.
_TOOLS = {
    "Claude Code": (".claude", "CLAUDE_CONFIG_DIR"),
    "Codex": (".codex", "CODEX_HOME"),
    "EverOS": (".everos", ""),
    "Hermes": (".hermes", "HERMES_HOME"),
    "OpenClaw": (".openclaw", ""),
}


@dataclass(frozen=True)
class Folder:
    """A file or folder to import. If `path` is empty, the form asks for one."""

    path: str = ""


class Demo:
    pass


@dataclass(eq=False)
class ImportPage(Page):
    """Shows the report of a dry run and, once `call` has done the import, the report of that."""

    NAME = "Import"

    call: Callable[..., ImportReport]
    report: ImportReport

    def fetch(self, query: Query) -> Listing:
        problems = section("Not read", listed(self.report.problems, lambda problem: line(str(problem))))
        return Listing("Import", [], empty=paragraphs(plain(summary(self.report)), problems))


def welcome() -> Listing:
    entries = [
        Entry(
            str(folder),
            row("import", f"{tool}'s memory", line(_short(folder))),
            partial(_card, f"{tool} has a folder on this machine. {_UNREAD}"),
            Folder(str(folder)),
        )
        for tool, folder in _found()
    ]
    other = "Enter asks for a file or folder: mem0, LangGraph, Markdown, CSV, JSON Lines, traces and more."
    demo = "Enter opens six weeks of a support agent's memory, in a store that is deleted when you quit."
    entries += [
        Entry("import", row("import", "a file or folder"), partial(_card, other), Folder()),
        Entry("demo", row("demo", "Look around a sample store"), partial(_card, demo), Demo()),
    ]
    return Listing("Welcome", entries)


def _found() -> Iterator[tuple[str, Path]]:
    for tool, (name, variable) in _TOOLS.items():
        folder = Path(os.environ.get(variable) or Path.home() / name)
        if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            yield tool, folder


def _short(folder: Path) -> str:
    return f"~/{folder.relative_to(Path.home())}" if folder.is_relative_to(Path.home()) else str(folder)


def _card(text: str) -> RenderableType:
    return paragraphs(Text("This store holds no memories yet.", "bold"), Text(text))
