"""The run that a call belongs to. mem0 has no runs, so calls with the same ids share one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from sqlmodel import col

from memdesk_store.advice import backlog, remembering
from memdesk_store.advice.messages import Said
from memdesk_store.connectors.mem0 import items
from memdesk_store.connectors.mem0.arguments import Ids
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Actor
from memdesk_store.memory import restrictions, run_history, runs, scopes, sealed, subjects, versions
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import MemoryRow, ModelJobRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.together import Together, recording_together
from memdesk_store.storage.transaction import Condition, ReadTransaction, WriteTransaction

TASK = "mem0"  # marks the runs that are made here
PAUSE = timedelta(minutes=30)  # ends a conversation that has no run_id
MOST_STEPS = 1_000  # a longer conversation goes on in a new run
_RECENT = 20
_MOST_WITH_HISTORY = 100  # runs
_CARRIED = "carried over"


@contextmanager
def joining(caller: Caller, ids: Ids) -> Iterator[tuple[Together, RunRow]]:
    """Open one write for a whole call, in the run of its conversation."""
    with recording_together(caller) as together, _recording(together, _run_for(together, ids)) as run:
        yield together, run


@contextmanager
def about(caller: Caller, memory_id: str) -> Iterator[tuple[WriteTransaction, RunRow, MemoryRow] | None]:
    """Open one write for a call that has only a memory's id. Yields None unless the caller may see that."""
    with recording_together(caller) as together:
        tx, memory = together.tx, items.find(together.tx, memory_id)
        if not (memory and (run_id := _run_about(together, memory))):
            yield None
            return
        with _recording(together, run_id) as run:
            yield (tx, run, memory) if _can_see(tx, run, memory) else None


def completed(tx: ReadTransaction, ids: Ids) -> Ids:
    """For a call with a run_id and no user_id, add the user or else the agent whose conversation that is."""
    if ids.user_id or not ids.run_id:
        return ids
    known = [run for run in runs.labelled(tx, ids.run_id) if run.locator or _is_ours(tx, run)]
    users = {subjects.display_name(tx, run.subject) for run in known} - {None}
    if len(users) > 1:
        raise InputError("Several users have had a conversation with this run_id. Give the user_id too.")
    if ids.agent_id:
        return replace(ids, user_id=next(iter(users), None))
    written = tx.having_any(VersionRow, "run", (run.id for run in known if run.locator or not run.subject))
    agents = {sealed.scope(tx, version.id).get("agent") for version in written} - {None}
    if users and agents:
        raise InputError(
            "A user has had a conversation with this run_id, and so has an agent with no user. "
            "Give the user_id or the agent_id too."
        )
    if len(agents) > 1:
        raise InputError("Several agents have had a conversation with this run_id. Give the agent_id too.")
    return replace(ids, user_id=next(iter(users), None), agent_id=next(iter(agents), None))


def news(caller: Together, run: RunRow, said: list[Said], *, verbatim: bool = False) -> list[Said]:
    """Leave out a call's history. A pause, a `delete_all` or other ids may have put that in other runs."""
    tx = caller.tx
    if remembering.is_one_statement(said):
        return remembering.not_yet_kept(tx, run, said, verbatim=verbatim)
    user = subjects.display_name(tx, run.subject)
    same = RunRow.label == run.label, RunRow.agent == run.agent
    own = _latest_runs(caller, user, *same, most=_MOST_WITH_HISTORY)
    new = remembering.not_yet_kept(tx, run, said, own, verbatim=verbatim)
    if not user or remembering.is_one_statement(new):
        return new
    theirs = [*own, *_latest_runs(caller, user, most=_MOST_WITH_HISTORY)]
    fewer = remembering.not_yet_kept(tx, run, said, theirs, verbatim=verbatim)
    # Under other ids, a call that only begins alike is another conversation, and a whole copy is filed anew.
    return fewer if 0 < len(fewer) < min(len(new), len(said) - 1) else new


