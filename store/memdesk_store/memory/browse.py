"""Reading memories as a reviewer: in every state, and without leaving a recall in the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, Unpack

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import Ref, note_id, version_id
from memdesk_store.core.views import Event, Memory, MemoryHistory, Version
from memdesk_store.core.vocabulary import State
from memdesk_store.memory import json_filters, overrides, parts, past, sealed, versions
from memdesk_store.memory.filters import Where, conditions, listed, state_in
from memdesk_store.memory.json_filters import Filter
from memdesk_store.memory.mappers import event_views, memory_view, memory_views, version_ref
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import (
    EventRow,
    LineageRow,
    MemoryColumns,
    MemoryRow,
    SealedRow,
    VersionRow,
)
from memdesk_store.storage.records import EventNote, MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


def listing(
    caller: Caller,
    *,
    at: datetime | str | None = None,
    limit: int | None = None,
    after: str | None = None,
    filters: dict[str, Any] | None = None,
    **where: Unpack[Where],
) -> list[Memory]:
    """List memories, newest first, without erased ones unless `state` asks for them. `at` is a past time."""
    wanted = state_in(where)
    with caller.reading() as tx:
        passing = json_filters.parse(filters, tx.now)
        older = [] if after is None else [MemoryRow.created_seq < find(tx, after).created_seq]
        if at is not None:
            then = past.as_of(tx, inputs.moment(at, tx.now, past=True), *conditions(tx, where), *older)
            matching = (m for m in then if (m.state == wanted if wanted else m.state != "erased"))
            if passing:
                matching = (m for m in matching if passing.keeps(tx, [m.ref]))
            return list(islice(matching, inputs.limit(limit)))
        newest_first = [col(MemoryRow.created_seq).desc()]
        among, most = [*listed(tx, where), *older], inputs.limit(limit)
        if passing:
            scanned = (shown(tx, row, wanted) for row in tx.stream(MemoryRow, *among, order=newest_first))
            chosen = list(islice(_sifted(tx, scanned, passing), most))
        else:
            chosen = [
                shown(tx, row, wanted) for row in tx.where(MemoryRow, *among, order=newest_first, limit=most)
            ]
        found = memory_views(tx, chosen)
        # In data that is older than its keys, an erased memory's row may not be marked as erased yet.
        return [memory for memory in found if memory.state != "erased" or wanted == "erased"]


def show(
    caller: Caller, memory: str, *, limit: int | None = None, before: int | None = None
) -> MemoryHistory:
    """Return a memory with its versions and events.

    With `limit`, only that many of the newest events, and of the newest versions `before` a number.
    """
    with caller.reading() as tx:
        bound = None if before is None else inputs.count(before, "version")
        return history(tx, find(tx, memory), Ref.parse(memory).version, inputs.limit(limit), bound)


def exceptions(caller: Caller, memory: str) -> list[Memory]:
    """Return the replacements that the runs of a narrower scope are given instead of a memory."""
    with caller.reading() as tx:
        narrower = overrides.in_force(tx, find(tx, memory))
        return memory_views(tx, [version_id(each.id, each.current) for each in narrower])


def history(
    tx: ReadTransaction,
    memory: MemoryRow,
    number: int | None = None,
    limit: int | None = None,
    before: int | None = None,
) -> MemoryHistory:
    """Return what `show` does, as version `number` reads, within a transaction."""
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
    """Return the views of these versions, using a handful of queries for all of them."""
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
    """Return the memory that an id, or `ID@VERSION`, names."""
    return tx.find(MemoryRow, Ref.parse(ref).id, "memory")


def shown(tx: ReadTransaction, memory: MemoryColumns, wanted: State | None = None) -> str:
    """Return the id of the version that a list shows for a memory, in a list of the `wanted` state.

    Where the current version alone was erased, it is the newest of the others.
    """
    if memory.pending and wanted in ("pending", "quarantined") and memory.state != wanted:
        return version_id(memory.id, memory.pending)
    current = version_id(memory.id, memory.current)
    if memory.live or memory.pending or memory.state == "erased":
        return current
    newest_first = (version_id(memory.id, number) for number in range(memory.latest, 0, -1))
    return next(filter(tx.is_readable, (current, *newest_first)), current)


def _sifted(tx: ReadTransaction, version_ids: Iterable[str], passing: Filter) -> Iterator[str]:
    for batch in batches(version_ids):
        yield from filter(passing.keeps(tx, batch).__contains__, batch)


def _version_view(
    tx: ReadTransaction, row: VersionRow, decision: Event | None, parents: list[str]
) -> Version:
    if decision and decision.action == "memory.imported":  # decided in the store that it was exported from
        has_note = tx.maybe(SealedRow, note_id(decision.seq))  # an import's event need not have a note
        note = tx.read(EventNote, note_id(decision.seq)) if has_note else None
        if note and (earlier := note.earlier_decision):
            at = datetime.fromisoformat(earlier.decided_at) if earlier.decided_at else decision.at
            decision = replace(decision, actor=earlier.decided_by, at=at)
    content = tx.read(MemoryContent, row.id)
    return Version(
        id=row.memory,
        version=row.number,
        text=content.text if content else None,
        evidence=content.evidence if content else None,
        author=tx.actor(row.author),
        run=sealed.run_labels(tx, row.run).label,
        run_id=row.run,
        created_at=row.created_at,
        decision=row.decision,
        decided_by=decision.actor if decision else None,
        decided_at=decision.at if decision else None,
        reason=decision.reason if decision else None,
        derived_from=[version_ref(parent) for parent in parents],
        changed_parts=parts.diffs(tx, tx.get(VersionRow, f"{row.memory}@{row.number - 1}"), row)
        if row.number > 1
        else {},
    )
