"""Changing a fact or a pointer in the index of a Claude Code memory folder, and none of its neighbours."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest

from memdesk_store.connectors.importers.claude_code.memory_files import parse_index
from memdesk_store.connectors.sync import passages
from memdesk_store.connectors.sync.passages import FilePassage, Place, Reading
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.errors import InputError
from memdesk_store.text.memory_index import (
    BETWEEN,
    LOADED_BYTES,
    LOADED_LINES,
    Piece,
    are_neighbours,
    links_in,
)
from memdesk_store.text.whitespace import tidy


def change_fact(index: TextFile, old: str, new: str | None) -> Place:
    """Rewrite or, if `new` is None, remove each fact that reads as `old`. Returns where the first stood."""
    every = parse_index(index.text)
    places = [place for place, piece in enumerate(every) if piece.text == old]
    if not places:
        raise changed_meanwhile(index.path)
    stood = _place(index, every, every[places[0]])
    for place in reversed(places):
        _change(index, place, new and tidy(new))
    return stood


def entries(content: str) -> list[FilePassage]:
    """Return an index's facts and pointers as passages."""
    return [FilePassage(piece.entry.line, piece.text, piece.entry.section) for piece in parse_index(content)]


def repoint(index: TextFile, name: str, pointers: list[str]) -> None:
    """Put these in place of the pointers at a topic file, in order. Those left over are removed or added."""
    places = [place for place, piece in enumerate(parse_index(index.text)) if piece.file == name]
    for place, pointer in reversed(list(zip_longest(places, pointers))):
        if place is None:
            _add(index, pointer)
        else:
            _change(index, place, pointer)


def unlist(index: TextFile, name: str, is_topic: Callable[[str], bool]) -> Place:
    """Remove the pointers at a topic file, and return where the first stood.

    A link in their hints stays if it alone lists another topic.
    """
    every = parse_index(index.text)
    stood = next((_place(index, every, piece) for piece in every if piece.file == name), Place())
    listed = {piece.file for piece in every}
    for place, piece in reversed(list(enumerate(every))):
        if piece.file == name:
            links = (link for link in links_in(piece.text) if link.file not in listed and is_topic(link.file))
            kept = {link.file: piece.text[link.start : link.end] for link in links}
            listed.update(kept)
            _change(index, place, None, list(kept.values()) if piece.text == piece.entry.text else [])
    return stood


def relist(index: TextFile, name: str, pointers: list[str], place: Place) -> None:
    """Put back the pointers that `unlist` removed, unless the index points at the file again."""
    if place.line is None or any(piece.file == name for piece in parse_index(index.text)):
        return
    sections = _sections_like(index, place)
    above = [section for section, start in sections.items() if start <= place.line]
    section = above[-1] if above else next(iter(sections), None)
    near = place.line if section is None else _line_in(index, section, sections[section], place)
    for pointer in reversed(pointers):
        if not passages.insert(index, entries, (place.marker + pointer).split("\n"), pointer, near, section):
            _add(index, pointer)


def strayed_to(index: TextFile, name: str, place: Place) -> int | None:
    """Return the line of a pointer that was put back, unless its old heading is the only one it can be."""
    entry = next((piece.entry for piece in parse_index(index.text) if piece.file == name), None)
    if entry is None or place.section_length is None:
        return None
    return None if list(_sections_like(index, place)) == [entry.section] else entry.line


def join(index: TextFile, name: str, follows: str) -> None:
    """Move a topic file's line to the end of another's, if that is still the line above it."""
    every = parse_index(index.text)
    for above, piece in pairwise(every):
        if (above.file, piece.file) == (follows, name) and are_neighbours(above.entry, piece.entry):
            joined = f"{index.lines[above.entry.line - 1].rstrip()}{BETWEEN}{piece.entry.text}"
            index.splice(above.entry.line - 1, piece.entry.line, [joined])
            passages.check(index, lambda content: _reading(parse_index(content)), _reading(every), None)
            return


def split(index: TextFile, name: str) -> None:
    """Begin a new line at a topic file's pointer, if `join` has put it after another."""
    every = parse_index(index.text)
    for above, piece in pairwise(every):
        entry = piece.entry
        if piece.file != name or above.entry is not entry or entry.lines[1:] or not piece.pointer:
            continue
        line, own = index.lines[entry.line - 1], entry.text[piece.pointer.start :]
        if (head := line[: line.rfind(own)]).endswith(BETWEEN):
            before = sum(each.entry is entry for each in every[: every.index(piece)])
            marker = _counted_on(passages.marker_of(line), before)
            index.splice(entry.line - 1, entry.line, [head.removesuffix(BETWEEN), marker + own])
            passages.check(index, lambda content: _reading(parse_index(content)), _reading(every), None)
            return


