"""The rows that several pages show."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Memory
from memdesk_console.render import memory_card, state_label
from memdesk_console.render.memories import part_at_issue
from memdesk_console.render.words import age, dim, joined, line
from memdesk_console.tui.model import Entry, Link, Page
from memdesk_store.core import labels

STEPS_PREVIEWED = 40  # of a run that is selected but not opened
_WIDEST = 160


def snippet(text: str | None) -> Text:
    return line(text, _WIDEST)


def row(label: Text | str, *rest: Text | str | None, width: int = 11) -> Text:
    """`label` in a column of its own, then the rest."""
    column = dim(label) if isinstance(label, str) else Text.assemble(label)
    column.truncate(width, overflow="ellipsis", pad=True)
    return Text.assemble(column, " ", joined(*rest))


def aside(name: str | None) -> str:
    return line(name or "", 24).plain


def ago(moment: datetime, memory: Memory | None = None) -> str:
    """`memory` is the one that the age is of, or the first of its group."""
    is_undated = memory and memory.source and memory.source.undated and moment >= memory.created_at
    return "undated" if is_undated else f"{age(moment):>4}"


def summary(memory: Memory) -> Text:
    """A memory on one line: an imported file's description if it has one, or else its text."""
    return snippet(part_at_issue(memory) or memory.details.get("description") or memory.text)


def memory_entry(memory: Memory, label: Text | str | None = None, mark: str = "") -> Entry:
    layer = dim(labels.LAYER_OF_MEMORY[memory.layer]) if memory.layer != "long_term" else None
    return Entry(
        memory.ref,
        row(
            state_label(memory.state) if label is None else label,
            dim(mark) if mark else None,
            layer,
            summary(memory),
        ),
        partial(memory_card, memory),
        memory,
        Link("memory", memory.ref),
        aside(memory.subject),
        ago(memory.created_at, memory),
        cursor=memory.id,
        versions=[memory.ref] if memory.state in ("pending", "active") else [],
    )


def numbered(entries: list[Entry], after: int | None) -> list[Entry]:
    """Give each entry its position as its cursor, for a list that the store pages by offset."""
    return [replace(entry, cursor=number) for number, entry in enumerate(entries, (after or 0) + 1)]


def link_entry(label: str, text: str, page: Page, detail: Callable[[], RenderableType] | str) -> Entry:
    """A row that only leads to another page."""
    return Entry(
        label, row(label, text), partial(Text, detail) if isinstance(detail, str) else detail, link=page
    )
