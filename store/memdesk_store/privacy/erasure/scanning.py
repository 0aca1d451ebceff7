"""Reading every record of a tenant for some words.

That is slow in a large store, and an erasure does it for its preview, for its plan and again under the write
lock. So a process remembers where it found something, and next time adds only what was written since.
"""

import json
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import chain

from sqlmodel import col

from memdesk_store.memory import moves
from memdesk_store.privacy.erasure import outside, ownership, progress
from memdesk_store.storage.caches import MentionScan
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, SealedColumns, SealedRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import texts_in
from memdesk_store.storage.records import RecordKind, source_of
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import Found, MentionMatcher

Hits = dict[str, list[tuple[str, Found]]]
"""By record, the oldest first: each find, with the text that it is in."""

_SCANS_KEPT = 8


def scan(
    tx: ReadTransaction, matcher: MentionMatcher, *, leaving_out: Container[str]
) -> tuple[Hits, set[str]]:
    """Also returns the paths on this disk that any record was imported from."""
    key = Tree(tx.connection).origin(), tx.tenant, matcher.fingerprint, len(moves.every(tx))
    found, hits = MentionScan(tx.position()), {}
    find = lru_cache(matcher.find)  # paths and labels repeat
    for record in _to_read(tx, tx.caches.scans.get(key)):
        if record.erased or not _is_searched(record.id):
            continue
        content = ownership.read(tx, record)
        if (source := source_of(content)) and source.on_disk:
            for root in outside.paths_to_search(ownership.source_today(tx, record.id, source)):
                found.roots.setdefault(root, record.id)
        if content is None or record.id in leaving_out:  # a missing key may be back by the next time
            found.records.append(record.id)
        elif finds := [(text, hit) for text in texts_in(content) for hit in find(text)]:
            found.records.append(record.id)
            hits[record.updated_seq, record.id] = finds
    tx.caches.scans = dict([*tx.caches.scans.items(), (key, found)][-_SCANS_KEPT:])
    return {record: finds for (_, record), finds in sorted(hits.items())}, set(found.roots)


def _is_searched(record_id: str) -> bool:
    """Another subject's id is their own, however much it looks like this one's. A draft is in its receipt."""
    wordless = RecordKind.EMBEDDING, RecordKind.REMOVAL_RESULT
    return RecordKind.of(record_id) not in (RecordKind.SUBJECT_NAME, *wordless) and not record_id.endswith(
        ".draft"
    )


def _to_read(tx: ReadTransaction, earlier: MentionScan | None) -> Iterator[SealedColumns]:
    if earlier is None or earlier.position > tx.position() or not _roots_hold(tx, earlier):
        readable = SealedRow.tenant == tx.tenant, ~col(SealedRow.erased)
        return progress.counting("searching", tx.stream(SealedRow, *readable), tx.count(SealedRow, *readable))
    since = tx.stream(EventRow, EventRow.seq > earlier.position, order=[EventRow.seq])
    written = chain.from_iterable(json.loads(event.changes).get("sealed", ()) for event in since)
    return (
        record
        for batch in batches(chain(earlier.roots.values(), earlier.records, written))
        for record in tx.peek(SealedRow, batch)
        if record.tenant == tx.tenant
    )


def _roots_hold(tx: ReadTransaction, earlier: MentionScan) -> bool:
    """Once the record that stood for a path has changed, only reading all tells whether others have it."""
    return all(row.updated_seq <= earlier.position for row in tx.peek(SealedRow, earlier.roots.values()))
