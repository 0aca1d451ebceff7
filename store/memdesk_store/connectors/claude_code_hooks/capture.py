"""Storing what a hook found. An agent's token may send it, since only the policy can approve any of it."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import closing
from dataclasses import dataclass, replace

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.connectors import reported_runs
from memdesk_store.connectors.claude_code_hooks.findings import Moment, Session, Written, path_of
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.intake import take
from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.reported_runs import applying_policy
from memdesk_store.connectors.source_records import Problem, SourceMemory, SourceRecord, SourceRun, SourceStep
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, restrictions, sealed, subjects
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db.tables import EventRow, MemoryRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

MOST_AT_ONCE = 200


@dataclass(frozen=True)
class Captured:
    """The answer to a capture."""

    marks: dict[str, int]  # the mark of the last stored step, for each session that was asked about
    failed: int


def capture(
    caller: Caller,
    folder: str,
    *,
    subject: str | None = None,
    project: str | None = None,
    memories: Sequence[Written] = (),
    steps: Sequence[Moment] = (),
    sessions: Sequence[str] = (),
    just_written: bool = False,
) -> Captured:
    """Store the memories and transcript steps that a hook found. Sending the same again changes nothing.

    `just_written` says that the agent was seen to write these memories, so the policy's rules decide on them.
    For each of `sessions`, the answer says how far its transcript is stored.
    """
    check_size(caller, memories, steps, sessions)
    found = [entry.record() for entry in memories], [moment.record() for moment in steps]
    runs = [Session(name).run() for name in sessions]
    return store(caller, AGENT, folder, subject, project, *found, runs, just_written=just_written)


def check_size(caller: Caller, *findings: Sized) -> None:
    caller.require("agent")
    if sum(map(len, findings)) > MOST_AT_ONCE:
        raise InputError(f"Send at most {MOST_AT_ONCE} memories, steps and sessions at once.")


@gives_way
def store(
    caller: Caller,
    agent: str,
    source: str,
    subject: str | None,
    project: str | None,
    memories: list[SourceMemory],
    steps: list[SourceStep],
    asked_about: list[SourceRun],
    *,
    just_written: bool,
) -> Captured:
    """Store what any agent's hook found, as far as the caller's token allows."""
    subject, project = scope_of(caller, subject, project, agent)
    # A token's holder may be on another machine, so its paths are only names, which sync never follows.
    job = Job(agent, File(path_of(source), b"" if caller.token else None), subject, project)
    with closing(job.scratch), caller.recording() as tx:
        restrictions.check_name(tx, caller.restrictions, subject)
        with applying_policy(tx, lambda version: just_written or _repeats_what_a_rule_decided(tx, version)):
            take(job, tx, list(_permitted(tx, caller, subject, memories, steps)))
        marks = {run.label: _last_mark(tx, subject, run) for run in asked_about}
    return Captured(marks, job.tally.counts["failed"])


def scope_of(
    caller: Caller, subject: str | None, project: str | None, agent: str = AGENT
) -> tuple[str | None, str | None]:
    """Return the subject and project to store under. Refuses an agent or project that the token forbids."""
    restrictions.label("agent", agent, caller.restrictions.agents)
    project = restrictions.label(
        "project", inputs.optional_name(project, "project"), caller.restrictions.projects
    )
    return inputs.optional_name(subject, "subject"), project


def _permitted(
    tx: WriteTransaction,
    caller: Caller,
    subject: str | None,
    memories: list[SourceMemory],
    steps: list[SourceStep],
) -> Iterator[SourceRecord]:
    """Yield only what the caller may store: no step of another agent's run, no memory of another project."""

    def is_own(run: SourceRun | None) -> bool:
        return run is None or (not reported_runs.is_anothers(tx, caller, run) and is_own(run.parent))

    about = subjects.find(tx, subject) if subject else None
    for memory in memories:
        existing = tx.having(MemoryRow, "locator", moves.locator_hash(tx, memory.locator))
        if any(
            _is_of_another_project(tx, caller, known)
            for known in existing
            if known.subject == about and (about or not subject)
        ):
            yield Problem(str(memory.path), memory.line, "It is a memory of another project already.")
            continue
        yield memory if is_own(memory.run) else replace(memory, run=None)
    yield from (step for step in steps if is_own(step.run))


def _repeats_what_a_rule_decided(tx: ReadTransaction, version: VersionRow) -> bool:
    """Whether a version has the same text as the one before it, on which a rule decided.

    Claude Code writes a topic's index line after the topic, which makes such a version.
    """
    if version.number == 1:
        return False
    before = tx.get(VersionRow, version_id(version.memory, version.number - 1))
    decisions = tx.having(EventRow, "seq", before.decided_by) if before.decided_by else []
    by_rule = any(tx.actor(event.actor).kind == "policy" for event in decisions)
    return by_rule and sealed.memory_text(tx, before.id) == sealed.memory_text(tx, version.id)


def _is_of_another_project(tx: ReadTransaction, caller: Caller, memory: MemoryRow) -> bool:
    scope = sealed.scope(tx, version_id(memory.id, memory.current))
    return bool(caller.restrictions.projects) and scope.get("project") not in caller.restrictions.projects


def _last_mark(tx: ReadTransaction, subject: str | None, run: SourceRun) -> int:
    about = subjects.find(tx, subject) if subject else None
    recorded = reported_runs.recorded(tx, run)
    rows = [row.id for row in recorded if row.subject == about and (about or not subject)]
    last = tx.connection.scalar(sa.select(sa.func.max(StepRow.mark)).where(col(StepRow.run).in_(rows)))
    return -1 if last is None else int(last)
