"""The memories as they stood at a past time, read from the log."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.versions import MemoryState, state_now
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, MemoryRow
from memdesk_store.storage.transaction import Condition, ReadTransaction


def as_of(tx: ReadTransaction, moment: datetime, *conditions: Condition) -> Iterator[Memory]:
    """Yield the memories as they were then, newest first. One that was erased since has no text."""
    last = tx.where(EventRow, EventRow.at <= moment, order=[col(EventRow.seq).desc()], limit=1)
    position = last[0].seq if last else -1
    existing = tx.stream(
        MemoryRow, MemoryRow.created_seq <= position, *conditions, order=[col(MemoryRow.created_seq).desc()]
    )
    for batch in batches(existing):
        then = {row.id: state_now(row) for row in batch if row.updated_seq <= position}
        changed = tx.having_any(EventRow, "memory", (row.id for row in batch if row.id not in then))
        for event in sorted(changed, key=lambda event: event.seq):
            if event.seq <= position and (after := json.loads(event.detail or "{}").get("after")):
                then[str(event.memory)] = after
        shown = [version_id(row.id, then[row.id]["current"]) for row in batch]
        yield from (_as_it_stood(memory, then[memory.id], moment) for memory in memory_views(tx, shown))
        tx.forget()


def _as_it_stood(memory: Memory, then: MemoryState, moment: datetime) -> Memory:
    expires_at = datetime.fromisoformat(then["expires_at"]) if then["expires_at"] else None
    lapsed = expires_at is not None and expires_at <= moment and bool(then["live"] or then["pending"])
    return replace(
        memory,
        state="expired" if lapsed else then["state"],
        expires_at=expires_at,
        live_version=then["live"],
        pending_version=then["pending"],
        replaces=None,
        proposal=None,
    )
