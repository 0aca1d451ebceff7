"""The memories as they stood at a past time, read from the log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy.orm import Mapped
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import State
from memdesk_store.memory import overrides
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.versions import MemoryState, state_now
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import detail_of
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
            if event.seq <= position and (after := detail_of(event).get("after")):
                then[str(event.memory)] = after
        shown = [version_id(row.id, then[row.id]["current"]) for row in batch]
        yield from (_as_it_stood(memory, then[memory.id], moment) for memory in memory_views(tx, shown))
        tx.forget()


def events_until(tx: ReadTransaction, memory: str, position: int) -> list[EventRow]:
    """Return a memory's events up to a position in the log, newest first, without those undone by then."""
    found = tx.where(
        EventRow, EventRow.memory == memory, EventRow.seq <= position, order=[col(EventRow.seq).desc()]
    )
    undone = {detail_of(event).get("undoes") for event in found}
    return [event for event in found if event.seq not in undone]


def state_at(tx: ReadTransaction, memory: MemoryRow, position: int) -> MemoryState | None:
    """Return how a memory stood at a position in the log, or None if it had not been written."""
    if memory.updated_seq <= position:
        return state_now(memory)
    states = (detail_of(event).get("after") for event in events_until(tx, memory.id, position))
    return next(filter(None, states), None)


def had_version(tx: ReadTransaction, memory: MemoryRow, number: int, position: int) -> bool:
    """Return whether a version had been written by a position in the log."""
    about_it = EventRow.memory == memory.id, col(EventRow.version) >= number
    return bool(tx.where(EventRow, *about_it, EventRow.seq <= position, limit=1))


def state_with_expiry(then: MemoryState, moment: datetime) -> State:
    """Return a memory's state at a moment. Nothing is logged when its expiry passes."""
    lapsed = then["expires_at"] is not None and datetime.fromisoformat(then["expires_at"]) <= moment
    return "expired" if lapsed and (then["live"] or then["pending"]) else then["state"]


def was_quarantined(tx: ReadTransaction, version: VersionRow, position: int) -> bool:
    """Return whether a version was in quarantine at a position in the log."""

    def is_about_it(event: EventRow) -> bool:
        return event.version == version.number and event.action in ("memory.quarantined", "memory.released")

    if last := next(filter(is_about_it, events_until(tx, version.memory, position)), None):
        return last.action == "memory.quarantined"
    # What a run in quarantine writes is in quarantine from the start, with no event to say so.
    later = tx.where(
        EventRow, EventRow.memory == version.memory, EventRow.seq > position, order=[EventRow.seq]
    )
    following = next(filter(is_about_it, later), None)
    return following.action == "memory.released" if following else bool(version.quarantined)


def was_overridden(
    tx: ReadTransaction, memory: MemoryRow, scope_ids: Sequence[str], position: int, moment: datetime
) -> bool:
    """Return what `overrides.applies` would have, at a position in the log and at a moment."""
    if memory.latest == 1:
        return False
    own = tx.having(VersionRow, "memory", memory.id)
    first_live = overrides.first_live(memory, own)  # it may have expired before it was replaced
    replacements = [
        version_id(memory.id, event.version)
        for event in events_until(tx, memory.id, position)
        if event.action == "memory.merged" and event.version
        if event.version > first_live or detail_of(event).get("after", {}).get("live")
    ]
    copies = (copy for copy in overrides.made_from(tx, memory, replacements) if copy.scope in scope_ids)
    states = filter(None, (state_at(tx, copy, position) for copy in copies))
    return any(state_with_expiry(then, moment) == "active" for then in states)


def within(
    tx: ReadTransaction, column: Mapped[datetime], since: datetime | str | None, until: datetime | str | None
) -> Iterator[Condition]:
    """Yield the conditions that a time lies in a period. A day that is given as `until` is included."""
    if since is not None:
        yield column >= inputs.period_start(since, tx.now)
    if until is not None:
        end = inputs.period_end(until, tx.now)
        is_a_day = end != inputs.period_start(until, tx.now)
        yield column < end if is_a_day else column <= end


def _as_it_stood(memory: Memory, then: MemoryState, moment: datetime) -> Memory:
    expires_at = datetime.fromisoformat(then["expires_at"]) if then["expires_at"] else None
    return replace(
        memory,
        state=state_with_expiry(then, moment),
        expires_at=expires_at,
        live_version=then["live"],
        pending_version=then["pending"],
        replaces=None,
        proposal=None,
    )
