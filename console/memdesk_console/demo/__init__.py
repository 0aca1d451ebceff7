"""A throw-away store, filled by a scripted support agent that really runs through the SDK."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from memdesk import Desk
from memdesk_console.demo.shop import Shop
from memdesk_console.demo.story import play
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Store

TOUR = """\
Six weeks of a tea shop's support agent, in a store that is deleted when you stop. Things to try:

  Inbox   A web page has planted an instruction. Reject it.
  Why     Look up ticket-107. Where did the discount come from, and who else was promised one?
  Erase   cleo@example.com has asked to be forgotten. Do it, and keep the receipt.
"""


class _StoryClock:
    """Runs in the past while the story plays, and tells the real time afterwards."""

    def __init__(self) -> None:
        self._pretend: datetime | None = None

    def go_back(self, days: float) -> None:
        self._pretend = datetime.now(UTC) - timedelta(days=days) if days else None

    def __call__(self) -> datetime:
        if self._pretend is None:
            return datetime.now(UTC)
        self._pretend += timedelta(seconds=7)
        return self._pretend


@contextmanager
def demo_store() -> Iterator[Store]:
    clock = _StoryClock()
    clock.go_back(days=42)
    with (
        TemporaryDirectory(prefix="memdesk-demo-") as folder,
        closing(open_store(Home.within(Path(folder)), clock)) as store,
    ):
        play(Shop(Desk(store, actor="demo-reviewer"), clock.go_back))
        clock.go_back(days=0)
        yield store
