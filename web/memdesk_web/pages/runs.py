"""Runs and their timelines."""

from fastapi import APIRouter, Response

from memdesk_store.provenance import traces
from memdesk_store.vocabulary import WITHHELD
from memdesk_web import paging
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit

router = APIRouter(prefix="/runs")


@router.get("")
def listing(visit: CurrentVisit, after: str | None = None) -> Response:
    found = traces.listing(visit.caller, limit=paging.PROBE, after=after)
    return visit.page("runs.html", page=paging.by_cursor(found, lambda run: run.id, start=after))


@router.get("/{run_id}")
def timeline(
    visit: CurrentVisit,
    run_id: str,
    step: str | None = None,
    steps: PageNumber | None = None,
    wrote: PageNumber = 1,
    children: PageNumber = 1,
) -> Response:
    """`step` opens the page of the timeline that holds that step."""
    run = traces.trace(visit.caller, run_id)
    position = next((index for index, each in enumerate(run.steps) if each.id == step), 0)
    return visit.page(
        "run.html",
        run=run,
        withheld=WITHHELD,
        steps=paging.by_number(run.steps, steps or paging.number_of(position)),
        wrote=paging.by_number(run.wrote, wrote),
        children=paging.by_number(run.children, children),
    )
