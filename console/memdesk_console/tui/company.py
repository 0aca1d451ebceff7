"""Colleagues who work on the same queue."""

import asyncio
from contextlib import suppress

from memdesk import Desk, MemdeskError
from memdesk_store.review import presence

EVERY = 3  # seconds between two signs of life


class Company:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._told: str | None = None
        self._in_turn = asyncio.Lock()
        self.open_here: str | None = None  # a memory's id
        self.taken: dict[str, str] = {}  # by a memory's id: who else has it open

    @property
    def has_news(self) -> bool:
        return self.open_here != self._told

    async def exchange(self) -> None:
        """Say which memory is open here, and learn which are open elsewhere."""
        async with self._in_turn:
            self._told, viewers = self.open_here, list[presence.Viewer]()
            with suppress(MemdeskError):  # it is only advice, and reading the rows reports the failure
                viewers = await asyncio.to_thread(self._desk.look_at, self._told)
            taken = presence.by_memory(viewers)
            self.taken = {memory: ", ".join(names) for memory, names in taken.items()}
