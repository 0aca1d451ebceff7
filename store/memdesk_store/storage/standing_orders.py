"""Standing orders, kept beside the keys so that no older copy of the data can lift them.

A standing order is a legal hold, a "do not remember", a token's revocation, an open erasure request or a
merge of subjects. Every commit passes through `recorded_with_commit`, so no operation can forget one.

An order keeps a copy of its text, such as a hold's reason. Opening the copy needs both the original record's
key and a key of its own, so erasing the record erases the copy, and the copy can also be destroyed alone.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from sqlmodel import col

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.db.tables import (
    ErasureRow,
    EventRow,
    HoldRow,
    NameRow,
    OwnerRow,
    SealedRow,
    TokenRow,
)
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore, StandingOrder
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import from_stored, to_stored
from memdesk_store.storage.records import Record, RecordKind
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

_Record = TypeVar("_Record", bound=Record)


@contextmanager
def recorded_with_commit(tx: WriteTransaction) -> Iterator[None]:
    """Record the orders that `tx` gave before the block commits it, and those that it ended afterwards.

    Wherever a crash comes, the key store then has every order that is in force. A merge cannot be undone, so
    it too is recorded only once it is committed.
    """
    orders = list(dict.fromkeys(_written(tx)))
    first = [order for order in orders if order.in_force and order.kind != "merge"]
    _add(tx, first)
    yield
    with suppress(OSError, StorageError):  # the write is durable; at worst a restore gives the order again
        _add(tx, [order for order in orders if not order.in_force or order.kind == "merge"])


def add_missing(tx: ReadTransaction, *, is_behind: bool) -> None:
    """Record the orders that only the data has, as in a store of format 0001. The caller holds the lock."""
    known = {order.id: order for order in latest(tx.keys)}
    holds = tx.where(HoldRow, col(HoldRow.released).is_(False), order=[HoldRow.created_seq])
    erasures = tx.where(ErasureRow, col(ErasureRow.closed_by).is_(None))
    in_force = [
        *(_hold(tx, hold) for hold in holds),
        *(_revocation(tx, token) for token in tx.where(TokenRow, col(TokenRow.revoked).is_(True))),
        *(order for erasure in erasures for order in _request(tx, erasure)),
        *(_merge(tx, owner) for owner in tx.where(OwnerRow, col(OwnerRow.merged_into).is_not(None))),
    ]
    missing = [order for order in in_force if order.id not in known]
    for name in tx.where(NameRow, col(NameRow.do_not_remember).is_(True)):
        if name.id not in known or not (known[name.id].in_force or is_behind):
            [event] = tx.having(EventRow, "seq", name.updated_seq)  # a pseudonym does not tell its tenant
            missing.append(StandingOrder("opt_out", name.id, event.tenant, tx.now, in_force=True))
    _add(tx, missing)


def record_removed_channel(tx: WriteTransaction, channel_id: str) -> None:
    """Record a channel's removal as a revocation. Its row is outside the log, so no commit shows it."""
    _add(tx, [StandingOrder("revocation", channel_id, tx.tenant, tx.now, in_force=True)])


def latest(keys: KeyStore) -> list[StandingOrder]:
    """Return each order as it was last recorded, oldest first, with those that have ended."""
    return list({order.id: order for order in keys.orders()}.values())


def is_revoked(tx: ReadTransaction, token: TokenRow) -> bool:
    """Return whether a token was revoked, even if this data is a copy from before that."""
    if token.revoked or tx.keys.newest_checkpoint() == Tree(tx.connection).note():
        return token.revoked
    return any(order.id == token.id for order in tx.keys.orders())


def open_copy(keys: KeyStore, order: StandingOrder, model: type[_Record], record_id: str) -> _Record | None:
    """Return an order's copy of a record, or None if it has none or that was erased."""
    if record_id not in order.copies:
        return None
    stored = sealing.unseal(keys, record_id, sealing.Envelope.parse(order.copies[record_id]))
    return None if stored is None else from_stored(model, stored)


def stray_slots(tx: ReadTransaction) -> list[int]:
    """Return the keys of the copies whose records a restore has replaced, or a failed commit never saved.

    No search of the data finds the words in such a copy, so every erasure destroys them all.
    """
    copies = [(record, copy) for order in tx.keys.orders() for record, copy in order.copies.items()]
    slots = {sealed.id: sealed.slot for sealed in tx.peek(SealedRow, (record for record, _ in copies))}
    stray = (copy for record, copy in copies if slots.get(record) != copy["owner_slot"])
    return [copy["slot"] for copy in stray if tx.keys.key(copy["slot"]) and tx.keys.key(copy["owner_slot"])]


def _written(tx: WriteTransaction) -> Iterator[StandingOrder]:
    for pseudonym, tenant in tx.opt_outs.items():
        yield StandingOrder("opt_out", pseudonym, tenant, tx.now, tx.get(NameRow, pseudonym).do_not_remember)
    for model, row_id in tx.written():
        kind = RecordKind.of(row_id) if model is SealedRow else None  # a redaction changes only the record
        if model is HoldRow or kind is RecordKind.HOLD:
            yield _hold(tx, tx.get(HoldRow, row_id))
        elif model is ErasureRow or kind is RecordKind.REQUEST:
            yield from _request(tx, tx.get(ErasureRow, row_id))
        elif model is TokenRow and (token := tx.get(TokenRow, row_id)).revoked:
            yield _revocation(tx, token)
        elif model is OwnerRow and (owner := tx.get(OwnerRow, row_id)).merged_into:
            yield _merge(tx, owner)


def _hold(tx: ReadTransaction, hold: HoldRow) -> StandingOrder:
    return StandingOrder("hold", hold.id, hold.tenant, tx.now, not hold.released, hold.target, hold.until)


def _revocation(tx: ReadTransaction, token: TokenRow) -> StandingOrder:
    return StandingOrder("revocation", token.id, token.tenant, tx.now, in_force=True)


def _merge(tx: ReadTransaction, owner: OwnerRow) -> StandingOrder:
    return StandingOrder("merge", owner.id, owner.tenant, tx.now, in_force=True, target=owner.merged_into)


def _request(tx: ReadTransaction, erasure: ErasureRow) -> Iterator[StandingOrder]:
    """Yield the order of a recorded request. An erasure that is under way, or had no request, has none."""
    facts, is_open = tx.maybe(SealedRow, erasure.id), erasure.closed_by is None
    if facts and not (is_open and facts.erased):
        yield StandingOrder("request", erasure.id, erasure.tenant, tx.now, is_open, erasure.subject)


def _add(tx: ReadTransaction, orders: Iterable[StandingOrder]) -> None:
    if copied_orders := [replace(order, copies=dict(_copies(tx, order))) for order in orders]:
        tx.keys.add_orders(copied_orders)


def _copies(tx: ReadTransaction, order: StandingOrder) -> Iterator[tuple[str, dict[str, object]]]:
    """Seal copies of what a backup may lack: a hold's reason or a request's facts, and a subject's name."""
    if not (order.in_force and order.target):
        return
    is_subject = RecordKind.of(order.target) is RecordKind.SUBJECT_NAME
    for record_id in (order.id, order.target) if is_subject else (order.id,):
        sealed = tx.get(SealedRow, record_id)
        if not sealed.erased and (record := tx.open(Record, sealed)):
            yield record_id, sealing.seal(tx.keys, record_id, to_stored(record), sealed.slot)._asdict()
