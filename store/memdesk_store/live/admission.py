"""An agent's token may report runs that happened elsewhere, within the bounds that hold for its live ones."""

from dataclasses import replace

from memdesk_store import bounds, subjects
from memdesk_store.db.tables import RunRow
from memdesk_store.errors import RefusedError
from memdesk_store.sources.records import SourceRun
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading


def recorded(tx: Reading, run: SourceRun) -> list[RunRow]:
    return tx.having(RunRow, "locator", tx.lookup("source", *run.locator))


def is_anothers(tx: Reading, caller: Caller, run: SourceRun) -> bool:
    own = tx.actor_id(caller.actor)
    return caller.access == "agent" and any(row.writer != own for row in recorded(tx, run))


def admitted(tx: Reading, caller: Caller, run: SourceRun, subject: str | None) -> SourceRun:
    """`subject` stands for a run that names none."""
    if is_anothers(tx, caller, run):
        raise RefusedError("Its run belongs to another agent's token.")
    known = next((subjects.display_name(tx, row.subject) for row in recorded(tx, run)), None)
    bounds.check_name(tx, caller.bounds, known or run.subject or subject)
    agent = bounds.label("agent", None if run.agent == "unknown" else run.agent, caller.bounds.agents)
    return replace(run, agent=agent or run.agent)
