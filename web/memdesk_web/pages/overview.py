"""What needs attention, and how memory is doing."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from memdesk_store.core import labels
from memdesk_store.memory import browse
from memdesk_store.privacy.erasure import requests
from memdesk_store.review import inbox
from memdesk_store.service import health, rates
from memdesk_store.tracing import browse_runs
from memdesk_web import charts
from memdesk_web.visit import CurrentVisit

router = APIRouter()

NEXT_UP = 4


@router.get("/")
def overview(visit: CurrentVisit, days: Annotated[int, Query(ge=1, le=health.MOST_DAYS)] = 30) -> Response:
    caller = visit.caller
    measured = health.status(caller, days=days)
    return visit.page(
        "overview.html",
        health=measured,
        is_sampled=measured.rates.stale_memories.of == rates.MOST_SAMPLED,
        trends={rate: charts.trend(measured.days, rate) for rate in labels.RATE},
        next_up=inbox.groups(caller, limit=NEXT_UP),
        requests=requests.listing(caller),
        is_empty=not (browse.listing(caller, limit=1) or browse_runs.listing(caller, limit=1)),
    )
