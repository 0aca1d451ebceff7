"""Getting the text out of a file of any kind, in pieces of bounded size."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import sqlite3
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any, NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZstdError = zstd.ZstdError

MAX_UNPACKED = 2 * 2**30
MAX_NESTING = 3
_PIECE = 2**20
_OVERLAP = 4096

_SQLITE = b"SQLite format 3\0"
_ZIP = b"PK\x03\x04"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
# JSON inside JSON doubles its backslashes, so any number of them is one escape.
_ESCAPE = re.compile(r"\\+(u[dD][89abAB][0-9a-fA-F]{2})\\+(u[0-9a-fA-F]{4})|\\+(u[0-9a-fA-F]{4})|\\+[nrt]")


class Piece(NamedTuple):
    text: str
    where: str
    first_line: int | None = None

    def place(self, offset: int) -> str:
        if self.first_line is None:
            return self.where
        line = self.first_line + self.text.count("\n", 0, offset)
        return f"{self.where}, line {line}" if self.where else f"line {line}"


def pieces(path: Path) -> Iterator[Piece]:
    with path.open("rb") as file:
        is_database = file.read(len(_SQLITE)) == _SQLITE
        file.seek(0)
        yield from _stream(file, "", 0)
    if is_database:
        yield from _rows(path)


def _stream(file: IO[bytes], where: str, depth: int) -> Iterator[Piece]:
    start = file.read(len(_SQLITE))
    file.seek(0)
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None)
    if (unpack or start.startswith(_ZIP)) and depth == MAX_NESTING:
        raise OSError(f"archives nest more than {MAX_NESTING} deep")
    if unpack:
        with unpack(file) as inner:
            yield from _stream(inner, where, depth + 1)
    elif start.startswith(_ZIP):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise _too_large()
            for member in archive.infolist():
                with archive.open(member) as inner:
                    yield from _stream(inner, member.filename, depth + 1)
    elif start == _SQLITE:
        for piece in _decoded(file, where, start, limited=depth > 0):
            yield Piece(piece.text, f"{where} database pages, free ones included".strip())
    else:
        yield from _decoded(file, where, start, limited=depth > 0)


def _decoded(file: IO[bytes], where: str, start: bytes, *, limited: bool) -> Iterator[Piece]:
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    reader = io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8", errors="replace", newline="")
    line, carried, total = 1, "", 0
    while fresh := reader.read(_PIECE):
        total += len(fresh)
        if limited and total > MAX_UNPACKED:
            raise _too_large()
        text = carried + fresh
        is_binary = "\0" in text
        yield Piece(
            _unescaped(text), where or "binary data" if is_binary else where, None if is_binary else line
        )
        carried = text[-_OVERLAP:]
        line += text.count("\n") - carried.count("\n")
    reader.detach()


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
                yield Piece(_unescaped("\n".join(cells)), f"table {table}")


def _unescaped(text: str) -> str:
    """Decode JSON's escapes, without adding a line."""

    def decode(escape: re.Match[str]) -> str:
        character: str = json.loads('"' + "".join(f"\\{code}" for code in escape.groups() if code) + '"')
        return character.replace("\n", " ") or " "

    return _ESCAPE.sub(decode, text) if "\\" in text else text


def _too_large() -> OSError:
    return OSError(f"it unpacks to more than {MAX_UNPACKED // 2**30} GiB")