def is_loaded(index: TextFile, name: str) -> bool:
    """Return whether Claude Code loads enough of the index to reach a pointer at this file."""
    return any(_fits(index.lines[: p.entry.line]) for p in parse_index(index.text) if p.file == name)


def _change(index: TextFile, place: int, new: str | None, links: Sequence[str] = ()) -> None:
    """Replace a piece with `new`, or else with bare `links`."""
    every = parse_index(index.text)
    piece, wanted = every[place], _reading(every)
    entry = piece.entry
    sharing = [each for each in every if each.entry is entry]
    if new == piece.text:
        return
    wanted[place : place + 1] = [(text, entry.section) for text in ([new] if new else links)]
    new = new or ", ".join(links) or None
    if text := _shared(sharing, piece, new) if sharing[1:] else new:
        index.rewrite(entry.line - 1, entry.text.split("\n"), text.split("\n"))
    else:
        index.splice(entry.line - 1, entry.line + entry.text.count("\n"), [])
    gap_at = None if text else entry.line - 1
    passages.check(index, lambda content: _reading(parse_index(content)), wanted, gap_at)


def _place(index: TextFile, every: list[Piece], piece: Piece) -> Place:
    """A pointer that came after another on its line will come back on the next."""
    entry = piece.entry
    is_first = next(each for each in every if each.entry is entry) is piece
    line = entry.line + (0 if is_first else len(entry.lines))
    above = {
        each.entry.line for each in every if each.entry.section == entry.section and each.entry.line < line
    }
    marker = passages.marker_of(index.lines[entry.line - 1])
    return Place(line, marker, section_length=len(entry.section), entries_above=len(above))


def _sections_like(index: TextFile, place: Place) -> dict[str, int]:
    """The sections that a place may have been in, even if empty, each with the line after its heading."""
    starts = {1, *(n + 2 for n, line in enumerate(index.lines) if line.startswith("#"))}
    probed = ((start, entries("\n".join([*index.lines[: start - 1], "- x"]))) for start in starts)
    found = [(start, read[-1].section) for start, read in probed if read]
    sections = dict[str, int]()
    for start, section in sorted([*found, *((each.line, each.section) for each in entries(index.text))]):
        if len(section) == place.section_length:
            sections.setdefault(section, start)
    return sections


def _line_in(index: TextFile, section: str, start: int, place: Place) -> int:
    """The line that comes after as many of a section's entries as it did. It is the old one, if that does."""
    own = {p.entry.line: p.entry for p in parse_index(index.text) if p.entry.section == section}
    above, below = list(own.values())[: place.entries_above], list(own)[place.entries_above :]
    first = above[-1].line + len(above[-1].lines) if above else start
    filled = (n for n, line in enumerate(index.lines, 1) if n >= first and line.strip())
    last = below[0] if below else next(filled, len(index.lines) + 1)
    if place.line and first <= place.line <= last:
        return place.line
    return last if below and not above else first


def _counted_on(marker: str, items: int) -> str:
    """The marker of a list's item that is so many further down."""
    return re.sub(r"\d+", lambda number: str(int(number[0]) + items), marker)


def _shared(sharing: list[Piece], piece: Piece, new: str | None) -> str:
    """An entry of several pointers, with one of them replaced or taken out."""
    text, place = piece.entry.text, sharing.index(piece)
    pointers = [each.pointer for each in sharing if each.pointer]
    label, (_, start, end) = text[: pointers[0].start], pointers[place]
    if new is not None:
        if not new.startswith(label):
            raise InputError(
                "The words before its link are shared with other files' links. Edit them by hand."
            )
        return text[:start] + new.removeprefix(label) + text[end:]
    if pointers[place + 1 :]:
        return text[:start] + text[pointers[place + 1].start :]
    return text[: pointers[place - 1].end]


def _add(index: TextFile, pointer: str) -> None:
    """At the end, unless that is past the load limit."""
    lines, every = f"- {pointer}".split("\n"), parse_index(index.text)
    end = len(index.lines) if _fits([*index.lines, *lines]) or not every else every[0].entry.line - 1
    index.splice(end, end, lines)


def _reading(pieces: list[Piece]) -> Reading:
    return [(tidy(piece.text), piece.entry.section) for piece in pieces]


def _fits(lines: list[str]) -> bool:
    return len(lines) <= LOADED_LINES and sum(len(line.encode()) + 1 for line in lines) <= LOADED_BYTES
