"""Working through the model's queue while a server or the terminal console is up."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from memdesk_store.advice import backlog, client, work
from memdesk_store.core.errors import MemdeskError
from memdesk_store.storage.store import DEFAULT_TENANT, SYSTEM, Caller, Store

EVERY_SECONDS = 1.0
LONGEST_SEARCH_GAP_SECONDS = 5.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 5.0, 300.0  # while no job can be done


@contextmanager
def working(store: Store, tenant: str | None = None) -> Iterator[None]:
    """Do one tenant's jobs, or those of all, until the block ends. Without a model, do nothing."""
    if not client.is_set():
        yield
        return
    (worker := _Worker(store, tenant)).start()
    try:
        yield
    finally:
        worker.stopping.set()
        worker.join()


class _Worker(Thread):
    """Takes a job of each tenant in turn. A call that a stop interrupts is made again later."""

    def __init__(self, store: Store, tenant: str | None) -> None:
        super().__init__(name="model worker", daemon=True)
        self.stopping = Event()
        self._store, self._tenants = store, [tenant] if tenant else []
        self._serves_all = tenant is None
        self._position = -1  # of the log, when the inbox was last searched for work
        self._search_at = 0.0
        self._pauses: dict[str, tuple[float, float]] = {}  # by tenant: until when, and how long that was

    def run(self) -> None:
        complaint = None
        while not self.stopping.is_set():
            try:
                wait, complaint = 0 if self._round() else EVERY_SECONDS, None
            except Exception as error:  # only our own messages are sure to hold no content
                cause = str(error) if isinstance(error, MemdeskError) else type(error).__name__
                if cause != complaint:
                    logging.getLogger("memdesk").warning("The model's work will be tried again: %s", cause)
                wait, complaint = FIRST_PAUSE_SECONDS, cause
            self.stopping.wait(wait)

    def _round(self) -> bool:
        """Return whether there may be more to do at once."""
        self._look_for_work()
        results = [self._next_job(tenant) for tenant in self._tenants if not self.stopping.is_set()]
        return any(result in ("done", "failed", "set_aside") for result in results)

    def _look_for_work(self) -> None:
        """A search reads the whole inbox, so it gets about a twentieth of the time.

        The gap has a limit, since a search may have been slow only because it waited for a lock.
        """
        with self._store.reading(DEFAULT_TENANT) as tx:
            position = tx.position()
        if position != self._position and (began := time.monotonic()) >= self._search_at:
            self._tenants = self._store.tenants() if self._serves_all else self._tenants
            for tenant in self._tenants:
                backlog.queue_waiting(Caller(self._store, SYSTEM, tenant))
            ended = time.monotonic()
            self._position = position
            self._search_at = ended + min(19 * (ended - began), LONGEST_SEARCH_GAP_SECONDS)

    def _next_job(self, tenant: str) -> work.Result:
        until, pause = self._pauses.get(tenant, (0, 0))
        if time.monotonic() < until:
            return "stopped"
        result = work.next_job(Caller(self._store, SYSTEM, tenant), self.stopping).result
        pause = min(max(2 * pause, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS) if result == "stopped" else 0
        self._pauses[tenant] = time.monotonic() + pause, pause
        return result
