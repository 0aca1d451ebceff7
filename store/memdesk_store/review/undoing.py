"""Undoing a reviewer's action, by restoring the values that its events recorded.

An action may hold many decisions, as a bulk approval does. Each is undone with what followed from it, such as
the memories that an approval superseded, and apart from the others.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from sqlmodel import col

from memdesk_store.core import inputs, labels
from memdesk_store.core.errors import ConflictError, NotFoundError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Actor, Memory
from memdesk_store.memory import browse, sealed, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.review import preconditions, quarantine, revocations
from memdesk_store.storage.db.tables import EventRow, MemoryRow, ReviewActionRow, RunRow, VersionRow
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction, WriteTransaction

_TIMES = ("expires_at", "checked_at", "snoozed_until")
_HAVE_EFFECTS = ("memory.approved", "memory.endorsed", "memory.edited", "memory.rolled_back")
_EFFECTS = ("memory.superseded", "memory.merged", "memory.reopened", "memory.expired")

_Decision = list[EventRow]
"""The events of one decision, in order."""


@dataclass(frozen=True)
class LastDecision:
    """What an undo would take back."""

    id: str  # of the action; `undo` takes it, and then undoes this or nothing
    seq: int  # its first event
    label: str  # such as "approving 45 memories"
    by: Actor
    memories: list[str]  # the versions that would be put back
    changed: list[str]  # those that would stay as they are, because they have changed since


def last(caller: Caller, memory: str | None = None) -> LastDecision | None:
    """Return what `undo` would take back, or None if there is no decision left to undo."""
    with caller.reading() as tx:
        row = None if memory is None else browse.find(tx, memory)
        review = _last_own(tx, caller) if row is None else _last_on(tx, row)
        if review is None:
            return None
        decisions = _decisions(tx, review, row)
        standing, changed = _divided(tx, decisions)
        action = decisions[0][0].action if decisions else ""
        is_merge = action == "memory.approved" and any(
            event.action == "memory.merged"
            and tx.get(VersionRow, _version(decision[0])).created_at < event.at
            for decision in decisions
            for event in decision
        )
        named = _versions([decision if is_merge else decision[:1] for decision in standing or changed])
        texts = [None if named[1:] else sealed.memory_text(tx, version) for version in named]
        label = labels.decision("memory.merged" if is_merge else action, texts)
        by = tx.actor(review.actor)
        return LastDecision(review.id, review.created_seq, label, by, _versions(standing), _versions(changed))


def undo(
    caller: Caller, memory: str | None = None, *, decision: str | None = None, reason: str | None = None
) -> list[Memory]:
    """Undo the caller's last action, or anyone's last decision on one memory, and return the memories.

    With `decision`, an id from `last`, nothing is done unless that is still the last. A memory that has
    changed since stays as it is; if all have, ConflictError is raised. The log keeps both the action and its
    undoing.
    """
    reason = inputs.remark(reason, "reason")
    with caller.deciding() as tx:
        row = None if memory is None else browse.find(tx, memory)
        review = _last_own(tx, caller) if row is None else _last_on(tx, row)
        if decision is not None and (review is None or review.id != decision):
            raise ConflictError(
                "That decision was undone already or is no longer the last, so nothing was undone."
            )
        if review is None:
            raise NotFoundError(
                f"No reviewer's decision on memory {row.id} is left to undo."
                if row
                else f"{tx.acting.name} has made no decision that is left to undo."
            )
        standing, changed = _divided(tx, _decisions(tx, review, row))
        if not standing:
            raise _changed_since(changed[0][0])
        if not review.undone and (row is None or len(standing) == len(_decisions(tx, review))):
            tx.update(review, undone=True)
        events = sorted((event for each in standing for event in each), key=lambda event: -event.seq)
        restored = [version for event in events if (version := _take_back(tx, event, reason))]
        for event in events:
            restored += [] if event.memory else _written_since(tx, event, reason)
        return memory_views(tx, list({version.memory: version.id for version in restored}.values())[::-1])


def summary(decision: LastDecision, restored: Sequence[Memory]) -> str:
    """Return what an undo did, as sentences."""
    state = f": it is {restored[0].state} again" if len(restored) == 1 else ""
    staying = f" Left as they are, having changed since: {len(decision.changed):,}." * bool(decision.changed)
    return f"Undid {decision.label}{state}.{staying}"


def _last_own(tx: ReadTransaction, caller: Caller) -> ReviewActionRow | None:
    mine: list[Condition] = [
        ReviewActionRow.actor == tx.actor_id(caller.actor),
        col(ReviewActionRow.undone).is_(False),
    ]
    newest = tx.where(ReviewActionRow, *mine, order=[col(ReviewActionRow.created_seq).desc()], limit=1)
    return next(iter(newest), None)


def _last_on(tx: ReadTransaction, memory: MemoryRow) -> ReviewActionRow | None:
    events = tx.having(EventRow, "memory", memory.id)
    undone = _undone(events)
    for event in sorted(events, key=lambda event: -event.seq):
        if event.review_action and event.seq not in undone:
            return tx.get(ReviewActionRow, event.review_action)
    return None


def _undone(events: list[EventRow]) -> set[int]:
    """The events that these say were undone."""
    return {_detail(event)["undoes"] for event in events if event.action == "memory.undone"}


def _decisions(
    tx: ReadTransaction, review: ReviewActionRow, only: MemoryRow | None = None
) -> list[_Decision]:
    """An action's decisions that have not been undone, or `only` the one that involves a memory."""
    events = sorted(tx.having(EventRow, "review_action", review.id), key=lambda event: event.seq)
    # An action on one memory is undone whole, so only a larger one can have been undone in part.
    undone = _undone(tx.having_any(EventRow, "memory", (e.memory for e in events))) if events[1:] else set()
    found: list[_Decision] = []
    by_memory: dict[str | None, _Decision] = {}
    for event in events:
        if event.seq in undone or not (event.memory or event.run):
            continue
        is_effect = event.action in _EFFECTS or "part_of" in _detail(event)
        if is_effect and found and found[-1][0].action in _HAVE_EFFECTS:
            decision = found[-1]
        elif (decision := by_memory.get(event.memory, [])) == []:
            found.append(decision)
        decision.append(event)
        by_memory[event.memory] = decision
    return [each for each in found if only is None or any(event.memory == only.id for event in each)]


