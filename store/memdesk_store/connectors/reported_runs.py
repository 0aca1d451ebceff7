"""Runs that an agent reports after the fact. Its token's restrictions apply as they do to live runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from memdesk_store.connectors.source_records import SourceRun
from memdesk_store.core.errors import RefusedError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import apply_policy, moves, restrictions, similarity, subjects
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def recorded(tx: ReadTransaction, run: SourceRun) -> list[RunRow]:
    """Return the stored runs that were made of this reported run."""
    return tx.having(RunRow, "locator", moves.locator_hash(tx, run.locator))


def is_anothers(tx: ReadTransaction, caller: Caller, run: SourceRun) -> bool:
    """Return whether the caller is an agent, and another credential has stored this run."""
    own = tx.actor_id(caller.actor)
    return caller.access == "agent" and any(row.writer != own for row in recorded(tx, run))


def admitted(tx: ReadTransaction, caller: Caller, run: SourceRun, subject: str | None) -> SourceRun:
    """Return the run as it may be stored. `subject` is the default for a run that names none.

    Refuses another token's run, and a subject or agent that the caller's token does not allow.
    """
    if is_anothers(tx, caller, run):
        raise RefusedError("Its run belongs to another agent's token.")
    known = next((subjects.display_name(tx, row.subject) for row in recorded(tx, run)), None)
    restrictions.check_name(tx, caller.restrictions, known or run.subject or subject)
    agent = restrictions.label(
        "agent", None if run.agent == "unknown" else run.agent, caller.restrictions.agents
    )
    return replace(run, agent=agent or run.agent)


@contextmanager
def applying_policy(tx: WriteTransaction, is_proposal: Callable[[VersionRow], bool]) -> Iterator[None]:
    """After the block, apply the policy to the versions that it imported and that `is_proposal` picks."""
    first, policy = tx.seq, in_force(tx)
    yield
    if not policy.rule:
        return
    taken = EventRow.seq >= first, EventRow.action == "memory.imported"
    for event in tx.where(EventRow, *taken, order=[EventRow.seq]):
        memory = tx.get(MemoryRow, str(event.memory))
        if memory.pending is None or memory.pending != event.version:
            continue
        version = tx.get(VersionRow, version_id(memory.id, memory.pending))
        if not is_proposal(version):
            continue
        # When the similarity index is full, imports are not compared, so a contradiction would go unflagged.
        # A rule may then reject or refer the version, but not approve it.
        if not (similarity.is_full(tx) and apply_policy.verdict_on(tx, policy, version)[0] == "approve"):
            apply_policy.decide(tx, version)
