"""One thing that a reviewer does, and its events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memdesk_store import inputs
from memdesk_store.db.tables import ActRow, Logged, MemoryRow, RunRow, VersionRow
from memdesk_store.idempotency import NO_KEY, Once
from memdesk_store.ids import new_id
from memdesk_store.keys.sealing import Content
from memdesk_store.log.events import Action
from memdesk_store.memories import versions
from memdesk_store.memories.present import version_of
from memdesk_store.store import Caller
from memdesk_store.transaction import Writing

_RESTORED: dict[type[Logged], list[str]] = {
    MemoryRow: [
        *("state", "live", "pending", "current", "expires_at", "checked_at", "pinned"),
        *("waiting_since", "wanted", "snoozed_until", "twin_of"),
    ],
    VersionRow: ["decision", "decided_by", "endorsed_by", "quarantined", "reported"],
    RunRow: ["quarantined"],
}


class Act:
    """Log each memory's change as soon as it is made: its event records how to put that memory back."""

    def __init__(self, tx: Writing, reason: str | None) -> None:
        self.tx = tx
        self.reason = reason
        self.once = NO_KEY  # goes with the first event
        self._id: str | None = None

    def log(
        self, action: Action, version: VersionRow, detail: Content | None = None, reason: str | None = None
    ) -> None:
        detail = {"before": self._before(), **(detail or {})}
        once, self.once = self.once, NO_KEY
        versions.log(
            self.tx, action, version, reason=reason or self.reason, once=once, detail=detail, act=self._row()
        )

    def log_run(self, action: Action, run: RunRow) -> None:
        detail, note = {"before": self._before()}, {"reason": self.reason}
        self.tx.log(
            action,
            note=note,
            owner=run.owner,
            detail=detail,
            run=run.id,
            subject=run.subject,
            act=self._row(),
        )

    def repeated(self, key: str | None, *request: object) -> VersionRow | None:
        """What the first delivery of this request was about, if there was one."""
        self.once = Once.of(self.tx, key, *request)
        earlier = self.once.earlier(self.tx)
        return version_of(self.tx, earlier) if earlier else None

    def _row(self) -> str:
        tx = self.tx
        self._id = self._id or tx.insert(ActRow, new_id("d"), actor=tx.enrol(tx.acting), undone=False).id
        return self._id

    def _before(self) -> dict[str, dict[str, Any] | None]:
        """By row: the values that have changed, or None for a row that is new."""
        before: dict[str, dict[str, Any] | None] = {}
        for (model, row_id), old in self.tx.unlogged.items():
            if names := _RESTORED.get(model):
                new = vars(self.tx.get(model, row_id))
                before[row_id] = {n: vars(old)[n] for n in names if vars(old)[n] != new[n]} if old else None
        return before


@contextmanager
def acting(caller: Caller, reason: str | None) -> Iterator[Act]:
    reason = inputs.remark(reason, "reason")
    with caller.deciding() as tx:
        yield Act(tx, reason)
