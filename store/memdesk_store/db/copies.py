"""Copying a SQLite database while it is in use."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from memdesk_store.files import open_private, sync_folder


def copy(source: Path, destination: Path) -> None:
    """One consistent snapshot, as a single file. Writers do not wait for it."""
    _copy_pages(source, destination, "DELETE")


def read_head(database: Path) -> tuple[str, int]:
    """The checkpoint and the number of key slots of a database that passes SQLite's own check."""
    with closing(_connect(database, "ro")) as connection:
        [(verdict,)] = connection.execute("PRAGMA quick_check(1)")
        head: tuple[str, int] | None = connection.execute("SELECT checkpoint, slots FROM head").fetchone()
    if verdict != "ok" or head is None:
        raise sqlite3.DatabaseError("the file is damaged")
    return head


def replace(database: Path, backup: Path, aside: Path | None) -> None:
    """Put `backup` in place through SQLite, so that open connections see it. The old one goes `aside`."""
    if aside:
        try:
            copy(database, aside)
        except sqlite3.DatabaseError:  # too damaged to copy, so nobody can be using it
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{database}{suffix}").replace(f"{aside}{suffix}")
    _copy_pages(backup, database, "WAL")


def _copy_pages(source: Path, destination: Path, journal: str) -> None:
    if not destination.exists():
        open_private(destination).close()
    with closing(_connect(source, "ro")) as reader, closing(_connect(destination, "rw")) as writer:
        reader.backup(writer)
        writer.execute(f"PRAGMA journal_mode = {journal}")
    sync_folder(destination.parent)


def _connect(database: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.as_uri()}?mode={mode}", uri=True, timeout=30)
