"""Blocking calls, made for a coroutine."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from memdesk._per_process import PerProcess
from memdesk_store.core.errors import StorageError

MOST_AT_ONCE = 32

Result = TypeVar("Result")


@dataclass
class _Pool:
    threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(MOST_AT_ONCE, "memdesk"))
    unfinished: dict[Future[Any], object] = field(default_factory=dict)  # each with its group
    lock: threading.RLock = field(default_factory=threading.RLock)


class Workers:
    """Threads of their own, so that a slow store never fills the event loop's default pool."""

    def __init__(self) -> None:
        self._pools = PerProcess(_Pool)

    def start(self, work: Callable[[], Result], group: object = None) -> Future[Result]:
        """Begin work in the caller's context. Cancelling it prevents it only if it has not begun."""
        pool = self._pools.get()
        with pool.lock:
            try:
                future = pool.threads.submit(contextvars.copy_context().run, work)
            except RuntimeError:
                raise StorageError("This desk is closed.") from None
            pool.unfinished[future] = group
        future.add_done_callback(self._forget)
        return future

    def after(self, group: object, work: Callable[[], Result]) -> Future[Result]:
        """Begin work once all that was started in a group has finished, or with None, all of any group."""

        def wait_and_work() -> Result:
            wait(earlier)  # they are ahead in the pool's queue, so none of them waits for this thread
            return work()

        pool = self._pools.get()
        with pool.lock:
            earlier = [future for future, its in pool.unfinished.items() if group in (None, its)]
            return self.start(wait_and_work, group)

    def wait(self) -> None:
        """Block until all the work that has been started so far has finished."""
        pool = self._pools.get()
        with pool.lock:
            earlier = list(pool.unfinished)
        if earlier:
            wait(earlier)

    def close(self, last: Callable[[], None]) -> Future[None]:
        """Take no more work, and do `last` after all the rest."""
        pool = self._pools.get()
        with pool.lock:
            closing = self.after(None, last)
            pool.threads.shutdown(wait=False)
        return closing

    def _forget(self, future: Future[Any]) -> None:
        pool = self._pools.get()
        with pool.lock:
            del pool.unfinished[future]


async def finished(future: Future[Result]) -> Result:
    """Wait for work that must be done even if the waiting is cancelled."""
    return await asyncio.shield(asyncio.wrap_future(future))
