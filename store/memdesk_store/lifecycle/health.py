"""How the store is doing: the queue, what needs attention, and the rates."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import inputs
from memdesk_store.db.rows import table_of
from memdesk_store.db.tables import ActorRow, EventRow, MemoryRow, VersionRow
from memdesk_store.erasure import receipts, requests
from memdesk_store.errors import InputError
from memdesk_store.lifecycle.rates import Rates, summed, tallies
from memdesk_store.memories import filters
from memdesk_store.policy.current import in_force
from memdesk_store.store import Caller
from memdesk_store.text.display import counted, duration
from memdesk_store.transaction import Reading

MOST_DAYS = 366


@dataclass(frozen=True)
class Queue:
    pending: int  # snoozed proposals too
    oldest_pending: datetime | None


@dataclass(frozen=True)
class Pulse(Queue):
    """Cheap enough for every page and poll."""

    events: int  # grows with every change
    warning: str | None


@dataclass(frozen=True)
class AgentHealth(Queue):
    agent: str
    rates: Rates


@dataclass(frozen=True)
class Day:
    day: date  # in UTC
    proposed: int
    decided: int
    rates: Rates


@dataclass(frozen=True)
class Status(Pulse):
    attention: list[str]  # empty while all is well
    rates: Rates
    agents: list[AgentHealth]
    days: list[Day]


def pulse(caller: Caller) -> Pulse:
    with caller.reading() as tx:
        return _pulse(caller, tx)


def status(caller: Caller, *, days: int = 30) -> Status:
    """The rates cover the last `days` days, except for stale memories, which covers all that are active."""
    if inputs.count(days, "number of days") > MOST_DAYS:
        raise InputError(f"Health is measured over at most {MOST_DAYS} days.")
    overdue = [request for request in requests.listing(caller) if request.due < caller.store.clock()]
    with caller.reading() as tx:
        since = (tx.now - timedelta(days=days - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
        now, found, queues = _pulse(caller, tx), list(tallies(tx, since)), _queues(tx)
        agents = [
            AgentHealth(
                **vars(queues.get(agent, Queue(0, None))),
                agent=tx.actor(agent).name,
                rates=summed([tally for tally in found if tally.agent == agent]),
            )
            for agent in {*queues, *(tally.agent for tally in found)}
            if agent
        ]
        proposed = _per_day(tx, since, col(EventRow.action).in_(["memory.proposed", "memory.promoted"]))
        decided = _per_day(tx, since, *_decisions())
        return Status(
            **vars(now),
            attention=list(_attention(tx, now, len(overdue))),
            rates=summed(found),
            agents=sorted(agents, key=lambda health: health.agent),
            days=[
                Day(
                    day, proposed.get(day, 0), decided.get(day, 0), summed([t for t in found if t.day == day])
                )
                for day in (since.date() + timedelta(days=n) for n in range(days))
            ],
        )


def _pulse(caller: Caller, tx: Reading) -> Pulse:
    count, first = tx.connection.execute(_waiting(tx)).one()
    return Pulse(count, _time_of(tx, first), tx.position() + 1, caller.store.warning)


def _queues(tx: Reading) -> dict[str | None, Queue]:
    agent, pending = col(VersionRow.agent), filters.its_version(col(MemoryRow.pending))
    query = _waiting(tx).add_columns(agent).join(table_of(VersionRow), pending).group_by(agent)
    return {
        actor: Queue(count, _time_of(tx, first)) for count, first, actor in tx.connection.execute(query).all()
    }


def _waiting(tx: Reading) -> sa.Select[int, int]:
    totals = sa.select(sa.func.count(), sa.func.min(col(MemoryRow.waiting_since))).select_from(
        table_of(MemoryRow)
    )
    return totals.where(col(MemoryRow.tenant) == tx.tenant, filters.waiting(tx))


def _time_of(tx: Reading, seq: int | None) -> datetime | None:
    return tx.having(EventRow, "seq", seq)[0].at if seq else None


def _decisions() -> list[sa.ColumnElement[bool]]:
    """Events that settled an agent's proposal, other than the agent's own next one."""
    agents = sa.select(col(ActorRow.id)).where(col(ActorRow.kind) == "agent")
    return [
        col(EventRow.seq) == VersionRow.decided_by,
        col(VersionRow.author).in_(agents),
        col(EventRow.actor).not_in(agents),
        col(EventRow.action) != "memory.imported",
    ]


def _per_day(tx: Reading, since: datetime, *wanted: sa.ColumnElement[bool]) -> dict[date, int]:
    day = sa.func.date(EventRow.at)
    recent = col(EventRow.tenant) == tx.tenant, col(EventRow.at) >= since
    counts = tx.connection.execute(
        sa.select(day, sa.func.count()).where(*recent, *wanted).group_by(day)
    ).all()
    return {date.fromisoformat(str(when)): count for when, count in counts}


def _attention(tx: Reading, now: Pulse, overdue_requests: int) -> Iterator[str]:
    patience = in_force(tx).review.overdue_after
    if now.warning:
        yield now.warning
    if patience and now.oldest_pending and (waited := tx.now - now.oldest_pending) > patience:
        yield f"The oldest proposal has waited {duration(waited)}, which is longer than the policy allows."
    if overdue_requests:
        yield f"{counted(overdue_requests, 'erasure request is', 'erasure requests are')} past due."
    for receipt in receipts.no_longer_held(tx):
        yield f"The hold that kept records from erasure {receipt} has ended. Erase the subject again."
