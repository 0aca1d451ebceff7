"""How the store is doing: the queue, what needs attention, and the rates."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.advice import backlog, client
from memdesk_store.advice.backlog import ModelStatus
from memdesk_store.connectors.folders import overview
from memdesk_store.connectors.folders.overview import Folder
from memdesk_store.core import inputs
from memdesk_store.core.display import counted, duration
from memdesk_store.core.errors import InputError
from memdesk_store.memory import projects
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.projects import Project
from memdesk_store.privacy.erasure import interruptions, reminders, requests
from memdesk_store.review import queue
from memdesk_store.review.queue import Queue
from memdesk_store.service.notifications import channels
from memdesk_store.service.rates import Period, Rates, summed, tallies
from memdesk_store.storage.db.tables import ActorRow, EventRow, VersionRow
from memdesk_store.storage.log.events import APPROVED_ON_ARRIVAL
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

MOST_DAYS = 366
MOST_COUNTED = 10_000


@dataclass(frozen=True)
class Pulse(Queue):
    """The size of the review queue and the log. It is cheap enough to fetch for every page and poll."""

    capped: bool  # more proposals wait than the ten thousand that were counted
    events: int  # grows with every change
    warning: str | None
    has_model: bool = False  # a chat model is set where the store is


@dataclass(frozen=True)
class AgentHealth(Queue):
    """One agent's share of the queue, and its rates."""

    agent: str
    rates: Rates


@dataclass(frozen=True)
class Day:
    """One day's proposals, decisions and rates."""

    day: date  # in UTC
    proposed: int
    decided: int
    rates: Rates


@dataclass(frozen=True)
class Status(Queue):
    """The store's health: overall, by agent and by day."""

    events: int
    warning: str | None
    attention: list[str]  # empty while all is well
    rates: Rates
    agents: list[AgentHealth]
    days: list[Day]
    model: ModelStatus | None = None  # None where no model is in use
    projects: list[Project] | None = None  # this and the next only if they were asked for
    folders: list[Folder] | None = None


def queue_stats(caller: Caller) -> Pulse:
    """Return how many proposals wait, counting at most ten thousand, and how long the log is."""
    with caller.reading() as tx:
        found = queue.whole(tx, MOST_COUNTED + 1)
        pending = min(found.pending, MOST_COUNTED)
        return Pulse(
            pending,
            found.oldest_pending,
            pending < found.pending,
            tx.position() + 1,
            _warning(caller, tx),
            client.is_set(),
        )


def has_a_failed_erasure(caller: Caller) -> bool:
    """Return whether an erasure, in any tenant, is unfinished after an error. It takes no lock."""
    with caller.reading() as tx:
        return bool(interruptions.watch(caller.store, tx) and caller.store.retry.failure)


def pending(caller: Caller) -> int:
    """Return how many proposals wait, however many there are."""
    with caller.reading() as tx:
        return queue.whole(tx).pending


def status(caller: Caller, *, days: int = 30, with_folders: bool = False) -> Status:
    """Return the queue, what needs attention, and the rates.

    The rates cover the last `days` days, except for stale memories, which may be of any age.
    `with_folders` adds the projects and the memory folders, which takes longer.
    """
    if inputs.count(days, "number of days") > MOST_DAYS:
        raise InputError(f"Health is measured over at most {MOST_DAYS} days.")
    overdue = [request for request in requests.listing(caller) if request.overdue]
    listed = projects.listing(caller) if with_folders else None
    folders = overview.listing(caller) if with_folders else None
    with caller.reading() as tx:
        since = (tx.now - timedelta(days=days - 1)).replace(hour=0, minute=0, second=0, microsecond=0)
        period, warning = Period.since(tx, since), _warning(caller, tx)
        waiting, found, queues = queue.whole(tx), list(tallies(tx, period)), queue.by_agent(tx)
        agents = [
            AgentHealth(
                **vars(queues.get(agent, Queue(0, None))),
                agent=tx.actor(agent).name,
                rates=summed([tally for tally in found if tally.agent == agent]),
            )
            for agent in {*queues, *(tally.agent for tally in found)}
            if agent
        ]
        proposed = _per_day(tx, period, col(EventRow.action).in_(["memory.proposed", "memory.promoted"]))
        decided = _per_day(tx, period, *_decisions())
        model = backlog.status(tx, since)
        return Status(
            model=model,
            **vars(waiting),
            events=tx.position() + 1,
            warning=warning,
            attention=[
                *filter(None, dict.fromkeys([warning, _unfinished(caller, tx)])),
                *_attention(tx, waiting, len(overdue)),
                *channels.failing(tx),
                *backlog.troubles(tx, model),
                *overview.attention(tx),
            ],
            rates=summed(found),
            projects=listed,
            folders=folders,
            agents=sorted(agents, key=lambda health: health.agent),
            days=[
                Day(
                    day, proposed.get(day, 0), decided.get(day, 0), summed([t for t in found if t.day == day])
                )
                for day in (since.date() + timedelta(days=n) for n in range(days))
            ],
        )


def _warning(caller: Caller, tx: ReadTransaction) -> str | None:
    """What every page shows. An erasure that is merely under way is no reason to warn."""
    unfinished = _unfinished(caller, tx)
    return caller.store.warning or (unfinished if caller.store.retry.failure else None)


def _unfinished(caller: Caller, tx: ReadTransaction) -> str | None:
    own = [erasure.id for erasure in interruptions.watch(caller.store, tx) if erasure.tenant == tx.tenant]
    if not own:
        return None
    failure = caller.store.retry.failure
    cause = f" The last try failed: {failure}" if failure else ""
    return (
        f"Erasure {own[0]} was started and is not finished. Its records are hidden, but it has no receipt "
        f"yet. Memdesk keeps trying to finish it.{cause}"
    )


def _decisions() -> list[sa.ColumnElement[bool]]:
    """The conditions for events that decided on an agent's proposal, not counting agents' own events."""
    agents = sa.select(col(ActorRow.id)).where(col(ActorRow.kind) == "agent")
    return [
        # This rules out most imports cheaply.
        col(EventRow.run).is_not(None) | col(EventRow.review_action).is_not(None),
        sa.exists().where(
            col(VersionRow.memory) == EventRow.memory,
            col(VersionRow.decided_by) == EventRow.seq,
            col(VersionRow.author).in_(agents),
        ),
        col(EventRow.actor).not_in(agents),
        col(EventRow.action) != "memory.imported",
        ~APPROVED_ON_ARRIVAL,
    ]


def _per_day(tx: ReadTransaction, period: Period, *wanted: sa.ColumnElement[bool]) -> dict[date, int]:
    day = sa.func.date(EventRow.at)
    counts = tx.connection.execute(
        sa.select(day, sa.func.count()).where(*period.events(tx), *wanted).group_by(day)
    ).all()
    return {date.fromisoformat(str(when)): count for when, count in counts}


def _attention(tx: ReadTransaction, waiting: Queue, overdue_requests: int) -> Iterator[str]:
    overdue_after = in_force(tx).review.overdue_after
    if (
        overdue_after
        and waiting.oldest_pending
        and (waited := tx.now - waiting.oldest_pending) > overdue_after
    ):
        yield f"The oldest proposal has waited {duration(waited)}, which is longer than the policy allows."
    if overdue_requests:
        yield f"{counted(overdue_requests, 'erasure request is', 'erasure requests are')} past due."
    for kind, target in reminders.due(tx):
        yield f"The hold that kept records of {target} from erasure has ended. Erase the {kind} again."
