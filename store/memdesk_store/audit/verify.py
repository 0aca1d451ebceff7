"""Checking the whole store against its signed log, in constant memory."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from memdesk_store.db.rows import batches, logged_models, table_of
from memdesk_store.db.tables import ErasureRow, EventRow, Logged, SealedRow
from memdesk_store.errors import StorageError, VerificationError
from memdesk_store.log.checkpoint import Checkpoint
from memdesk_store.log.events import leaf_of, row_digest
from memdesk_store.log.merkle import Frontier
from memdesk_store.log.tree import Tree
from memdesk_store.store import BEHIND, Caller
from memdesk_store.transaction import Reading

_MODELS = {table_of(model).name: model for model in logged_models()}
_EVENTS_AT_ONCE = 200


@dataclass(frozen=True)
class Verification:
    events: int
    rows: int
    checkpoint: str


def verify(caller: Caller) -> Verification:
    """Raise at the first event or row that is not what was signed. The log spans all tenants."""
    store = caller.store
    with caller.reading() as tx:
        note = Tree(tx.connection).note()
        head = store.signer.public.open(note)
        try:
            _check_tree(tx, head)
            rows = _check_rows(tx)
        except (ValueError, TypeError) as error:  # raised while decoding, so there is no row to name yet
            raise VerificationError(f"A stored value is not of its column's type: {error}") from error
    if store.is_behind():
        raise VerificationError(
            f"The log is shorter than the one that the keys last saw, or differs. {BEHIND}"
        )
    return Verification(head.size, rows, note)


def _check_tree(tx: Reading, head: Checkpoint) -> None:
    frontier = Frontier()
    for event in tx.stream(EventRow, order=[EventRow.seq]):
        if event.seq != frontier.size:
            raise VerificationError(f"Event {frontier.size} is missing from the log.")
        if event.seq >= head.size:
            raise VerificationError(f"Event {event.seq} was added without a signature.")
        try:
            intact = b"".join(frontier.append(leaf_of(event))) == event.nodes
        except ValueError:
            intact = False
        if not intact:
            raise VerificationError(f"Event {event.seq} was altered: it does not match its hash.")
    if frontier.size < head.size:
        raise VerificationError(f"Event {frontier.size} is missing from the log.")
    if frontier.root() != head.root:
        raise VerificationError("The log was rewritten: its root is not the one that was signed.")


def _check_rows(tx: Reading) -> int:
    """Replay the log: each row must be exactly as the last event that names it left it."""
    accounted: Counter[str] = Counter()
    for events in batches(tx.stream(EventRow, order=[EventRow.seq]), _EVENTS_AT_ONCE):
        changes: list[tuple[int, str, str, str]] = [
            (event.seq, table, row_id, digest)
            for event in events
            for table, digests in json.loads(event.changes).items()
            for row_id, digest in digests.items()
        ]
        for name, model in _MODELS.items():
            tx.preload(model, (row_id for _, table, row_id, _ in changes if table == name))
        for seq, table, row_id, digest in changes:
            row = tx.maybe(_MODELS[table], row_id)
            if row is None:
                raise VerificationError(f"Row {row_id} of {table} was deleted; event {seq} wrote it.")
            if row.written > seq:
                continue
            if row_digest(row) != digest:
                raise VerificationError(f"Row {row_id} of {table} was altered since event {seq} wrote it.")
            accounted[table] += 1
            if table == SealedRow.__tablename__:
                _check_keys(tx, tx.get(SealedRow, row_id))
        tx.forget()
    for table, model in _MODELS.items():
        if tx.count(model) != accounted[table]:
            raise VerificationError(f"Row {_unlogged(tx, model)} of {table} was not written by any event.")
    return accounted.total()


def _check_keys(tx: Reading, record: SealedRow) -> None:
    try:
        if record.body is None and tx.keys.key(record.slot) is not None:
            raise VerificationError(f"Record {record.id} was erased, but its key still exists.")
        if not record.erased and tx.open(record) is None and not _erased_meanwhile(tx, record):
            raise VerificationError(
                f"The key of record {record.id} is gone, but this log has no erasure of it."
            )
    except StorageError as error:
        raise VerificationError(str(error).removesuffix(" Run `memdesk verify`.")) from error


def _erased_meanwhile(tx: Reading, record: SealedRow) -> bool:
    """Whether an erasure newer than our snapshot destroyed the key. Old data is reported separately."""
    slots = {record.slot, record.owner_slot}
    for entry in tx.keys.erasures():
        erasure = tx.maybe(ErasureRow, entry.id)
        if (erasure is None or erasure.closed_by is None) and not slots.isdisjoint(entry.slots):
            return True
    return False


def _unlogged(tx: Reading, model: type[Logged]) -> str:
    def names(row: Logged) -> bool:
        changes: Any = (json.loads(event.changes) for event in tx.having(EventRow, "seq", row.written))
        return any(row.id in change.get(model.__tablename__, ()) for change in changes)

    return next(row.id for row in tx.stream(model) if not names(row))
