"""The one write lock, shared by every thread and process that uses a store."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from itertools import islice, takewhile
from pathlib import Path

import portalocker

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.files import open_private

PATIENCE_SECONDS = 60.0
_GATES = 9  # with more writers than this, the rest reach the first gate in no fixed order
_POLL_SECONDS = 0.001
_TRY = portalocker.LockFlags.EXCLUSIVE | portalocker.LockFlags.NON_BLOCKING


@dataclass(eq=False)
class _Place:
    """One thread's place in the queue."""

    thread: int
    deadline: float
    may_join: bool
    is_first: threading.Event = field(default_factory=threading.Event)


class ThreadQueue:
    """A re-entrant lock for a process's threads, granted in the order of asking.

    Only the thread that has its turn asks for the write lock.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._places: deque[_Place] = deque()  # the first has its turn

    @property
    def waiting(self) -> int:
        """How many threads wait for their turn."""
        return max(0, len(self._places) - 1)

    @property
    def is_mine(self) -> bool:
        """Whether it is the calling thread's turn."""
        with self._guard:
            return bool(self._places) and self._places[0].thread == threading.get_ident()

    @contextmanager
    def turn(self, *, may_join: bool = False, gives_up: bool = True) -> Iterator[float]:
        """Hold the lock for the block, and yield the monotonic time at which this thread's patience ends.

        A thread that `may_join` can get its turn in the middle of another's; see `let_others_join`.
        """
        if self.is_mine:
            yield self._places[0].deadline
            return
        own = _Place(threading.get_ident(), time.monotonic() + PATIENCE_SECONDS, may_join)
        try:
            with self._guard:
                self._places.append(own)
                must_wait = len(self._places) > 1
            if must_wait and not own.is_first.wait(PATIENCE_SECONDS if gives_up else None):
                raise waited_too_long()
            yield own.deadline
        finally:
            self._leave(own)

    def let_others_join(self, most: int) -> int:
        """Lend the turn to the threads next in line that may join. Returns how many, once they are done."""
        with self._guard:
            own, *next_in_line = islice(self._places, most + 1)
            count = len(list(takewhile(lambda place: place.may_join, next_in_line)))
            if not count:
                return 0
            own.is_first.clear()
            self._places.insert(count, self._places.popleft())
            self._places[0].is_first.set()
        try:
            own.is_first.wait()
        finally:
            own.is_first.wait()  # after Ctrl+C too, or the caller would clean up under another's hands
        return count

    def _leave(self, place: _Place) -> None:
        with self._guard:
            if place in self._places:
                self._places.remove(place)
            if self._places:
                self._places[0].is_first.set()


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
        with self.threads.turn(gives_up=False):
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
