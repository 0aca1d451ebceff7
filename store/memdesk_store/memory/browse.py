"""Reading memories as a reviewer: in every state, and without leaving a recall in the log."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Unpack

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import Ref, note_id, version_id
from memdesk_store.core.views import Actor, Event, Memory, MemoryHistory, Version
from memdesk_store.core.vocabulary import State
from memdesk_store.memory import filters, past, versions
from memdesk_store.memory.filters import Where
from memdesk_store.memory.mappers import event_views, memory_view, memory_views, version_ref
from memdesk_store.storage.db.tables import EventRow, LineageRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


def listing(
    caller: Caller,
    *,
    at: datetime | str | None = None,
    limit: int | None = None,
    after: str | None = None,
    **where: Unpack[Where],
) -> list[Memory]:
    """Newest first, without erased memories unless `state` asks for them. `at` looks at a past time."""
    wanted = filters.state_in(where)
    with caller.reading() as tx:
        older = [] if after is None else [MemoryRow.created_seq < find(tx, after).created_seq]
        if at is not None:
            then = past.as_of(
                tx, inputs.moment(at, tx.now, past=True), *filters.conditions(tx, where), *older
            )
            matching = (m for m in then if (m.state == wanted if wanted else m.state != "erased"))
            return list(islice(matching, inputs.limit(limit)))
        newest_first = [col(MemoryRow.created_seq).desc()]
        rows = tx.where(
            MemoryRow, *filters.listed(tx, where), *older, order=newest_first, limit=inputs.limit(limit)
        )
        found = memory_views(tx, [shown(tx, row, wanted) for row in rows])
        # Data that is older than its keys does not know yet what was erased.
        return [memory for memory in found if memory.state != "erased" or wanted == "erased"]


def show(
    caller: Caller, memory: str, *, limit: int | None = None, before: int | None = None
) -> MemoryHistory:
    """With `limit`, only that many of the newest events, and of the newest versions `before` a number."""
    with caller.reading() as tx:
        bound = None if before is None else inputs.count(before, "version")
        return history(tx, find(tx, memory), Ref.parse(memory).version, inputs.limit(limit), bound)


def history(
    tx: ReadTransaction,
    memory: MemoryRow,
    number: int | None = None,
    limit: int | None = None,
    before: int | None = None,
) -> MemoryHistory:
    version = tx.get(VersionRow, shown(tx, memory)) if number is None else versions.get(tx, memory, number)
    numbers = range(1, min(before or memory.latest + 1, memory.latest + 1))[-limit if limit else 0 :]
    newest = tx.where(EventRow, EventRow.memory == memory.id, order=[col(EventRow.seq).desc()], limit=limit)
    return MemoryHistory(
        **vars(memory_view(tx, version)),
        versions=version_views(tx, [version_id(memory.id, number) for number in numbers]),
        total_versions=memory.latest,
        events=event_views(tx, newest[::-1]),
    )


def version_views(tx: ReadTransaction, version_ids: Sequence[str]) -> list[Version]:
    """Many views, in a handful of queries."""
    tx.preload(VersionRow, version_ids)
    tx.preload(SealedRow, version_ids)
    rows = [tx.get(VersionRow, version) for version in version_ids]
    decisions = event_views(tx, tx.having_any(EventRow, "seq", (row.decided_by for row in rows)))
    by_seq = {(event.memory_id, event.seq): event for event in decisions}
    parents = defaultdict(list)
    for link in tx.having_any(LineageRow, "child", version_ids):
        parents[link.child].append(link.parent)
    return [
        _version_view(tx, row, by_seq.get((row.memory, row.decided_by or -1)), parents[row.id])
        for row in rows
    ]


def find(tx: ReadTransaction, ref: str) -> MemoryRow:
    return tx.find(MemoryRow, Ref.parse(ref).id, "memory")


def shown(tx: ReadTransaction, memory: MemoryRow, wanted: State | None = None) -> str:
    """The version to list. Where single versions were erased, it is the newest of the others."""
    if memory.pending and wanted in ("pending", "quarantined") and memory.state != wanted:
        return version_id(memory.id, memory.pending)
    current = version_id(memory.id, memory.current)
    if memory.live or memory.pending or memory.state == "erased":
        return current
    newest_first = (version_id(memory.id, number) for number in range(memory.latest, 0, -1))
    return next(filter(tx.unseal, (current, *newest_first)), current)


def _version_view(
    tx: ReadTransaction, row: VersionRow, decision: Event | None, parents: list[str]
) -> Version:
    if decision and decision.action == "memory.imported":  # decided in the store that it was exported from
        note = tx.maybe(SealedRow, note_id(decision.seq))  # none where an import replaced this version
        earlier = note and tx.field(note.id, "earlier_decision")
        by, at = (
            (Actor(**earlier["decided_by"]), earlier["decided_at"]) if earlier else (decision.actor, None)
        )
        decision = replace(decision, actor=by, at=datetime.fromisoformat(at) if at else decision.at)
    return Version(
        id=row.memory,
        version=row.number,
        text=tx.field(row.id, "text"),
        evidence=tx.field(row.id, "evidence"),
        author=tx.actor(row.author),
        run=tx.field(row.run, "label"),
        run_id=row.run,
        created_at=row.created_at,
        decision=row.decision,
        decided_by=decision.actor if decision else None,
        decided_at=decision.at if decision else None,
        reason=decision.reason if decision else None,
        derived_from=[version_ref(parent) for parent in parents],
    )
