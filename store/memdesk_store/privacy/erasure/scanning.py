"""Searching every record of a tenant for some words.

The index of mentions rules most records out, and the rest are read. An erasure searches for its preview, for
its plan and again under the write lock. So a process also remembers where it found something, and next time
adds only what was written since.
"""

from collections.abc import Container, Iterator
from functools import lru_cache
from typing import NamedTuple

from memdesk_store.memory import moves
from memdesk_store.privacy.erasure import mention_index, outside, ownership, progress
from memdesk_store.privacy.erasure.summaries import Summary
from memdesk_store.storage.caches import MentionScan
from memdesk_store.storage.db.tables import SealedColumns, SealedRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import texts_in
from memdesk_store.storage.records import source_of
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_filter import MentionFilter
from memdesk_store.text.mention_matcher import Found, MentionMatcher

Hits = dict[str, list[tuple[str, Found]]]
"""By record, the oldest first: each find, with the text that it is in."""

_SCANS_KEPT = 8


class Scan(NamedTuple):
    hits: Hits
    import_roots: set[str]  # the paths on this disk that any record was imported from
    damaged: set[str]  # the records that had to be read, and could not be


def scan(tx: ReadTransaction, matcher: MentionMatcher, *, leaving_out: Container[str]) -> Scan:
    key = Tree(tx.connection).origin(), tx.tenant, matcher.fingerprint, len(moves.every(tx))
    found, hits, damaged = MentionScan(tx.position()), {}, set()
    find = lru_cache(matcher.find)  # paths and labels repeat
    for record in _to_read(tx, MentionFilter(matcher), tx.caches.scans.get(key), found.roots):
        content = ownership.read(tx, record)
        if (source := source_of(content)) and source.on_disk:
            for root in outside.paths_to_search(ownership.source_today(tx, record.id, source)):
                found.roots.setdefault(root, record.id)
        if content is None and ownership.is_damaged(tx, record):
            damaged.add(record.id)
        if content is None or record.id in leaving_out:  # a missing key may be back by the next time
            found.records.append(record.id)
        elif finds := [(text, hit) for text in texts_in(content) for hit in find(text)]:
            found.records.append(record.id)
            hits[record.updated_seq, record.id] = finds
    tx.caches.scans = dict([*tx.caches.scans.items(), (key, found)][-_SCANS_KEPT:])
    return Scan({record: finds for (_, record), finds in sorted(hits.items())}, set(found.roots), damaged)


def _to_read(
    tx: ReadTransaction, sought: MentionFilter, earlier: MentionScan | None, roots: Container[str]
) -> Iterator[SealedColumns]:
    """The records that may have what is sought, or a path that the growing `roots` do not have yet."""
    since, position = 0, tx.position()
    if earlier and earlier.position <= position and _roots_hold(tx, earlier):
        since = earlier.position + 1
        yield from mention_index.unerased(tx, {*earlier.roots.values(), *earlier.records})
    for events in mention_index.spans(since, position):
        progress.report("searching", events.start, position + 1)
        if summary := mention_index.summary(tx, events):
            yield from mention_index.unerased(tx, summary.may_mention(sought))
            yield from _with_new_paths(tx, summary, roots)
        else:
            records = mention_index.written(tx, events)
            for done, record in enumerate(mention_index.unerased(tx, records)):
                progress.report("searching", events[done * len(events) // len(records)], position + 1)
                yield record


def _with_new_paths(tx: ReadTransaction, summary: Summary, roots: Container[str]) -> Iterator[SealedColumns]:
    """One readable record stands for all from its file. After a move, each may have a place of its own."""
    for source in summary.sources:
        paths = outside.paths_to_search(source)
        if moves.may_have_moved(tx, source):
            yield from mention_index.unerased(tx, summary.by_source[source])
        elif any(path not in roots for path in paths):
            for record in summary.by_source[source]:
                yield from mention_index.unerased(tx, [record])
                if all(path in roots for path in paths):
                    break


def _roots_hold(tx: ReadTransaction, earlier: MentionScan) -> bool:
    """Once the record that stood for a path has changed, only a new search tells whether others have it."""
    return all(row.updated_seq <= earlier.position for row in tx.peek(SealedRow, earlier.roots.values()))
