"""What a channel has yet to hear, as one message of counts and links.

Nothing is queued when something happens, so no write waits for a notification. The news is worked out afresh
from the log and the tables, and from how far the channel has got.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import counted, rough_duration
from memdesk_store.core.ids import receipt_id
from memdesk_store.core.vocabulary import GRAVE_FLAGS, FlagKind
from memdesk_store.memory import filters, screening
from memdesk_store.privacy.erasure import interruptions, requests
from memdesk_store.review import queue
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import ChannelRow, EventRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.log.events import APPROVED_ON_ARRIVAL
from memdesk_store.storage.records import (
    ChannelContent,
    MemoryContent,
    NewerFlags,
    ReceiptBody,
    RecordKind,
)
from memdesk_store.storage.store import SYSTEM, Caller, Store
from memdesk_store.storage.transaction import ReadTransaction

# Flagged memories come in bursts. They wait for a lull, but not for long, and never follow a message closely.
LULL, LONGEST_WAIT, SHORTEST_GAP = timedelta(seconds=30), timedelta(minutes=5), timedelta(minutes=5)

_FLAGGING = ("memory.proposed", "memory.imported", "memory.promoted", "memory.scanned")
_GRAVE: dict[FlagKind, str] = {"secret": "a secret", "instruction": "a planted instruction"}


@dataclass
class News:
    """One message, and how far its channel has got once it is delivered."""

    seen: int
    told: str = ""
    lines: list[tuple[str, str]] = field(default_factory=list)  # each sentence, with the path of its page
    is_urgent: bool = False
    has_failure: bool = False  # of an erasure or a verification
    has_digest: bool = False

    @property
    def title(self) -> str:
        return (
            "Memdesk: something needs attention" if self.is_urgent else "Memdesk: proposals wait for review"
        )

    def body(self, site: str) -> str:
        return "\n\n".join(f"{sentence}\n{site}{path}" for sentence, path in self.lines)


@dataclass
class _Flagged:
    counts: Counter[FlagKind] = field(default_factory=Counter)
    outside_inbox: set[FlagKind] = field(default_factory=set)
    first: timedelta = timedelta.min  # how long ago
    last: timedelta = timedelta.max


def gather(store: Store, channel: ChannelRow) -> News:
    """Return what is due to a channel. With no lines, nothing is."""
    overdue = {each.id for each in requests.listing(Caller(store, SYSTEM, channel.tenant)) if each.overdue}
    with store.reading(channel.tenant) as tx:
        news, told = News(tx.position()), set(channel.told.split())
        # An erasure takes over its request's id, so each trouble is marked with its kind.
        stuck = {f"failed:{row.id}" for row in interruptions.watch(store, tx) if row.tenant == tx.tenant}
        stuck = stuck if store.retry.failure else stuck & told  # another server may have met the error
        unverified = {f"unverified:{channel.unverified_at.timestamp()}"} if channel.unverified_at else set()
        late = {f"overdue:{request}" for request in overdue}
        news.told = " ".join(sorted(stuck | unverified | late))

        if unverified - told:
            news.lines.append(
                ("A verification of the log failed. The store may have been altered.", "/log/verify")
            )
        if new := len(stuck - told):
            news.lines.append((f"{counted(new, 'erasure has', 'erasures have')} failed to finish.", "/"))
        if new := _failed_checks(tx, channel.seen):
            said = f"{counted(new, 'erasure')} failed a check, so some records may still be readable."
            news.lines.append((said, "/receipts"))
        news.has_failure = bool(news.lines)
        if late - told:
            said = f"{counted(len(late), 'erasure request is', 'erasure requests are')} past due."
            news.lines.append((said, "/erase"))

        flagged = _flagged(tx, channel.seen)
        if flagged.counts and not (news.lines or _has_settled(tx, channel, flagged)):
            return News(channel.seen, channel.told)  # a digest waits too, and joins them
        for kind, what in _GRAVE.items():
            if count := flagged.counts[kind]:
                page = "/memories?flagged=true" if kind in flagged.outside_inbox else f"/inbox?show={kind}"
                news.lines.append(
                    (f"{counted(count, 'memory was', 'memories were')} flagged as {what}.", page)
                )
        news.is_urgent = bool(news.lines)

        if digest := _digest(tx, channel):
            news.lines.append((digest, "/inbox"))
            news.has_digest = True
        return news


def _has_settled(tx: ReadTransaction, channel: ChannelRow, flagged: _Flagged) -> bool:
    is_soon = channel.sent_at is not None and tx.now - channel.sent_at < SHORTEST_GAP
    return flagged.first >= LONGEST_WAIT or (flagged.last >= LULL and not is_soon)


def _digest(tx: ReadTransaction, channel: ChannelRow) -> str | None:
    every = inputs.span(tx.require(ChannelContent, channel.id).digest)
    if every is None or (channel.digest_at and tx.now - channel.digest_at < every):
        return None
    waiting, in_inbox = queue.whole(tx), (MemoryRow.tenant == tx.tenant, filters.waiting(tx))
    snoozed = tx.count(MemoryRow, *in_inbox, col(MemoryRow.snoozed_until) > tx.now)
    if waiting.oldest_pending is None or waiting.pending == snoozed:
        return None
    flagged = tx.count(MemoryRow, *filters.listed(tx, filters.Where(state="pending", flagged=True)))
    among = ", ".join(f"{n:,} {what}" for what, n in (("flagged", flagged), ("snoozed", snoozed)) if n)
    wait = counted(waiting.pending, "proposal waits", "proposals wait")
    waited = rough_duration(tx.now - waiting.oldest_pending)
    return f"{wait} for review{among and f' ({among})'}. The oldest has waited {waited}."


def _failed_checks(tx: ReadTransaction, after: int) -> int:
    """How many erasures have ended since an event with a receipt that says "failed"."""
    since = EventRow.seq > after, col(EventRow.tenant).concat("") == tx.tenant
    ended = tx.where(EventRow, *since, EventRow.action == "erasure.completed")
    sealed = tx.having_any(SealedRow, "id", (receipt_id(json.loads(str(e.detail))["erasure"]) for e in ended))
    return sum(tx.require(ReceiptBody, row.id).status == "failed" for row in sealed)


def _flagged(tx: ReadTransaction, after: int) -> _Flagged:
    """The versions that have gained a grave flag since an event, whatever has been decided on them since."""
    flagged = _Flagged()
    is_only_scanned = sa.func.min(sa.case((col(EventRow.action) == "memory.scanned", 1), else_=0))
    its_version = (col(VersionRow.memory) == EventRow.memory) & (col(VersionRow.number) == EventRow.version)
    candidates = (
        sa.select(col(VersionRow.id), sa.func.min(EventRow.at), is_only_scanned)
        .join_from(EventRow, VersionRow, its_version)
        .where(col(EventRow.seq) > after, col(EventRow.tenant).concat("") == tx.tenant)
        .where(col(EventRow.action).in_(_FLAGGING) | APPROVED_ON_ARRIVAL)
        .where(col(VersionRow.risk) >= min(screening.RISK[kind] for kind in GRAVE_FLAGS))
        .group_by(col(VersionRow.id))
    )
    for batch in batches(tx.connection.execute(candidates).all()):
        tx.preload(VersionRow, (ref for ref, _, _ in batch))
        tx.preload(SealedRow, (ref for ref, _, _ in batch))
        for ref, at, is_older in batch:
            version = tx.get(VersionRow, ref)
            kinds = {flag.kind for flag in screening.stored_flags(tx, version)} & _GRAVE.keys()
            if kinds := kinds - set(_earlier_flags(tx, version, after) if is_older else ()):
                flagged.counts.update(kinds)
                flagged.first, flagged.last = max(flagged.first, tx.now - at), min(flagged.last, tx.now - at)
                if version.decision != "pending" or version.quarantined:
                    flagged.outside_inbox |= kinds
        tx.forget()
    return flagged


def _earlier_flags(tx: ReadTransaction, version: VersionRow, until: int) -> Iterator[FlagKind]:
    """The flags that a version was written with, or that a scan gave it up to an event."""
    scans = (
        tx.read(NewerFlags, row.id)
        for row in tx.having(SealedRow, "attached_to", version.id)
        if row.updated_seq <= until and RecordKind.of(row.id) is RecordKind.FLAGS
    )
    for record in filter(None, (tx.read(MemoryContent, version.id), *scans)):
        yield from (flag.kind for flag in record.flags or ())
