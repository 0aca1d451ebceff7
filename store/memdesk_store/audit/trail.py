"""Reading the log."""

import json
from collections.abc import Sequence

from sqlmodel import col

from memdesk_store import inputs, runs, subjects
from memdesk_store.db.tables import EventRow, MemoryRow, SealedRow
from memdesk_store.ids import Ref, note_id
from memdesk_store.log.tree import Tree
from memdesk_store.store import Caller
from memdesk_store.transaction import Condition, Reading
from memdesk_store.views import Event


def events(
    caller: Caller,
    *,
    memory: str | None = None,
    run: str | None = None,
    subject: str | None = None,
    limit: int | None = None,
    before: int | None = None,
) -> list[Event]:
    """Newest first. `before` is the `seq` of the last event on the previous page."""
    with caller.reading() as tx:
        conditions: list[Condition] = [EventRow.tenant == tx.tenant]
        if memory is not None:
            conditions.append(EventRow.memory == tx.find(MemoryRow, Ref.parse(memory).id, "memory").id)
        if run is not None:
            named = runs.labelled(tx, run) or [runs.find(tx, run)]
            conditions.append(col(EventRow.run).in_([row.id for row in named]))
        if subject is not None:
            conditions.append(EventRow.subject == subjects.require(tx, subject))
        if before is not None:
            conditions.append(EventRow.seq < before)
        found = tx.where(EventRow, *conditions, order=[col(EventRow.seq).desc()], limit=inputs.limit(limit))
        return event_views(tx, found)


def event_views(tx: Reading, rows: Sequence[EventRow]) -> list[Event]:
    noted = {note.id for note in tx.having_any(SealedRow, "id", (note_id(row.seq) for row in rows))}
    tx.preload(SealedRow, (record for row in rows for record in (row.run, row.subject)))
    return [
        Event(
            seq=row.seq,
            at=row.at,
            action=row.action,
            actor=tx.actor(row.actor),
            reason=tx.field(note_id(row.seq), "reason") if note_id(row.seq) in noted else None,
            run=tx.field(row.run, "label"),
            run_id=row.run,
            step_id=row.step,
            memory_id=row.memory,
            version=row.version,
            subject=subjects.display_name(tx, row.subject),
            detail=json.loads(row.detail or "{}"),
        )
        for row in rows
    ]


def checkpoint(caller: Caller) -> str:
    """The log's current signed checkpoint."""
    with caller.reading() as tx:
        return Tree(tx.connection).note()


def public_key(caller: Caller) -> str:
    return str(caller.store.signer.public)
