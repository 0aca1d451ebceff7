"""Erasure requests that have been received and not yet carried out.

A request has the row that its erasure will take over, so both have one id. While a hold keeps some of the
subject's records, each erasure has a row and a partial receipt of its own, and the request stays open.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlmodel import col

from memdesk_store.core import inputs, zones
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.core.ids import draft_id, new_id
from memdesk_store.memory import subjects, versions
from memdesk_store.memory.mappers import version_of
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import earlier, ownership
from memdesk_store.privacy.erasure.views import OpenRequest, Request
from memdesk_store.review import quarantine
from memdesk_store.storage.db.tables import ErasureRow, EventRow, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.records import EventNote, ReceiptBody, RequestContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.mention_matcher import REDACTED

DUE_AFTER = timedelta(days=30)
_CLOCK_DRIFT = timedelta(minutes=5)  # between a caller's machine and the store's


def receive(caller: Caller, subject: str, request: Request) -> OpenRequest:
    """Record that someone has asked to be erased. The store need not know them: others may mention them."""
    with caller.administering() as tx:
        content, owner = completed(tx, request), subjects.ensure(tx, subject)
        if waiting := open_for(tx, owner):
            raise ConflictError(f"Request {waiting.id} for this subject is still open.")
        return view(tx, add(tx, owner, content))


def add(tx: WriteTransaction, subject: str, content: RequestContent) -> ErasureRow:
    """Open a request for a subject who has none, and log it."""
    erasure = tx.insert(ErasureRow, id=new_id("x"), subject=subject)
    tx.seal(erasure.id, content, subject)
    tx.log("erasure.requested", subject=subject, detail={"erasure": erasure.id})
    return erasure


def hold_back(tx: WriteTransaction, erasure: ErasureRow, version: VersionRow) -> None:
    """Put a version in quarantine for as long as a request is open."""
    reason = "Its subject has asked to be erased."
    quarantine.mark(
        tx, version, True, partial(versions.log, tx, detail={"erasure": erasure.id}, reason=reason)
    )


def withdraw(caller: Caller, request: str, reason: str) -> None:
    """Close a request without erasing anything. What it held back is released."""
    note = EventNote(reason=inputs.name(reason, "reason"))
    with caller.administering() as tx:
        erasure = tx.find(ErasureRow, request, "request")
        if erasure.plan is not None or erasure.closed_by is not None:
            raise ConflictError(f"Request {erasure.id} is no longer open.")
        close(tx, erasure, note)
        for version in _held_back(tx, erasure):
            quarantine.mark(tx, version, False, partial(versions.log, tx))


def _held_back(tx: ReadTransaction, erasure: ErasureRow) -> list[VersionRow]:
    """The versions whose latest quarantine was for this request."""
    theirs = (memory.id for memory in tx.having(MemoryRow, "subject", erasure.subject))
    events = sorted(tx.having_any(EventRow, "memory", theirs), key=lambda event: event.seq)
    latest = {(each.memory, each.version): each for each in events if each.action == "memory.quarantined"}
    return [version_of(tx, each) for each in latest.values() if detail_of(each).get("erasure") == erasure.id]


def close(tx: WriteTransaction, erasure: ErasureRow, note: EventNote) -> None:
    """Mark an open request as withdrawn, and log it."""
    tx.update(erasure, closed_by=tx.seq)
    detail = {"erasure": erasure.id}
    tx.log("erasure.withdrawn", subject=erasure.subject, detail=detail, note=note, owner=erasure.subject)


def listing(caller: Caller) -> list[OpenRequest]:
    """List the requests that have no final receipt yet, the one that is due first at the top."""
    with caller.reading() as tx:
        rows = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, col(ErasureRow.closed_by).is_(None))
        waiting = [view(tx, row) for row in rows if row.plan is None and tx.is_readable(row.id)]
        asked_for = {row.subject for row in rows if row.plan is None}  # a partial erasure's own request
        started = [_started(tx, row) for row in rows if row.plan and row.subject not in asked_for]
        return sorted([*waiting, *filter(None, started)], key=lambda request: request.due)


def _started(tx: ReadTransaction, erasure: ErasureRow) -> OpenRequest | None:
    """An unfinished erasure. Its request is hidden, so the facts come from the receipt's draft."""
    draft = tx.require(ReceiptBody, draft_id(erasure.id))
    if draft.cause != "request":
        return None
    due = datetime.fromisoformat(str(draft.request["due"]))
    return OpenRequest(
        id=erasure.id,
        subject=None,
        reference=draft.request["reference"],
        ground=draft.request["ground"],
        received=datetime.fromisoformat(str(draft.request["received"])),
        due=due,
        authorised_by=draft.request["authorised_by"],
        overdue=due < tx.now,
        held_by=[],
        receipts=[],
        has_records=True,
        lookalikes=[],
        started=True,
    )


