"""The sealed index that spares an erasure's search from opening every record.

The log is cut into spans. For each finished span, a snapshot holds a summary of the records that a tenant
wrote in it. Like any snapshot it is sealed under the keys of all those records, so it dies with the first of
them, and it is only a cache. A record that changes is written by a later event, and so is in a later span
too.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.privacy.erasure import ownership
from memdesk_store.privacy.erasure.summaries import Entries, Entry, Summary
from memdesk_store.recall import snapshots
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, SealedColumns, SealedRow
from memdesk_store.storage.records import RecordKind
from memdesk_store.storage.store import Store
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text import mention_filter

SPAN = 1_024  # events
LEAST_RECORDS = 16  # fewer than this in a span are read too quickly to be worth a file
MOST_LEFT_OUT = 32  # with more, a summary is saved again without those that have been erased

_FORMAT = f"1 {mention_filter.FORMAT}"
# Another subject's id is their own, however much it looks like this one's. The others have no words.
_NOT_SEARCHED = (RecordKind.SUBJECT_NAME, RecordKind.EMBEDDING, RecordKind.REMOVAL_RESULT)
_CHANGES = Prepared(
    sa.select(sa.case((col(EventRow.tenant) == sa.bindparam("tenant"), col(EventRow.changes)))).where(
        col(EventRow.seq).between(sa.bindparam("first"), sa.bindparam("last"))
    )
)


def spans(since: int, position: int) -> Iterator[range]:
    """Yield the events from `since` to `position`, span by span. The first and last may be partial."""
    for start in range(_span_of(since).start, position + 1, SPAN):
        yield range(max(start, since), min(start + SPAN, position + 1))


def written(tx: ReadTransaction, events: range) -> list[str]:
    """Return the ids of the records to search that the tenant wrote in these events."""
    return [
        record
        for record in dict.fromkeys(_pinned(tx, events))
        if RecordKind.of(record) not in _NOT_SEARCHED and not record.endswith(".draft")  # its receipt has it
    ]


def unerased(tx: ReadTransaction, record_ids: Iterable[str]) -> Iterator[SealedColumns]:
    """Yield those of the tenant's records that are not erased, without tracking them."""
    for batch in batches(record_ids):
        yield from (row for row in tx.peek(SealedRow, batch) if row.tenant == tx.tenant and not row.erased)


def summary(tx: ReadTransaction, events: range) -> Summary | None:
    """Return the summary that covers these events. Outside the write lock, one that is lacking is made."""
    span = _span_of(events.start)
    found = _load(tx, span)
    if isinstance(tx, WriteTransaction) or events != span:
        return found
    if found is None:
        return _summarise(tx, span, {})
    if len(found.left_out) > MOST_LEFT_OUT:
        erased = set(found.left_out) - {record.id for record in unerased(tx, found.left_out)}
        if erased:
            return _save(
                tx, span, {key: entry for key, entry in found.entries().items() if key not in erased}
            )
    return found


def leave_out(tx: ReadTransaction, record_ids: Iterable[str]) -> None:
    """Save the summaries again without the words and keys of records that are about to be erased or redacted.

    That spares the next search from making them anew. It is no part of erasing: the old ones die in any case.
    """
    by_span: dict[range, list[str]] = defaultdict(list)
    for record in tx.having_any(SealedRow, "id", record_ids):
        by_span[_span_of(record.updated_seq)].append(record.id)
    for span, records in by_span.items():
        if found := _load(tx, span):
            entries = found.entries()
            if held := [record for record in records if entries.get(record)]:
                _save(tx, span, entries | dict.fromkeys(held))


class Indexer:
    """Gives each span its summary once it is finished, beginning with the span of the event `since`.

    Use it outside the write lock.
    """

    def __init__(self, store: Store, tenant: str, since: int = 0) -> None:
        self._store, self._tenant, self._span = store, tenant, _span_of(since)
        self._known: dict[str, Entry] = {}

    @classmethod
    def from_now(cls, store: Store, tenant: str) -> "Indexer":
        with store.reading(tenant) as tx:
            return cls(store, tenant, tx.position() + 1)

    def advance(self) -> bool:
        """Deal with the next span, and return False if it is not finished yet."""
        with self._store.reading(self._tenant) as tx:
            if tx.position() < self._span[-1]:
                return False
            if _load(tx, self._span) is None:
                _summarise(tx, self._span, self._known)
        self._span = _span_of(self._span.stop)
        return True

    def follow(self, committed: WriteTransaction) -> None:
        """Catch up with a write. The records that it still has at hand need not be opened again."""
        fold, records = cache(mention_filter.fold), committed.cache.records
        at_hand = committed.cache.rows[SealedRow]
        latest = {
            key: Entry.of(committed.get(SealedRow, key), content, fold)
            for model, key in committed.written()
            if model is SealedRow and key in at_hand and (content := records.get(key))
        }
        self._known |= latest
        if committed.seq > self._span[-1]:
            while self.advance():
                pass
            self._known = latest


def _pinned(tx: ReadTransaction, events: range) -> list[str]:
    """A damaged log must hide no record from an erasure. The table is then asked, which is slow."""
    first, last = events.start, events.stop - 1
    found = _CHANGES.run(tx.connection, {"first": first, "last": last, "tenant": tx.tenant})
    if len(found) == len(events):
        with suppress(ValueError):
            return [key for (changes,) in found if changes for key in json.loads(changes).get("sealed", ())]
    among = col(SealedRow.updated_seq).between(first, last)
    return [record.id for record in tx.stream(SealedRow, SealedRow.tenant == tx.tenant, among)]


def _summarise(tx: ReadTransaction, span: range, known: Entries) -> Summary | None:
    records, fold = written(tx, span), cache(mention_filter.fold)  # paths and labels repeat
    if len(records) < LEAST_RECORDS:
        return None
    entries = {record: known[record] for record in records if record in known}
    for record in unerased(tx, (record for record in records if record not in known)):
        content = ownership.read(tx, record)  # a missing key may be back by the next search
        entries[record.id] = Entry.of(record, content, fold) if content else None
    return _save(tx, span, entries)


def _load(tx: ReadTransaction, span: range) -> Summary | None:
    saved = snapshots.read(tx, _name(tx, span), _FORMAT)
    return Summary(saved[0]) if saved else None


def _save(tx: ReadTransaction, span: range, entries: Entries) -> Summary:
    packed = Summary.pack(entries)
    slots = {slot for entry in entries.values() if entry for slot in entry.slots}
    snapshots.write(tx, _name(tx, span), _FORMAT, tx.position(), packed, slots)
    return Summary(packed)


def _name(tx: ReadTransaction, span: range) -> str:
    return f"{tx.tenant}.mentions.{span.start}-{span[-1]}"


def _span_of(seq: int) -> range:
    return range(seq - seq % SPAN, seq - seq % SPAN + SPAN)
