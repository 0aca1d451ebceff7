"""One decision on many proposals: those that the reviewer was shown, and no others."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memdesk_store import inputs
from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.errors import ConflictError, InputError, NotFoundError, RefusedError
from memdesk_store.ids import Ref
from memdesk_store.memories import screening
from memdesk_store.memories.present import memory_views
from memdesk_store.review import combining, decisions, gate
from memdesk_store.review.acts import Act, acting
from memdesk_store.store import Caller
from memdesk_store.views import Memory


@dataclass(frozen=True)
class Skipped:
    ref: str
    reason: str


@dataclass(frozen=True)
class Batch:
    done: list[Memory]
    skipped: list[Skipped]


def decide(
    caller: Caller,
    action: str,
    memories: Sequence[str],
    *,
    include_flagged: bool = False,
    until: datetime | str = "1d",
    reason: str | None = None,
) -> Batch:
    """Approve, reject or snooze each `ID@VERSION`. One that has changed is skipped, and the rest proceed."""

    def approve(act: Act, memory: MemoryRow, seen: int | None) -> VersionRow:
        version = gate.approvable(act.tx, memory, seen)
        kinds = dict.fromkeys(flag.kind for flag in screening.flags_of(act.tx, version))
        doubts = ["retraction"] if act.tx.field(version.id, "retraction") else list(kinds)
        if doubts and not include_flagged:
            raise RefusedError(
                f"It is flagged ({', '.join(doubts)}), and flagged proposals were not included."
            )
        return gate.grant(act, memory)

    changes = {"approve": approve, "reject": decisions.turn_down, "snooze": decisions.snoozing(until)}
    change = changes[inputs.choice(action, "action", list(changes))]
    refs = dict.fromkeys(combining.several(memories))
    if bare := [ref for ref in refs if Ref.parse(ref).version is None]:
        raise InputError(f"A bulk decision covers exact versions. Give ID@VERSION, not {bare[0]!r}.")
    done, skipped = [], []
    with acting(caller, reason) as act:
        for ref in refs:
            try:  # each of these is raised before anything is written
                done.append(change(act, *gate.named(act.tx, ref)).id)
            except (ConflictError, NotFoundError, RefusedError) as error:
                skipped.append(Skipped(ref, str(error)))
        return Batch(memory_views(act.tx, done), skipped)
