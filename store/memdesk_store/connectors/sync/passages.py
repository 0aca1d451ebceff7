"""Replacing or removing a memory's words in a Markdown file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from memdesk_store.connectors.importers import handbook
from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.errors import InputError
from memdesk_store.text.memory_index import GAP
from memdesk_store.text.whitespace import tidy

_MARKER = re.compile(r"[ \t]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?")

Reading = list[tuple[str, str]]
"""How a file reads: the text and the section of each passage."""


class FilePassage(NamedTuple):
    """A memory's text in a file."""

    line: int
    text: str
    section: str
    tail: str = ""  # what follows the text and stays, such as a fact's tags


Passages = Callable[[str], list[FilePassage]]


@dataclass(frozen=True)
class Place:
    """Where and how a removed memory stood. It goes into the log, and so holds no words."""

    line: int | None = None  # of the passage, or of a topic's pointer in the index
    marker: str = "- "
    is_spaced: bool = True  # a blank line followed the topic's front matter
    had_other_fields: bool = False  # its front matter had more than an import keeps
    section_length: int | None = None  # of the headings over a line of the index
    entries_above: int = 0  # under those headings


def marker_of(line: str) -> str:
    """Return a line's indent and, if it is a bullet, its marker."""
    found = _MARKER.match(line)
    assert found
    return found[0]


def bullets(content: str) -> list[FilePassage]:
    """Return the passages of a Markdown text that the importer reads as memories."""
    items = outline.items(outline.front_matter(content)[1])
    return [FilePassage(item.line, item.text, item.section) for item in items]


def tagged_facts(content: str) -> list[FilePassage]:
    """Return the passages of a handbook, with their tags apart."""
    split = ((passage, *handbook.split_tags(passage.text)) for passage in bullets(content))
    return [passage._replace(text=text, tail=tags) for passage, text, tags in split]


def replace(file: TextFile, passages: Passages, old: str, new: str | None) -> Place:
    """Rewrite or, if `new` is None, remove each passage that reads as `old`. Marker and indent stay.

    Returns where the first stood. Raises ConflictError if there is none, and InputError if the file would
    then read as anything else.
    """

    def read(content: str) -> Reading:
        return [(passage.text, passage.section) for passage in passages(content)]

    every = passages(file.text)
    reading = [(passage.text, passage.section) for passage in every]
    found = [(place, passage) for place, passage in enumerate(every) if passage.text == old]
    if not found:
        raise changed_meanwhile(file.path)
    stood = Place(line := found[0][1].line, marker_of(file.lines[line - 1]))
    for place, passage in reversed(found):
        start, lines = passage.line - 1, (old + passage.tail).split("\n")
        reading[place : place + 1] = [(tidy(new), passage.section)] if new else []
        if new:
            marker = file.lines[start][: max(file.lines[start].rfind(lines[0]), 0)]
            file.rewrite(start, lines, (tidy(new) + passage.tail).split("\n"), " " * len(marker))
        else:
            file.splice(start, start + len(lines), [])
        check(file, read, reading, gap_at=None if new else start)
    return stood


def insert(
    file: TextFile,
    read: Callable[[str], list[FilePassage]],
    lines: list[str],
    text: str,
    near: int,
    section: str | None,
) -> bool:
    """Add the lines of a passage at the line `near` or, if that would not read right, elsewhere in its
    section.

    Returns whether there was a place where it reads as `text`, and all the others as before. If `section` is
    None, any will do.
    """
    every = read(file.text)
    before = [(each.text, each.section) for each in every]
    ends = [each.line + each.text.count("\n") for each in every if each.section == section][-1:]
    headings = (
        n + 1 for n, line in enumerate(file.lines) if line[:1] == "#" and line.strip("# ") in (section or "")
    )
    for start in (min(near - 1, len(file.lines)), *ends, *headings, len(file.lines)):
        stop = start + (file.lines[start : start + 1] == [GAP])
        after = read("".join(f"{line}\n" for line in (*file.lines[:start], *lines, *file.lines[stop:])))
        added = [each for each in after if each.line == start + 1]
        others = [(each.text, each.section) for each in after if each.line != start + 1]
        if others == before and [tidy(each.text) for each in added if section in (None, each.section)] == [
            tidy(text)
        ]:
            file.splice(start, stop, lines)
            return True
    return False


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
