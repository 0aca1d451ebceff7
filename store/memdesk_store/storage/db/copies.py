"""Copying a database while it is in use. A copy is one SQLite file, whichever engine the store runs on."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.host.files import open_private, replacing, sync_folder


def copy(source: Path | Address, destination: Path) -> None:
    """Write one consistent snapshot of a database to a SQLite file.

    Writers do not wait for it, and the file gets its name only once it is whole.
    """
    try:
        with replacing(destination, ".part") as draft:
            if isinstance(source, Path):
                _copy_pages(source, draft, "DELETE")
            else:
                _dump(source, draft)
    except (sqlite3.OperationalError, sa.exc.OperationalError) as error:  # such as a full disk, at either end
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise StorageError(f"Cannot copy {source} to {destination}: {cause}.") from error


def read_head(database: Path) -> tuple[str, int]:
    """The checkpoint and the number of key slots of a database that passes SQLite's own check."""
    with closing(_connect(database, "ro")) as connection:
        [(verdict,)] = connection.execute("PRAGMA integrity_check(1)")
        head: tuple[str, int] | None = connection.execute("SELECT checkpoint, slots FROM head").fetchone()
    if verdict != "ok" or head is None:
        raise sqlite3.DatabaseError("the file is damaged")
    return head


def replace(database: Path | Address, backup: Path, aside: Path | None) -> None:
    """Load `backup` into the database, so that open connections see it. The old data is saved as `aside`."""
    if aside:
        try:
            copy(database, aside)
        except sqlite3.DatabaseError:  # too damaged to copy, so nobody can be using it
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{database}{suffix}").replace(f"{aside}{suffix}")
    if isinstance(database, Address):
        _load(backup, database)
        return
    if not database.exists():
        open_private(database).close()
    _copy_pages(backup, database, "WAL")
    sync_folder(database.parent)


def _copy_pages(source: Path, destination: Path, journal: str) -> None:
    with closing(_connect(source, "ro")) as reader, closing(_connect(destination, "rw")) as writer:
        reader.backup(writer)
        writer.execute(f"PRAGMA journal_mode = {journal}")


def _dump(source: Address, destination: Path) -> None:
    with (
        engine.connected(source) as server,
        engine.connected(destination) as file,
        engine.transaction(server, write=False) as reader,
        engine.transaction(file, write=True) as writer,
    ):
        writer.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        for table in _same_tables(reader, writer):
            with engine.scan(reader, sa.select(table)) as rows:
                for batch in batches(map(dict, rows.mappings())):
                    writer.execute(sa.insert(table), batch)
        writer.commit()


def _load(source: Path, destination: Address) -> None:
    from memdesk_store.storage.db import postgresql  # it needs the driver

    with (
        engine.connected(source) as file,
        engine.connected(destination) as server,
        engine.transaction(file, write=False) as reader,
        engine.transaction(server, write=True) as writer,
    ):
        if engine.revision(writer):
            postgresql.drop_everything(writer)
        for table in _same_tables(reader, writer):
            postgresql.load(writer, destination, table, reader.execute(sa.select(table)))
        writer.commit()


def _same_tables(reader: sa.Connection, writer: sa.Connection) -> list[sa.Table]:
    """Make the reader's tables, which may be of an older format, in the writer's empty database."""
    engine.upgrade(writer, engine.revision(reader) or engine.REVISION)
    found = sa.MetaData()
    found.reflect(writer)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def _connect(database: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.as_uri()}?mode={mode}", uri=True, timeout=30)
