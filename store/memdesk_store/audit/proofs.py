"""Showing that one event is in the signed log."""

from dataclasses import dataclass

from memdesk_store.audit.trail import event_views
from memdesk_store.db.tables import EventRow
from memdesk_store.errors import NotFoundError
from memdesk_store.log import merkle
from memdesk_store.log.checkpoint import to_base64
from memdesk_store.log.events import leaf_of
from memdesk_store.log.tree import Tree
from memdesk_store.store import Caller
from memdesk_store.views import Event


@dataclass(frozen=True)
class Inclusion:
    """`leaf`, `inclusion` and `checkpoint` hold no content, and are checked as a receipt's proof is."""

    event: Event
    leaf: str
    inclusion: list[str]
    checkpoint: str


def inclusion(caller: Caller, seq: int) -> Inclusion:
    """The proof that event `seq` is in the log. Raises VerificationError if it does not hold."""
    with caller.reading() as tx:
        tree = Tree(tx.connection)
        head = caller.store.signer.public.open(note := tree.note())
        rows = tx.having(EventRow, "seq", seq) if 0 <= seq < head.size else []
        if not rows or rows[0].tenant != tx.tenant:
            raise NotFoundError(f"There is no event {seq}.")
        leaf, path = leaf_of(rows[0]), tree.inclusion_proof(seq, head.size)
        merkle.verify_inclusion(seq, head.size, merkle.leaf_hash(leaf), path, head.root)
        return Inclusion(event_views(tx, rows)[0], leaf.decode(), list(map(to_base64, path)), note)
