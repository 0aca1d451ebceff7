"""The chores that keep memory clean: stale memories, fresh flags and retention."""

import re
from functools import partial

from fastapi import APIRouter, Response

from memdesk_store.advice import backlog
from memdesk_store.connectors.folders import checking
from memdesk_store.memory import browse
from memdesk_store.privacy import retention
from memdesk_store.review import decisions, stale
from memdesk_web import paging
from memdesk_web.forms import ExactRef, Field, Tick
from memdesk_web.links import url
from memdesk_web.pages.review import take_back
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/upkeep")

_DECIDED = re.compile(r"(\d{1,4}):(\S+)")  # a row and a version


@router.get("")
def show(visit: CurrentVisit, after: str | None = None, decided: str = "") -> Response:
    """Each offer that was `decided` here keeps its row, so that no other's button moves under the pointer."""
    return _page(visit, after, decided)


@router.post("/offers/{ref}")
def confirm_or_expire(
    visit: CurrentVisit,
    ref: ExactRef,
    keep: Tick,
    pending: Tick = False,
    after: str | None = None,
    decided: str = "",
    row: int = 0,
) -> Response:
    if not keep:
        (decisions.reject if pending else decisions.expire)(visit.caller, ref)
        done = "rejected" if pending else "expired"
    elif pending and decisions.approve(visit.caller, ref).state == "pending":
        done = "endorsed"
    else:
        decisions.confirm(visit.caller, ref)
        done = "confirmed"
    return redirect("upkeep", after=after, decided=f"{decided} {row}:{ref}".strip(), done=done)


@router.post("/undo")
def undo(visit: CurrentVisit, decision: Field = "", after: str | None = None, decided: str = "") -> Response:
    done, restored = take_back(visit, decision)
    return redirect("upkeep", after=after, decided=decided, done=done, count=len(restored))


@router.post("/scan")
def scan_again(visit: CurrentVisit) -> Response:
    backlog.request_checks(visit.caller)  # the server does them in the background
    return _page(visit, scanned=checking.scan(visit.caller))


@router.post("/sweep")
def sweep_up(visit: CurrentVisit, for_good: Tick = False) -> Response:
    return _page(visit, swept=retention.sweep(visit.caller, dry_run=not for_good))


def _page(visit: Visit, after: str | None = None, decided: str = "", **outcome: object) -> Response:
    found = stale.listing(visit.caller, limit=paging.FETCH_LIMIT, after=after)
    page = paging.by_cursor(found, lambda each: each.memory.id, after)
    rows = [(each.memory, each.reasons) for each in page.rows]
    listed = {each.memory.id for each in page.rows}  # again, after an undo
    settled = {ref: int(row) for row, ref in _DECIDED.findall(decided)[-paging.FETCH_LIMIT :]}
    for ref in sorted(settled, key=settled.__getitem__):
        if (memory := browse.show(visit.caller, ref, limit=1)).id not in listed:
            rows.insert(settled[ref], (memory, {}))
    decided = " ".join(f"{row}:{ref}" for ref, row in settled.items())
    return visit.page(
        "upkeep.html", 200, page=page, rows=rows, decided=decided, here=partial(url, "upkeep"), **outcome
    )
