"""Connecting to the database and keeping its schema current."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa

from memdesk_store.errors import StorageError

REVISION = "0001"
MIGRATIONS = Path(__file__).parent / "migrations"

_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "fullfsync = ON", "temp_store = MEMORY")


def connect(database: Path) -> sa.Engine:
    """An engine whose transactions begin only when `begin` says so."""

    def open_connection() -> sqlite3.Connection:
        # mode=rw: a database that has gone missing is an error, never a new empty one.
        address = f"{database.as_uri()}?mode=rw"
        connection = sqlite3.connect(
            address, uri=True, timeout=30, isolation_level=None, check_same_thread=False
        )
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return sa.create_engine("sqlite://", creator=open_connection, poolclass=sa.QueuePool, max_overflow=-1)


def begin(connection: sa.Connection, *, write: bool) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")


def is_current(engine: sa.Engine) -> bool:
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return False
        revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision and revision > REVISION:
        raise StorageError(f"This store has format {revision}, from a newer Memdesk. Upgrade to open it.")
    return bool(revision == REVISION)


def migrate(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        begin(connection, write=True)
        upgrade(connection)
        connection.commit()


def upgrade(connection: sa.Connection) -> None:
    # Alembic is slow to import, and nearly every start finds the schema current.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, REVISION)
