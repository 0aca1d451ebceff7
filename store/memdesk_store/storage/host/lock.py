"""The one write lock, shared by every thread and process that uses a store."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from io import FileIO
from pathlib import Path

import portalocker

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.files import open_private

PATIENCE_SECONDS = 60.0
_GATES = 9  # with more writers than this, the rest reach the first gate in no fixed order
_POLL_SECONDS = 0.001
_TRY = portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING


class ThreadQueue:
    """A re-entrant lock for a process's threads, so that one at a time asks for the write lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: set[int] = set()

    @property
    def waiting(self) -> int:
        """How many threads wait for their turn."""
        return len(self._waiting)

    @contextmanager
    def turn(self) -> Iterator[float]:
        """Hold the lock for the block, and yield the monotonic time at which this thread's patience ends."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        self._waiting.add(threading.get_ident())
        try:
            if not self._lock.acquire(timeout=PATIENCE_SECONDS):
                raise waited_too_long()
        finally:
            self._waiting.discard(threading.get_ident())
        try:
            yield deadline
        finally:
            self._lock.release()

    def idle(self) -> AbstractContextManager[bool]:
        """Hold the lock for the block, however long another thread keeps it first."""
        return self._lock


class WriteLock:
    """A re-entrant lock, made of files in `folder`, that is granted in the order of asking.

    Writers queue through a row of lock files, the gates. Each holds one gate until it has the next, so none
    overtakes another. The last gate is the lock itself. A writer that did not have to wait the last time
    takes only the last two gates.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.threads = ThreadQueue()
        self._gates: dict[int, FileIO] = {}
        self._held = False
        self._is_crowded = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock for the block. Raises `StorageError` after waiting `PATIENCE_SECONDS`."""
        with self.threads.turn() as deadline:
            if self._held:
                yield
                return
            lock = self._queue(_GATES if self._is_crowded else 2, deadline)
            self._held = True
            try:
                yield
            finally:
                self._held = False
                portalocker.unlock(lock)

    def close(self) -> None:
        """Close the lock files. They are opened again if the lock is taken later."""
        with self.threads.idle():
            while self._gates:
                self._gates.popitem()[1].close()

    def _queue(self, length: int, deadline: float) -> FileIO:
        first, *rest = map(self._gate, reversed(range(length)))
        self._is_crowded = _wait_for(first, deadline)
        behind = first
        for gate in rest:
            try:
                self._is_crowded |= _wait_for(gate, deadline)
            finally:
                portalocker.unlock(behind)
            behind = gate
        return behind

    def _gate(self, number: int) -> FileIO:
        if number not in self._gates:
            self._gates[number] = open_private(
                self._folder / (f"gate{number}.lock" if number else "write.lock")
            )
        return self._gates[number]


def waited_too_long() -> StorageError:
    """The error for a writer that has given up waiting for the write lock."""
    return StorageError(
        f"Another process or thread has been writing to the store for {PATIENCE_SECONDS:.0f} seconds. "
        "Nothing was saved; try again when it has finished."
    )


def _wait_for(file: FileIO, deadline: float) -> bool:
    """Lock the file. Returns whether another writer had to be waited for."""
    waited = False
    while True:
        try:
            portalocker.lock(file, _TRY)
        except portalocker.AlreadyLocked:
            if time.monotonic() > deadline:
                raise waited_too_long() from None
            waited = True
            time.sleep(_POLL_SECONDS)
        else:
            return waited
