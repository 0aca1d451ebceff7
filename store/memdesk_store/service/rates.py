"""The rates that measure health. Each counts some records, and those among them that meet a condition."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.review import stale
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import (
    IS_MEASURED,
    ActorRow,
    EventRow,
    MemoryRow,
    MemoryUseRow,
    RunRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.transaction import ReadTransaction

MOST_SAMPLED = 10_000  # active memories, for the share that is stale

_STEPS, _USES = table_of(StepRow), table_of(MemoryUseRow)
_VERSIONS, _MEMORIES = table_of(VersionRow), table_of(MemoryRow)


@dataclass(frozen=True)
class Rate:
    """A `count` out of a total, `of`."""

    count: int
    of: int
    share: float | None  # None where there was nothing to count


@dataclass(frozen=True)
class Rates:
    long_term_hits: Rate  # recalls that returned a long-term memory
    wrong_writes: Rate  # decided proposals that were rejected, quarantined or reported wrong
    corrections: Rate  # decided proposals that a person rewrote
    stale_memories: Rate  # active memories that are offered for expiry
    external_rechecks: Rate  # facts recalled as "check again" that were checked afterwards
    traceable_outputs: Rate  # outputs that lead to a memory, and on to the run that wrote it


class DayCount(NamedTuple):
    """The counts behind one rate, for one agent on one day."""

    rate: str
    agent: str | None  # the actor's id
    day: date
    passing: int
    of: int


class Period(NamedTuple):
    """The time from `start` until now, with the number of its first event."""

    start: datetime
    first_event: int

    @classmethod
    def since(cls, tx: ReadTransaction, start: datetime) -> "Period":
        """Find the period by bisecting the log, which is in order of time unless a clock was set back."""
        log, tree = range(tx.position() + 1), Tree(tx.connection)
        return cls(start, bisect_left(log, start, key=lambda seq: tree.event(seq).at))

    def events(self, tx: ReadTransaction) -> list[sa.ColumnElement[bool] | sa.TextClause]:
        """Return the SQL conditions for the tenant's events in this period that bear on its health."""
        within = col(EventRow.seq) >= self.first_event, col(EventRow.at) >= self.start
        return [col(EventRow.tenant) == tx.tenant, sa.text(IS_MEASURED), *within]


def tallies(tx: ReadTransaction, period: Period) -> Iterator[DayCount]:
    """Yield the counts behind every rate, by agent and day."""
    for rate, cases in _cases(tx, period).items():
        agent, moment, passes = cases.subquery().c
        day = sa.func.date(moment)
        query = sa.select(agent, day, sa.func.count(sa.case((passes, 1))), sa.func.count()).group_by(
            agent, day
        )
        for actor, when, count, of in tx.connection.execute(query).all():
            yield DayCount(rate, actor, date.fromisoformat(str(when)), count, of)


def summed(found: list[DayCount]) -> Rates:
    """Add tallies up into rates."""

    def rate(name: str) -> Rate:
        own = [tally for tally in found if tally.rate == name]
        count, of = sum(tally.passing for tally in own), sum(tally.of for tally in own)
        return Rate(count, of, round(count / of, 4) if of else None)

    return Rates(**{field.name: rate(field.name) for field in fields(Rates)})


def _cases(tx: ReadTransaction, period: Period) -> dict[str, sa.Select[Any]]:
    """For each rate, a query with a row for each record counted: its agent, its time, and if it passes."""
    since, in_a_run = period.start, col(EventRow.run).is_not(None)  # as every agent's proposal is
    changed = sa.select(col(EventRow.memory)).where(*period.events(tx), in_a_run)

    def steps(kind: str, passes: Any) -> sa.Select[Any]:
        return (
            sa.select(col(RunRow.agent), _STEPS.c.at, passes.label("passes"))
            .join_from(_STEPS, table_of(RunRow))
            .where(_STEPS.c.tenant == tx.tenant, _STEPS.c.kind == kind, _STEPS.c.at >= since)
        )

    def proposals(passes: Any) -> sa.Select[Any]:
        return (
            sa.select(_VERSIONS.c.agent, _VERSIONS.c.created_at, passes.label("passes"))
            .where(_VERSIONS.c.memory.in_(changed), _VERSIONS.c.created_at >= since, _is("agent", _VERSIONS))
            .where(_VERSIONS.c.decision.in_(["approved", "rejected", "merged"]) | rewritten)
            .where(_VERSIONS.c.decision != "unreviewed")
        )

    shown = sa.select(1).select_from(_USES.join(_VERSIONS).join(_MEMORIES)).where(_USES.c.how.in_(SHOWN))
    earlier, successor = _STEPS.alias(), _VERSIONS.alias()
    rewritten = sa.exists().where(
        successor.c.memory == _VERSIONS.c.memory,
        successor.c.number == _VERSIONS.c.number + 1,
        successor.c.decision != "undone",
        _is("person", successor),
    )
    wrong = (_VERSIONS.c.decision == "rejected") | (_VERSIONS.c.reported == "wrong") | _VERSIONS.c.quarantined
    hit = shown.where(_USES.c.step == _STEPS.c.id, _MEMORIES.c.layer == "long_term")
    traced = shown.where(
        _USES.c.step == earlier.c.id,
        earlier.c.run == _STEPS.c.run,
        earlier.c.created_seq <= _STEPS.c.created_seq,
        _VERSIONS.c.run.is_not(None),
    )
    doubted = sa.or_(*(condition for condition, _ in stale.doubts(tx).values()))
    # Each engine walks the ids and stops at the sample's end, SQLite only if it can use no index on the
    # tenant, and PostgreSQL only if it can tell how many memories are the tenant's.
    active = stale.in_use(
        tx,
        _VERSIONS.c.agent,
        _VERSIONS.c.created_at,
        doubted.label("passes"),
        by_tenant=not engine.is_sqlite(tx.connection),
    )
    return {
        "long_term_hits": steps("recall", hit.exists()),
        "wrong_writes": proposals(wrong),
        "corrections": proposals(rewritten),
        "stale_memories": active.order_by(_MEMORIES.c.id).limit(MOST_SAMPLED),  # ids are random
        "external_rechecks": steps("recall", _MEMORIES.c.checked_at > _STEPS.c.at)
        .join(_USES, _USES.c.step == _STEPS.c.id)
        .join(_VERSIONS, _VERSIONS.c.id == _USES.c.version)
        .join(_MEMORIES, _MEMORIES.c.id == _VERSIONS.c.memory)
        .where(_USES.c.stale),
        "traceable_outputs": steps("output", traced.exists()),
    }


def _is(kind: str, versions: sa.FromClause) -> sa.ColumnElement[bool]:
    return versions.c.author.in_(sa.select(col(ActorRow.id)).where(col(ActorRow.kind) == kind))
