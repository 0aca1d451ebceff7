"""Erasure requests that have been received and not yet carried out."""

from datetime import datetime, timedelta

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.core.ids import new_id
from memdesk_store.memory import subjects
from memdesk_store.privacy.erasure.views import OpenRequest, Request
from memdesk_store.storage.db.tables import ErasureRow
from memdesk_store.storage.records import EventNote, RequestContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

DUE_AFTER = timedelta(days=30)


def receive(caller: Caller, subject: str, request: Request) -> OpenRequest:
    with caller.administering() as tx:
        owner = subjects.require(tx, subject)
        if waiting := open_for(tx, owner):
            raise ConflictError(f"Request {waiting.id} for this subject is still open.")
        erasure = tx.insert(ErasureRow, id=new_id("x"), subject=owner)
        tx.seal(erasure.id, completed(tx, request), owner)
        tx.log("erasure.requested", subject=owner, detail={"erasure": erasure.id})
        return _view(tx, erasure)


def withdraw(caller: Caller, request: str, reason: str) -> None:
    note = EventNote(reason=inputs.name(reason, "reason"))
    with caller.administering() as tx:
        erasure = tx.find(ErasureRow, request, "request")
        if erasure.plan is not None or erasure.closed_by is not None:
            raise ConflictError(f"Request {erasure.id} is no longer open.")
        tx.update(erasure, closed_by=tx.seq)
        detail = {"erasure": erasure.id}
        tx.log("erasure.withdrawn", subject=erasure.subject, detail=detail, note=note, owner=erasure.subject)


def listing(caller: Caller) -> list[OpenRequest]:
    """The one that is due first comes first."""
    with caller.reading() as tx:
        rows = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, col(ErasureRow.closed_by).is_(None))
        waiting = [_view(tx, row) for row in rows if row.plan is None and tx.is_readable(row.id)]
        return sorted(waiting, key=lambda request: request.due)


def open_for(tx: ReadTransaction, subject: str | None) -> ErasureRow | None:
    rows = tx.having(ErasureRow, "subject", subject) if subject else []
    return next((row for row in rows if row.plan is None and row.closed_by is None), None)


def completed(tx: ReadTransaction, request: Request, earlier: RequestContent | None = None) -> RequestContent:
    """Check a request, and fill in what it leaves out from an earlier one or from the defaults."""
    stated = {name: value for name, value in vars(request).items() if value is not None}
    given = Request(**(vars(earlier) if earlier else {}) | stated)
    received = inputs.moment(given.received, tx.now, past=True) if given.received else tx.now
    due = inputs.moment(given.due, received) if given.due else received + DUE_AFTER
    if due.astimezone().date() < received.astimezone().date():
        raise InputError("The request would be due before it was received.")
    return RequestContent(
        reference=inputs.optional_name(given.reference, "reference"),
        ground=inputs.optional_name(given.ground, "ground"),
        received=timestamp(received),
        due=timestamp(due),
        authorised_by=inputs.optional_name(given.authorised_by, "name of who authorised it"),
    )


def _view(tx: ReadTransaction, erasure: ErasureRow) -> OpenRequest:
    request = tx.require(RequestContent, erasure.id)
    return OpenRequest(
        id=erasure.id,
        subject=subjects.display_name(tx, erasure.subject),
        reference=request.reference,
        ground=request.ground,
        received=datetime.fromisoformat(request.received),
        due=datetime.fromisoformat(request.due),
        authorised_by=request.authorised_by,
    )
