"""What waits for the model: putting work into its queue, and saying how that stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.advice import client, extraction, skipping
from memdesk_store.core import inputs, labels
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import ModelFailure, ModelTask
from memdesk_store.memory import disclosures, filters, runs
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import (
    ActorRow,
    EventRow,
    MemoryRow,
    ModelDayRow,
    ModelJobRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.model_queue import BEHIND_ALL_NEWS, JOBS, MOST_TRIES
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

MOST_PAST = 200  # decided versions that one scan has checked
_MOST_NAMED = 3  # runs with a skipped message


@dataclass(frozen=True)
class ModelStatus:
    """The model's backlog, and what it has been asked. A day begins at midnight in UTC."""

    model: str | None  # as the process that answered has it set
    to_extract: int  # runs
    to_check: int  # versions
    given_up: int  # of both
    calls_today: int
    daily_calls: int
    failure: ModelFailure | None  # of the last call
    calls: int  # this and the rest are for the whole period
    failures: int
    input_tokens: int
    output_tokens: int
    skipped: list[str] = field(
        default_factory=list
    )  # runs with a message that was skipped, and is still unread


def request_extraction(
    caller: Caller, only: Sequence[str] = (), *, since: datetime | str | None = None
) -> list[str]:
    """Queue the named runs, or else every past or imported one with something unread. Returns their ids.

    A message that was skipped counts as unread. Unless runs are named, so does all that was queued before.
    """
    caller.require("reviewer")
    client.configured()
    with caller.reading() as tx:
        named = [runs.find(tx, name) for name in inputs.several(only)]
        for run in named:
            extraction.check_may_extract(tx, run)
        recent = [] if since is None else [col(RunRow.started_at) >= inputs.moment(since, tx.now, past=True)]
        is_past = col(RunRow.ended_at).is_not(None) | col(RunRow.locator).is_not(None)
        was_begun = sa.exists().where(
            JOBS.c.id == RunRow.id, JOBS.c.place.is_not(None) | JOBS.c.skipped.is_not(None)
        )
        which = col(RunRow.id).in_([run.id for run in named]) if named else is_past | was_begun
        unread = list(tx.connection.scalars(_unread_runs(tx).where(which, *recent)))
        first = tx.position() + (0 if named else BEHIND_ALL_NEWS)
    for batch in batches(enumerate(unread, first)):  # the oldest first, so that a later fact is the change
        with model_queue.changing(caller) as writing:
            for place, run_id in batch:
                skipping.go_back(writing, run_id)
                model_queue.add(writing, "extract", run_id, place)
            writing.log("model.requested", detail={"runs": len(batch)})
    _try_again(caller, "extract")
    return unread


def request_checks(caller: Caller) -> bool:
    """Queue all that waits for review, and the newest of what is decided. Returns whether a model is set.

    Without the decided ones, a team could not learn how often the model agrees with it before trusting it.
    """
    caller.require("reviewer")
    if not client.is_set():
        return False
    queue_waiting(caller)
    is_live = (col(VersionRow.number) == MemoryRow.live) & (col(MemoryRow.state) == "active")
    is_decided = (col(VersionRow.decision) == "rejected") | (
        is_live & (col(VersionRow.decision) == "approved")
    )
    with model_queue.changing(caller) as tx:
        readable = sa.exists().where(col(SealedRow.id) == VersionRow.id, ~col(SealedRow.erased))
        past = _unqueued(tx).where(is_decided, readable).order_by(col(VersionRow.decided_by).desc())
        for place, version in enumerate(tx.connection.scalars(past.limit(MOST_PAST)).all(), tx.seq):
            model_queue.add(tx, "check", version, place + BEHIND_ALL_NEWS)
    _try_again(caller, "check")
    return True


def queue_waiting(caller: Caller) -> None:
    """Queue a check of each proposal in the inbox that has had none. Whoever wrote it need know no model."""
    with caller.store.reading(caller.tenant) as tx:
        by_agent = sa.exists().where(col(ActorRow.id) == VersionRow.author, col(ActorRow.kind) == "agent")
        found = tx.connection.execute(_waiting(tx).add_columns(col(MemoryRow.waiting_since), by_agent)).all()
    for batch in batches(found):
        with model_queue.changing(caller) as writing:
            for version, since, is_news in batch:
                model_queue.add(writing, "check", version, since + (0 if is_news else BEHIND_ALL_NEWS))


def queued(tx: ReadTransaction, task: ModelTask | None = None) -> list[sa.ColumnElement[bool]]:
    """Return the conditions for the tenant's jobs that are in the queue."""
    return [JOBS.c.tenant == tx.tenant, JOBS.c.place.is_not(None), *([JOBS.c.task == task] if task else [])]


