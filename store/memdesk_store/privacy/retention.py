"""Applying the policy's time limits: proposals lapse, and what is past its retention is erased."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.vocabulary import LAYERS
from memdesk_store.memory import filters, versions
from memdesk_store.memory.policy.current import in_force
from memdesk_store.privacy.erasure import interruptions, job
from memdesk_store.privacy.erasure.plan import retention_plan
from memdesk_store.privacy.erasure.views import Receipt
from memdesk_store.storage.db.rows import batches, table_of
from memdesk_store.storage.db.tables import EventRow, MemoryRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

BATCH_SIZE = 2_000
"""How many memories or steps one erasure takes. Other writers get their turn between erasures."""

_Swept = type[MemoryRow] | type[StepRow]


@dataclass(frozen=True)
class Sweep:
    """What a sweep did or, in a dry run, would do."""

    dry_run: bool
    lapsed: int
    erased: dict[str, int]  # by kind, as on a receipt
    held: int  # records that a legal hold keeps
    receipts: list[Receipt]


def sweep(caller: Caller, *, dry_run: bool = False) -> Sweep:
    """Close the proposals that have waited too long, and erase what is past its retention.

    Records under a legal hold are kept. Only an admin may sweep; auditors and reviewers may do a dry run.
    """
    caller.require(*(("auditor", "reviewer") if dry_run else ()))
    if not dry_run:
        interruptions.finish_interrupted(caller.store)
    lapsed = _lapse(caller, dry_run)
    erased: Counter[str] = Counter()
    held, receipts = 0, []
    for model in (MemoryRow, StepRow):
        for candidates in _candidates(caller, model):
            with caller.store.locked():  # so that nothing is renewed or held between planning and erasing
                with caller.reading() as tx:
                    still_due = _due(tx, model).where(table_of(model).c.id.in_(candidates))
                    plan = retention_plan(tx, tx.connection.scalars(still_due).all())
                    erased.update({kind: count.erased for kind, count in plan.counts().items()})
                    held += len(plan.held)
                if plan.erase and not dry_run:
                    receipts.append(job.carry_out(caller, plan))
    return Sweep(dry_run, lapsed, dict(+erased), held, receipts)


def _lapse(caller: Caller, dry_run: bool) -> int:
    with caller.reading() as reading:
        overdue = [
            row.id for row in reading.stream(MemoryRow, MemoryRow.tenant == caller.tenant, *_overdue(reading))
        ]
    for batch in () if dry_run else batches(overdue):
        with caller.administering() as tx:
            for memory in tx.where(MemoryRow, col(MemoryRow.id).in_(batch), *_overdue(tx)):
                if not memory.live:
                    versions.update_memory(tx, memory, expires_at=tx.now)
                versions.log(tx, "memory.lapsed", versions.close_pending(tx, memory, "lapsed", "expired"))
    return len(overdue)


def _overdue(tx: ReadTransaction) -> list[Any]:
    lapse_after = in_force(tx).review.lapse_after
    if lapse_after is None:
        return [sa.false()]
    return [filters.waiting(tx), _happened(MemoryRow.waiting_since, tx.now - lapse_after)]


def _happened(event: int, by: datetime) -> sa.ColumnElement[bool]:
    return sa.exists().where(col(EventRow.seq) == event, col(EventRow.at) <= by)


def _candidates(caller: Caller, model: _Swept) -> Iterator[list[str]]:
    """Yield the ids that are due, in batches. This may read every row, so it takes no write lock."""
    table, after = table_of(model), -1
    while True:
        with caller.reading() as tx:
            following = _due(tx, model).where(table.c.tenant == tx.tenant, table.c.created_seq > after)
            rows = tx.connection.execute(following.order_by(table.c.created_seq).limit(BATCH_SIZE)).all()
        if rows:
            yield [row.id for row in rows]
        if len(rows) < BATCH_SIZE:
            return
        after = rows[-1].created_seq


def _due(tx: ReadTransaction, model: _Swept) -> sa.Select[*tuple[Any, ...]]:
    due = sa.or_(sa.false(), *(_memories_due(tx) if model is MemoryRow else _steps_due(tx)))
    return sa.select(col(model.id), col(model.created_seq)).where(due)


def _memories_due(tx: ReadTransaction) -> Iterator[sa.ColumnElement[bool]]:
    keep, layer, state = in_force(tx).retention, col(MemoryRow.layer), col(MemoryRow.state)

    def older_than(length: timedelta, *also: Any) -> sa.ColumnElement[bool]:
        """Age is that of the newest version, so that a fresh edit is not erased for the old text's age."""
        old = filters.version_is(col(MemoryRow.latest), col(VersionRow.created_at) <= tx.now - length)
        of_kind = [filters.version_is(col(MemoryRow.current), *also)] if also else []
        return sa.and_(state != "erased", old, *of_kind)

    expired = filters.in_state(tx, "expired")
    yield (layer == "session") & (state != "erased") & expired  # worded to match a partial index
    kinds = sa.func.coalesce(VersionRow.kind, "")
    for name in LAYERS[1:]:  # a session note got its expiry when it was written
        if length := keep.of_layer(name):
            unless_by_kind = [kinds.not_in(list(keep.kind))] if name == "long_term" and keep.kind else []
            yield (layer == name) & older_than(length, *unless_by_kind)
    for kind, length in keep.kind.items():
        if length:
            yield (layer == "long_term") & older_than(length, kinds == kind)
    if keep.rejected:
        yield state.in_(["rejected", "superseded"]) & _happened(MemoryRow.updated_seq, tx.now - keep.rejected)
    if keep.expired:
        yield expired & (col(MemoryRow.expires_at) <= tx.now - keep.expired)


def _steps_due(tx: ReadTransaction) -> Iterator[sa.ColumnElement[bool]]:
    if length := in_force(tx).retention.transcripts:
        readable = sa.exists().where(col(SealedRow.id) == StepRow.id, ~col(SealedRow.erased))
        yield (col(StepRow.at) <= tx.now - length) & (col(StepRow.kind) != "write") & readable
