"""One decision on many proposals: those that the reviewer was shown, and no others."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError, RefusedError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Memory
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.review import corrections, decisions, merging, preconditions
from memdesk_store.review.actions import ReviewAction, acting
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.store import Caller


@dataclass(frozen=True)
class Skipped:
    """A proposal that a bulk decision left alone, and why."""

    ref: str
    reason: str


@dataclass(frozen=True)
class Batch:
    """The result of a bulk decision."""

    done: list[Memory]
    skipped: list[Skipped]


@gives_way
def decide(
    caller: Caller,
    action: str,
    memories: Sequence[str],
    *,
    include_flagged: bool = False,
    until: datetime | str = "1d",
    reason: str | None = None,
) -> Batch:
    """Approve, reject, snooze or correct each `ID@VERSION`. One that has changed is skipped."""

    def approve(review: ReviewAction, memory: MemoryRow, seen: int | None) -> VersionRow:
        version = preconditions.approvable(review.tx, memory, seen)
        if not include_flagged:
            preconditions.check_unflagged(review.tx, version)
        return review.approve(memory)

    changes = {
        "approve": approve,
        "reject": decisions.turn_down,
        "snooze": decisions.snoozing(until),
        "correct": corrections.take,
    }
    change = changes[inputs.choice(action, "action", list(changes))]
    refs = dict.fromkeys(merging.several(memories))
    if bare := [ref for ref in refs if Ref.parse(ref).version is None]:
        raise InputError(f"A bulk decision covers exact versions. Give ID@VERSION, not {bare[0]!r}.")
    done, skipped = [], []
    with acting(caller, reason) as review:
        for ref in refs:
            try:  # each of these is raised before anything is written
                done.append(change(review, *preconditions.named(review.tx, ref)).id)
            except (ConflictError, NotFoundError, RefusedError) as error:
                skipped.append(Skipped(ref, str(error)))
        return Batch(memory_views(review.tx, done), skipped)


def endorsed(action: str, batch: Batch) -> int:
    """Return how many of a bulk approval's proposals still wait, for a second reviewer."""
    return sum(memory.state == "pending" for memory in batch.done) if action == "approve" else 0


def summary(action: str, batch: Batch) -> str:
    """Return what a bulk decision did, as sentences. An approval that only endorsed is counted apart."""
    waiting = endorsed(action, batch)
    decided, verb = len(batch.done) - waiting, action.capitalize().removesuffix("e") + "ed"
    undecided = sum(memory.state == "pending" for memory in batch.done) if action == "correct" else 0
    sentences = {
        f"{verb} {decided:,}.": decided or not waiting,
        f"Endorsed {waiting:,}, which a second reviewer must approve.": waiting,
        f"Still waiting for a decision: {undecided:,}.": undecided,
        f"Skipped {len(batch.skipped):,}.": batch.skipped,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
