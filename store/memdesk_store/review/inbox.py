"""What waits for review: the riskiest first, one by one or in groups."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal, Unpack, get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import inputs
from memdesk_store.db.rows import batches, table_of
from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.ids import version_id
from memdesk_store.memories import browse, filters
from memdesk_store.memories.filters import Where
from memdesk_store.memories.present import memory_views
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading
from memdesk_store.views import Memory
from memdesk_store.vocabulary import FlagKind

Grouping = Literal["duplicate", "run", "subject", "source"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
FLAG_KINDS: tuple[FlagKind, ...] = get_args(FlagKind)

_KEYS: dict[Grouping, Any] = {
    "duplicate": sa.func.coalesce(MemoryRow.twin_of, MemoryRow.id),
    "run": sa.func.coalesce(VersionRow.run, sa.text("''")),
    "subject": sa.func.coalesce(MemoryRow.subject, sa.text("''")),
    "source": sa.func.coalesce(VersionRow.evidence_from, VersionRow.author),
}


@dataclass(frozen=True)
class Group:
    id: str  # `inbox` takes it, and lists the members
    label: str | None
    size: int
    flagged: int
    oldest: datetime
    first: Memory


def inbox(
    caller: Caller,
    *,
    group: str | None = None,
    flag: str | None = None,
    snoozed: bool = False,
    limit: int | None = None,
    after: str | None = None,
    **where: Unpack[Where],
) -> list[Memory]:
    """Pending versions: the riskiest first, then the oldest. `after` is the last id on the previous page."""
    with caller.reading() as tx:
        conditions = _conditions(tx, where, snoozed)
        if group is not None:
            conditions.append(_in_group(tx, group))
        if after is not None:  # it keeps its place when it has been decided
            conditions.append(MemoryRow.place > browse.find(tx, after).place)
        order, most = [MemoryRow.place], inputs.limit(limit)
        if flag is None:
            return _views(tx, tx.where(MemoryRow, *conditions, order=order, limit=most))
        kind = inputs.choice(flag, "flag", FLAG_KINDS)  # flags are sealed, so no query can select one
        risky = filters.version_is(col(MemoryRow.pending), col(VersionRow.risk) > 0)
        rows = tx.where(MemoryRow, *conditions, risky, order=order)
        views = (memory for batch in batches(rows) for memory in _views(tx, batch))
        return list(islice((m for m in views if any(raised.kind == kind for raised in m.flags)), most))


def groups(
    caller: Caller,
    by: str = "duplicate",
    *,
    snoozed: bool = False,
    limit: int | None = None,
    offset: int = 0,
    **where: Unpack[Where],
) -> list[Group]:
    """The inbox with each group as one entry, in the order of their most urgent members."""
    grouping = inputs.choice(by, "grouping", GROUPINGS)
    key, first = _KEYS[grouping], sa.func.min(MemoryRow.place)
    flagged = sa.func.count(sa.case((col(VersionRow.risk) > 0, 1)))
    with caller.reading() as tx:
        found = tx.connection.execute(
            sa.select(key, first, sa.func.count(), flagged, sa.func.min(VersionRow.created_at))
            .join_from(table_of(MemoryRow), table_of(VersionRow), filters.its_version(col(MemoryRow.pending)))
            .where(*_conditions(tx, where, snoozed))
            .group_by(key)
            .order_by(first)
            .limit(inputs.limit(limit))
            .offset(inputs.offset(offset))
        ).all()
        leaders = {
            row.place: row
            for places in batches(place for _, place, *_ in found)
            for row in tx.where(
                MemoryRow,
                MemoryRow.tenant == tx.tenant,
                filters.waiting(tx),
                col(MemoryRow.place).in_(places),
            )
        }
        views = {memory.id: memory for memory in _views(tx, list(leaders.values()))}
        return [
            Group(f"{grouping}:{value}", _label(grouping, memory), size, risky, oldest, memory)
            for value, place, size, risky, oldest in found
            if (memory := views.get(leaders[place].id))
        ]


def _conditions(tx: Reading, where: Where, snoozed: bool) -> list[Any]:
    until = col(MemoryRow.snoozed_until)
    timing = until > tx.now if snoozed else until.is_(None) | (until <= tx.now)
    in_inbox = filters.state_in(where) in (None, "pending")
    return [*filters.conditions(tx, where, of_pending=True), filters.waiting(tx), timing, in_inbox]


def _in_group(tx: Reading, group: str) -> Any:
    """A memory's id stands for the group of its duplicates."""
    by, is_group, value = inputs.name(group, "group").partition(":")
    if not is_group:
        member = browse.find(tx, group)
        by, value = "duplicate", member.twin_of or member.id
    grouping = inputs.choice(by, "group's kind", GROUPINGS)
    if not (value.isascii() and (value.isalnum() or not value)):
        return sa.false()
    if grouping == "duplicate":
        twin_of = col(MemoryRow.twin_of)
        return (twin_of == value) | (twin_of.is_(None) & (col(MemoryRow.id) == value))
    return filters.version_is(col(MemoryRow.pending), _KEYS[grouping] == value)


def _views(tx: Reading, rows: list[MemoryRow]) -> list[Memory]:
    found = memory_views(tx, [version_id(row.id, row.pending or 0) for row in rows])
    return [memory for memory in found if memory.state != "erased"]


def _label(grouping: Grouping, first: Memory) -> str | None:
    labels = {
        "duplicate": first.text,
        "run": first.run or first.run_id,
        "subject": first.subject,
        "source": first.evidence_from or first.author.name,
    }
    return labels[grouping]
