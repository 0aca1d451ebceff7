"""Sending each channel its news once, however many servers share the store.

A server claims a channel, sends without holding any lock, and records the outcome. Each of those writes
counts only if the channel's `turn` is still the one that the server read.
"""

from contextlib import suppress
from datetime import timedelta

from memdesk_store.core.errors import StorageError
from memdesk_store.service.notifications import news, sending
from memdesk_store.storage import channel_state
from memdesk_store.storage.channel_state import CHANNELS
from memdesk_store.storage.db.tables import ChannelRow
from memdesk_store.storage.records import ChannelContent
from memdesk_store.storage.store import DEFAULT_TENANT, Store

FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=30), timedelta(hours=1)
CLAIM = timedelta(minutes=5)  # after this, the server that was sending is taken to have died
_MOST_REREAD = 2_000  # events that held no news, before it is worth a write to skip them


class Courier:
    """Delivers for one server. `site` is that server's address, for the links."""

    def __init__(self, store: Store, site: str) -> None:
        self._store, self._site = store, site.rstrip("/")
        # By channel: the turn, and the outcome of a delivery that the store could not take.
        self._unsaved: dict[str, tuple[int, dict[str, object]]] = {}

    def channels(self) -> list[str]:
        """Return the ids of all tenants' channels."""
        with self._store.reading(DEFAULT_TENANT) as tx:
            return [row.id for row in tx.where(ChannelRow, order=[ChannelRow.added_at])]

    def deliver(self, channel_id: str) -> None:
        """Send a channel what is due to it, unless another server is at it or it pauses after a failure."""
        self._save_outcome(channel_id)
        with self._store.reading(DEFAULT_TENANT) as tx:
            channel = next(iter(tx.having(ChannelRow, "id", channel_id)), None)
            if channel is None:
                return
            url = tx.require(ChannelContent, channel.id).url
        turn, unsaved = self._unsaved.get(channel.id, (channel.turn, {}))
        vars(channel).update(unsaved if turn == channel.turn else {})
        if any(until and until > tx.now for until in (channel.busy_until, channel.retry_at)):
            return
        due = news.gather(self._store, channel)
        progress: dict[str, object] = {"seen": due.seen, "told": due.told}
        if not due.lines:
            if due.told != channel.told or due.seen - channel.seen > _MOST_REREAD:
                self._update(channel.id, channel.turn, progress)
            return

        try:
            if not self._update(channel.id, channel.turn, {"busy_until": self._store.clock() + CLAIM}):
                return
            channel.turn += 1
        except StorageError:
            # A full disk is just when an erasure fails. That is worth the risk of two servers both saying so.
            if not due.has_failure:
                raise
        failure = sending.send(url, due.title, due.body(self._site), is_urgent=due.is_urgent)
        now = self._store.clock()
        if failure:
            pause = min(FIRST_PAUSE * 2 ** min(channel.failures, 20), LONGEST_PAUSE)
            progress = {"failures": channel.failures + 1, "retry_at": now + pause}
        else:
            progress |= {"sent_at": now, "failures": 0, "retry_at": None}
            progress |= {"digest_at": now} if due.has_digest else {}
        self._unsaved[channel.id] = (
            channel.turn,
            unsaved | progress | {"failure": failure, "busy_until": None},
        )
        self._save_outcome(channel.id)

    def _save_outcome(self, channel_id: str) -> None:
        if channel_id in self._unsaved:
            with suppress(StorageError):
                self._update(channel_id, *self._unsaved[channel_id])
                del self._unsaved[channel_id]

    def _update(self, channel_id: str, turn: int, changes: dict[str, object]) -> bool:
        unchanged = CHANNELS.c.id == channel_id, CHANNELS.c.turn == turn
        return channel_state.update(self._store, *unchanged, turn=turn + 1, **changes)
