"""The erasure requests of a period, as they stood at its end."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memdesk_store.core.errors import VerificationError
from memdesk_store.privacy.erasure import receipts
from memdesk_store.privacy.report.period import Period, detail_of
from memdesk_store.storage.db.tables import ErasureRow, EventRow
from memdesk_store.storage.records import RequestContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


@dataclass
class _Erasure:
    row: ErasureRow
    target: str
    received: datetime
    due: datetime | None  # None where a withdrawn request was later erased with its subject
    outcome: str = "open"  # else "withdrawn", or the status of its receipt
    closed: datetime | None = None
    kept: frozenset[str] = frozenset()  # the ids of the holds and records that its receipt lists as kept


def facts(
    caller: Caller, tx: ReadTransaction, period: Period, events: Iterable[EventRow], holds: set[str]
) -> dict[str, Any]:
    """Return the requests, and the number of erasures by retention.

    `events` are all the tenant's erasure events, and `holds` the ids of those in force at the period's end.
    """
    history: dict[str, dict[str, EventRow]] = {}
    for event in events:
        history.setdefault(detail_of(event)["erasure"], {})[event.action] = event
    # The key store also lists the erasures whose events a restore gave up.
    lost = {e.id: e.at for e in tx.keys.erasures() if e.tenant == tx.tenant}
    found = {key: _erasure(caller, tx, key, history.get(key, {}), lost.get(key)) for key in {*history, *lost}}

    requests = [
        each
        for key, each in found.items()
        if "erasure.requested" in history.get(key, {}) or (key not in history and each.outcome == "complete")
    ]
    partial = {request.row.id: _partial_erasures(request, found.values()) for request in requests}
    folded = {each.row.id for erasures in partial.values() for each in erasures}
    within = [
        each
        for key, each in found.items()
        if key not in folded and period.overlaps(each.received, each.closed)
    ]
    return {
        "requests": [
            _request(each, partial.get(each.row.id, []), period.until, holds)
            for each in sorted(within, key=lambda each: (each.received, each.row.id))
            if each.target != "retention"
        ],
        "retention_erasures": sum(each.target == "retention" for each in within),
    }


def _erasure(
    caller: Caller,
    tx: ReadTransaction,
    erasure_id: str,
    events: dict[str, EventRow],
    erased_at: datetime | None,
) -> _Erasure:
    row = tx.get(ErasureRow, erasure_id)
    if receipt := receipts.of(caller, tx, row):
        received, due, closed = (
            datetime.fromisoformat(str(moment))
            for moment in (receipt.request["received"], receipt.request["due"], receipt.completed_at)
        )
        kept = frozenset(item["id"] for item in receipt.kept)
        return _Erasure(row, receipt.target["kind"], received, due, receipt.status, closed, kept)
    if "erasure.completed" in events:
        raise VerificationError(f"Erasure {row.id} has lost its receipt. Run `memdesk verify`.")
    logged = min(filter(None, [erased_at, *(event.at for event in events.values())]))
    erasure = _Erasure(row, "subject" if row.subject or row.pseudonyms else "unknown", logged, None)
    if "erasure.requested" in events and (request := tx.read(RequestContent, row.id)):
        erasure.received, erasure.due = map(datetime.fromisoformat, (request.received, request.due))
    if withdrawal := events.get("erasure.withdrawn"):
        erasure.outcome, erasure.closed = "withdrawn", withdrawal.at
    elif erased_at and row.closed_by is not None:
        erasure.outcome, erasure.closed = "no_receipt", erased_at
    return erasure


def _partial_erasures(request: _Erasure, erasures: Iterable[_Erasure]) -> list[_Erasure]:
    """The erasures of the subject that a hold kept from closing the request."""
    opened, closed = request.row.created_seq, request.row.closed_by

    def belongs(each: _Erasure) -> bool:
        is_same_subject = each.row.subject is not None and each.row.subject == request.row.subject
        if each.row.plan is None:  # a restore added it, so its place in the log says nothing
            share_an_id = set(each.row.pseudonyms.split()) & set(request.row.pseudonyms.split())
            return each.received == request.received and (is_same_subject or bool(share_an_id))
        started = each.row.created_seq
        return is_same_subject and opened < started and (closed is None or started < closed)

    return [each for each in erasures if each.outcome in ("partial", "failed") and belongs(each)]


def _request(erasure: _Erasure, partial: list[_Erasure], until: datetime, holds: set[str]) -> dict[str, Any]:
    closed = erasure.closed if erasure.closed and erasure.closed < until else None
    end = closed or until
    partial = [each for each in partial if each.closed and each.closed < until]
    is_held = closed is None and any(each.kept & holds for each in partial)
    return {
        "id": erasure.row.id,
        "target": erasure.target,
        "received": erasure.received,
        "due": erasure.due,
        "closed": closed,
        "outcome": erasure.outcome if closed else "held" if is_held else "open",
        "seconds": max(0, int((end - erasure.received).total_seconds())),
        "overdue": erasure.due is not None and end > erasure.due and not is_held,
        "partial_receipts": sorted(each.row.id for each in partial),
    }
