"""Browsing runs and their steps."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Actor
from memdesk_store.memory import runs, sealed, subjects
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.run_history import steps_of
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction
from memdesk_store.text.tokenizer import fold
from memdesk_store.tracing.outputs import age, matching, newest_texts
from memdesk_store.tracing.views import RunSummary, RunTrace, Step, StepMemory

MOST_LISTED = 200
RUNS_SEARCHED = STEPS_SEARCHED = 5_000


def listing(
    caller: Caller,
    *,
    query: str | None = None,
    agent: str | None = None,
    subject: str | None = None,
    limit: int | None = None,
    after: str | None = None,
) -> list[RunSummary]:
    """List runs, newest first. `after` is the last id on the previous page."""
    with caller.reading() as tx:
        started, created_seq = col(RunRow.started_at), col(RunRow.created_seq)
        conditions: list[Condition] = [tx.in_tenant(RunRow, by_index=subject is None)]
        if subject is not None:
            conditions.append(subjects.is_about(tx, col(RunRow.subject), subject))
        if agent is not None:
            conditions.append(RunRow.agent == tx.actor_id(Actor("agent", inputs.name(agent, "agent"))))
        if query is not None:
            conditions.append(_run_matches(tx, inputs.name(query, "query").strip()))
        if after is not None:
            last = tx.find(RunRow, after, "run")
            conditions += [
                started <= last.started_at,
                (started < last.started_at) | (created_seq < last.created_seq),
            ]
        rows = tx.where(
            RunRow, *conditions, order=[started.desc(), created_seq.desc()], limit=inputs.limit(limit)
        )
        tx.preload(SealedRow, (record for row in rows for record in (row.id, row.subject)))
        return [run_view(tx, row) for row in rows]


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
        **vars(run_view(tx, run)),
        steps=step_views(tx, page),
        total_steps=len(steps),
        wrote=memory_views(tx, own[:most]),
        total_wrote=len(own),
        children=[run_view(tx, child) for child in children],
    )


def run_view(tx: ReadTransaction, run: RunRow) -> RunSummary:
    return RunSummary(
        id=run.id,
        agent=tx.actor(run.agent).name,
        subject=subjects.display_name(tx, run.subject),
        parent_id=run.parent,
        memory=run.memory,
        recorded=run.recorded,
        started_at=run.started_at,
        ended_at=run.ended_at,
        quarantined=bool(run.quarantined),
        has_transcript=run.has_transcript,
        erased=not tx.is_readable(run.id),
        **sealed.run_labels(tx, run.id).labels(),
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
        )
        for step in steps
    ]


def _run_matches(tx: ReadTransaction, query: str) -> Condition:
    """Any run by its id, label, agent or subject; a recent one also by a part of its label or its words."""
    wanted = fold(query)
    newest = [col(RunRow.started_at).desc()]
    recent = tx.where(RunRow, RunRow.tenant == tx.tenant, order=newest, limit=RUNS_SEARCHED)
    tx.preload(SealedRow, (run.id for run in recent))
    found = {run.id for run in tx.starting_with(RunRow, query, "run")}
    found.update(
        run.id
        for run in recent
        if wanted in fold(f"{sealed.run_labels(tx, run.id).label or ''}\n{tx.actor(run.agent).name}")
    )
    texts = newest_texts(tx, ["message", "recall", "output"], STEPS_SEARCHED)
    found.update(step.run for step, text in texts if wanted in fold(text))
    return sa.or_(
        col(RunRow.id).in_(found),
        col(RunRow.label) == runs.label_hash(tx, query),
        col(RunRow.agent) == tx.actor_id(Actor("agent", query)),
        col(RunRow.subject).in_(list(filter(None, [subjects.find(tx, query)]))),
    )
