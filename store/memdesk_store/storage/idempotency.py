"""Idempotency keys: a write that is delivered twice is stored once."""

from dataclasses import dataclass
from hashlib import sha256

from memdesk_store.core import inputs
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import ConflictError, RefusedError
from memdesk_store.core.ids import note_id
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class IdempotencyKey:
    """A key and the request that it stands for.

    The key's hash goes into the event. The request's fingerprint is derived from content, so it is
    sealed in the event's note and erased with it.
    """

    key: str | None = None
    request: str | None = None

    @classmethod
    def of(cls, tx: ReadTransaction, key: str | None, *request: object) -> "IdempotencyKey":
        if key is None:
            return cls()
        whose = (
            tx.acting.name if isinstance(tx, WriteTransaction) else None
        )  # two writers may well choose the same key
        return cls(
            tx.lookup("once", whose, inputs.name(key, "idempotency key")),
            sha256(canonical(request)).hexdigest(),
        )

    def earlier(self, tx: ReadTransaction) -> EventRow | None:
        """The event of the first delivery, if this is a repeat."""
        for event in tx.having(EventRow, "idempotency_key", self.key) if self.key else ():
            request = tx.field(note_id(event.seq), "request")
            if request is None:
                raise RefusedError(
                    "What this idempotency key wrote has been erased, so it was not saved again."
                )
            if request != self.request:
                raise ConflictError(
                    "This idempotency key was used for a different write. Give each its own key."
                )
            return event
        return None


NO_KEY = IdempotencyKey()
