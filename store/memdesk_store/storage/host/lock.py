"""The one write lock, shared by every thread and process that uses a store."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import portalocker

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.files import open_private

PATIENCE_SECONDS = 60.0
_GATES = 9  # with more writers than this, the rest reach the first gate in no fixed order
_POLL_SECONDS = 0.001
_TRY = portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING


class WriteLock:
    """A re-entrant lock, made of files in `folder`, that is granted in the order of asking.

    Writers queue through a row of lock files, the gates. Each holds one gate until it has the next, so none
    overtakes another. The last gate is the lock itself. A writer that did not have to wait the last time
    takes only the last two gates.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = threading.RLock()
        self._gates: dict[int, FileIO] = {}
        self._held = False
        self._is_crowded = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock for the block. Raises `StorageError` after waiting `PATIENCE_SECONDS`."""
        with self._threads:
            if self._held:
                yield
                return
            lock = self._queue(_GATES if self._is_crowded else 2)
            self._held = True
            try:
                yield
            finally:
                self._held = False
                portalocker.unlock(lock)

    def close(self) -> None:
        """Close the lock files. They are opened again if the lock is taken later."""
        with self._threads:
            while self._gates:
                self._gates.popitem()[1].close()

    def _queue(self, length: int) -> FileIO:
        deadline = time.monotonic() + PATIENCE_SECONDS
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
        f"Another process has been writing to the store for {PATIENCE_SECONDS:.0f} seconds. "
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
