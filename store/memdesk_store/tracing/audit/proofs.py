"""Showing that one event is in the signed log."""

from dataclasses import dataclass

from memdesk_store.core.errors import NotFoundError
from memdesk_store.core.views import Event
from memdesk_store.memory.mappers import event_views
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import to_base64
from memdesk_store.storage.log.events import leaf_of
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import Caller
from memdesk_store.tracing.audit.trail import decoding


@dataclass(frozen=True)
class Inclusion:
    """An event with its proof. The proof holds no content, and is checked in the same way as a receipt's."""

    event: Event
    leaf: str
    inclusion: list[str]
    checkpoint: str


def inclusion(caller: Caller, seq: int) -> Inclusion:
    """Return the proof that event `seq` is in the log. Raises VerificationError if it does not hold."""
    with caller.reading() as tx:
        tree = Tree(tx.connection)
        head = caller.store.signer.public.open(note := tree.note())
        with decoding():
            rows = tx.having(EventRow, "seq", seq) if 0 <= seq < head.size else []
            leaves = list(map(leaf_of, rows))
        if not rows or rows[0].tenant != tx.tenant:
            raise NotFoundError(f"There is no event {seq}.")
        leaf, path = leaves[0], tree.inclusion_proof(seq, head.size)
        merkle.verify_inclusion(seq, head.size, merkle.leaf_hash(leaf), path, head.root)
        return Inclusion(event_views(tx, rows)[0], leaf.decode(), list(map(to_base64, path)), note)
