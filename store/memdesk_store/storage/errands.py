"""Work that goes on after the call which began it has returned."""

import threading
from collections import deque
from collections.abc import Callable

MOST_AT_ONCE = 16


class Errands:
    """Work for daemon threads that end when their store is closed. Each piece must heed `stopping`."""

    def __init__(self) -> None:
        self.stopping = threading.Event()
        self._guard = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._waiting: deque[tuple[Callable[[], object], threading.Event]] = deque()

    def start(self, work: Callable[[], object]) -> threading.Event:
        """Do `work` now, or in its turn. Returns what is set once it is over, or will never begin."""
        over = threading.Event()
        with self._guard:
            if self.stopping.is_set():
                over.set()
            else:
                self._waiting.append((work, over))
                self._begin_next()
        return over

    def stop(self) -> None:
        """Tell them all to stop, and wait until they have."""
        with self._guard:
            self.stopping.set()
            while self._waiting:
                self._waiting.popleft()[1].set()
            under_way = list(self._threads)
        for thread in under_way:
            thread.join()

    def _begin_next(self) -> None:
        if self._waiting and len(self._threads) < MOST_AT_ONCE:
            thread = threading.Thread(
                target=self._do, args=self._waiting.popleft(), name="errand", daemon=True
            )
            thread.start()
            self._threads.append(thread)

    def _do(self, work: Callable[[], object], over: threading.Event) -> None:
        try:
            work()
        finally:
            over.set()
            with self._guard:
                self._threads.remove(threading.current_thread())
                self._begin_next()
