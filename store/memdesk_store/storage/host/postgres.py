"""Connecting to PostgreSQL, for the data and the keys alike. Only stores that live there import this."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from memdesk_store.core.errors import InputError, StorageError
from memdesk_store.storage.host import lock
from memdesk_store.storage.host.address import TRANSACTION_POOLING, Address

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise StorageError("PostgreSQL needs its driver. Run: pip install 'memdesk[postgres]'") from None

Connection = psycopg.Connection[tuple[Any, ...]]
Error = psycopg.Error
ReadOnlyError = psycopg.errors.ReadOnlySqlTransaction  # SQLSTATE 25006

LOCK_ID = "hashtext('memdesk ' || current_schema())"

# Either end notices within half a minute that the other's host has gone, so a lock cannot outlive its holder.
_DEFAULTS = {
    "application_name": "memdesk",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SESSION = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 30000;
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 3; SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
"""


def connect(address: Address) -> Connection:
    """Open a connection in autocommit, with the settings that the store relies on."""
    try:
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(address.url) | {"client_encoding": "UTF8"}
    except psycopg.ProgrammingError:  # its message would quote the password
        raise InputError(
            f"The address of {address} has an unknown option, or a % that is not written as %25."
        ) from None
    with errors(address):
        connection = psycopg.connect(autocommit=True, **options)
        connection.execute(f"{_SESSION} SET lock_timeout = {max(1, int(lock.PATIENCE_SECONDS * 1000))}")
    return connection


def is_read_only(connection: Connection) -> bool:
    """Whether the server has reported that this session cannot write.

    Such a connection is not kept for later, as it can stay read-only when its address takes writes again.
    """
    reported = ("default_transaction_read_only", "in_hot_standby")
    return not connection.closed and "on" in map(connection.info.parameter_status, reported)


@contextmanager
def errors(address: Address) -> Iterator[None]:
    """Turn the driver's errors in the block into a `StorageError` that shows no password."""
    try:
        yield
    except psycopg.errors.LockNotAvailable:
        raise lock.waited_too_long() from None
    except psycopg.Error as error:
        raise StorageError(address.explain(error)) from None


def ask(address: Address, question: str) -> tuple[Any, ...]:
    """Run a query that gives one row, on a connection of its own, and return that row."""
    with errors(address), closing(connect(address)) as connection:
        [row] = connection.execute(question)
    return row


def check_apart(data: Address, keys: Address) -> None:
    """Raise `InputError` if the two addresses lead to the same database."""
    which = "SELECT pg_postmaster_start_time(), current_database()"
    if ask(data, which) == ask(keys, which):
        raise InputError(
            "MEMDESK_KEYS and MEMDESK_DATABASE_URL name the same database, so every dump of the data would "
            "hold its keys. Give the keys a database of their own."
        )


class AdvisoryLock:
    """The write lock across hosts: re-entrant, and granted in the order of asking.

    It ends with its connection. Whoever holds it uses the key database through that same connection, which
    is never reopened meanwhile, so a writer that has lost the lock fails at its next step.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self.threads = lock.ThreadQueue()
        self._connection: Connection | None = None
        self._held = False
        self._refused_a_write = False

    @property
    def is_mine(self) -> bool:
        """Whether the calling thread holds the lock."""
        return self.threads.is_mine and self._held

    @contextmanager
    def held(self) -> Iterator[Connection]:
        """Hold the lock for the block, and yield the connection that holds it."""
        with self.threads.turn() as deadline:
            outer = self._connection if self._held else None
            connection = outer or self._acquire(deadline)
            self._held = True
            try:
                yield connection
            except ReadOnlyError:
                self._refused_a_write = True
                raise
            finally:
                if outer is None:
                    self._held = False
                    self._release(connection)

    def close(self) -> None:
        """Close the lock's connection. Another is opened if the lock is taken later."""
        with self.threads.turn(gives_up=False):
            if self._connection:
                self._connection.close()
            self._connection, self._refused_a_write = None, False

    def _acquire(self, deadline: float) -> Connection:
        milliseconds = max(1, int((deadline - time.monotonic()) * 1000))
        take = f"SET LOCAL lock_timeout = {milliseconds}; SELECT pg_advisory_lock({LOCK_ID})"
        try:
            with errors(self._address):
                if self._connection:
                    try:
                        return self._connection.execute(take).connection
                    except psycopg.OperationalError:
                        if not self._connection.closed:  # else the server has restarted since the last write
                            raise
                self._connection = connect(self._address)
                _require_own_session(self._connection, self._address)
                return self._connection.execute(take).connection
        except BaseException:
            self.close()  # an interrupt may have come just as the lock was granted
            raise

    def _release(self, connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.execute("SELECT pg_advisory_unlock_all()")
            if not (self._refused_a_write or is_read_only(connection)):
                return
        self.close()


def _require_own_session(connection: Connection, address: Address) -> None:
    """Raise `StorageError` if a pooler lends this connection's session, and so its lock, to other clients."""
    which = "SELECT pg_backend_pid()"
    [session] = connection.execute(which)
    is_pooled = session != (connection.info.backend_pid,)  # a pooler makes up the id that it announces
    if is_pooled and (ask(address, which) == session or connection.execute(which).fetchone() != session):
        raise StorageError(
            f"Cannot use the database {address}: its sessions are shared. {TRANSACTION_POOLING}"
        )
