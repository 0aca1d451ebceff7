"""The channels that an admin sets up. A channel's URL is a credential, and no operation returns it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError
from memdesk_store.core.ids import new_id
from memdesk_store.service.notifications import sending
from memdesk_store.storage import channel_state, standing_orders
from memdesk_store.storage.channel_state import CHANNELS
from memdesk_store.storage.db import rows
from memdesk_store.storage.db.tables import ChannelRow
from memdesk_store.storage.records import ChannelContent, EventNote
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

MOST = 10  # in a tenant
MAX_URL = 4_000
SHORTEST_DIGEST, LONGEST_DIGEST = timedelta(minutes=15), timedelta(days=365)


@dataclass(frozen=True)
class Channel:
    """Where notifications go, and how the last one fared."""

    id: str
    name: str
    service: str  # such as "Slack"
    digest: str  # how often it hears of the queue: a length of time, or "never"
    sent_at: datetime | None  # when a message was last accepted
    failure: str | None  # why the last try failed, if it did


def add(caller: Caller, name: str, url: str, *, digest: str = "1d") -> Channel:
    """Add a channel by its Apprise URL. It hears of later flags, and of all that is still outstanding."""
    caller.require()
    name, url = inputs.name(name, "channel's name").strip(), inputs.text(url, "URL", MAX_URL).strip()
    if "://" in name:
        raise InputError(
            "A channel's name is shown and logged, so it may not be a URL. The URL comes second."
        )
    digest = inputs.name(digest, "time between digests").strip()
    if digest != "never" and not SHORTEST_DIGEST <= (inputs.span(digest) or timedelta()) <= LONGEST_DIGEST:
        raise InputError(
            "Give the time between digests as a length from 15m to 365d, such as 4h, or as never."
        )
    content = ChannelContent(name, url, sending.service_of(url), digest)
    with caller.administering() as tx:
        others = [tx.require(ChannelContent, row.id) for row in _rows(tx)]
        if same := next((other for other in others if name == other.name or url == other.url), None):
            shared = "name" if name == same.name else "URL"
            raise ConflictError(f"The channel {same.name!r} has this {shared} already. Remove it first.")
        if len(others) >= MOST:
            raise InputError(f"A tenant has at most {MOST} channels. Remove one first.")
        columns = {"id": new_id("w"), "tenant": tx.tenant, "added_at": tx.now, "seen": tx.seq}
        rows.insert(tx.connection, row := rows.make_row(ChannelRow, columns))
        tx.seal(row.id, content, tx.project_owner())
        tx.log("channel.added", detail={"channel": row.id}, note=EventNote(reason=name))
        return _view(tx, row)


def listing(caller: Caller) -> list[Channel]:
    """List the channels, oldest first."""
    caller.require()
    with caller.reading() as tx:
        return [_view(tx, row) for row in _rows(tx)]


def remove(caller: Caller, channel: str) -> Channel:
    """Send no more to a channel, given by its name or id."""
    with caller.administering() as tx:
        removed = _view(tx, _find(tx, channel))
        standing_orders.record_removed_channel(tx, removed.id)
        drop(tx, removed.id)
        return removed


def drop(tx: WriteTransaction, channel_id: str) -> None:
    """Delete a channel and log that, if this data has it."""
    if tx.connection.execute(sa.delete(CHANNELS).where(CHANNELS.c.id == channel_id)).rowcount:
        content = tx.read(ChannelContent, channel_id)
        tx.log(
            "channel.removed",
            detail={"channel": channel_id},
            note=EventNote(reason=content.name if content else None),
        )


def send_test(caller: Caller, channel: str) -> Channel:
    """Send a test message now. If it was not accepted, the result's `failure` says why."""
    caller.require()
    with caller.reading() as tx:
        row = _find(tx, channel)
        url = tx.require(ChannelContent, row.id).url
    failure = sending.send(url, "Memdesk: a test", "This channel works. Nothing needs to be done.")
    # A channel that works again need not wait out its pause.
    outcome = {} if failure else {"sent_at": tx.now, "failures": 0, "retry_at": None}
    channel_state.update(caller.store, CHANNELS.c.id == row.id, failure=failure, **outcome)
    with caller.reading() as tx:
        return _view(tx, _find(tx, row.id))


def failing(tx: ReadTransaction) -> Iterator[str]:
    """Yield a sentence for each channel whose last message was not delivered."""
    for row in _rows(tx):
        if row.failure:
            yield (
                f"Notifications do not reach the channel {_view(tx, row).name}. {row.failure} "
                "The server keeps trying with whatever is due; an admin can send a test."
            )


def _rows(tx: ReadTransaction) -> list[ChannelRow]:
    return tx.where(ChannelRow, ChannelRow.tenant == tx.tenant, order=[ChannelRow.added_at])


def _find(tx: ReadTransaction, channel: str) -> ChannelRow:
    wanted, known = inputs.name(channel, "channel").strip(), _rows(tx)
    by_name_or_id = {_view(tx, row).name: row for row in known} | {row.id: row for row in known}
    if wanted not in by_name_or_id:
        raise NotFoundError("No channel has this name or id.")
    return by_name_or_id[wanted]


def _view(tx: ReadTransaction, row: ChannelRow) -> Channel:
    content = tx.require(ChannelContent, row.id)
    return Channel(row.id, content.name, content.service, content.digest, row.sent_at, row.failure)