def carry_over(caller: Together, run: RunRow) -> None:
    """Before an answer, take in what was just read for it under fewer or more ids, so that `why` has it.

    Many agents search by user_id alone, and then add the turn with an agent_id or a run_id too.
    """
    tx, unnamed = caller.tx, _agent(caller, None) if len(caller.restrictions.agents) < 2 else None
    user = subjects.display_name(tx, run.subject)
    is_recent = col(RunRow.ended_at).is_(None) | (col(RunRow.ended_at) >= tx.now - PAUSE)
    others = _runs(caller, user, RunRow.id != run.id, is_recent) if user else []
    for other in sorted(others, key=lambda other: other.ended_at is not None):
        same_agent = other.agent == run.agent or unnamed in (other.agent, run.agent)
        same_chat = other.label == run.label or None in (other.label, run.label)
        if not (same_agent and same_chat and (reads := _unanswered(tx, other))):
            continue
        if other.ended_at and not _has_reads_to_spare(tx, reads, run, others):
            return
        given = [runs.MemoryUse(use.version, use.how, use.score) for use in run_history.given_in(tx, reads)]
        if uses := [
            use for use in {use.version: use for use in given}.values() if tx.is_readable(use.version)
        ]:
            runs.log_step(tx, run, runs.add_step(tx, run, "recall", StepContent(name=_CARRIED), uses))
        runs.end(caller, other.id)
        return


def drop_unread(caller: Caller, whose: Ids, ids: Ids) -> None:
    """Keep the model from reading the messages that a deletion by `ids` covers. `whose` completes those."""
    with joining(caller, whose) as (together, run):
        project = sealed.run_labels(together.tx, run.id).project
        if not run.recorded:  # its subject has opted out, and so none of their messages is read
            return
    with model_queue.changing(caller) as tx:
        for job, other in _unread(tx):
            if (
                (other.subject == run.subject or not (other.subject or ids.user_id))
                and (not ids.agent_id or other.agent == run.agent)
                and (not ids.run_id or other.label == run.label)
                and sealed.run_labels(tx, other.id).project in (None, project)
            ):
                remembering.pass_over(tx, job)


def close_all(tx: WriteTransaction, subject: str) -> None:
    """End a user's conversations for good, so that the model makes no more memories of them."""
    for job, run in _unread(tx):
        if run.subject == subject:
            remembering.pass_over(tx, job)
    for run in tx.where(RunRow, RunRow.subject == subject, col(RunRow.ended_at).is_(None)):
        if _is_ours(tx, run):
            tx.update(run, ended_at=tx.now, closed=True)
            tx.log("run.ended", run=run.id, subject=subject)


def _unread(tx: ReadTransaction) -> list[tuple[ModelJobRow, RunRow]]:
    """The conversations that the model has yet to finish or has skipped a part of, each with its job."""
    skipped = tx.where(ModelJobRow, ModelJobRow.tenant == tx.tenant, col(ModelJobRow.skipped).is_not(None))
    jobs = {job.id: job for job in (*tx.where(ModelJobRow, *backlog.queued(tx, "extract")), *skipped)}
    return [(jobs[run.id], run) for run in tx.having_any(RunRow, "id", jobs) if _is_ours(tx, run)]


@contextmanager
def _recording(caller: Together, run_id: str) -> Iterator[RunRow]:
    """Add to a run. One that keeps no subject can never be found again, so it ends with the call."""
    with runs.recording(caller, run_id) as (_, run):
        yield run
        if not run.recorded:
            runs.end(caller, run.id)


def _run_for(caller: Together, ids: Ids) -> str:
    """Return the id of the conversation's open run, after starting one if it has none."""
    tx = caller.tx
    label = runs.label_hash(tx, ids.run_id) if ids.run_id else None
    same = RunRow.label == label, RunRow.agent == _agent(caller, ids.agent_id)
    for run in _open_runs(caller, ids.user_id, *same)[:1]:
        if not _is_over(tx, run):
            return run.id
        runs.end(caller, run.id)
    new = runs.NewRun(label=ids.run_id, subject=ids.user_id, agent=ids.agent_id, task=TASK)
    return runs.start(caller, new)


