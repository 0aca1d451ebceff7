"""Following a preview or an erasure while it runs, on this machine or on a server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, NamedTuple

from memdesk_store.core import labels
from memdesk_store.core.errors import MemdeskError

if TYPE_CHECKING:
    from memdesk import Desk

_PAUSE = 0.25  # seconds between two questions to the store


class Progress(NamedTuple):
    words: str
    done: int
    total: int  # 0 if it is not known


@contextmanager
def following(desk: "Desk", show: Callable[[Progress], object]) -> Iterator[None]:
    """Call `show` from another thread, again and again, until the block ends."""
    ended = Event()

    def follow() -> None:
        while not ended.wait(_PAUSE):
            with suppress(MemdeskError):  # the work itself reports a store that cannot be reached
                if now := desk.erasure_progress():
                    show(
                        Progress(labels.erasure_progress(now.stage, now.done, now.total), now.done, now.total)
                    )

    thread = Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
