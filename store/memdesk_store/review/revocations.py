"""The record that a rule was revoked, which keeps an undo from making one of its approvals live again."""

from sqlmodel import col

from memdesk_store.storage.db.tables import EventRow, ReviewActionRow, VersionRow
from memdesk_store.storage.transaction import Condition, ReadTransaction


def covers(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether a rule approved this version, and has been revoked since."""
    approvals = tx.having(EventRow, "seq", version.decided_by) if version.decided_by else []
    if not approvals or tx.actor(approvals[0].actor).kind != "policy":
        return False
    since: list[Condition] = [
        EventRow.seq > approvals[0].seq,
        EventRow.action == "policy.revoked",
        col(EventRow.detail).contains(approvals[0].actor),
    ]
    return any(
        not (event.review_action and tx.get(ReviewActionRow, event.review_action).undone)
        for event in tx.where(EventRow, *since)
    )
