"""Doing the jobs in the model's queue, each once, however many processes share the store."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from threading import Event
from typing import Literal

import sqlalchemy as sa

from memdesk_store.advice import backlog, checks, client, extraction, skipping
from memdesk_store.advice.client import ForbiddenError, ModelError
from memdesk_store.advice.sitting import CLAIM, OverCapError, Sitting, StoppedError, is_still_ours
from memdesk_store.core import inputs, labels
from memdesk_store.core.errors import ConflictError, RefusedError, StorageError
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import MODEL_TASKS, ModelTask
from memdesk_store.memory import versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import EventRow, ModelJobRow
from memdesk_store.storage.model_queue import JOBS, MOST_TRIES
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

FIRST_PAUSE = timedelta(minutes=1)  # before a job is tried again; each is four times the one before
_GLANCE_SECONDS = 0.25

Result = Literal[
    "done",  # with a problem, if a message was skipped
    "failed",  # the model made no sense of this job, though the next may well succeed
    "set_aside",  # the endpoint fails on this job, and answers other requests
    "stopped",  # no job can be done for now
    "elsewhere",  # other processes have all the jobs that are due
    "idle",
]


@dataclass(frozen=True)
class Advance:
    """What came of trying to do the next job."""

    result: Result
    left: int  # in the queue, whether due or not
    problem: str | None = None
    proposals: list[Memory] = field(default_factory=list)


def advance(caller: Caller, task: ModelTask, only: list[str] | None = None) -> Advance:
    """Do the next job of a kind, for a command with a progress bar. `only` are run or version ids.

    The result's proposals are those that were extracted, or else the named versions as they now stand.
    """
    caller.require("reviewer")
    stopping = caller.store.errands.stopping
    done = next_job(caller, stopping, inputs.choice(task, "task", MODEL_TASKS), only)
    if done.result == "elsewhere":
        stopping.wait(_GLANCE_SECONDS)
    queue_checks(caller, [each.ref for each in done.proposals if each.proposal and each.proposal.awaited_by])
    if task != "check" or not only:
        return done
    with caller.reading() as tx:
        return replace(done, proposals=memory_views(tx, [versions.resolve(tx, ref).id for ref in only]))


def queue_checks(caller: Caller, awaited: list[str]) -> None:
    """Queue the checks of new proposals, as no background may be there to find them."""
    if awaited:
        with model_queue.changing(caller) as tx:
            for place, version in enumerate(awaited, tx.seq):
                model_queue.add(tx, "check", version, place)


def next_job(
    caller: Caller, stopping: Event, task: ModelTask | None = None, only: Collection[str] | None = None
) -> Advance:
    """Claim the first job that is due, and do it. Raises InputError if no model is set."""
    model, proposals = client.configured(), list[Memory]()

    def wanted(tx: ReadTransaction) -> list[sa.ColumnElement[bool]]:
        return [*backlog.queued(tx, task), *([] if only is None else [JOBS.c.id.in_(only)])]

    with caller.store.reading(caller.tenant) as tx:
        position, has_work = tx.position(), _first_due(tx, wanted(tx)) is not None
        is_capped = model_queue.today(tx).stopped_at == in_force(tx).model.daily_calls
    job = None
    if has_work and not is_capped:
        with model_queue.changing(caller) as writing:
            if job := _first_due(writing, wanted(writing)):
                job.turn, job.busy_until = job.turn + 1, writing.now + CLAIM
                model_queue.update(writing, job.id, turn=job.turn, busy_until=job.busy_until)
    result, problem = _do(Sitting(caller, model, stopping, job), job) if job else ("idle", None)
    with caller.store.reading(caller.tenant) as tx:
        if job:
            proposals = memory_views(tx, proposed_since(tx, job.id, position))
        elif has_work and is_capped:
            result, problem = "stopped", labels.MODEL_CAPPED
        elif tx.count(ModelJobRow, *wanted(tx), JOBS.c.busy_until.is_not(None)):
            result = "elsewhere"
        return Advance(result, tx.count(ModelJobRow, *wanted(tx)), problem, proposals)


def proposed_since(tx: ReadTransaction, run: str, position: int) -> list[str]:
    """Return the versions that were extracted from a run after an event."""
    later = EventRow.run == run, EventRow.seq > position, EventRow.action == "run.extracted"
    events = tx.where(EventRow, *later, order=[EventRow.seq])
    return [version for event in events for version in json.loads(event.detail or "{}")["proposed"]]


def _first_due(tx: ReadTransaction, wanted: list[sa.ColumnElement[bool]]) -> ModelJobRow | None:
    is_free = (time.is_(None) | (time <= tx.now) for time in (JOBS.c.busy_until, JOBS.c.retry_at))
    due = *wanted, *is_free, JOBS.c.tries < MOST_TRIES
    return next(iter(tx.where(ModelJobRow, *due, order=[JOBS.c.place], limit=1)), None)


def _do(sitting: Sitting, job: ModelJobRow) -> tuple[Result, str | None]:
    changes: dict[str, object] | None = {}
    try:
        if job.task == "extract":
            with sitting.caller.store.reading(sitting.caller.tenant) as tx:
                length = skipping.next_part(tx, job)
            extraction.extract(sitting, job, length)
        else:
            checks.check(sitting, job.id)
        changes = None
    except ConflictError:  # it stays due, and is read afresh
        pass
    except RefusedError:  # the run may write no more
        changes = {"place": None}
    except OverCapError:
        return "stopped", labels.MODEL_CAPPED
    except StoppedError:
        return "stopped", "The store was closed."
    except ModelError as error:
        if error.failure == "refused" and not isinstance(error, ForbiddenError):
            return "stopped", str(error)
        if error.failure == "nonsense" or sitting.is_model_up():
            if job.task == "extract" and (job.tries + 1 >= MOST_TRIES or skipping.is_read_singly(job)):
                return "done", _get_past(sitting.caller, job)
            changes = _after_failure(sitting, job)
            return "failed" if error.failure == "nonsense" else "set_aside", str(error)
        # It costs no try. Yet the job may be what brought the endpoint down, so the next one goes first.
        changes = {"retry_at": sitting.caller.store.clock() + FIRST_PAUSE}
        return "stopped", str(error)
    except Exception:  # or this job would be first in the queue for ever
        changes = _after_failure(sitting, job)
        raise
    finally:
        if changes is not None:
            _release(sitting.caller, job, changes)
    return "done", None


def _get_past(caller: Caller, job: ModelJobRow) -> str | None:
    with model_queue.changing(caller) as tx:
        return skipping.notice(job.id) if is_still_ours(tx, job) and skipping.get_past(tx, job) else None


def _after_failure(sitting: Sitting, job: ModelJobRow) -> dict[str, object]:
    return {"tries": job.tries + 1, "retry_at": sitting.caller.store.clock() + FIRST_PAUSE * 4**job.tries}


def _release(caller: Caller, job: ModelJobRow, changes: dict[str, object]) -> None:
    with suppress(StorageError), model_queue.changing(caller) as tx:  # otherwise the claim runs out
        if is_still_ours(tx, job):
            model_queue.update(tx, job.id, busy_until=None, **changes)
