"""Running the sweep while the server is up and, between sweeps, extending the index of mentions."""

import logging
from contextlib import suppress
from threading import Event, Thread

from memdesk_store.core.errors import MemdeskError
from memdesk_store.privacy.erasure.mention_index import Indexer
from memdesk_store.privacy.retention import sweep
from memdesk_store.storage.store import SYSTEM, Caller, Store

EVERY_SECONDS = 3_600
INDEXINGS = 60  # from one sweep to the next


class Sweeper(Thread):
    """A daemon thread. If the server stops during an erasure, the next opening of the store finishes it."""

    def __init__(self, store: Store) -> None:
        super().__init__(name="sweeper", daemon=True)
        self._store = store
        self._stopping = Event()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                for tenant in self._store.tenants():
                    sweep(Caller(self._store, SYSTEM, tenant))
            except MemdeskError as error:
                logging.getLogger("memdesk").warning("The sweep failed, and will be tried again: %s", error)
            indexers: dict[str, Indexer] = {}  # new ones, to make good what erasures have destroyed
            for _ in range(INDEXINGS):
                self._index(indexers)
                if self._stopping.wait(EVERY_SECONDS / INDEXINGS):
                    break

    def stop(self) -> None:
        self._stopping.set()
        self.join(5)

    def _index(self, indexers: dict[str, Indexer]) -> None:
        with suppress(MemdeskError):  # a search reads whatever the index lacks
            for tenant in self._store.tenants():
                indexer = indexers.setdefault(tenant, Indexer(self._store, tenant))
                while not self._stopping.is_set() and indexer.advance():
                    pass
