"""Running the sweep while the server is up."""

import logging
from threading import Event, Thread

from memdesk_store.core.errors import MemdeskError
from memdesk_store.privacy.retention import sweep
from memdesk_store.storage.store import SYSTEM, Caller, Store

EVERY_SECONDS = 3_600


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
            self._stopping.wait(EVERY_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        self.join(5)
