"""Checking the whole store against its signed log, without holding it in memory."""

from dataclasses import dataclass

from memdesk_store.core.errors import VerificationError
from memdesk_store.storage import channel_state
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.log.checkpoint import Checkpoint, as_saved
from memdesk_store.storage.log.events import leaf_of
from memdesk_store.storage.log.merkle import Frontier, leaf_hash
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import BEHIND, Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.audit.offline import check_passes, check_reaches
from memdesk_store.tracing.audit.row_check import check_rows


@dataclass(frozen=True)
class Verification:
    events: int
    rows: int
    checkpoint: str


def verify(caller: Caller, *, checkpoint: str | None = None) -> Verification:
    """Raise at the first event or row that is not what was signed. The log spans all tenants.

    A `checkpoint` that was kept elsewhere also catches a log that was cut short or signed anew.
    """
    store = caller.store
    kept = None if checkpoint is None else store.signer.public.open(as_saved(checkpoint))
    try:
        return _verified(caller, kept)
    except VerificationError:
        channel_state.note_failed_verification(store)
        raise


def _verified(caller: Caller, kept: Checkpoint | None) -> Verification:
    store = caller.store
    with caller.reading() as tx:
        note = Tree(tx.connection).note()
        head = store.signer.public.open(note)
        check_tree(tx, head, kept)
        rows = check_rows(tx)
    if store.is_behind():
        advice = store.warning or BEHIND
        raise VerificationError(f"The log does not continue the one that the keys last saw. {advice}")
    return Verification(head.size, rows, note)


def check_tree(tx: ReadTransaction, head: Checkpoint, kept: Checkpoint | None = None) -> None:
    """Raise VerificationError unless the events are those that `head` signs, and continue `kept`."""
    frontier = Frontier()
    try:
        for event in tx.stream(EventRow, order=[EventRow.seq]):
            if event.seq != frontier.size:
                break
            if event.seq >= head.size:
                raise VerificationError(f"Event {event.seq} was added without a signature.")
            if b"".join(frontier.append(leaf_hash(leaf_of(event)))) != event.nodes:
                raise VerificationError(f"Event {event.seq} was altered: it does not match its hash.")
            check_passes(frontier, kept)
    except (ValueError, TypeError):
        raise VerificationError(f"Event {frontier.size} was altered: it no longer decodes.") from None
    if frontier.size < head.size:
        raise VerificationError(f"Event {frontier.size} is missing from the log.")
    if frontier.root() != head.root:
        raise VerificationError("The log was rewritten: its root is not the one that was signed.")
    if tx.count(EventRow) != head.size:
        raise VerificationError(f"An event after {head.size - 1} was added without a signature.")
    check_reaches(frontier, kept)
