"""Keeping SQLite's connections out of a forked child.

A child inherits SQLite's notes on the locks that the process holds, but not the locks. Even its own new
connections would then write unprotected, and lose commits. So a fork first waits for the transactions under
way, and closes every connection. Each process opens new ones as it needs them.
"""

import os
import sqlite3
import sys
import threading
import time
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa
from typing_extensions import override

from memdesk_store.core.errors import StorageError

PATIENCE_SECONDS = 5.0  # for each transaction, from its start
_POLL_SECONDS = 0.002


class Connection(sqlite3.Connection):
    """A connection that knows whether it is in use."""

    file: Path
    lent_at: float | None = None
    is_closed = False

    @override
    def close(self) -> None:
        self.lent_at = None
        with _lending:  # a fork may be closing it too
            super().close()
            self.is_closed = True


_lending = threading.RLock()  # held throughout a fork
_connections: WeakSet[Connection] = WeakSet()
_inherited: list[Connection] = []  # kept, since closing one would harm the parent


def connect(file: Path, address: str, **options: Any) -> Connection:
    """Open a connection to a file. Refuses if the process was forked while one to that file was in use."""
    file = file.resolve()
    if any(each.file == file for each in _inherited):
        raise StorageError(
            f"This process was forked while its parent was in the middle of using {file}, so it cannot use "
            'that safely. Fork while the store is idle, or start the process with "spawn".'
        )
    with _lending:
        connection = sqlite3.connect(address, factory=Connection, **options)
        connection.file, connection.lent_at = file, time.monotonic()
        _connections.add(connection)
    return connection


def watch(engine: sa.Engine) -> None:
    """Follow the use of an engine's connections, which must come from `connect`."""
    sa.event.listen(engine, "checkout", _lend)
    sa.event.listen(engine, "checkin", _take_back)


def _lend(connection: Connection, *_: object) -> None:
    if connection.lent_at is None:  # a new one is in use already, and a fork may be waiting for it
        with _lending:
            if connection.is_closed:
                raise sa.exc.DisconnectionError  # the pool opens another
            connection.lent_at = time.monotonic()


def _take_back(connection: Connection | None, _: object) -> None:
    if connection:
        connection.lent_at = None


def _before_fork() -> None:
    _lending.acquire()
    for connection in list(_connections):
        while (since := connection.lent_at) and time.monotonic() < since + PATIENCE_SECONDS:
            time.sleep(_POLL_SECONDS)
        if connection.lent_at is None:
            connection.close()


def _in_child() -> None:
    _inherited.extend(connection for connection in _connections if not connection.is_closed)
    _connections.clear()
    _lending.release()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_lending.release, after_in_child=_in_child)
