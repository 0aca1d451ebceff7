"""Putting what a hook or a trace saw an agent write before the policy, like any other proposal.

It arrives as an import does, and no rule approves or rejects an import.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memdesk_store.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.ids import version_id
from memdesk_store.memories import neighbourhoods, rules
from memdesk_store.policy.current import in_force
from memdesk_store.transaction import Writing


@contextmanager
def ruled(tx: Writing, is_proposal: Callable[[VersionRow], bool]) -> Iterator[None]:
    """The rules decide on those of the versions taken in meanwhile that `is_proposal` picks."""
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
        # With a full cache it was compared with nothing, so it may contradict a memory unflagged.
        if not (neighbourhoods.is_full(tx) and rules.ruling(tx, policy, version)[0] == "approve"):
            rules.apply(tx, version)
