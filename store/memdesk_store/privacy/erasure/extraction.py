"""Getting the text out of a file of any kind, in pieces of bounded size."""

import codecs
import html
import io
import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from memdesk_store.storage.host import unpacking
from memdesk_store.text import decoding

MAX_UNPACKED = 2 * 2**30
MAX_NESTING = 3
_PIECE = 2**20
_OVERLAP = 4096

_SQLITE = b"SQLite format 3\0"
# JSON inside JSON doubles its backslashes, so any number of them is one escape.
_ESCAPE = re.compile(r"\\+(u[dD][89abAB][0-9a-fA-F]{2})\\+(u[0-9a-fA-F]{4})|\\+(u[0-9a-fA-F]{4})|\\+[nrt]")
_ENTITY = re.compile(r"&#?[0-9A-Za-z]{1,8};")


class Piece(NamedTuple):
    text: str
    where: str
    first_line: int | None = None

    def place(self, offset: int) -> str:
        if self.first_line is None:
            return self.where
        line = self.first_line + self.text.count("\n", 0, offset)
        return f"{self.where}, line {line}" if self.where else f"line {line}"


class _File(NamedTuple):
    """A file, or a member of an archive at any depth."""

    name: str
    where: str
    content: "io.BufferedReader[Any] | None"  # None if it is packed: its members follow
    allowance: unpacking.Allowance | None


def pieces(path: Path) -> Iterator[Piece]:
    """All the text of a file and of what is packed in it, with the names of the members.

    Everything is read as UTF-8, since binary data and files of mixed encodings may hold some. What is in
    another encoding is then read again in that one.
    """
    for file in _files(path):
        if file.name:
            yield Piece(file.name, file.where)
        yield from _decoded(file, decoding.UTF8)
    encodings = [decoding.encoding_of(decoding.blocks(f.content) if f.content else ()) for f in _files(path)]
    if set(encodings) != {decoding.UTF8}:
        for file, encoding in zip(_files(path), encodings, strict=False):
            if encoding != decoding.UTF8:
                yield from _decoded(file, encoding)
    with path.open("rb") as stored:
        is_database = stored.read(len(_SQLITE)) == _SQLITE
    if is_database:
        yield from _rows(path)


def unescaped(text: str) -> str:
    """Decode the escapes of JSON, HTML and XML, without adding a line."""

    def from_json(escape: re.Match[str]) -> str:
        character: str = json.loads('"' + "".join(f"\\{code}" for code in escape.groups() if code) + '"')
        return character.replace("\n", " ") or " "

    return _ENTITY.sub(lambda name: html.unescape(name[0]).replace("\n", " "), _ESCAPE.sub(from_json, text))


def _files(path: Path) -> Iterator[_File]:
    refusal = OSError(f"it unpacks to more than {MAX_UNPACKED // 2**30} GiB")
    with path.open("rb") as stored:
        yield from _unpacked(stored, "", "", 0, unpacking.Allowance(MAX_UNPACKED, refusal))


def _unpacked(
    source: Any, name: str, where: str, depth: int, allowance: unpacking.Allowance
) -> Iterator[_File]:
    stream = io.BufferedReader(source)  # to peek: seeking back in a compressed stream starts it again
    packing = unpacking.packing_of(stream.peek(unpacking.HEADER_BYTES))
    yield _File(name, where, None if packing else stream, allowance if depth else None)
    if packing:
        if depth == MAX_NESTING:
            raise OSError(f"archives nest more than {MAX_NESTING} deep")
        for member in unpacking.members(stream, packing, allowance):
            inside = "/".join(filter(None, [where, member.name]))
            with member.open() as inner:
                yield from _unpacked(inner, member.name, inside, depth + 1, allowance)


def _decoded(file: _File, encoding: str) -> Iterator[Piece]:
    if file.content is None:
        return
    is_database = file.content.peek(len(_SQLITE)).startswith(_SQLITE)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    line, carried = 1, ""
    while fresh := file.content.read(_PIECE):
        if file.allowance:
            file.allowance.spend(len(fresh))
        text = carried + decoder.decode(fresh)
        if is_database:
            yield Piece(text, f"{file.where} database pages, free ones included".strip())
        elif "\0" in text:
            yield Piece(text, file.where or "binary data")
        else:
            yield Piece(text, file.where, line)
        carried = text[-_OVERLAP:]
        line += text.count("\n") - carried.count("\n")


def _rows(path: Path) -> Iterator[Piece]:
    """A long value is split over pages, so rows are read as well. `immutable` keeps SQLite from writing."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        database.text_factory = lambda value: value.decode(errors="replace")
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        for (table,) in database.execute(tables).fetchall():
            quoted = table.replace('"', '""')
            for row in database.execute(f'SELECT * FROM "{quoted}"'):
                cells = (
                    cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in row
                )
                yield Piece("\n".join(cells), f"table {table}")
