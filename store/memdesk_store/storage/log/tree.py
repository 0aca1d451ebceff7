"""The Merkle tree as the database holds it."""

from dataclasses import dataclass

import sqlalchemy as sa

from memdesk_store.core.errors import VerificationError
from memdesk_store.storage.db.rows import Row, matching
from memdesk_store.storage.db.tables import EventRow, HeadRow
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import Checkpoint

HEAD_ID = 1


@dataclass(frozen=True)
class Tree:
    """Reads the log through one connection. A missing event raises `VerificationError`."""

    connection: sa.Connection

    def head(self) -> HeadRow | None:
        """The one row that holds the current checkpoint, or None before the first write."""
        return self._row(HeadRow, "id", HEAD_ID)

    def note(self) -> str:
        """The current signed checkpoint."""
        head = self.head()
        if head is None:
            raise VerificationError("The log's checkpoint is missing.")
        return head.checkpoint

    def origin(self) -> str:
        """The log's name. A restore changes it, and positions then mean other events."""
        return self.note().partition("\n")[0]

    def event(self, seq: int) -> EventRow:
        """The event at this position, counted from 0."""
        event = self._row(EventRow, "seq", seq)
        if event is None:
            raise VerificationError(f"Event {seq} is missing from the log.")
        return event

    def node_at(self, seq: int, height: int) -> bytes:
        """The hash of the full subtree of this height that ends at the event `seq`."""
        start = height * merkle.HASH_BYTES
        return self.event(seq).nodes[start : start + merkle.HASH_BYTES]

    def frontier(self, size: int) -> merkle.Frontier:
        """The frontier of the first `size` events."""
        return merkle.Frontier.over(0, size, self.node_at)

    def inclusion_proof(self, seq: int, size: int) -> list[bytes]:
        """The proof that the event `seq` is among the first `size` events."""
        return merkle.inclusion_proof(seq, size, self.node_at)

    def check_extends(self, earlier: Checkpoint, current: Checkpoint) -> None:
        """Raise `VerificationError` unless the log at `current` begins with the log at `earlier`."""
        proof = merkle.consistency_proof(earlier.size, current.size, self.node_at) if earlier.size else []
        merkle.verify_consistency(earlier.size, current.size, earlier.root, current.root, proof)

    def _row(self, model: type[Row], column: str, value: int) -> Row | None:
        return next(iter(matching(self.connection, model, column, [value])), None)
