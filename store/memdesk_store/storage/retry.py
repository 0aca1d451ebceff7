"""Trying a piece of work again in the background, until it succeeds."""

import threading
from collections.abc import Callable

from memdesk_store.core.errors import MemdeskError

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 2.0, 30.0


class Retry:
    """A daemon thread that exists only while there is work to do. Each wait is twice the one before."""

    def __init__(self) -> None:
        self.failure: str | None = None  # why the work last failed, until it has succeeded
        self._guard = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_wanted = False  # whether `start` was called after the last try began

    def start(self, work: Callable[[], object], *, after: BaseException | None = None) -> None:
        """See to it that `work` is tried again. `after` is the error that makes this necessary, if known."""
        with self._guard:
            self._is_wanted = True
            if after:
                self.failure = _cause(after)
            if self._thread is None and not self._stopping.is_set():
                self._thread = threading.Thread(target=self._run, args=(work,), name="retry", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Try no more. Waits for a try that is under way."""
        with self._guard:
            self._stopping.set()
            thread = self._thread
        if thread:
            thread.join()

    def _run(self, work: Callable[[], object]) -> None:
        wait = FIRST_WAIT_SECONDS
        while not self._stopping.wait(wait):
            self._is_wanted = False
            try:
                work()
            except Exception as error:  # whatever it is, nobody else would try again
                self.failure, wait = _cause(error), min(wait * 2, LONGEST_WAIT_SECONDS)
                continue
            with self._guard:
                if not self._is_wanted:
                    self.failure = self._thread = None
                    return


def _cause(error: BaseException) -> str:
    """Only our own messages are known to hold no content."""
    return str(error) if isinstance(error, MemdeskError) else f"It was stopped by {type(error).__name__}."
