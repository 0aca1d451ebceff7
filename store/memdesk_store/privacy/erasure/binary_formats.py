"""Getting the values out of the binary formats that can be imported: SQLite, OTLP's protobuf and Office's.

The first two store a value with no gap after the one before. In the raw bytes, its first and last word
therefore run into their neighbours, and a short text is not recognised. Office puts markup inside words.
"""

import html
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

SQLITE = b"SQLite format 3\0"

Row = tuple[str, tuple[object, ...]]
"""A table's name, and the cells of one of its rows."""

_VERSIONS, _NO_WAL = slice(18, 20), b"\1\1"
_LENGTH = rb"([\x80-\xff]{0,4}[\x00-\x7f])"
# An attribute's value is field 2 of a pair, and its string is field 1 of that. Each is a tag and a length.
_STRING_ATTRIBUTE = re.compile(rb"\x12(?=" + _LENGTH + rb"\x0a" + _LENGTH + rb")")
_OFFICE_PART = re.compile(r"(?:word|xl|ppt)/.*\.xml")
_TAG = re.compile(r"<(/?)(?:[\w.-]++:)?([\w.-]*+)[^<>]*+>")
# What stands between a paragraph's words and is none of them: deleted text, a field's code, a reading aid.
_ASIDE = re.compile(
    r"<(?:\w++:)?(delText|instrText|rPh|moveFrom|txbxContent|posOffset|oMath)(?: [^<>]*+)?(?<!/)>"
)
_IN_PLACE_OF = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_ENDS_A_TEXT = ("p", "si", "c", "f", "comment")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")


def rows_in_file(path: Path) -> Iterator[Row]:
    """Yield a database's rows as its file has them, and then as its write-ahead log has changed them."""
    yield from _rows(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True))
    if (log := Path(f"{path}-wal")).is_file() and log.stat().st_size:
        has_index = Path(f"{path}-shm").exists()  # otherwise SQLite has to make one
        yield from _rows(sqlite3.connect(f"{path.as_uri()}?mode=ro&readonly_shm={int(has_index)}", uri=True))


def rows_in(data: bytes) -> Iterator[Row]:
    """Yield the rows of a database that was packed in another file."""
    copy = bytearray(data)
    copy[_VERSIONS] = _NO_WAL  # a database in memory can have none
    database = sqlite3.connect(":memory:")
    database.deserialize(copy)
    yield from _rows(database)


def is_trace(start: bytes) -> bool:
    """Return whether a file starts like an OTLP request, with or without its length in front."""
    return b"\x0a" in (start[:1], start[4:5]) and any(trace_strings(start))


def trace_strings(data: bytes) -> Iterator[str]:
    """Yield each attribute that is a string. No span is decoded, so this works on a damaged file too."""
    for found in _STRING_ATTRIBUTE.finditer(data):
        value_size, size = (sum((b & 0x7F) << 7 * n for n, b in enumerate(each)) for each in found.groups())
        if value_size == 1 + len(found[2]) + size:
            yield data[found.end(2) : found.end(2) + size].decode(errors="replace")


def is_office_part(name: str) -> bool:
    """Return whether a member of a zip file holds text of a Word, Excel or PowerPoint file."""
    return _OFFICE_PART.fullmatch(name) is not None


def office_text(xml: str) -> str:
    """Return a part's text as it reads, and after that whatever was set between its words."""
    shown, aside, depth, position = list[str](), list[str](), 0, 0
    for tag in _TAG.finditer(xml):
        if (between := xml[position : tag.start()]).strip() or "\n" not in between:  # or it only indents
            (aside if depth else shown).append(between)
        position, (closes, name) = tag.end(), tag.groups()
        if _ASIDE.fullmatch(f"<{name}>" if closes else tag[0]):
            depth = max(0, depth + (-1 if closes else 1))
        gap = ("\n" if name in _ENDS_A_TEXT else "") if closes else _IN_PLACE_OF.get(name, "")
        (aside if depth else shown).append(gap)
        if name in ("del", "p") and closes:
            aside.append("\n")
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), html.unescape("".join([*shown, "\n", *aside])))


def _rows(database: sqlite3.Connection) -> Iterator[Row]:
    with closing(database):
        database.text_factory = lambda value: value.decode(errors="replace")
        database.execute("PRAGMA trusted_schema = OFF")
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        for (table,) in database.execute(tables).fetchall():
            quoted = table.replace('"', '""')
            yield from ((table, row) for row in database.execute(f'SELECT * FROM "{quoted}"'))
