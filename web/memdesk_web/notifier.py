"""Sending notifications while the server is up."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from memdesk_store.core.errors import MemdeskError
from memdesk_store.service.notifications import sending
from memdesk_store.service.notifications.delivery import Courier
from memdesk_store.storage.store import Store

EVERY_SECONDS = 10.0


class Notifier(Thread):
    """A daemon thread that looks for news. `site` is the address that its links begin with."""

    def __init__(self, store: Store, site: str) -> None:
        super().__init__(name="notifier", daemon=True)
        self._courier = Courier(store, site)
        self._stopping = Event()
        self._complaints: dict[str, str] = {}

    def run(self) -> None:
        while not self._stopping.is_set():
            with self._carrying_on("any channel"):
                for channel in self._courier.channels():
                    if not self._stopping.is_set():
                        with self._carrying_on(f"channel {channel}"):
                            self._courier.deliver(channel)
            self._stopping.wait(EVERY_SECONDS)

    def stop(self) -> None:
        """Wait for a message that is on its way to be recorded, or the next start would send it again."""
        self._stopping.set()
        self.join(sending.SECONDS + 5)

    @contextmanager
    def _carrying_on(self, whom: str) -> Iterator[None]:
        """Let no error end the thread, and print each once. Only our own messages are sure to hold no URL."""
        try:
            yield
            self._complaints.pop(whom, None)
        except Exception as error:
            cause = str(error) if isinstance(error, MemdeskError) else type(error).__name__
            if self._complaints.get(whom) != cause:
                logging.getLogger("memdesk").warning("Cannot notify %s, and will try again: %s", whom, cause)
            self._complaints[whom] = cause
