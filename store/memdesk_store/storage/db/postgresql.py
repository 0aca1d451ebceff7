"""What is particular to keeping the data in PostgreSQL."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import sqlalchemy as sa

from memdesk_store.storage.db.tables import Table
from memdesk_store.storage.host import postgres
from memdesk_store.storage.host.address import Address

# A second lock, in the data's own database. A writer that was killed, or lost the write lock, may still have
# a commit on its way; this waits for it. While it is held nothing else writes, so it needs no snapshot.
BEGIN_WRITING = (
    f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({postgres.LOCK_ID})"
)

_NOT_BY_BYTES = sa.text(
    "SELECT table_name, column_name, data_type FROM information_schema.columns "
    "WHERE table_schema = current_schema() AND table_name = ANY(:tables) "
    "AND data_type IN ('character varying', 'text') AND collation_name IS DISTINCT FROM 'C'"
)


def connect(address: Address) -> sa.Engine:
    """A pool of connections, in which each transaction reads from one snapshot."""

    def open_connection() -> postgres.Connection:
        connection = postgres.connect(address)
        connection.autocommit = False
        return connection

    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=open_connection,
        isolation_level="REPEATABLE READ",
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=-1,
        use_native_hstore=False,
    )
    sa.event.listen(engine, "handle_error", _drop_pool_if_write_refused)
    sa.event.listen(engine, "checkin", _drop_if_read_only)
    return engine


def _drop_pool_if_write_refused(context: sa.engine.ExceptionContext) -> None:
    """After a failover, new connections may lead to the server that takes writes."""
    if isinstance(context.original_exception, postgres.ReadOnlyError):
        context.is_disconnect = True


def _drop_if_read_only(connection: postgres.Connection | None, entry: sa.pool.ConnectionPoolEntry) -> None:
    if connection and postgres.is_read_only(connection):
        entry.invalidate()


def order_text_by_bytes(connection: sa.Connection) -> None:
    """Make every text column sort by its bytes, whatever the database's locale.

    An id's prefix is looked up as a range, and in Danish, say, `aa` sorts after `z`.
    """
    for table, column, kind in connection.execute(
        _NOT_BY_BYTES, {"tables": list(Table.metadata.tables)}
    ).all():
        connection.exec_driver_sql(f'ALTER TABLE "{table}" ALTER "{column}" TYPE {kind} COLLATE "C"')


def drop_everything(connection: sa.Connection) -> None:
    """Drop the store's tables and its trigger functions, in the caller's transaction."""
    is_view = "head" in sa.inspect(connection).get_view_names()  # in format 0001 it is a table
    connection.exec_driver_sql(f"DROP {'VIEW' if is_view else 'TABLE'} IF EXISTS head")
    connection.exec_driver_sql(f"DROP TABLE IF EXISTS alembic_version, {', '.join(Table.metadata.tables)}")
    connection.exec_driver_sql("DROP FUNCTION IF EXISTS refuse_change, refuse_older_writer")


def load(connection: sa.Connection, address: Address, table: sa.Table, rows: Iterable[Sequence[Any]]) -> None:
    """Copy rows into a table as one statement, so that a row may refer to one that comes after it."""
    driver = cast(postgres.Connection, connection.connection.driver_connection)
    columns = ", ".join(f'"{column.name}"' for column in table.columns)
    with postgres.errors(address), driver.cursor() as cursor:
        with cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        cursor.execute(f"ANALYZE {table.name}")
