"""What needs attention, and how memory is doing."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response

from memdesk_store.core import labels
from memdesk_store.memory import browse
from memdesk_store.privacy.erasure import requests
from memdesk_store.review import inbox
from memdesk_store.service import health, rates
from memdesk_store.tracing import browse_runs
from memdesk_web.visit import CurrentVisit

router = APIRouter()

NEXT_UP = 4
_WEEK = 7  # days in each point of a trend: one day's share jumps between 0 and 1 in a quiet store


@router.get("/")
def overview(visit: CurrentVisit, days: Annotated[int, Query(ge=1, le=health.MOST_DAYS)] = 30) -> Response:
    caller = visit.caller
    measured = health.status(caller, days=days)
    return visit.page(
        "overview.html",
        health=measured,
        is_sampled=measured.rates.stale_memories.of == rates.MOST_SAMPLED,
        trends={rate: _trend(measured.days, rate) for rate in labels.RATE},
        next_up=inbox.groups(caller, limit=NEXT_UP),
        requests=requests.listing(caller),
        is_empty=not (browse.listing(caller, limit=1) or browse_runs.listing(caller, limit=1)),
    )


def _trend(days: Sequence[health.Day], rate: str) -> str:
    """An SVG path in a box of 100 by 100: the rate over the week up to each day, with gaps for no cases."""
    rates = [getattr(day.rates, rate) for day in days]
    path, drawing = [], False
    for index in range(len(rates)):
        week = rates[max(index + 1 - _WEEK, 0) : index + 1]
        if cases := sum(each.of for each in week):
            x, y = 100 * index / max(len(rates) - 1, 1), 100 - 100 * sum(each.count for each in week) / cases
            path.append(f"L{x:.1f} {y:.1f}" if drawing else f"M{x:.1f} {y:.1f}h0")
        drawing = bool(cases)
    return "".join(path)
