"""Blocking calls, made for a coroutine."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from memdesk_store.core.errors import StorageError

MOST_AT_ONCE = 32

Result = TypeVar("Result")


class Workers:
    """Threads of their own, so that a slow store never fills the event loop's default pool."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MOST_AT_ONCE, "memdesk")
        self._unfinished: dict[Future[Any], object] = {}  # each with its group
        self._lock = threading.RLock()

    def start(self, work: Callable[[], Result], group: object = None) -> Future[Result]:
        """Begin work in the caller's context. Cancelling it prevents it only if it has not begun."""
        with self._lock:
            try:
                future = self._pool.submit(contextvars.copy_context().run, work)
            except RuntimeError:
                raise StorageError("This desk is closed.") from None
            self._unfinished[future] = group
        future.add_done_callback(self._forget)
        return future

    def after(self, group: object, work: Callable[[], Result]) -> Future[Result]:
        """Begin work once all that was started in a group has finished, or with None, all of any group."""

        def wait_and_work() -> Result:
            wait(earlier)  # they are ahead in the pool's queue, so none of them waits for this thread
            return work()

        with self._lock:
            earlier = [future for future, its in self._unfinished.items() if group in (None, its)]
            return self.start(wait_and_work, group)

    def wait(self) -> None:
        """Block until all the work that has been started so far has finished."""
        with self._lock:
            earlier = list(self._unfinished)
        if earlier:
            wait(earlier)

    def close(self, last: Callable[[], None]) -> Future[None]:
        """Take no more work, and do `last` after all the rest."""
        with self._lock:
            closing = self.after(None, last)
            self._pool.shutdown(wait=False)
        return closing

    def _forget(self, future: Future[Any]) -> None:
        with self._lock:
            del self._unfinished[future]


async def finished(future: Future[Result]) -> Result:
    """Wait for work that must be done even if the waiting is cancelled."""
    return await asyncio.shield(asyncio.wrap_future(future))
