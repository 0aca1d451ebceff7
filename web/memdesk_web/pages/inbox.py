"""What waits for review."""

from fastapi import APIRouter, Response

from memdesk_store.memories import browse
from memdesk_store.review import inbox as queue
from memdesk_web import paging
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()


@router.get("/")
def home() -> Response:
    return redirect("inbox")


@router.get("/inbox")
def inbox(visit: CurrentVisit, after: str | None = None) -> Response:
    waiting = queue.inbox(visit.caller, limit=paging.PROBE, after=after)
    return visit.page(
        "inbox.html",
        page=paging.by_cursor(waiting, lambda memory: memory.id, start=after),
        has_memories=bool(waiting or browse.listing(visit.caller, limit=1)),
    )
