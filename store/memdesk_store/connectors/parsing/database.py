"""Reading another tool's SQLite file, without changing it or leaving anything beside it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError

_MAGIC = b"SQLite format 3\0"
_VERSIONS, _WAL, _NO_WAL = slice(18, 20), b"\2\2", b"\1\1"


def columns(file: File, table: str) -> set[str]:
    """A table's columns, or none if the file has no such table. Views are left out: one could run forever."""
    if not file.start.startswith(_MAGIC):
        return set()
    with _opened(file) as database:
        listed = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        if not database.execute(listed, (table,)).fetchone():
            return set()
        return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def rows(file: File, table: str, query: str | None = None) -> Iterator[dict[str, Any]]:
    """A table's rows in the order of their writing, or those of a `query` on it."""
    if not columns(file, table):
        raise InputError(f"{file.path} is not a SQLite database with a table named {table}.")
    with _opened(file) as database:
        found = database.execute(query or f"SELECT * FROM {table}")
        names = [column[0] for column in found.description]
        for row in found:
            yield dict(zip(names, row, strict=True))


def inside(file: File, name: str) -> File:
    """The file itself or, given a tool's folder, the file of this name in it."""
    return File(file.path / name) if file.is_folder else file


@contextmanager
def _opened(file: File) -> Iterator[sqlite3.Connection]:
    try:
        with closing(_connect(file)) as database:
            database.text_factory = lambda value: value.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA temp_store = MEMORY")
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:  # a damaged schema is quoted in the message
        raise InputError(f"Cannot read the database {file.path}: {error}.") from None


def _connect(file: File) -> sqlite3.Connection:
    if file.data is None and _is_stored_plainly(file.path):
        # Even a reader makes files beside a WAL database. Without a WAL, nobody has it open.
        is_idle = file.start[_VERSIONS] == _WAL and not Path(f"{file.path}-wal").exists()
        return sqlite3.connect(f"{file.path.as_uri()}?mode=ro&immutable={int(is_idle)}", uri=True)
    data = bytearray(file.read())
    data[_VERSIONS] = _NO_WAL  # a database in memory can have none
    database = sqlite3.connect(":memory:")
    database.deserialize(data)
    return database


def _is_stored_plainly(path: Path) -> bool:
    with path.open("rb") as stored:
        return stored.read(len(_MAGIC)) == _MAGIC
