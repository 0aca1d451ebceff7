"""Replacing or removing a memory's words in a Markdown file."""

from collections.abc import Callable
from typing import NamedTuple

from memdesk_store.connectors.importers import handbook
from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.errors import InputError
from memdesk_store.text.memory_index import GAP
from memdesk_store.text.whitespace import tidy

Reading = list[tuple[str, str]]
"""How a file reads: the text and the section of each passage."""


class FilePassage(NamedTuple):
    """A memory's text in a file."""

    line: int
    text: str
    section: str
    tail: str = ""  # what follows the text and stays, such as a fact's tags


Passages = Callable[[str], list[FilePassage]]


def bullets(content: str) -> list[FilePassage]:
    """Return the passages of a Markdown text that the importer reads as memories."""
    items = outline.items(outline.front_matter(content)[1])
    return [FilePassage(item.line, item.text, item.section) for item in items]


def tagged_facts(content: str) -> list[FilePassage]:
    """Return the passages of a handbook, with their tags apart."""
    split = ((passage, *handbook.split_tags(passage.text)) for passage in bullets(content))
    return [passage._replace(text=text, tail=tags) for passage, text, tags in split]


def replace(file: TextFile, passages: Passages, old: str, new: str | None) -> None:
    """Rewrite or, if `new` is None, remove each passage that reads as `old`. Marker and indent stay.

    Raises ConflictError if there is none, and InputError if the file would then read as anything else.
    """

    def read(content: str) -> Reading:
        return [(passage.text, passage.section) for passage in passages(content)]

    every = passages(file.text)
    reading = [(passage.text, passage.section) for passage in every]
    found = [(place, passage) for place, passage in enumerate(every) if passage.text == old]
    if not found:
        raise changed_meanwhile(file.path)
    for place, passage in reversed(found):
        start, lines = passage.line - 1, (old + passage.tail).split("\n")
        reading[place : place + 1] = [(tidy(new), passage.section)] if new else []
        if new:
            marker = file.lines[start][: max(file.lines[start].rfind(lines[0]), 0)]
            file.rewrite(start, lines, (tidy(new) + passage.tail).split("\n"), " " * len(marker))
        else:
            file.splice(start, start + len(lines), [])
        check(file, read, reading, gap_at=None if new else start)


def check(file: TextFile, read: Callable[[str], Reading], wanted: Reading, gap_at: int | None) -> None:
    """Raise InputError unless the file reads as wanted, if need be with a gap where a passage was removed."""
    if read(file.text) == wanted:
        return
    if gap_at is None:
        raise InputError("The edited text would not read as one memory in this place. Reword it.")
    file.splice(gap_at, gap_at, [GAP])
    if read(file.text) != wanted:
        raise InputError("Without it, the text around it would read differently. Remove it by hand.")


def replace_lines(file: TextFile, old: str, new: str | None) -> bool:
    """Replace or remove the last run of whole lines that reads as `old`. Returns whether there was one."""
    wanted, lines = [line.strip() for line in old.split("\n")], [line.strip() for line in file.lines]
    for start in range(len(lines) - len(wanted), -1, -1):
        if lines[start] == wanted[0] and lines[start : start + len(wanted)] == wanted:
            if new:
                file.rewrite(start, old.split("\n"), tidy(new).split("\n"))
            else:
                file.splice(start, start + len(wanted), [])
            return True
    return False
