"""Letting a process's threads work one after another, because that is quicker than all at once.

Python runs one thread at a time, and passes to another at every call into the database. Among 32 busy threads
that happens some 200 times in each operation, and costs about as much as the operation does.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

LONGEST_TURN = 0.1  # seconds
LONGEST_WAIT = 0.5


@dataclass
class _Turn:
    started_at: float = 0.0
    started: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


class Turnstile:
    """Admits threads in the order of asking. It is no lock: one that takes long is no longer waited for."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._last: _Turn | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Run the block after those of the threads that asked earlier."""
        own = _Turn()
        try:
            with self._guard:
                before, self._last = self._last, own
            if before and before.started.wait(LONGEST_WAIT):
                before.ended.wait(before.started_at + LONGEST_TURN - time.monotonic())
            own.started_at = time.monotonic()
            own.started.set()
            yield
        finally:
            own.started.set()
            own.ended.set()
