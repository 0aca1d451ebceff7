"""Connecting to the database, SQLite or PostgreSQL, and keeping its schema current."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.db import forking
from memdesk_store.storage.db.prepared import driver_of
from memdesk_store.storage.host.address import Address

REVISION = "0002"
MIGRATIONS = Path(__file__).parent / "migrations"

_PRAGMAS = (
    "foreign_keys = ON",
    "synchronous = FULL",
    "fullfsync = ON",
    "temp_store = MEMORY",
    "cache_size = -16384",  # KiB; in a large store, one batch of an import changes half as much
)


def connect(database: Path | Address) -> sa.Engine:
    """A pool of connections to a SQLite file, which must exist, or to PostgreSQL. See `transaction`."""
    if isinstance(database, Address):
        from memdesk_store.storage.db import postgresql  # it needs the driver

        return postgresql.connect(database)

    def open_connection() -> sqlite3.Connection:
        # mode=rw: a database that has gone missing is an error, never a new empty one.
        address = f"{database.as_uri()}?mode=rw"
        connection = forking.connect(
            database, address, uri=True, timeout=30, isolation_level=None, check_same_thread=False
        )
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    engine = sa.create_engine(
        "sqlite://",
        creator=open_connection,
        poolclass=sa.QueuePool,
        pool_size=32,  # a new connection parses the schema, which takes longer than most writes
        max_overflow=-1,
        pool_use_lifo=True,  # the connection that wrote last is the only one whose cache is still valid
    )
    forking.watch(engine)
    return engine


@contextmanager
def connected(database: Path | Address) -> Iterator[sa.Engine]:
    """Like `connect`, but the pool is closed after the block."""
    engine = connect(database)
    try:
        yield engine
    finally:
        engine.dispose()


def is_sqlite(user: sa.Engine | sa.Connection) -> bool:
    """Whether an engine or a connection is to SQLite rather than PostgreSQL."""
    return user.dialect.name == "sqlite"


@contextmanager
def transaction(engine: sa.Engine, *, write: bool) -> Iterator[sa.Connection]:
    """One consistent view of the data. What is written is rolled back unless it is committed."""
    with engine.connect() as connection:
        if is_sqlite(connection):
            connection.begin()
            _run(connection, "BEGIN IMMEDIATE" if write else "BEGIN")
        elif write:
            from memdesk_store.storage.db import postgresql

            connection.exec_driver_sql(postgresql.BEGIN_WRITING)
        scans = connection.info["scans"] = set[sa.CursorResult[Any]]()
        try:
            yield connection
        finally:
            _close(scans)
        if not (write or is_sqlite(connection)):
            connection.exec_driver_sql("COMMIT")  # at a rollback, psycopg drops its prepared statements


def set_savepoint(connection: sa.Connection) -> None:
    """Mark a point in the transaction that `end_savepoint` can go back to."""
    _run(connection, "SAVEPOINT one_write")


def end_savepoint(connection: sa.Connection, *, keep: bool) -> None:
    """Keep or undo what was written since the savepoint."""
    _close(connection.info["scans"])
    if not keep:
        _run(connection, "ROLLBACK TO one_write")
    _run(connection, "RELEASE one_write")


def _run(connection: sa.Connection, sql: str) -> None:
    if is_sqlite(connection):  # straight to the driver, since SQLAlchemy would take longer than SQLite does
        driver_of(connection).execute(sql)
    else:
        connection.exec_driver_sql(sql)


def _close(scans: set[sa.CursorResult[Any]]) -> None:
    """Closed any later, a scan would disturb the connection's next user."""
    while scans:
        scans.pop().close()


@contextmanager
def scan(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[sa.CursorResult[Any]]:
    """A result that is fetched as it is read. PostgreSQL would otherwise send all of it at once."""
    scans = connection.info["scans"]
    result = connection.execute(statement, execution_options={"stream_results": True})
    scans.add(result)
    try:
        yield result
    finally:
        if result in scans:
            scans.remove(result)
            result.close()


def has_data(database: Path | Address) -> bool:
    """Whether a store was made here: the SQLite file exists, or PostgreSQL has a checkpoint."""
    if isinstance(database, Path):
        return database.exists()
    with connected(database) as engine, engine.connect() as connection:
        return revision(connection) is not None and bool(
            connection.scalar(sa.text("SELECT count(*) FROM head"))
        )


def revision(connection: sa.Connection) -> str | None:
    """The schema's revision, or None for an empty database.

    Raises `StorageError` for another program's tables, or a schema that is newer than this code.
    """
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        return None
    if not {"alembic_version", "sealed"}.issubset(tables):
        raise StorageError(
            f"The database has tables that are not a store's, such as {tables[0]}. Give Memdesk an empty one."
        )
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if found and found > REVISION:
        raise StorageError(f"This store has format {found}, from a newer Memdesk. Upgrade to open it.")
    return found


def is_current(engine: sa.Engine) -> bool:
    """Whether the schema needs no migration."""
    with engine.connect() as connection:
        return revision(connection) == REVISION


def migrate(engine: sa.Engine) -> None:
    """Create the schema or bring it up to date, in one committed transaction."""
    if is_sqlite(engine):
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with transaction(engine, write=True) as connection:
        upgrade(connection)
        connection.commit()


def upgrade(connection: sa.Connection, to: str = REVISION) -> None:
    """Run the migrations up to the revision `to`, in the caller's transaction."""
    # Alembic is slow to import, and nearly every start finds the schema current.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
    if not is_sqlite(connection):
        from memdesk_store.storage.db import postgresql

        postgresql.order_text_by_bytes(connection)
