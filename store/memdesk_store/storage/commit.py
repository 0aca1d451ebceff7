"""One commit, and the writes that go into it.

Writes that wait for the lock behind each other share a commit, and so one signature and one wait for the
disk. The first opens it. Each of the others then takes its turn in its own thread, within a savepoint, so
that it can fail alone. None of them returns before the commit is durable.
"""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from types import TracebackType
from typing import Self

import sqlalchemy as sa

from memdesk_store.core.errors import StorageError
from memdesk_store.core.views import Actor
from memdesk_store.storage import standing_orders
from memdesk_store.storage.caches import Caches
from memdesk_store.storage.db import engine
from memdesk_store.storage.host.lock import ThreadQueue
from memdesk_store.storage.log.merkle import Frontier
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

MOST_WRITES = 32  # PostgreSQL slows every reader once a transaction has more than 64 savepoints
_LOST = "The database ended the transaction that this write shared with others. Nothing was saved; try again."
_INTERRUPTED = "Another write, which shared its commit with this one, was interrupted. Try again."


class Commit:
    """The block must make the commit, if there is a `last` write. Leaving it tells the others the outcome."""

    def __init__(self, connection: sa.Connection, caches: Caches, frontier: Frontier) -> None:
        self.connection = connection
        self.last: WriteTransaction | None = None  # of those that logged something
        self._caches, self._start = caches, frontier
        self._orders = ExitStack()
        self._outcome: Future[None] = Future()
        self._breakdown: Exception | None = None  # what left the transaction unusable

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self._outcome.set_result(None)
        else:
            self._outcome.set_exception(_for_others(error))
            if self.last:
                self._caches.forget_from(self._start.size)
        self._orders.__exit__(kind, error, traceback)

    @contextmanager
    def adding(self, reading: ReadTransaction, actor: Actor) -> Iterator[WriteTransaction]:
        """Add a write. If it fails, the caller must undo what it wrote."""
        before = self.last.frontier if self.last else self._start
        tx = WriteTransaction(reading, actor, before.copy())
        try:
            yield tx
            tx.finish()
            if tx.seq > before.size:
                self._orders.enter_context(standing_orders.recorded_with_commit(tx))
                self.last = tx
        except BaseException:
            self._caches.last_write = None  # it shares the rows that this write has changed
            if tx.seq > before.size or tx.memories:
                self._caches.forget_from(before.size)
            raise

    @contextmanager
    def joining(self, reading: ReadTransaction, actor: Actor) -> Iterator[WriteTransaction]:
        """Add a further write. If it fails or logs nothing, the others are as if it had never been."""
        earlier = self.last
        with self._vital():
            engine.set_savepoint(self.connection)
        try:
            with self.adding(reading, actor) as tx:
                yield tx
        except BaseException:
            self._undo(earlier)
            raise
        with self._vital():
            engine.end_savepoint(self.connection, keep=self.last is not earlier)

    def gather(self, threads: ThreadQueue) -> None:
        """Let the writes that are waiting join. Raises if one of them found the transaction lost."""
        room = MOST_WRITES - 1
        while not self._breakdown and (joined := threads.let_others_join(room)):
            room -= joined
        if self._breakdown:
            raise self._breakdown

    def wait(self) -> None:
        """Wait until the commit is durable. Raises what made it fail."""
        self._outcome.result()

    def _undo(self, earlier: WriteTransaction | None) -> None:
        """Until it has worked, nothing may be committed. The failure may have ended the whole transaction."""
        self.last, self._breakdown = earlier, StorageError(_LOST)
        with suppress(sa.exc.SQLAlchemyError, sqlite3.Error):
            engine.end_savepoint(self.connection, keep=False)
            self._breakdown = None

    @contextmanager
    def _vital(self) -> Iterator[None]:
        """A step without which the transaction cannot go on."""
        if self._breakdown:
            raise self._breakdown
        try:
            yield
        except BaseException as error:
            self._breakdown = _for_others(error)
            raise


def _for_others(error: BaseException) -> Exception:
    """Ctrl+C is for the thread that it came to."""
    return error if isinstance(error, Exception) else StorageError(_INTERRUPTED)
