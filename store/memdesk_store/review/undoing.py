"""Undoing a reviewer's action, by restoring the values that its events recorded."""

import json
from datetime import datetime
from functools import partial

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, NotFoundError
from memdesk_store.core.views import Memory
from memdesk_store.memory import browse, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.review import quarantine
from memdesk_store.storage.db.tables import EventRow, MemoryRow, ReviewActionRow, RunRow, VersionRow
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, WriteTransaction

_TIMES = ("expires_at", "checked_at", "snoozed_until")


def undo(caller: Caller, memory: str | None = None, *, reason: str | None = None) -> list[Memory]:
    """Undo the caller's last action, or anyone's last on a memory, and return the memories affected.

    The log keeps both the action and its undoing. Refuses if one of the memories has changed since.
    """
    reason = inputs.remark(reason, "reason")
    with caller.deciding() as tx:
        review = _last_on(tx, browse.find(tx, memory)) if memory is not None else _last_own(tx)
        events = sorted(tx.having(EventRow, "review_action", review.id), key=lambda event: -event.seq)
        tx.update(review, undone=True)
        restored = [version for event in events if (version := _take_back(tx, event, reason))]
        for event in events:
            restored += [] if event.memory else _written_since(tx, event, reason)
        return memory_views(tx, list({version.memory: version.id for version in restored}.values())[::-1])


def _last_own(tx: WriteTransaction) -> ReviewActionRow:
    mine: list[Condition] = [
        ReviewActionRow.actor == tx.actor_id(tx.acting),
        col(ReviewActionRow.undone).is_(False),
    ]
    for review in tx.where(ReviewActionRow, *mine, order=[col(ReviewActionRow.created_seq).desc()], limit=1):
        return review
    raise NotFoundError(f"{tx.acting.name} has made no decision that is left to undo.")


def _last_on(tx: WriteTransaction, memory: MemoryRow) -> ReviewActionRow:
    for event in sorted(tx.having(EventRow, "memory", memory.id), key=lambda event: -event.seq):
        if event.review_action and not (review := tx.get(ReviewActionRow, event.review_action)).undone:
            return review
    raise NotFoundError(f"No reviewer's decision on memory {memory.id} is left to undo.")


def _written_since(tx: WriteTransaction, event: EventRow, reason: str | None) -> list[VersionRow]:
    """Give the versions that a run wrote after this event the run's restored quarantine state."""
    run = tx.get(RunRow, str(event.run))
    quarantined, log = versions.is_quarantined(tx, run.id), partial(versions.log, tx, reason=reason)
    later = (v for v in quarantine.written_by(tx, quarantine.family(tx, run)) if v.created_at > event.at)
    return [version for version in later if quarantine.mark(tx, version, quarantined, log)]


def _take_back(tx: WriteTransaction, event: EventRow, reason: str | None) -> VersionRow | None:
    detail = json.loads(str(event.detail))
    before, undoes = detail["before"], {"undoes": event.seq}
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
    returning = [versions.get(tx, memory, n) for name in ("live", "pending") if (n := changes.get(name))]
    if versions.state_now(memory) != detail["after"] or any(not tx.is_readable(v.id) for v in returning):
        what = event.action.removeprefix("memory.").replace("_", " ")
        raise ConflictError(
            f"Memory {memory.id} has changed since it was {what}, so nothing was undone. "
            "To undo an earlier decision, name its memory."
        )
    for version, values in before.items():
        if values is None:  # the action wrote this version
            tx.update(tx.get(VersionRow, version), decision="undone", decided_by=tx.seq)
        else:
            tx.update(tx.get(VersionRow, version), **values)
    changes |= {name: datetime.fromisoformat(changes[name]) for name in _TIMES if changes.get(name)}
    versions.update_memory(tx, memory, changes.pop("state", None), **changes)
    shown = versions.get(tx, memory, memory.pending or memory.current)
    versions.log(tx, "memory.undone", shown, reason=reason, detail=undoes)
    return shown
