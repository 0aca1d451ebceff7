"""The one write lock, shared by every thread and process that uses a store."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import portalocker

from memdesk_store.errors import StorageError
from memdesk_store.files import open_private

PATIENCE_SECONDS = 60.0
_POLL_SECONDS = 0.001
_TRY = portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING


class WriteLock:
    """Re-entrant and fair.

    A writer holds the gate while it waits for the lock. The writer that has just finished must pass
    the same gate, so it cannot take the lock back from one that was already waiting.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._threads = threading.RLock()
        self._files: tuple[FileIO, FileIO] | None = None
        self._held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._threads:
            if self._held:
                yield
                return
            if self._files is None:
                self._files = (
                    open_private(self._folder / "gate.lock"),
                    open_private(self._folder / "write.lock"),
                )
            gate, lock = self._files
            deadline = time.monotonic() + PATIENCE_SECONDS
            _wait_for(gate, deadline)
            try:
                _wait_for(lock, deadline)
            finally:
                portalocker.unlock(gate)
            self._held = True
            try:
                yield
            finally:
                self._held = False
                portalocker.unlock(lock)

    def close(self) -> None:
        with self._threads:
            for file in self._files or ():
                file.close()
            self._files = None


def waited_too_long() -> StorageError:
    return StorageError(
        f"Another process has been writing to the store for {PATIENCE_SECONDS:.0f} seconds. "
        "Nothing was saved; try again when it has finished."
    )


def _wait_for(file: FileIO, deadline: float) -> None:
    while True:
        try:
            portalocker.lock(file, _TRY)
        except portalocker.AlreadyLocked:
            if time.monotonic() > deadline:
                raise waited_too_long() from None
            time.sleep(_POLL_SECONDS)
        else:
            return
