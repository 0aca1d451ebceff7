"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memdesk_store.audit import trail
from memdesk_store.inputs import MAX_NUMBER
from memdesk_web import paging
from memdesk_web.visit import CurrentVisit

router = APIRouter()


@router.get("/log")
def events(
    visit: CurrentVisit,
    memory: str | None = None,
    run: str | None = None,
    before: Annotated[int | None, Query(ge=0, le=MAX_NUMBER)] = None,
) -> Response:
    found = trail.events(visit.caller, memory=memory, run=run, limit=paging.PROBE, before=before)
    page = paging.by_cursor(found, lambda event: event.seq, start=before)
    return visit.page("log.html", page=page, memory_id=memory, run_id=run)
