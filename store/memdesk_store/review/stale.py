"""Memories that may be stale. They are only listed; a person decides whether they expire."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import duration
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, SHOWN
from memdesk_store.memory import browse, filters
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.policy.current import in_force
from memdesk_store.review import unfinished
from memdesk_store.storage.db.rows import batches, table_of
from memdesk_store.storage.db.tables import MemoryRow, MemoryUseRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

Doubt = Literal["unused", "low_confidence", "due_for_review", "unfinished"]
_Doubted = tuple[tuple[int, str], dict[Doubt, str]]
"""A memory's place in the list and its version, with the reasons."""


@dataclass(frozen=True)
class Offer:
    """A memory that may be stale, and why."""

    memory: Memory
    reasons: dict[Doubt, str]


def listing(caller: Caller, *, limit: int | None = None, after: str | None = None) -> list[Offer]:
    """List the memories that may be stale, oldest first. `after` is the last id on the previous page."""
    with caller.reading() as tx:
        later = [] if after is None else [col(MemoryRow.created_seq) > browse.find(tx, after).created_seq]
        most, offered = inputs.limit(limit), dict[tuple[int, str], dict[Doubt, str]]()
        for place, reasons in (*_by_policy(tx, later, most), *islice(_unfinished(tx, later), most)):
            offered.setdefault(place, {}).update(reasons)
        first = sorted(offered)[:most]
        views = memory_views(tx, [version for _, version in first])
        return [
            Offer(memory, offered[place])
            for place, memory in zip(first, views, strict=True)
            if memory.state in ("active", "pending")
        ]


def _by_policy(tx: ReadTransaction, later: list[Any], most: int | None) -> Iterator[_Doubted]:
    found = doubts(tx)
    applying = (condition.label(doubt) for doubt, (condition, _) in found.items())
    rows: Sequence[Any] = tx.connection.execute(
        in_use(tx, col(MemoryRow.created_seq), col(VersionRow.id), *applying)
        .where(sa.or_(*(condition for condition, _ in found.values())), *later)
        .order_by(col(MemoryRow.created_seq))
        .limit(most)
    ).all()
    for seq, version, *apply in rows:
        pairs = zip(found.items(), apply, strict=True)
        yield (seq, version), {doubt: why for (doubt, (_, why)), applies in pairs if applies}


def _unfinished(tx: ReadTransaction, later: list[Any]) -> Iterator[_Doubted]:
    """Texts are sealed, so each that may be old is read. An imported one may be older than its date here."""
    is_old = (col(VersionRow.created_at) <= tx.now - unfinished.OLD_AFTER) | col(MemoryRow.locator).is_not(
        None
    )
    candidates = tx.stream(
        MemoryRow,
        MemoryRow.tenant == tx.tenant,
        MemoryRow.layer == "long_term",
        filters.waiting(tx) | filters.in_state(tx, "active"),
        filters.version_is(col(MemoryRow.current), is_old),
        *later,
        order=[MemoryRow.created_seq],
    )
    for batch in batches(candidates):
        memories = {version_id(memory.id, memory.current): memory for memory in batch}
        tx.preload(SealedRow, memories)
        tx.preload(VersionRow, memories)
        for version, memory in memories.items():
            if why := unfinished.doubt(tx, memory, tx.get(VersionRow, version)):
                yield (memory.created_seq, version), {"unfinished": why}
        tx.forget()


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
