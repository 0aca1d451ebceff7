"""Carrying the standing orders over into restored data, which would otherwise lift the newer ones."""

from collections.abc import Sequence

from memdesk_store.memory import credentials, subjects
from memdesk_store.privacy import holds, opt_outs, subject_merging
from memdesk_store.privacy.erasure import requests
from memdesk_store.service.notifications import channels
from memdesk_store.storage.db.tables import ErasureRow, HoldRow, MemoryRow, NameRow, SealedRow, TokenRow
from memdesk_store.storage.keys.interface import StandingOrder
from memdesk_store.storage.records import HoldReason, NameContent, RecordKind, RequestContent
from memdesk_store.storage.standing_orders import latest, open_copy
from memdesk_store.storage.store import DEFAULT_TENANT, SYSTEM, Store
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

LOST_REASON = "Its reason is no longer on record."


def reinstate(tx: WriteTransaction, orders: Sequence[StandingOrder]) -> None:
    """Bring the tenant's data into line with its orders. A hold whose target is gone is skipped."""
    carry = {
        "opt_out": _opt_out,
        "revocation": _revocation,
        "hold": _hold,
        "request": _request,
        "merge": _merge,
    }
    # Those that have ended come first, so that none lifts an order which is in force for the same subject.
    for order in sorted(orders, key=lambda order: (order.in_force, order.kind != "merge")):
        if order.tenant == tx.tenant:
            carry[order.kind](tx, order)


def reinstate_everywhere(store: Store) -> None:
    """Put the orders that are in force back into each tenant's data. The caller holds the write lock."""
    orders = [order for order in latest(store.keys) if order.in_force]
    if orders and not store.is_behind():
        with store.writing(DEFAULT_TENANT, SYSTEM) as tx:
            for tenant in sorted({order.tenant for order in orders}):
                tx.tenant = tenant
                reinstate(tx, orders)


def _opt_out(tx: WriteTransaction, order: StandingOrder) -> None:
    name = tx.maybe(NameRow, order.id)
    if order.in_force != bool(name and name.do_not_remember):
        name = name or tx.insert(NameRow, id=order.id, created_seq=tx.seq, do_not_remember=True)
        names = subjects.name_rows(tx, name.subject) if name.subject and order.in_force else [name]
        opt_outs.mark_do_not_remember(tx, names, on=order.in_force)


def _revocation(tx: WriteTransaction, order: StandingOrder) -> None:
    if RecordKind.of(order.id) is RecordKind.CHANNEL:
        channels.drop(tx, order.id)
    elif (token := tx.maybe(TokenRow, order.id)) and not token.revoked:
        credentials.mark_revoked(tx, token)


def _hold(tx: WriteTransaction, order: StandingOrder) -> None:
    hold, reason = tx.maybe(HoldRow, order.id), open_copy(tx.keys, order, HoldReason, order.id)
    if hold is None:
        if order.in_force and (order.until is None or order.until > tx.now) and (held := _target(tx, order)):
            holds.add(tx, order.id, held, reason.reason if reason else LOST_REASON, order.until)
    elif not (order.in_force or hold.released):
        tx.update(hold, released=True)
        tx.log("hold.released", detail={"hold": hold.id})


def _request(tx: WriteTransaction, order: StandingOrder) -> None:
    request, facts = tx.maybe(ErasureRow, order.id), open_copy(tx.keys, order, RequestContent, order.id)
    detail = {"erasure": order.id}
    if request is None:
        if facts and (subject := _target(tx, order)) and not requests.open_for(tx, subject):
            tx.insert(ErasureRow, id=order.id, subject=subject)
            tx.seal(order.id, facts, subject)
            tx.log("erasure.requested", subject=subject, detail=detail)
    elif request.plan is None and request.closed_by is None:
        if not order.in_force:
            tx.update(request, closed_by=tx.seq)
            tx.log("erasure.withdrawn", subject=request.subject, detail=detail)
        elif facts and _was_redacted(tx, request):
            tx.reseal(request.id, facts)
            tx.log("erasure.requested", subject=request.subject, detail=detail)


def _was_redacted(tx: ReadTransaction, request: ErasureRow) -> bool:
    """Whether its record has lost its own key since the backup, while its subject's is still there."""
    return not tx.is_readable(request.id) and bool(tx.keys.key(tx.get(SealedRow, request.id).owner_slot))


def _merge(tx: WriteTransaction, order: StandingOrder) -> None:
    is_separate = bool(subjects.name_rows(tx, order.id))  # a merged subject has no names left
    if is_separate and (keep := _target(tx, order)):
        subject_merging.merge_again(tx, subjects.current(tx, keep), order.id)


def _target(tx: WriteTransaction, order: StandingOrder) -> str | None:
    """What the order is about in this data. A subject who is newer than the backup is added again."""
    if order.target is None or _exists(tx, order.target):
        return order.target
    name = open_copy(tx.keys, order, NameContent, order.target)
    known = subjects.find(tx, name.name) if name else None
    if name and not known:
        known = subjects.ensure(tx, name.name)
        tx.log("subject.imported", subject=known)
    return known


def _exists(tx: ReadTransaction, target: str) -> bool:
    if memory := tx.maybe(MemoryRow, target):
        return memory.state != "erased"
    record = tx.maybe(SealedRow, target)
    return record is not None and not record.erased
