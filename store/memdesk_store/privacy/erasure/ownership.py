"""Whose a sealed record is, and how an erasure reads one."""

from collections.abc import Iterable
from typing import NamedTuple

from memdesk_store.core.errors import StorageError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import moves, subjects
from memdesk_store.storage.db.tables import (
    ErasureRow,
    EventRow,
    HoldRow,
    MemoryRow,
    RunRow,
    SealedColumns,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import ATTACHMENTS, Origin, Record, RecordKind
from memdesk_store.storage.transaction import ReadTransaction


class Ownership(NamedTuple):
    """The subject that a record is about, and the memory or the run that it is part of."""

    subject: str | None = None
    memory: str | None = None
    run: str | None = None


def of(tx: ReadTransaction, record_id: str) -> Ownership:
    """Return whose a record is. An attachment belongs where the record that it was derived from does."""
    match RecordKind.of(record_id):
        case RecordKind.VERSION:
            memory = tx.get(MemoryRow, tx.get(VersionRow, record_id).memory)
            return Ownership(memory.subject, memory=memory.id)
        case RecordKind.STEP:
            return of(tx, tx.get(StepRow, record_id).run)
        case RecordKind.RUN:
            return Ownership(tx.get(RunRow, record_id).subject, run=record_id)
        case RecordKind.NOTE:
            [event] = tx.having(EventRow, "seq", int(record_id[1:]))
            subject = event.subject and subjects.current(tx, event.subject)
            return Ownership(subject, event.memory, None if event.memory else event.run)
        case RecordKind.SUBJECT_NAME:
            return Ownership(subjects.current(tx, record_id.partition(".")[0]))
        case RecordKind.REQUEST:
            return Ownership(tx.get(ErasureRow, record_id).subject)
        case RecordKind.HOLD:
            target = tx.get(HoldRow, record_id).target
            return of(tx, version_id(target, 1) if RecordKind.of(target) is RecordKind.VERSION else target)
        case kind if kind in ATTACHMENTS:
            return of(tx, str(tx.get(SealedRow, record_id).attached_to))
        case _:
            return Ownership()


def read(tx: ReadTransaction, record: SealedColumns) -> Record | None:
    """Return a record's content. A damaged one must not stop an erasure, so it reads as None."""
    try:
        return None if record.erased else tx.open(Record, record)
    except StorageError:
        return None


def is_damaged(tx: ReadTransaction, record: SealedColumns) -> bool:
    """Return whether it was altered or lacks a key. One whose key was destroyed is erased, not damaged."""
    try:
        tx.open(Record, record)
    except StorageError:
        return True
    return False


def pass_over_damage(tx: ReadTransaction, record_ids: Iterable[str | None]) -> None:
    """Let the damaged ones among these records read as erased, for the rest of a preview's snapshot."""
    for record in tx.having_any(SealedRow, "id", record_ids):
        tx.cache.records[record.id] = read(tx, record)


def source_today(tx: ReadTransaction, record_id: str, source: Origin) -> Origin:
    """Return where the file of an imported version or run is, now that its folder may have moved."""
    if not moves.every(tx):
        return source
    if RecordKind.of(record_id) is RecordKind.RUN:
        return moves.today(tx, source, tx.get(RunRow, record_id).created_seq)
    return moves.today(tx, source, tx.get(MemoryRow, Ref.parse(record_id).id).created_seq)
