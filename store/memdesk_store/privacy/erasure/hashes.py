"""Clearing the keyed hashes by which someone with the keys could test a guess at erased labels and keys.

The log keeps the digest of every state that a row has had. A row therefore gets a new salt whenever it loses
a hash: without the old salt, its old digests cannot be computed from a guess.
"""

from collections.abc import Collection

from sqlmodel import col

from memdesk_store.core.ids import Ref, note_id
from memdesk_store.memory import scopes, subjects
from memdesk_store.storage.db.tables import EventRow, MemoryRow, OwnerRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.log.events import new_salt
from memdesk_store.storage.records import RecordKind
from memdesk_store.storage.transaction import WriteTransaction


def clear(tx: WriteTransaction, record_ids: Collection[str]) -> None:
    """Clear the hashes that these erased records leave behind.

    This comes after the erasure's checks, which find a memory's search index by its scope.
    """
    versions = [record for record in record_ids if RecordKind.of(record) is RecordKind.VERSION]
    runs = [record for record in record_ids if RecordKind.of(record) is RecordKind.RUN]
    people = [record for record in record_ids if subjects.is_internal_id(record)]
    runs += [row.id for row in tx.having_any(RunRow, "subject", people)]  # with those erased earlier
    # What these runs and subjects lost earlier, to retention, still has its scope.
    versions += [row.id for row in tx.having_any(VersionRow, "run", runs)]
    memories = tx.having_any(MemoryRow, "id", (Ref.parse(version).id for version in versions))
    for memory in (*memories, *tx.having_any(MemoryRow, "subject", people)):
        if memory.state == "erased" and memory.scope != scopes.ERASED:
            tx.update(memory, scope=scopes.ERASED, salt=new_salt())
    if people:
        _clear_idempotency_keys(tx, people, runs)


def _clear_idempotency_keys(tx: WriteTransaction, people: list[str], runs: list[str]) -> None:
    """Only a subject's erasure takes these. After any other, a key must go on refusing a repeated write."""
    has_key = col(SealedRow.idempotency_key).is_not(None)
    notes = [
        note
        for owner in tx.having_any(OwnerRow, "id", people)
        for note in tx.where(SealedRow, SealedRow.owner_slot == owner.slot, has_key)
    ]
    # Their runs may also have written about someone else, or about nobody.
    events = (e for e in tx.having_any(EventRow, "run", runs) if not e.action.startswith("erasure."))
    for note in (*notes, *tx.having_any(SealedRow, "id", (note_id(event.seq) for event in events))):
        if note.idempotency_key:
            tx.update(note, idempotency_key=None, salt=None)
