"""One action of a reviewer: its events, which record what is needed to undo it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.ids import new_id
from memdesk_store.memory import approval, versions
from memdesk_store.memory.mappers import version_of
from memdesk_store.review import preconditions
from memdesk_store.storage.db.tables import Logged, MemoryRow, ReviewActionRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Detail, WriteTransaction

_RESTORED: dict[type[Logged], list[str]] = {
    MemoryRow: [
        *("state", "live", "pending", "current", "expires_at", "checked_at", "pinned"),
        *("waiting_since", "wanted", "snoozed_until", "twin_of"),
    ],
    VersionRow: ["decision", "decided_by", "endorsed_by", "quarantined", "reported"],
    RunRow: ["quarantined"],
}


class ReviewAction:
    """Logs the events of one action under one id, so that they are undone together.

    Log each memory's change as soon as it is made: its event records how to put that memory back.
    """

    def __init__(self, tx: WriteTransaction, reason: str | None) -> None:
        self.tx = tx
        self.reason = reason
        self.idempotency = NO_KEY  # goes with the first event
        self._id: str | None = None

    def log(
        self, action: Action, version: VersionRow, *, detail: Detail | None = None, reason: str | None = None
    ) -> None:
        """Log a change to a memory, with the values that its rows had before."""
        detail = {"before": self._before(), **(detail or {})}
        idempotency, self.idempotency = self.idempotency, NO_KEY
        versions.log(
            self.tx,
            action,
            version,
            reason=reason or self.reason,
            idempotency=idempotency,
            detail=detail,
            review_action=self._row(),
        )

    def approve(
        self, memory: MemoryRow, action: Action = "memory.approved", detail: Detail | None = None
    ) -> VersionRow:
        """Approve the pending version or, as the first of two reviewers, endorse it."""
        tx, is_plain = self.tx, action == "memory.approved"
        version = preconditions.pending(tx, memory, memory.pending)
        if version.needs_two and version.endorsed_by is None:
            tx.update(version, endorsed_by=tx.enrol(tx.acting))
            self.log("memory.endorsed" if is_plain else action, version, detail=detail)
            return version
        detail = detail if is_plain else {"approved": True, **(detail or {})}
        return approval.approve(tx, memory, log=self.log, action=action, detail=detail)

    def log_run(self, action: Action, run: RunRow) -> None:
        """Log a change to a run, with the values that it had before."""
        detail, note = {"before": self._before()}, EventNote(reason=self.reason)
        self.tx.log(
            action,
            note=note,
            owner=run.owner,
            detail=detail,
            run=run.id,
            subject=run.subject,
            review_action=self._row(),
        )

    def log_revocation(self, rule: str) -> None:
        """Log that the rule with this actor id was revoked.

        If that sent nothing back, there is nothing to undo.
        """
        self.tx.log("policy.revoked", detail={"rule": rule}, review_action=self._id)

    def repeated(self, key: str | None, *request: object) -> VersionRow | None:
        """Return the version that an earlier request with this idempotency key was about, or None."""
        self.idempotency = IdempotencyKey.of(self.tx, key, *request)
        earlier = self.idempotency.earlier(self.tx)
        return version_of(self.tx, earlier) if earlier else None

    def _row(self) -> str:
        tx = self.tx
        self._id = self._id or tx.insert(ReviewActionRow, id=new_id("d"), actor=tx.enrol(tx.acting)).id
        return self._id

    def _before(self) -> dict[str, dict[str, Any] | None]:
        """For each changed row, the old values of the columns that changed, or None if the row is new."""
        before: dict[str, dict[str, Any] | None] = {}
        for (model, row_id), old in self.tx.unlogged.items():
            if names := _RESTORED.get(model):
                new = vars(self.tx.get(model, row_id))
                before[row_id] = {n: vars(old)[n] for n in names if vars(old)[n] != new[n]} if old else None
        return before


@contextmanager
def acting(caller: Caller, reason: str | None) -> Iterator[ReviewAction]:
    """Open a write for one action. Refuses a caller who may not review."""
    reason = inputs.remark(reason, "reason")
    with caller.deciding() as tx:
        yield ReviewAction(tx, reason)
