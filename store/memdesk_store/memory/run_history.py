"""Which versions a run was shown, and in what order things happened in it."""

from collections.abc import Iterable
from datetime import datetime

from sqlmodel import col

from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.storage.db.tables import MemoryUseRow, StepRow
from memdesk_store.storage.transaction import ReadTransaction


def step_order(step: StepRow) -> tuple[int, int]:
    """Return the sort key of a step within its run. Imported steps may have arrived out of order."""
    return step.mark or 0, step.created_seq


def age(step: StepRow) -> tuple[datetime, int]:
    """Return the key that sorts the steps of several runs from oldest to newest."""
    return step.at, step.created_seq


def steps_of(tx: ReadTransaction, run: str) -> list[StepRow]:
    """Return a run's steps, in order."""
    return sorted(tx.having(StepRow, "run", run), key=step_order)


def uses_in(tx: ReadTransaction, steps: Iterable[StepRow]) -> list[MemoryUseRow]:
    """Return every use of a memory in these steps, in order."""
    positions = {step.id: step_order(step) for step in steps}
    return sorted(
        tx.having_any(MemoryUseRow, "step", positions), key=lambda row: (positions[row.step], row.rank)
    )


def given_in(tx: ReadTransaction, steps: Iterable[StepRow]) -> list[MemoryUseRow]:
    """Return each time that a version reached the agent in these steps, in order."""
    return [use for use in uses_in(tx, steps) if is_given(use)]


def is_given(use: MemoryUseRow) -> bool:
    """Return whether a use shows that the version reached the agent. Citing it does not."""
    return use.how in SHOWN and use.how != "cited"


def steps_before_write(tx: ReadTransaction, version: str) -> list[StepRow]:
    """Return the steps that led up to a version in the run that wrote it; none if no step wrote it."""
    wrote = tx.where(MemoryUseRow, MemoryUseRow.version == version, col(MemoryUseRow.how) == "wrote", limit=1)
    if not wrote:
        return []
    write = tx.get(StepRow, wrote[0].step)
    if write.run not in tx.cache.steps:
        tx.cache.steps[write.run] = steps_of(tx, write.run)
    return [step for step in tx.cache.steps[write.run] if step_order(step) < step_order(write)]
