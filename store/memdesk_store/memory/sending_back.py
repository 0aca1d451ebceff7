"""Why a version that had been approved waits for review again."""

from sqlmodel import col

from memdesk_store.core.ids import Ref, note_id
from memdesk_store.core.views import SentBack, VersionRef
from memdesk_store.storage.db.tables import EventRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.transaction import ReadTransaction


def of(tx: ReadTransaction, version: VersionRow) -> SentBack | None:
    """Return who sent a pending version back to the inbox and why, if a reviewer's action did."""
    memory = tx.get(MemoryRow, version.memory)
    if memory.waiting_since == memory.created_seq:
        return None
    its_own = EventRow.memory == memory.id, col(EventRow.seq) >= memory.waiting_since
    for event in tx.where(EventRow, *its_own, order=[EventRow.seq], limit=1):
        if event.action == "memory.reopened" and event.version == version.number and event.review_action:
            return _view(tx, event)
    return None


def _view(tx: ReadTransaction, event: EventRow) -> SentBack:
    detail, by = detail_of(event), tx.actor(event.actor)
    label = f"Sent back by {by.name}"
    if "corrected" in detail:
        source = Ref.parse(detail["corrected"])
        # The reviewer's own words stay with the correction, and are erased with it.
        same_action = EventRow.memory == source.id, EventRow.review_action == event.review_action
        edits = tx.where(EventRow, *same_action, order=[EventRow.seq], limit=1)
        reason = _reason(tx, edits[0]) if edits else None
        label += f", who corrected its source {source.id}."
        return SentBack(by, event.at, label, reason, VersionRef(source.id, source.version or 1))
    if "rule" in detail:
        label += f", who revoked the rule {tx.actor(detail['rule']).name}"
    return SentBack(by, event.at, f"{label}.", _reason(tx, event), None)


def _reason(tx: ReadTransaction, event: EventRow) -> str | None:
    note = tx.read(EventNote, note_id(event.seq)) if tx.maybe(SealedRow, note_id(event.seq)) else None
    return note.reason if note else None
