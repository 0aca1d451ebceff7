"""Getting the text out of a file of any kind, in pieces of bounded size."""

import codecs
import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure import binary_formats, git_objects
from memdesk_store.privacy.erasure.binary_formats import SQLITE
from memdesk_store.storage.host import unpacking
from memdesk_store.text import decoding, pdf

MAX_UNPACKED = 2 * 2**30
MAX_NESTING = 3
MAX_WHOLE = git_objects.MAX_OBJECT  # for what has to be read into memory
UNREADABLE = (OSError, RuntimeError, UnicodeError, sqlite3.Error, *unpacking.DAMAGE)
"""What reading raises for a file that is damaged, locked or past a limit."""

_START = 2**16
_PIECE = 2**20
_OVERLAP = 4096

_OPAQUE = "not text, and in no format that can be opened, so only plain text in it was searched"
_PDF = "a PDF: the text of its pages was searched, but not its pictures, attachments or earlier revisions"
_TOO_LARGE = f"more than {MAX_WHOLE // 2**20} MiB, which is too much to read at once"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")  # but for those that terminals and old editors use
# An encrypted message, and zlib data, which can be too short to have a control character.
_LOOK_LIKE_TEXT = (b"-----BEGIN PGP MESSAGE", b"-----BEGIN AGE", b"x\x9c", b"x\xda")
# JSON inside JSON doubles its backslashes, so any number of them is one escape.


class Piece(NamedTuple):
    text: str
    where: str
    first_line: int | None = None

    def place(self, offset: int) -> str:
        if self.first_line is None:
            return self.where
        line = self.first_line + self.text.count("\n", 0, offset)
        return f"{self.where}, line {line}" if self.where else f"line {line}"


class Unread(NamedTuple):
    """A file, or a part of one, that may hold text which could not be got out."""

    where: str
    why: str


_Opener = Callable[[], IO[bytes]]


class _File(NamedTuple):
    """A file, or a member of an archive at any depth."""

    name: str
    where: str
    content: "io.BufferedReader[Any] | None"  # None if it is packed: its members follow
    depth: int
    allowance: unpacking.Allowance


def pieces(path: Path) -> Iterator[Piece | Unread]:
    """All the text of a file and of what is packed in it, with the names of the members."""
    yield from _pieces(lambda: path.open("rb"), "", 0, path)


def pieces_in_history(repository: Path) -> Iterator[Piece | Unread]:
    """All the text of a git repository's objects."""
    for found in git_objects.objects(repository, MAX_UNPACKED):
        where = f"{found.kind} {found.id[:12]}"
        if found.data is None:
            yield Unread(where, _TOO_LARGE)
        elif found.kind == "tree":  # names, between binary ids
            yield Piece(found.data.decode(errors="replace"), where)
        else:
            yield from _embedded(found.data, where, 0)


def _pieces(opener: _Opener, where: str, depth: int, path: Path | None = None) -> Iterator[Piece | Unread]:
    """Everything is read as UTF-8, since binary data and files of mixed encodings may hold some. What is in
    another encoding or in a binary format is then read again as that.
    """
    for file in _files(opener, where, depth):
        if file.name:
            yield Piece(file.name, file.where)
        yield from _decoded(file, decoding.UTF8)
    encodings = []
    for file in _files(opener, where, depth):
        encoding = decoding.UTF8
        if file.content:
            start = file.content.read(_START)
            is_document = start.startswith(pdf.MAGIC) or binary_formats.is_office_part(file.name)
            if is_document or start.startswith(SQLITE) or binary_formats.is_trace(start):
                yield from _values(file, start, file.content, None if file.depth else path)
            else:
                blocks = chain(decoding.blocks(io.BytesIO(start)), decoding.blocks(file.content))
                encoding = decoding.encoding_of(blocks)
                if _is_opaque(start, encoding) and not (path and path.name.endswith(_SQLITE_COMPANIONS)):
                    yield Unread(file.where, _OPAQUE)
        encodings.append(encoding)
    if set(encodings) != {decoding.UTF8}:
        for file, encoding in zip(_files(opener, where, depth), encodings, strict=False):
            if encoding != decoding.UTF8:
                yield from _decoded(file, encoding)