def _run_about(caller: Together, memory: MemoryRow) -> str | None:
    """Return the run for a call that has only a memory's id, or None if the caller's token may not see it."""
    tx, scope = caller.tx, versions.labels_of(caller.tx, memory)
    user = subjects.display_name(tx, scope.get("user"))
    for run in _open_runs(caller, user) if user else ():
        if not _is_over(tx, run) and _can_see(tx, run, memory):
            return run.id
    agents, allowed = caller.restrictions.agents, caller.restrictions.subjects
    agent = scope.get("agent") or next(iter(agents), None)
    names = [row.id for row in subjects.name_rows(tx, scope["user"])] if "user" in scope else []
    if (agents and agent not in agents) or (allowed and set(allowed).isdisjoint(names)):
        return None
    return _run_for(caller, Ids(user, agent, scope.get("conversation")))


def _agent(caller: Together, agent_id: str | None) -> str:
    """The id of the actor that a run with this agent_id has as its agent."""
    name = restrictions.label("agent", agent_id, caller.restrictions.agents)
    return caller.tx.actor_id(
        Actor("agent", name or (caller.actor.name if caller.access == "agent" else "agent"))
    )


def _open_runs(caller: Together, user: str | None, *also: Condition) -> list[RunRow]:
    """The caller's newest runs for a user, or for nobody, that can still be added to."""
    return _runs(caller, user, col(RunRow.ended_at).is_(None), *also)


def _runs(caller: Together, user: str | None, *also: Condition) -> list[RunRow]:
    return [run for run in _latest_runs(caller, user, *also, most=_RECENT) if not run.closed]


def _latest_runs(caller: Together, user: str | None, *also: Condition, most: int) -> list[RunRow]:
    tx = caller.tx
    theirs = subjects.is_about(tx, col(RunRow.subject), user) if user else col(RunRow.subject).is_(None)
    found = tx.where(
        RunRow,
        tx.in_tenant(RunRow, by_index=False),
        theirs,
        RunRow.writer == tx.actor_id(caller.actor),
        *also,
        order=[col(RunRow.created_seq).desc()],
        limit=most,
    )
    return [run for run in found if _is_ours(tx, run) and run.recorded]


def _can_see(tx: ReadTransaction, run: RunRow, memory: MemoryRow) -> bool:
    return memory.scope in scopes.visible_to(tx, runs.labels(tx, run))


def _is_ours(tx: ReadTransaction, run: RunRow) -> bool:
    return sealed.run_labels(tx, run.id).task == TASK


def _newest_steps(tx: ReadTransaction, run: RunRow, most: int) -> list[StepRow]:
    return tx.where(StepRow, StepRow.run == run.id, order=[col(StepRow.created_seq).desc()], limit=most)


def _is_over(tx: ReadTransaction, run: RunRow) -> bool:
    """A run with a run_id waits for any time. A long one does not end between a read and its answer."""
    for last in _newest_steps(tx, run, 1):
        has_paused = tx.now - last.at > PAUSE
        if has_paused and run.label is None:
            return True
        steps = tx.count(StepRow, StepRow.run == run.id)
        return steps >= MOST_STEPS * (2 if last.kind == "recall" else 1)
    return False


def _unanswered(tx: ReadTransaction, run: RunRow) -> list[StepRow]:
    """The reads that a run has just made, and nothing after them."""
    newest = _newest_steps(tx, run, _RECENT)
    return list(takewhile(lambda step: step.kind == "recall" and tx.now - step.at <= PAUSE, newest))


def _has_reads_to_spare(tx: ReadTransaction, reads: list[StepRow], run: RunRow, others: list[RunRow]) -> bool:
    """Several reads in a row may be for as many conversations. Nothing tells which, so each gets them all."""
    since = StepRow.kind == "recall", StepRow.created_seq > reads[0].created_seq
    later = tx.where(StepRow, col(StepRow.run).in_([each.id for each in (run, *others)]), *since)
    served = {step.run for step in later if sealed.step(tx, step.id).name == _CARRIED}
    return len(served) < len(reads) and all(step.run != run.id for step in later)
