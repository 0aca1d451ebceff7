"""Reading memories as a reviewer: in every state, and without leaving a recall in the log."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import inputs, subjects
from memdesk_store.audit.trail import event_views
from memdesk_store.db.tables import EventRow, LineageRow, MemoryRow, VersionRow
from memdesk_store.ids import Ref, note_id, version_id
from memdesk_store.memories import past, versions
from memdesk_store.memories.present import memory_view, memory_views, version_ref
from memdesk_store.store import Caller
from memdesk_store.transaction import Condition, Reading
from memdesk_store.views import Actor, Event, Memory, MemoryHistory, Version
from memdesk_store.vocabulary import LAYERS, STATES, State


@dataclass(frozen=True)
class Status:
    pending: int
    oldest_pending: datetime | None
    events: int
    warning: str | None


def inbox(caller: Caller, *, limit: int | None = None, after: str | None = None) -> list[Memory]:
    """The versions that wait for review, oldest first. `after` is the last id on the previous page."""
    with caller.reading() as tx:
        conditions = _waiting(tx)
        if after is not None:
            last = _find(tx, after)  # which may have been decided since
            conditions.append(col(MemoryRow.waiting_since) > (last.waiting_since or last.born))
        rows = tx.where(MemoryRow, *conditions, order=[MemoryRow.waiting_since], limit=inputs.limit(limit))
        found = memory_views(tx, [f"{row.id}@{row.pending}" for row in rows])
        return [memory for memory in found if memory.state != "erased"]


def status(caller: Caller) -> Status:
    with caller.reading() as tx:
        oldest = tx.where(MemoryRow, *_waiting(tx), order=[MemoryRow.waiting_since], limit=1)
        since = [event.at for row in oldest for event in tx.having(EventRow, "seq", row.waiting_since)]
        return Status(
            tx.count(MemoryRow, *_waiting(tx)),
            min(since, default=None),
            tx.position() + 1,
            caller.store.warning,
        )


def listing(
    caller: Caller,
    *,
    subject: str | None = None,
    state: str | None = None,
    layer: str | None = None,
    at: datetime | str | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> list[Memory]:
    """Newest first, without erased memories unless `state` asks for them. `at` looks at a past time."""
    wanted = None if state is None else inputs.choice(state, "state", STATES)
    with caller.reading() as tx:
        conditions: list[Condition] = [MemoryRow.tenant == tx.tenant]
        if subject is not None:
            conditions.append(subjects.is_about(tx, col(MemoryRow.subject), subject))
        if layer is not None:
            conditions.append(MemoryRow.layer == inputs.choice(layer, "layer", LAYERS))
        if after is not None:
            conditions.append(MemoryRow.born < _find(tx, after).born)
        if at is not None:
            then = past.as_of(tx, inputs.moment(at, tx.now, past=True), *conditions)
            matching = (m for m in then if (m.state == wanted if wanted else m.state != "erased"))
            return list(islice(matching, inputs.limit(limit)))
        conditions.append(_in_state(tx, wanted))
        rows = tx.where(MemoryRow, *conditions, order=[col(MemoryRow.born).desc()], limit=inputs.limit(limit))
        found = memory_views(tx, [_shown(tx, row, wanted) for row in rows])
        # Data that is older than its keys does not know yet what was erased.
        return [memory for memory in found if memory.state != "erased" or wanted == "erased"]


def show(caller: Caller, ref: str) -> MemoryHistory:
    with caller.reading() as tx:
        return history(tx, _find(tx, ref), Ref.parse(ref).version)


def history(tx: Reading, memory: MemoryRow, number: int | None = None) -> MemoryHistory:
    shown = tx.get(VersionRow, _shown(tx, memory)) if number is None else versions.get(tx, memory, number)
    events = event_views(tx, sorted(tx.having(EventRow, "memory", memory.id), key=lambda row: row.seq))
    by_seq = {event.seq: event for event in events}
    rows = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda row: row.number)
    entries = [_version_view(tx, row, by_seq.get(row.decided_by or -1)) for row in rows]
    return MemoryHistory(**vars(memory_view(tx, shown)), versions=entries, events=events)


def _find(tx: Reading, ref: str) -> MemoryRow:
    return tx.find(MemoryRow, Ref.parse(ref).id, "memory")


def _shown(tx: Reading, memory: MemoryRow, wanted: State | None = None) -> str:
    """The version to list. Where single versions were erased, it is the newest of the others."""
    if wanted == "pending" and memory.pending:
        return version_id(memory.id, memory.pending)
    current = version_id(memory.id, versions.current_number(memory))
    if memory.live or memory.pending or memory.state == "erased":
        return current
    newest_first = (version_id(memory.id, number) for number in range(memory.latest, 0, -1))
    return next(filter(tx.unseal, newest_first), current)


def _waiting(tx: Reading) -> list[Condition]:
    return [MemoryRow.tenant == tx.tenant, col(MemoryRow.waiting_since).is_not(None), _unexpired(tx)]


def _unexpired(tx: Reading) -> sa.ColumnElement[bool]:
    expires_at = col(MemoryRow.expires_at)
    return (col(MemoryRow.state) != "expired") & (expires_at.is_(None) | (expires_at > tx.now))


def _in_state(tx: Reading, wanted: State | None) -> Condition:
    state = col(MemoryRow.state)
    match wanted:
        case None:
            return state != "erased"
        case "pending":
            return col(MemoryRow.pending).is_not(None) & _unexpired(tx)
        case "active":
            return (state == "active") & _unexpired(tx)
        case "expired":
            return state.in_(["pending", "active", "expired"]) & ~_unexpired(tx)
        case _:
            return state == wanted


def _version_view(tx: Reading, row: VersionRow, decision: Event | None) -> Version:
    if decision and decision.action == "memory.imported":  # decided in the store that it was exported from
        earlier = tx.field(note_id(decision.seq), "earlier_decision")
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
        derived_from=[version_ref(link.parent) for link in tx.having(LineageRow, "child", row.id)],
    )