def _embedded(data: bytes, where: str, depth: int) -> Iterator[Piece | Unread]:
    """A git object or a database's cell. One that is damaged does not keep the rest from being read."""
    try:
        yield from _pieces(partial(io.BytesIO, data), where, depth)
    except UNREADABLE as error:
        yield Unread(where, str(error))


def _files(opener: _Opener, where: str, depth: int) -> Iterator[_File]:
    refusal = OSError(f"it unpacks to more than {MAX_UNPACKED // 2**30} GiB")
    with opener() as stored:
        yield from _unpacked(stored, "", where, depth, unpacking.Allowance(MAX_UNPACKED, refusal))


def _unpacked(
    source: Any, name: str, where: str, depth: int, allowance: unpacking.Allowance
) -> Iterator[_File]:
    stream = io.BufferedReader(source)  # to peek: seeking back in a compressed stream starts it again
    packing = unpacking.packing_of(stream.peek(unpacking.HEADER_BYTES))
    yield _File(name, where, None if packing else stream, depth, allowance)
    if packing:
        if depth >= MAX_NESTING:
            raise OSError(f"archives nest more than {MAX_NESTING} deep")
        for member in unpacking.members(stream, packing, allowance):
            inside = "/".join(filter(None, [where, member.name]))
            with member.open() as inner:
                yield from _unpacked(inner, member.name, inside, depth + 1, allowance)


def _decoded(file: _File, encoding: str) -> Iterator[Piece]:
    if file.content is None:
        return
    is_database = file.content.peek(len(SQLITE)).startswith(SQLITE)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    line, carried = 1, ""
    while fresh := file.content.read(_PIECE):
        if file.depth:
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


def _is_opaque(start: bytes, encoding: str) -> bool:
    """Whether a file is anything but text. Whatever we cannot recognise may be compressed or encrypted."""
    text = start.decode(encoding, errors="replace")
    is_garbled = text.count("\ufffd") > max(2, len(text) // 100)
    return is_garbled or start.startswith(_LOOK_LIKE_TEXT) or _CONTROL.search(text) is not None


def _values(file: _File, start: bytes, rest: IO[bytes], path: Path | None) -> Iterator[Piece | Unread]:
    """The values in a database, a document or a trace. `path` is given if it is not packed."""
    if path and start.startswith(SQLITE):
        yield from _cells(file, binary_formats.rows_in_file(path))
    elif len(data := start + rest.read(MAX_WHOLE)) > MAX_WHOLE:
        yield Unread(file.where, _TOO_LARGE)
    elif start.startswith(SQLITE):
        yield from _cells(file, binary_formats.rows_in(data))
    elif start.startswith(pdf.MAGIC):
        yield from _pages(file, data)
    elif binary_formats.is_office_part(file.name):
        yield Piece(binary_formats.office_text(decoding.decode(data)), file.where)
    else:
        where = f"{file.where} span attributes".strip()
        yield from (Piece(text, where) for text in binary_formats.trace_strings(data))


def _pages(file: _File, data: bytes) -> Iterator[Piece | Unread]:
    try:
        for number, page in enumerate(pdf.pages(data), 1):
            where = f"{file.where} page {number}".strip()
            yield (
                Unread(where, "damaged")
                if page.fault == "damaged"
                else Piece("\n".join(page.passages), where)
            )
    except InputError as error:
        yield Unread(file.where, f"{_OPAQUE}. {str(error).rstrip('.')}")
    else:
        yield Unread(file.where, _PDF)


def _cells(file: _File, rows: Iterator[binary_formats.Row]) -> Iterator[Piece | Unread]:
    for table, row in rows:
        where = f"{file.where} table {table}".strip()
        texts = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in row)
        yield Piece("\n".join(texts), where)
        for cell in row:
            if isinstance(cell, bytes) and unpacking.packing_of(cell):
                yield from _embedded(cell, where, file.depth + 1)