def status(tx: ReadTransaction, since: datetime) -> ModelStatus | None:
    """Return how the model's work stands, or None if the tenant has nothing to do with one."""
    first, today = f"{tx.tenant}/{since:%Y-%m-%d}", model_queue.today(tx)
    days = tx.where(ModelDayRow, col(ModelDayRow.id).between(first, today.id))
    is_open = sa.exists().where(col(RunRow.id) == JOBS.c.id, ~col(RunRow.closed))
    to_extract = tx.count(ModelJobRow, *queued(tx, "extract"), is_open)
    to_check = tx.count(ModelJobRow, *queued(tx, "check"))
    policy = in_force(tx)
    if not (client.is_set() or days or to_extract or any(rule.checked for rule in policy.rule)):
        return None
    to_check += tx.connection.scalar(sa.select(sa.func.count()).select_from(_waiting(tx).subquery())) or 0
    return ModelStatus(
        model=_label(),
        to_extract=to_extract,
        to_check=to_check,
        given_up=tx.count(ModelJobRow, *queued(tx), JOBS.c.tries >= MOST_TRIES),
        calls_today=today.calls,
        daily_calls=policy.model.daily_calls,
        failure=max(days, key=lambda day: day.id).failure if days else None,
        calls=sum(day.calls for day in days),
        failures=sum(day.failures for day in days),
        input_tokens=sum(day.input_tokens for day in days),
        output_tokens=sum(day.output_tokens for day in days),
        skipped=_with_skipped(tx, since),
    )


def troubles(tx: ReadTransaction, now: ModelStatus | None) -> Iterator[str]:
    """Yield a sentence for each thing that keeps the model's work from being done."""
    if client.is_set():
        try:
            client.configured()
        except InputError as error:
            yield str(error)
    if now and now.skipped:
        yield from map(skipping.notice, now.skipped[:_MOST_NAMED])
        if others := now.skipped[_MOST_NAMED:]:
            more = counted(len(others), "more run has", "more runs have")
            yield f"{more} a skipped message. The extract command tries them all."
    if now is None or not (now.to_extract or now.to_check):
        return
    if not (client.is_set() or now.calls):
        yield f"Work waits for a model. {client.NOT_SET}"
    if now.failure:
        yield f"{labels.MODEL_FAILURE[now.failure]} Its work waits. The doctor command tests it."
    if now.given_up:
        yield (
            f"The model failed {MOST_TRIES} times on {counted(now.given_up, 'job')}. The extract and scan "
            "commands try again."
        )
    if model_queue.today(tx).stopped_at == now.daily_calls:
        yield labels.MODEL_CAPPED


def _with_skipped(tx: ReadTransaction, since: datetime) -> list[str]:
    logged = col(EventRow.run) == JOBS.c.id, col(EventRow.action) == "run.message_skipped"
    is_recent = sa.exists().where(*logged, col(EventRow.at) >= since)
    is_open = sa.exists().where(col(RunRow.id) == JOBS.c.id, ~col(RunRow.closed))
    found = sa.select(JOBS.c.id).where(
        JOBS.c.tenant == tx.tenant, JOBS.c.skipped.is_not(None), is_recent, is_open
    )
    return list(tx.connection.scalars(found.order_by(JOBS.c.id)))


def _label() -> str | None:
    try:
        return client.configured().label
    except InputError:
        return None


def _try_again(caller: Caller, task: ModelTask) -> None:
    with model_queue.changing(caller) as tx:
        failed = *queued(tx, task), JOBS.c.retry_at.is_not(None)
        tx.connection.execute(
            sa.update(JOBS).where(*failed).values(tries=JOBS.c.tries % MOST_TRIES, retry_at=None)
        )


def _unread_runs(tx: ReadTransaction) -> sa.Select[str]:
    spoken = sa.select(sa.func.count()).where(
        col(StepRow.run) == RunRow.id, col(StepRow.kind).not_in(["recall", "write"])
    )
    read = sa.select(JOBS.c.steps_read).where(JOBS.c.id == RunRow.id)
    may_write = col(RunRow.memory) & col(RunRow.recorded) & ~col(RunRow.closed)
    has_more = spoken.scalar_subquery() > sa.func.coalesce(read.scalar_subquery(), 0)
    has_skipped = sa.exists().where(JOBS.c.id == RunRow.id, JOBS.c.skipped.is_not(None))
    own = sa.select(col(RunRow.id)).where(col(RunRow.tenant) == tx.tenant, may_write, has_more | has_skipped)
    return own.order_by(col(RunRow.started_at), col(RunRow.created_seq))


def _unqueued(tx: ReadTransaction) -> sa.Select[str]:
    """The versions that the model may read, has not read, and is not about to."""
    return (
        sa.select(col(VersionRow.id))
        .join_from(MemoryRow, VersionRow, col(VersionRow.memory) == MemoryRow.id)
        .where(col(MemoryRow.tenant) == tx.tenant, col(VersionRow.checked).is_(None))
        .where(~sa.exists().where(JOBS.c.id == VersionRow.id), ~disclosures.withheld())
    )


def _waiting(tx: ReadTransaction) -> sa.Select[str]:
    return _unqueued(tx).where(filters.waiting(tx), col(VersionRow.number) == MemoryRow.pending)
