"""Work that goes on after the call which began it has returned."""

import threading
from collections.abc import Callable

MOST_AT_ONCE = 16


class Errands:
    """Daemon threads that end when their store is closed. Each must heed `stopping`."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._guard = threading.Lock()
        self._threads: list[threading.Thread] = []

    def start(self, work: Callable[[], object]) -> threading.Thread | None:
        """Begin `work` and return its thread, or None if too many are under way."""
        with self._guard:
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if len(self._threads) >= MOST_AT_ONCE or self.stopping.is_set():
                return None
            self._threads.append(thread := threading.Thread(target=work, name="errand", daemon=True))
            thread.start()
            return thread

    def stop(self) -> None:
        """Tell them all to stop, and wait until they have."""
        with self._guard:
            self.stopping.set()
        for thread in self._threads:
            thread.join()
