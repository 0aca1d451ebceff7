"""Getting the text out of a file of any kind, in pieces of bounded size."""

import bz2
import codecs
import gzip
import html
import io
import json
import lzma
import re
import sqlite3
import sys
import tarfile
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
_TAR, _TAR_AT = (b"ustar\0", b"ustar  \0"), 257
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
# JSON inside JSON doubles its backslashes, so any number of them is one escape.
_ESCAPE = re.compile(r"\\+(u[dD][89abAB][0-9a-fA-F]{2})\\+(u[0-9a-fA-F]{4})|\\+(u[0-9a-fA-F]{4})|\\+[nrt]")
_ENTITY = re.compile(r"&#?[0-9A-Za-z]{1,8};")

_Members = Iterator[tuple[str, IO[bytes]]]


class Piece(NamedTuple):
    text: str
    where: str
    first_line: int | None = None

    def place(self, offset: int) -> str:
        if self.first_line is None:
            return self.where
        line = self.first_line + self.text.count("\n", 0, offset)
        return f"{self.where}, line {line}" if self.where else f"line {line}"


class _Allowance:
    """What one file may unpack to, in all of its members together."""

    def __init__(self) -> None:
        self._left = MAX_UNPACKED

    def require(self, size: int) -> None:
        if size > self._left:
            raise OSError(f"it unpacks to more than {MAX_UNPACKED // 2**30} GiB")

    def spend(self, size: int) -> None:
        self.require(size)
        self._left -= size


def pieces(path: Path) -> Iterator[Piece]:
    with path.open("rb") as file:
        is_database = file.peek(len(_SQLITE)).startswith(_SQLITE)
        yield from _stream(file, "", 0, _Allowance())
    if is_database:
        yield from _rows(path)


def unescaped(text: str) -> str:
    """Decode the escapes of JSON, HTML and XML, without adding a line."""

    def from_json(escape: re.Match[str]) -> str:
        character: str = json.loads('"' + "".join(f"\\{code}" for code in escape.groups() if code) + '"')
        return character.replace("\n", " ") or " "

    return _ENTITY.sub(lambda name: html.unescape(name[0]).replace("\n", " "), _ESCAPE.sub(from_json, text))


def _stream(source: Any, where: str, depth: int, allowance: _Allowance) -> Iterator[Piece]:
    file = io.BufferedReader(source)  # to peek: seeking back in a compressed stream starts it again
    start = file.peek(tarfile.BLOCKSIZE)
    if members := _members(file, start, allowance):
        if depth == MAX_NESTING:
            raise OSError(f"archives nest more than {MAX_NESTING} deep")
        for name, member in members:
            inside = "/".join(filter(None, [where, name]))
            yield Piece(name, inside)
            yield from _stream(member, inside, depth + 1, allowance)
    else:
        for piece in _decoded(file, where, start, allowance if depth else None):
            pages = f"{where} database pages, free ones included".strip()
            yield Piece(piece.text, pages) if start.startswith(_SQLITE) else piece


def _members(file: IO[bytes], start: bytes, allowance: _Allowance) -> _Members | None:
    """What is packed in the file, or None if it is no archive."""
    if start.startswith(_ZIP):
        return _unzipped(file, allowance)
    if start.startswith(_TAR, _TAR_AT):
        return _untarred(file)
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None)
    return _decompressed(file, unpack) if unpack else None


def _decompressed(file: IO[bytes], unpack: Callable[[IO[bytes]], Any]) -> _Members:
    with unpack(file) as inner:
        yield "", inner


def _unzipped(file: IO[bytes], allowance: _Allowance) -> _Members:
    with zipfile.ZipFile(file) as archive:
        allowance.require(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as inner:
                yield member.filename, inner


def _untarred(file: IO[bytes]) -> _Members:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            if member.isfile() and (inner := archive.extractfile(member)):
                yield member.name, inner


def _decoded(file: IO[bytes], where: str, start: bytes, allowance: _Allowance | None) -> Iterator[Piece]:
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if is_utf16 else "utf-8")(errors="replace")
    line, carried = 1, ""
    while fresh := file.read(_PIECE):
        if allowance:
            allowance.spend(len(fresh))
        text = carried + decoder.decode(fresh)
        yield Piece(text, where or "binary data") if "\0" in text else Piece(text, where, line)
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
