"""Replacing or removing a memory's words in a Markdown file."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import NamedTuple

from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.errors import InputError
from memdesk_store.text.whitespace import tidy

_GAP = "<!-- -->"  # replaces a removed bullet whose neighbours would otherwise be read as one memory


class FilePassage(NamedTuple):
    """A memory's text in a file, with its first and last line."""

    line: int
    last_line: int
    text: str
    tail: str = ""  # what follows the text and stays, such as a fact's tags


Passages = Callable[[str], Iterable[FilePassage]]


def bullets(content: str) -> Iterable[FilePassage]:
    """Return the passages of a Markdown text that the importer reads as memories."""
    items = outline.items(outline.front_matter(content)[1])
    return [FilePassage(item.line, item.last_line, item.text) for item in items]


def replace(file: TextFile, passages: Passages, old: str, new: str | None) -> None:
    """Rewrite or, if `new` is None, remove each passage that reads as `old`. Marker and indent stay.

    Raises ConflictError if there is none, and InputError if `new` would not be read back as one memory.
    """
    every = list(passages(file.text))
    found = [(passage, below) for passage, below in zip_longest(every, every[1:]) if passage.text == old]
    if not found:
        raise changed_meanwhile(file.path)
    for passage, below in reversed(found):
        first = file.lines[passage.line - 1]
        marker = first[: max(first.rfind(old.partition("\n")[0] + ("" if "\n" in old else passage.tail)), 0)]
        head, *rest = (tidy(new) + passage.tail).split("\n") if new else ("",)
        lines = [marker + head, *(line and " " * len(marker) + line for line in rest)] if new else []
        file.splice(passage.line - 1, passage.last_line, lines)
        if not new and below and below.text != old and all(p.text != below.text for p in passages(file.text)):
            file.splice(passage.line - 1, passage.line - 1, [_GAP])
    if new and all(passage.text != tidy(new) for passage in passages(file.text)):
        raise InputError("The edited text would not read as one memory in this place. Reword it.")


def replace_lines(file: TextFile, old: str, new: str | None) -> bool:
    """Replace or remove the last run of whole lines that reads as `old`. Returns whether there was one."""
    wanted, lines = [line.strip() for line in old.split("\n")], [line.strip() for line in file.lines]
    for start in range(len(lines) - len(wanted), -1, -1):
        if lines[start] == wanted[0] and lines[start : start + len(wanted)] == wanted:
            file.splice(start, start + len(wanted), tidy(new).split("\n") if new else [])
            return True
    return False