def _divided(tx: ReadTransaction, decisions: list[_Decision]) -> tuple[list[_Decision], list[_Decision]]:
    """The decisions whose memories are as they left them, and the others."""
    tx.preload(MemoryRow, (event.memory for decision in decisions for event in decision))
    standing: list[_Decision] = []
    changed: list[_Decision] = []
    # Newest first, since a later decision of the action may have changed a memory again.
    states: dict[str, dict[str, Any]] = {}
    for decision in reversed(decisions):
        earlier = dict[str, dict[str, Any]]()
        holds = all(_stands(tx, event, states, earlier) for event in reversed(decision))
        states |= earlier if holds else {}
        (standing if holds else changed).append(decision)
    return standing[::-1], changed[::-1]


def _stands(
    tx: ReadTransaction,
    event: EventRow,
    states: dict[str, dict[str, Any]],
    earlier: dict[str, dict[str, Any]],
) -> bool:
    """Whether an event left its memory in the state given for it, or else in its present one.

    The state that undoing the event would give is noted in `earlier`.
    """
    if event.memory is None:
        return True
    memory, detail = tx.get(MemoryRow, event.memory), _detail(event)
    state = earlier.get(memory.id) or states.get(memory.id) or dict(versions.state_now(memory))
    changes = detail["before"].get(memory.id) or {}
    earlier[memory.id] = {name: changes.get(name, value) for name, value in state.items()}
    returning = (version_id(memory.id, n) for name in ("live", "pending") if (n := changes.get(name)))
    return state == detail["after"] and all(map(tx.is_readable, returning))


def _changed_since(event: EventRow) -> ConflictError:
    what = labels.spaced(event.action.removeprefix("memory."))
    return ConflictError(
        f"Memory {event.memory} has changed since it was {what}, so nothing was undone. "
        "To undo an earlier decision, name its memory."
    )


def _versions(decisions: list[_Decision]) -> list[str]:
    """A version for each memory in these decisions."""
    events = (event for decision in decisions for event in decision if event.memory)
    return list({event.memory: _version(event) for event in events}.values())


def _version(event: EventRow) -> str:
    return f"{event.memory}@{event.version}"


def _detail(event: EventRow) -> Any:
    return json.loads(str(event.detail))


def _written_since(tx: WriteTransaction, event: EventRow, reason: str | None) -> list[VersionRow]:
    """Give the versions that a run wrote after this event the run's restored quarantine state."""
    run = tx.get(RunRow, str(event.run))
    quarantined, log = versions.is_quarantined(tx, run.id), partial(versions.log, tx, reason=reason)
    later = (v for v in quarantine.written_by(tx, quarantine.family(tx, run)) if v.created_at > event.at)
    return [version for version in later if quarantine.mark(tx, version, quarantined, log)]


def _take_back(tx: WriteTransaction, event: EventRow, reason: str | None) -> VersionRow | None:
    before, undoes = _detail(event)["before"], {"undoes": event.seq}
    if event.memory is None:
        run = tx.get(RunRow, str(event.run))
        tx.update(run, **before[run.id])
        action: Action = "run.quarantined" if run.quarantined else "run.released"
        tx.log(
            action,
            note=EventNote(reason=reason),
            owner=run.owner,
            detail=undoes,
            run=run.id,
            subject=run.subject,
        )
        return None

    memory = tx.get(MemoryRow, event.memory)
    changes = before.pop(memory.id, {})
    if changes is None:
        changes = {"live": None, "pending": None, "state": "superseded"}
    if event.action == "memory.unpinned" and changes.get("pinned"):
        preconditions.check_room_to_pin(tx, memory)
    for version, values in before.items():
        if values is None:  # the action wrote this version
            tx.update(tx.get(VersionRow, version), decision="undone", decided_by=tx.seq)
        else:
            tx.update(tx.get(VersionRow, version), **values)
    changes |= {name: datetime.fromisoformat(changes[name]) for name in _TIMES if changes.get(name)}
    versions.update_memory(tx, memory, changes.pop("state", None), **changes)
    if changes.get("live") and revocations.covers(tx, versions.get(tx, memory, changes["live"])):
        versions.reopen(tx, memory)
    shown = versions.get(tx, memory, memory.pending or memory.current)
    versions.log(tx, "memory.undone", shown, reason=reason, detail=undoes)
    return shown
