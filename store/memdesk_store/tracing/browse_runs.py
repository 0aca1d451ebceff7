"""Browsing runs and their steps."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from itertools import islice
from typing import Unpack

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.memory import runs, sealed
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.run_history import age, steps_of
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction
from memdesk_store.tracing import run_search
from memdesk_store.tracing.outputs import matching
from memdesk_store.tracing.run_search import RunFilters
from memdesk_store.tracing.run_summaries import run_views
from memdesk_store.tracing.views import RunSummary, RunTrace, Step, StepMemory

MOST_LISTED = 200


def listing(
    caller: Caller, *, limit: int | None = None, after: str | None = None, **filters: Unpack[RunFilters]
) -> list[RunSummary]:
    """List runs, newest first. `after` is the last id on the previous page. A `query` searches every run."""
    return run_search.search(caller, limit=limit, after=after, most=None, **filters).runs


def outputs(
    caller: Caller, query: str | None = None, *, limit: int | None = None, after: str | None = None
) -> list[Step]:
    """List outputs, newest first. `query` is an id, a run's label or id, or a piece of the text."""
    limit, query = inputs.limit(limit), inputs.remark(query, "query")
    with caller.reading() as tx:
        last = None if after is None else tx.find(StepRow, after, "output")
        if query:
            older = (step for step in matching(tx, query) if last is None or age(step) < age(last))
            return step_views(tx, list(islice(older, limit)))
        at, created_seq = col(StepRow.at), col(StepRow.created_seq)
        conditions: list[Condition] = [StepRow.tenant == tx.tenant, StepRow.kind == "output"]
        if last:
            conditions += [at <= last.at, (at < last.at) | (created_seq < last.created_seq)]
        return step_views(
            tx, tx.where(StepRow, *conditions, order=[at.desc(), created_seq.desc()], limit=limit)
        )


def trace(caller: Caller, run: str, *, limit: int | None = None, after: str | None = None) -> RunTrace:
    """Return a run with its steps, the memories that it wrote, and the runs that it started.

    `limit` and `after` page through its steps. With a limit, `wrote` and `children` stop at 200.
    """
    with caller.reading() as tx:
        return trace_view(tx, runs.find(tx, run), inputs.limit(limit), after)


def step_in_run(caller: Caller, step: str) -> tuple[RunSummary, Step]:
    """Return one step, and the run that it belongs to."""
    with caller.reading() as tx:
        row = tx.find(StepRow, step, "step")
        return run_views(tx, [tx.get(RunRow, row.run)])[0], step_views(tx, [row])[0]


def step_ids(caller: Caller, run: str) -> list[str]:
    """Return the ids of a run's steps in order, to find a page of the timeline without opening any step."""
    with caller.reading() as tx:
        return [step.id for step in steps_of(tx, runs.find(tx, run).id)]


def trace_view(
    tx: ReadTransaction, run: RunRow, limit: int | None = None, after: str | None = None
) -> RunTrace:
    """Return what `trace` does, within a transaction."""
    steps = steps_of(tx, run.id)
    ids = [step.id for step in steps]
    if after is not None and after not in ids:
        raise InputError(f"{after!r} is not a step of run {run.id}.")
    page = steps[0 if after is None else ids.index(after) + 1 :][:limit]
    written = sorted(tx.having(VersionRow, "run", run.id), key=lambda row: (row.created_at, row.id))
    own = [row.id for row in written if tx.actor(row.author).kind != "person"]
    most = MOST_LISTED if limit else None
    children = tx.where(RunRow, RunRow.parent == run.id, order=[RunRow.created_seq], limit=most)
    return RunTrace(
        **vars(run_views(tx, [run])[0]),
        steps=step_views(tx, page),
        total_steps=len(steps),
        wrote=memory_views(tx, own[:most]),
        total_wrote=len(own),
        children=run_views(tx, children),
    )


def step_views(tx: ReadTransaction, steps: Sequence[StepRow]) -> list[Step]:
    """Return the views of these steps, each with the memories that it used."""
    tx.preload(SealedRow, (step.id for step in steps))
    uses = sorted(tx.having_any(MemoryUseRow, "step", (step.id for step in steps)), key=lambda row: row.rank)
    by_step: dict[str, list[StepMemory]] = defaultdict(list)
    for use, memory in zip(uses, memory_views(tx, [row.version for row in uses]), strict=True):
        by_step[use.step].append(
            StepMemory(memory.id, memory.version, memory.text, memory.state, use.how, use.score)
        )
    return [
        Step(
            id=step.id,
            kind=step.kind,
            at=step.at,
            text=sealed.step(tx, step.id).text,
            name=sealed.step(tx, step.id).name,
            erased=not tx.is_readable(step.id),
            run=sealed.run_labels(tx, step.run).label,
            run_id=step.run,
            memories=by_step[step.id],
            limit=sealed.step(tx, step.id).limit,
            budget=sealed.step(tx, step.id).budget,
            filters=deepcopy(sealed.step(tx, step.id).filters),
        )
        for step in steps
    ]
