"""Recording runs and their steps."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError, RefusedError
from memdesk_store.core.views import Actor
from memdesk_store.core.vocabulary import ScopeLabel, StepKind, UseKind
from memdesk_store.memory import moves, restrictions, sealed, subjects
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, StepRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import EventNote, Origin, RunContent, RunLabels, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

STEP_ACTIONS: dict[StepKind, Action] = {
    "message": "run.message",
    "tool_call": "run.tool_call",
    "recall": "run.recall",
    "write": "run.write",
    "output": "run.output",
}


@dataclass(frozen=True, kw_only=True)
class NewRun(RunLabels):
    """What an agent says of a run that it starts."""

    subject: str | None = None
    parent: str | None = None  # the id of the run that started it
    memory: bool = True  # False turns recall and writing off
    agent: str | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "memory":
                inputs.optional_name(value, f"run's {name.replace('_', ' ')}")


class Imported(NamedTuple):
    """Where a run that happened in another tool was found."""

    locator: Sequence[object]
    started_at: datetime | None
    transcript: Origin | None


class MemoryUse(NamedTuple):
    """A version that a step was given, was denied, cited or wrote."""

    version: str
    how: UseKind
    score: float | None = None
    exact: bool = True
    stale: bool | None = None


def start(caller: Caller, new: NewRun, idempotency_key: str | None = None) -> str:
    """Start a run, and return its id. With a key that was used before, carry that run on."""
    return start_at(caller, new, None, idempotency_key)


def start_at(caller: Caller, new: NewRun, source: Origin | None, idempotency_key: str | None = None) -> str:
    """Start a run that leaves words in the folder `source`, where an erasure will then look for them."""
    caller.require("agent")
    name = restrictions.label("agent", new.agent, caller.restrictions.agents)
    new = replace(new, project=restrictions.label("project", new.project, caller.restrictions.projects))
    agent = Actor("agent", name or (caller.actor.name if caller.access == "agent" else "agent"))
    with caller.recording() as tx, tx.acting_as(_writer(caller, agent)):
        request = "run", tx.acting.name, vars(new) | {"model": None}  # another model may carry a run on
        idempotency = IdempotencyKey.of(tx, idempotency_key, *request)
        if earlier := idempotency.earlier(tx, [("run", tx.acting.name, vars(new))]):  # as in format 0001
            run = tx.get(RunRow, str(earlier.run))
            _reopen(tx, run)
            return run.id
        if new.parent:
            _check_own(tx, caller, tx.find(RunRow, new.parent, "run"))
        run = create(tx, new, agent, idempotency=idempotency, writer=caller.actor, source=source)
        if run.recorded:  # otherwise it has no subject, and can write nothing
            restrictions.check_subject(tx, caller.restrictions, run.subject)
        return run.id


def create(
    tx: WriteTransaction,
    new: NewRun,
    agent: Actor,
    *,
    idempotency: IdempotencyKey = NO_KEY,
    imported: Imported | None = None,
    writer: Actor | None = None,
    source: Origin | None = None,
) -> RunRow:
    """Add a run of `agent` and log it, checking no role. `writer` is whose credential started it."""
    parent = tx.find(RunRow, new.parent, "run").id if new.parent else None
    name = subjects.name_row(tx, new.subject) if new.subject else None
    recorded = not (name and name.do_not_remember)
    if not recorded:  # the agent goes on working, and its steps are kept without their text
        new = replace(new, label=None, subject=None, task=None, conversation=None)
        idempotency = NO_KEY
    subject = subjects.ensure(tx, new.subject) if new.subject else None
    run = tx.insert(
        RunRow,
        id=tx.new_id("r"),
        label=label_hash(tx, new.label) if new.label else None,
        agent=tx.enrol(agent),
        writer=tx.enrol(writer or tx.acting),
        owner=subject or tx.project_owner(new.project),
        subject=subject,
        parent=parent,
        locator=moves.locator_hash(tx, imported.locator) if imported else None,
        memory=new.memory,
        recorded=recorded,
        started_at=(imported and imported.started_at) or tx.now,
        has_transcript=imported is None or imported.transcript is not None,
        closed=False,
    )
    content = RunContent(**new.labels(), source=source)
    if imported:
        content = replace(content, source=imported.transcript, locator=imported.locator)
    tx.seal(run.id, content, run.owner)
    tx.log(
        "run.imported" if imported else "run.started",
        run=run.id,
        subject=subject,
        idempotency_key=idempotency.key,
        note=EventNote(request=idempotency.request),
        owner=run.owner,
    )
    return run


def resume(caller: Caller, run: str) -> str:
    """Carry on an earlier run, and return its full id."""
    with own_run(caller, run) as (tx, row):
        _reopen(tx, row)
        return row.id


def end(caller: Caller, run: str, *, failed: bool = False) -> None:
    """End a run. Ending it again changes nothing."""
    with own_run(caller, run) as (tx, row):
        if row.ended_at is None:
            finish(tx, row, tx.now)
            tx.log("run.ended", run=row.id, subject=row.subject, detail={"failed": True} if failed else None)


def finish(tx: WriteTransaction, run: RunRow, at: datetime) -> None:
    """Mark a run as ended, and queue it for the model if the policy says so. The caller logs it."""
    tx.update(run, ended_at=at)
    if in_force(tx).model.extract and run.memory and run.recorded and not run.closed:
        model_queue.add(tx, "extract", run.id, tx.seq)


@contextmanager
def reading(caller: Caller, run_id: str) -> Iterator[tuple[ReadTransaction, RunRow]]:
    """Open a snapshot in which to prepare a step without the write lock. It refuses what `recording` does."""
    caller.require("agent")
    with caller.store.preparing(caller.tenant) as tx:
        tx.start_from_last_write()
        run = tx.find(RunRow, run_id, "run")
        _check_own(tx, caller, run)
        _check_running(run)
        yield tx, run


@contextmanager
def recording(caller: Caller, run_id: str) -> Iterator[tuple[WriteTransaction, RunRow]]:
    """Open a write in which the caller may add steps to this run. Refuses one that has ended or is closed."""
    with own_run(caller, run_id) as (tx, run):
        _check_running(run)
        yield tx, run


def labels(tx: ReadTransaction, run: RunRow) -> dict[ScopeLabel, str | None]:
    """Return what scopes are matched against. Task and conversation default to the run's label, or its id."""
    given = sealed.run_labels(tx, run.id)
    own = given.label or run.id
    return {
        "user": run.subject,
        "project": given.project,
        "agent": tx.actor(run.agent).name,
        "task": given.task or own,
        "conversation": given.conversation or own,
    }


