"""The chores that keep memory clean: stale memories, fresh flags and retention."""

from functools import partial

from fastapi import APIRouter, Response

from memdesk_store.advice import backlog
from memdesk_store.connectors.folders import checking
from memdesk_store.memory import browse
from memdesk_store.privacy import retention
from memdesk_store.review import decisions, stale
from memdesk_web import paging
from memdesk_web.forms import ExactRef, Tick
from memdesk_web.links import url
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/upkeep")


@router.get("")
def show(visit: CurrentVisit, after: str | None = None, decided: str = "", row: int = 0) -> Response:
    """The offer just `decided` keeps its `row`, so that no other offer's button moves under the pointer."""
    return _page(visit, after, decided=decided and browse.show(visit.caller, decided, limit=1), row=row)


@router.post("/offers/{ref}")
def confirm_or_expire(
    visit: CurrentVisit,
    ref: ExactRef,
    keep: Tick,
    pending: Tick = False,
    after: str | None = None,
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
    return redirect("upkeep", after=after, decided=ref, row=row, done=done)


@router.post("/scan")
def scan_again(visit: CurrentVisit) -> Response:
    backlog.request_checks(visit.caller)  # the server does them in the background
    return _page(visit, scanned=checking.scan(visit.caller))


@router.post("/sweep")
def sweep_up(visit: CurrentVisit, for_good: Tick = False) -> Response:
    return _page(visit, swept=retention.sweep(visit.caller, dry_run=not for_good))


def _page(visit: Visit, after: str | None = None, **outcome: object) -> Response:
    found = stale.listing(visit.caller, limit=paging.FETCH_LIMIT, after=after)
    page = paging.by_cursor(found, lambda each: each.memory.id, after)
    return visit.page("upkeep.html", 200, page=page, here=partial(url, "upkeep"), **outcome)
