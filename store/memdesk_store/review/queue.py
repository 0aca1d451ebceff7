"""How many proposals wait, and since when."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.memory import filters, versions
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.transaction import ReadTransaction


@dataclass(frozen=True)
class Queue:
    """How many proposals wait, and since when the oldest has."""

    pending: int  # snoozed proposals too
    oldest_pending: datetime | None


def whole(tx: ReadTransaction, most_counted: int | None = None) -> Queue:
    """Return the tenant's queue, counting no further than `most_counted`."""
    counted = _waiting(tx, col(MemoryRow.priority)).limit(most_counted).subquery()
    count = tx.connection.scalar(sa.select(sa.func.count()).select_from(counted))
    return Queue(count, _time_of(tx, _first_event(tx))) if count else Queue(0, None)


def by_agent(tx: ReadTransaction) -> dict[str | None, Queue]:
    """Return each agent's queue, by the agent's actor id."""
    agent = col(VersionRow.agent)
    query = _waiting(tx, agent, sa.func.count(), sa.func.min(MemoryRow.waiting_since))
    query = query.join(table_of(VersionRow), filters.its_version(col(MemoryRow.pending))).group_by(agent)
    return {
        actor: Queue(count, _time_of(tx, first)) for actor, count, first in tx.connection.execute(query).all()
    }


def _first_event(tx: ReadTransaction) -> int:
    """The event since which the oldest proposal has waited.

    The inbox is ordered by urgency and then by age, so only the first proposal of each urgency is read.
    """
    priority = col(MemoryRow.priority)
    head = _waiting(tx, priority, col(MemoryRow.waiting_since)).order_by(priority).limit(1)
    rest, firsts = head, []
    while first := tx.connection.execute(rest).first():
        firsts.append(first.waiting_since)
        rest = head.where(priority >= versions.first_of_next_urgency(first.priority))
    return int(min(firsts))


def _waiting(tx: ReadTransaction, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*columns).select_from(table_of(MemoryRow))
    return query.where(col(MemoryRow.tenant) == tx.tenant, filters.waiting(tx))


def _time_of(tx: ReadTransaction, seq: int) -> datetime:
    return Tree(tx.connection).event(seq).at
