"""Putting back what a sync removed from a source, once its memory is in use again."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.connectors.sync import undone
from memdesk_store.connectors.sync.changes import SourceChange
from memdesk_store.connectors.sync.passages import Place
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, parts, sealed
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

_BY_HAND = "{} is in use again, but sync removed it from {} and cannot put it back. Add it there by hand."
_ASKED = "A decision on {} was undone after Codex was asked to follow it. Check {}, and tell Codex yourself."


class Missing(NamedTuple):
    """A memory in use that a sync took out of its source."""

    version: VersionRow
    removal: EventRow
    change: SourceChange | None  # None if sync cannot put it back
    advice: str  # what to say then


def mark(tx: ReadTransaction, version: str, seq: int) -> str:
    """Return an idempotency key for the event of a removal. Events that have one are found by an index."""
    return tx.lookup("removed at source", version, seq)


def missing(tx: ReadTransaction, root: Root) -> list[Missing]:
    """Return what a source lacks, the last to be removed first, so that each finds its lines as they were."""
    removals = sa.select(col(EventRow.memory)).where(
        col(EventRow.idempotency_key) > "", col(EventRow.action) == "memory.synced"
    )
    in_use = tx.in_tenant(MemoryRow, by_index=False), col(MemoryRow.state).in_(("active", "pending"))
    memories = tx.where(MemoryRow, *in_use, col(MemoryRow.id).in_(removals))
    found = filter(None, (_missing(tx, memory, root) for memory in memories))
    return sorted(found, key=lambda each: -each.removal.seq)


def _missing(tx: ReadTransaction, memory: MemoryRow, root: Root) -> Missing | None:
    last, version = undone.last_sync(tx, memory), undone.wanted(tx, memory)
    if not (last and version) or last.outcome == "rewritten" or _was_said(tx, memory, last.event):
        return None
    # What has only come back to the inbox, as the source of an erased merge does, waits for its approval.
    if not (last.undone or (last.outcome == "removed" and version.number == memory.live)):
        return None
    every = list(_contents(tx, memory))
    imported = next((content for content in every if content.source), None)
    if not (imported and (source := imported.source) and imported.locator and source.format == root.format):
        return None
    path = Path(source.path)
    if source.root != str(root.path) and not path.is_relative_to(root.path):
        return None
    advice = (_ASKED if last.outcome == "requested" else _BY_HAND).format(memory.id, path)
    is_topic = parts.topic_file(imported) is not None
    is_there = Path(str(imported.locator[1])).is_dir() if is_topic else path.is_file()
    if last.outcome == "requested" or imported.locator[0] not in (AGENT, "markdown") or not is_there:
        return Missing(version, last.event, None, advice)
    text, detail = sealed.memory_text(tx, version.id) or "", detail_of(last.event)
    place = Place(**{each.name: detail[each.name] for each in fields(Place) if each.name in detail})
    details = (imported.details or {}) | {str(n): value for n, value in parts.standing(tx, version).items()}
    line = None if is_topic else place.line
    record = SourceMemory(text, tuple(imported.locator), path, line, has_id=is_topic, details=details)
    wordings = frozenset(tidy(content.text) for content in every)
    change = SourceChange(record, memory.locator or "", "undone", text, version.id, wordings, back_to=place)
    return Missing(version, last.event, change, advice)


def _contents(tx: ReadTransaction, memory: MemoryRow) -> Iterator[MemoryContent]:
    """Newest first."""
    for number in range(memory.latest, 0, -1):
        if content := tx.read(MemoryContent, version_id(memory.id, number)):
            yield moves.as_today(tx, content, memory.created_seq)


def _was_said(tx: ReadTransaction, memory: MemoryRow, removal: EventRow) -> bool:
    events = tx.having(EventRow, "memory", memory.id)
    return any(event.action == "memory.unmatched" and event.seq > removal.seq for event in events)
