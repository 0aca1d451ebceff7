"""Replaying the log against the tables.

An event lists each row that it wrote, with the row's digest before and after. So every change must start
from where the last one ended, every row must be as the last one left it, and there must be no other rows.
"""

import json
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

from memdesk_store.core.errors import StorageError, VerificationError
from memdesk_store.storage.db.rows import batches, logged_models, table_of
from memdesk_store.storage.db.tables import ErasureRow, EventRow, Logged, SealedRow
from memdesk_store.storage.log.events import row_digest
from memdesk_store.storage.records import Record
from memdesk_store.storage.transaction import ReadTransaction

_MODELS = {table_of(model).name: model for model in logged_models()}
_CHANGES_AT_ONCE = 2_000


class _Change(NamedTuple):
    seq: int
    table: str
    row: str
    before: str | None
    after: str

    def failure(self, what: str) -> VerificationError:
        return VerificationError(f"Row {self.row} of {self.table} {what}.")


class _Superseded:
    """The digests that a later event must start from. They spill to disk, and hold no content."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE digests (tbl, row, digest, PRIMARY KEY (tbl, row)) WITHOUT ROWID")

    def put(self, change: _Change) -> None:
        self._db.execute("INSERT INTO digests VALUES (?, ?, ?)", (change.table, change.row, change.after))

    def take(self, change: _Change) -> str | None:
        key = change.table, change.row
        found = self._db.execute("SELECT digest FROM digests WHERE tbl = ? AND row = ?", key).fetchone()
        if found:
            self._db.execute("DELETE FROM digests WHERE tbl = ? AND row = ?", key)
        return found[0] if found else None

    def close(self) -> None:
        self._db.close()


def check_rows(tx: ReadTransaction, *, opening: bool = True) -> int:
    """Check every row against the log, and return how many there are. Raises VerificationError.

    With `opening`, each sealed record must also open with its keys, or have been erased.
    """
    accounted: Counter[str] = Counter()
    changes = (change for event in tx.stream(EventRow, order=[EventRow.seq]) for change in _changes(event))
    with closing(_Superseded()) as superseded:
        for batch in batches(changes, _CHANGES_AT_ONCE):
            for table, model in _MODELS.items():
                with suppress(ValueError, TypeError):  # `_row` names the one that does not decode
                    tx.preload(model, (change.row for change in batch if change.table == table))
            for change in batch:
                if _is_last(tx, change, superseded):
                    accounted[change.table] += 1
                    if opening and _MODELS[change.table] is SealedRow:
                        _check_keys(tx, tx.get(SealedRow, change.row))
            tx.forget()
    for table, model in _MODELS.items():
        if tx.count(model) != accounted[table]:
            raise VerificationError(f"Row {_unlogged(tx, model)} of {table} was not written by any event.")
    return accounted.total()


def _changes(event: EventRow) -> list[_Change]:
    written = json.loads(event.changes)
    return [
        _Change(event.seq, table, row, *digests)
        for table in written
        for row, digests in written[table].items()
    ]


def _is_last(tx: ReadTransaction, change: _Change, superseded: _Superseded) -> bool:
    """Check one change, and return whether it is the last to its row."""
    row = _row(tx, change)
    if superseded.take(change) != change.before:
        raise change.failure(f"was altered before event {change.seq} wrote it")
    if isinstance(row.updated_seq, int) and row.updated_seq > change.seq:
        superseded.put(change)
        return False
    if row_digest(row) != change.after:
        raise change.failure(f"was altered since event {change.seq} wrote it")
    return True


def _row(tx: ReadTransaction, change: _Change) -> Logged:
    try:
        row = tx.maybe(_MODELS[change.table], change.row)
    except (ValueError, TypeError):
        raise change.failure("was altered: a value is not of its column's type") from None
    if row is None:
        raise change.failure(f"was deleted; event {change.seq} wrote it")
    return row


def _check_keys(tx: ReadTransaction, record: SealedRow) -> None:
    try:
        if record.body is None and tx.has_keys(record):
            raise VerificationError(f"Record {record.id} was erased, but its key still exists.")
        if not record.erased and tx.open(Record, record) is None and not _erased_meanwhile(tx, record):
            raise VerificationError(
                f"The key of record {record.id} is gone, but the log has no erasure of it."
            )
    except StorageError as error:
        raise VerificationError(str(error).removesuffix(" Run `memdesk verify`.")) from error


def _erased_meanwhile(tx: ReadTransaction, record: SealedRow) -> bool:
    """Whether an erasure newer than our snapshot destroyed the key. Old data is reported separately."""
    slots = {record.slot, record.owner_slot}
    for entry in tx.keys.erasures():
        erasure = tx.maybe(ErasureRow, entry.id)
        if (erasure is None or erasure.closed_by is None) and not slots.isdisjoint(entry.slots):
            return True
    return False


def _unlogged(tx: ReadTransaction, model: type[Logged]) -> str:
    def is_named(row: Logged) -> bool:
        changes = (
            change for event in tx.having(EventRow, "seq", row.updated_seq) for change in _changes(event)
        )
        return any((change.table, change.row) == (model.__tablename__, row.id) for change in changes)

    return next(row.id for row in tx.stream(model) if not is_named(row))