def open_for(tx: ReadTransaction, subject: str | None) -> ErasureRow | None:
    """Return the subject's open request, if there is one."""
    rows = tx.having(ErasureRow, "subject", subject) if subject else []
    return next((row for row in rows if row.plan is None and row.closed_by is None), None)


def for_receipt(tx: ReadTransaction, waiting: ErasureRow) -> RequestContent | None:
    """Return an open request's facts, without the further names that an earlier erasure took out of them."""
    facts = tx.read(RequestContent, waiting.id)
    for _, receipt in earlier.with_further_names(tx, waiting.subject):
        if facts and receipt.request["received"] == facts.received:
            cleaned = {name: receipt.request[name] for name in ("reference", "ground", "authorised_by")}
            named: dict[str, Any] = {name: text for name, text in cleaned.items() if REDACTED in (text or "")}
            facts = replace(facts, **named)
    return facts


def completed(
    tx: ReadTransaction, request: Request, recorded: RequestContent | None = None
) -> RequestContent:
    """Check a request, and fill in what it leaves out from the recorded one or from the defaults."""
    stated = {name: value for name, value in vars(request).items() if value is not None}
    given = Request(**(vars(recorded) if recorded else {}) | stated)
    received = inputs.moment(given.received, tx.now, past=True) if given.received else tx.now
    if request.received and received > tx.now + _CLOCK_DRIFT:
        raise InputError("The request cannot have been received in the future.")
    due = inputs.moment(given.due, received) if given.due else received + DUE_AFTER
    if zones.local(due).date() < zones.local(received).date():
        raise InputError("The request would be due before it was received.")
    return RequestContent(
        reference=inputs.optional_name(given.reference, "reference"),
        ground=inputs.optional_name(given.ground, "ground"),
        received=timestamp(received),
        due=timestamp(due),
        authorised_by=inputs.optional_name(given.authorised_by, "name of who authorised it"),
    )


def view(tx: ReadTransaction, erasure: ErasureRow) -> OpenRequest:
    request = tx.require(RequestContent, erasure.id)
    partials = [
        receipt
        for row, receipt in earlier.partial_erasures(tx, erasure.subject)
        if row.created_seq > erasure.created_seq
        # A restore adds the erasures that the backup lacks, without plans, before it adds the requests.
        or (row.plan is None and receipt.request["received"] == request.received)
    ]
    kept = {item["id"] for receipt in partials[-1:] for item in receipt.kept}
    held_by = [
        hold.id
        for hold in holds.active(tx)
        if hold.id in kept or ownership.of(tx, hold.id).subject == erasure.subject
    ]
    due = datetime.fromisoformat(request.due)
    name = subjects.display_name(tx, erasure.subject)
    return OpenRequest(
        id=erasure.id,
        subject=name,
        reference=request.reference,
        ground=request.ground,
        received=datetime.fromisoformat(request.received),
        due=due,
        authorised_by=request.authorised_by,
        overdue=due < tx.now and not (partials and held_by),
        held_by=held_by,
        receipts=[receipt.id for receipt in partials],
        has_records=bool(
            tx.count(RunRow, RunRow.subject == erasure.subject)
            or tx.count(MemoryRow, MemoryRow.subject == erasure.subject, MemoryRow.state != "erased")
        ),
        lookalikes=subjects.lookalikes(tx, name) if name else [],
    )
