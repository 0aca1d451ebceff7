"""Active memories that may be stale. They are only listed; a person decides whether they expire."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import duration
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, SHOWN
from memdesk_store.memory import browse, filters
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryRow, MemoryUseRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

Doubt = Literal["unused", "low_confidence", "due_for_review"]


@dataclass(frozen=True)
class Offer:
    """A memory that may be stale, and why."""

    memory: Memory
    reasons: dict[Doubt, str]


def listing(caller: Caller, *, limit: int | None = None, after: str | None = None) -> list[Offer]:
    """List the memories that may be stale, oldest first. `after` is the last id on the previous page."""
    with caller.reading() as tx:
        found = doubts(tx)
        later = [] if after is None else [col(MemoryRow.created_seq) > browse.find(tx, after).created_seq]
        rows: Sequence[Any] = tx.connection.execute(
            in_use(
                tx, col(VersionRow.id), *(condition.label(doubt) for doubt, (condition, _) in found.items())
            )
            .where(sa.or_(*(condition for condition, _ in found.values())), *later)
            .order_by(col(MemoryRow.created_seq))
            .limit(inputs.limit(limit))
        ).all()
        return [
            Offer(
                memory,
                {
                    doubt: why
                    for (doubt, (_, why)), applies in zip(found.items(), row[1:], strict=True)
                    if applies
                },
            )
            for memory, row in zip(memory_views(tx, [row[0] for row in rows]), rows, strict=True)
            if memory.state == "active"
        ]


def in_use(tx: ReadTransaction, *columns: Any, by_tenant: bool = True) -> sa.Select[Any]:
    """Return a query over the active long-term memories and external facts, joined to their live versions."""
    return (
        sa.select(*columns)
        .join_from(table_of(MemoryRow), table_of(VersionRow), filters.its_version(col(MemoryRow.live)))
        .where(
            tx.in_tenant(MemoryRow, by_index=by_tenant),
            col(MemoryRow.layer).in_(REVIEWED_LAYERS),
            filters.in_state(tx, "active"),
        )
    )


def doubts(tx: ReadTransaction) -> dict[Doubt, tuple[sa.ColumnElement[bool], str]]:
    """Return each reason for being stale, as a condition on `in_use` and as a sentence."""
    upkeep, checked_at = in_force(tx).upkeep, col(MemoryRow.checked_at)
    unconfirmed = sa.func.coalesce(VersionRow.reported, "") != "confirmed"
    found: dict[Doubt, tuple[sa.ColumnElement[bool], str]] = {
        "low_confidence": (
            (col(VersionRow.confidence) < upkeep.low_confidence) & unconfirmed,
            f"Its writer's confidence was under {upkeep.low_confidence:.0%}, and nobody has confirmed it.",
        )
    }
    if upkeep.unused_after:
        since = tx.now - upkeep.unused_after
        recalled = sa.exists().where(
            col(MemoryUseRow.version) == VersionRow.id,
            col(MemoryUseRow.how).in_(SHOWN),
            col(StepRow.id) == MemoryUseRow.step,
            col(StepRow.at) > since,
        )
        found["unused"] = (
            (checked_at <= since) & ~recalled,
            f"No run has recalled it for {duration(upkeep.unused_after)}.",
        )
    if upkeep.review_after:
        why = f"Nobody has approved or confirmed it for {duration(upkeep.review_after)}."
        found["due_for_review"] = checked_at <= tx.now - upkeep.review_after, why
    return found
