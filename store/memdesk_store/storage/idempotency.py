"""Idempotency keys: a write that is delivered twice is stored once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from memdesk_store.core import inputs
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import ConflictError, RefusedError
from memdesk_store.core.ids import note_id
from memdesk_store.storage.db.tables import EventRow, SealedRow
from memdesk_store.storage.records import EventNote
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class IdempotencyKey:
    """A key and the request that it stands for.

    The request's fingerprint is derived from content, so it is sealed in the event's note and erased with
    it. The key's hash is stored beside the note, until the subject of the write is erased.
    """

    key: str | None = None
    request: str | None = None

    @classmethod
    def of(cls, tx: ReadTransaction, key: str | None, *request: object) -> "IdempotencyKey":
        """Hash a caller's key, which may be None, and fingerprint the values that make up the request."""
        if key is None:
            return cls()
        # Two writers may well choose the same key.
        whose = tx.acting.name if isinstance(tx, WriteTransaction) else None
        return cls(
            tx.lookup("once", whose, inputs.name(key, "idempotency key")),
            _fingerprint(request),
        )

    def event(self, tx: ReadTransaction) -> EventRow | None:
        """Return the event that was logged with this key, whatever its request was."""
        if self.key is None:
            return None
        for note in tx.having(SealedRow, "idempotency_key", self.key):
            return tx.having(EventRow, "seq", int(note.id[1:]))[0]
        return next(iter(tx.having(EventRow, "idempotency_key", self.key)), None)  # from format 0001

    def earlier(self, tx: ReadTransaction, alike: Iterable[Sequence[object]] = ()) -> EventRow | None:
        """Return the event of the first delivery, or None if this is the first.

        Raises if the key was used for another request, or if what it wrote has been erased. `alike` are
        other forms of the same request, such as with another id of its subject.
        """
        if event := self.event(tx):
            note = tx.read(EventNote, note_id(event.seq))
            if note is None:
                raise RefusedError(
                    "What this idempotency key wrote has been erased, so it was not saved again."
                )
            if note.request != self.request and all(note.request != _fingerprint(each) for each in alike):
                raise ConflictError(
                    "This idempotency key was used for a different write. Give each its own key."
                )
            return event
        return None


NO_KEY = IdempotencyKey()


def key_of_part(key: str | None, part: str | int) -> str | None:
    """Return a key for one of the several writes that a request with this key makes."""
    return None if key is None else _fingerprint([inputs.name(key, "idempotency key"), part])


def _fingerprint(request: Sequence[object]) -> str:
    return sha256(canonical(request)).hexdigest()
