"""Working through the model's queue a job at a time, so that progress shows through a server too."""

from collections.abc import Callable
from dataclasses import dataclass, field

from memdesk_store.advice import work
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import ModelTask
from memdesk_store.storage.transport import Transport

MOST_FAILURES = 5  # in a row, after which the model is taken to be of no use

Progress = Callable[[int, int], None]
"""Is told how many jobs are done, and of how many."""


@dataclass(frozen=True)
class Extraction:
    """What `Desk.extract` did."""

    runs: int  # that had something unread
    proposals: list[Memory]
    left: int  # runs that are still to be read
    problem: str | None  # the last thing that went wrong


@dataclass
class Worked:
    left: int = 0
    problem: str | None = None
    proposals: list[Memory] = field(default_factory=list)


def work_through(
    call: Transport, task: ModelTask, only: list[str] | None, progress: Progress | None
) -> Worked:
    """Do the jobs that are due, and wait for those that another process is at."""
    worked, total, failures = Worked(), 0, 0
    while failures < MOST_FAILURES:
        done = call(work.advance, task, only)
        worked.left, worked.problem = done.left, done.problem or worked.problem
        worked.proposals += done.proposals
        total, failures = max(total, done.left + 1), failures + 1 if done.result == "failed" else 0
        if progress:
            progress(total - done.left, total)
        if done.result in ("stopped", "idle") or not done.left:
            break
    return worked


def check_awaited(call: Transport, proposals: list[Memory]) -> Worked:
    """Run the checks that a rule waits for, until one fails. Returns all the proposals as they then stand."""
    checked = Worked()
    for proposal in proposals:
        now = [proposal]
        if proposal.proposal and proposal.proposal.awaited_by and not checked.problem:
            worked = work_through(call, "check", [proposal.ref], None)
            now, checked.problem = worked.proposals[-1:] or now, worked.problem
        checked.proposals += now
    return checked