def add_step(
    tx: WriteTransaction,
    run: RunRow,
    kind: StepKind,
    content: StepContent | None = None,
    uses: Iterable[MemoryUse] = (),
    *,
    at: datetime | None = None,
    mark: int | None = None,
) -> StepRow:
    """Write a step, and return it. The caller logs it. Of a run that is not recorded, no words are kept."""
    step = tx.insert(StepRow, id=tx.new_id("s"), run=run.id, kind=kind, at=at or tx.now, mark=mark)
    tx.seal(step.id, content if content and run.recorded else StepContent(), run.owner)
    add_uses(tx, step, uses)
    return step


def add_uses(tx: WriteTransaction, step: StepRow, uses: Iterable[MemoryUse]) -> None:
    """Record which versions a step used, in order of rank."""
    for rank, (version, how, score, exact, stale) in enumerate(uses, 1):
        if how == "wrote":
            restrictions.check_write(tx, version)
        tx.insert(
            MemoryUseRow,
            id=f"{step.id}.{rank}",
            step=step.id,
            rank=rank,
            version=version,
            how=how,
            score=score,
            exact=exact,
            stale=stale,
        )


def log_step(tx: WriteTransaction, run: RunRow, step: StepRow, idempotency: IdempotencyKey = NO_KEY) -> None:
    """Log the event of a step that `add_step` wrote."""
    idempotency = idempotency if run.recorded else NO_KEY
    tx.log(
        STEP_ACTIONS[step.kind],
        note=EventNote(request=idempotency.request),
        owner=run.owner,
        run=run.id,
        step=step.id,
        subject=run.subject,
        idempotency_key=idempotency.key,
    )


def find(tx: ReadTransaction, id_or_label: str) -> RunRow:
    """Return a run by its label or its id. Raises InputError for a label that several runs share."""
    named = labelled(tx, id_or_label)
    if len(named) > 1:
        listed = ", ".join(run.id for run in named[:5]) + (", …" if len(named) > 5 else "")
        raise InputError(f"{len(named)} runs have the label {id_or_label!r}. Give one of their ids: {listed}")
    if not named and not tx.starting_with(RunRow, id_or_label, "run"):
        raise NotFoundError(f"No run has the id or label {id_or_label!r}.")
    return named[0] if named else tx.find(RunRow, id_or_label, "run")


def labelled(tx: ReadTransaction, label: str) -> Sequence[RunRow]:
    """Return the runs that have this label, newest first."""
    runs = tx.having(RunRow, "label", label_hash(tx, inputs.name(label, "run")))
    return sorted(runs, key=lambda run: (run.started_at, run.created_seq), reverse=True)


def label_hash(tx: ReadTransaction, label: str) -> str:
    """Return the keyed hash that a run stores for its label."""
    return tx.lookup("run label", label)


@contextmanager
def own_run(caller: Caller, run_id: str) -> Iterator[tuple[WriteTransaction, RunRow]]:
    """Open a write as this run's agent, though the run may have ended. Refuses another agent's run."""
    with caller.recording() as tx:
        run = tx.find(RunRow, run_id, "run")
        _check_own(tx, caller, run)
        tx.restrictions, tx.confined_to = caller.restrictions, run.id if caller.access == "agent" else None
        with tx.acting_as(_writer(caller, tx.actor(run.agent))):
            yield tx, run


def _writer(caller: Caller, agent: Actor) -> Actor:
    """The actor that a run's events name: the token's holder if there is one, or else the run's agent."""
    return Actor("agent", caller.actor.name) if caller.token or caller.access == "agent" else agent


def _check_own(tx: ReadTransaction, caller: Caller, run: RunRow) -> None:
    if caller.access != "agent":
        return
    if run.writer != tx.actor_id(caller.actor):
        raise RefusedError(f"Run {run.id} belongs to another agent.")
    if run.recorded and tx.is_readable(run.id):  # a new token of the same name may allow less
        restrictions.label("agent", tx.actor(run.agent).name, caller.restrictions.agents)
        restrictions.label(
            "project", sealed.run_labels(tx, run.id).project or "", caller.restrictions.projects
        )
        restrictions.check_subject(tx, caller.restrictions, run.subject)


def _reopen(tx: WriteTransaction, run: RunRow) -> None:
    check_open(run)
    if run.ended_at:
        tx.update(run, ended_at=None)
        tx.log("run.resumed", run=run.id, subject=run.subject)


def _check_running(run: RunRow) -> None:
    check_open(run)
    if run.ended_at:
        raise RefusedError(f"Run {run.id} has ended. Resume it by its id, or start a new run.")


def check_open(run: RunRow) -> None:
    """Refuse a run that may write no more."""
    if run.closed:
        raise RefusedError(
            f"Run {run.id} is closed, so nothing was saved: something that it saw has been erased, or its "
            "subject is no longer to be remembered. Start a new run."
        )
