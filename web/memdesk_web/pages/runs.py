"""Runs: finding one, its timeline, and what it was not given."""

from fastapi import APIRouter, Response

from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.review import quarantine
from memdesk_store.tracing import browse_runs, compare
from memdesk_store.tracing.views import RunSummary
from memdesk_store.tracing.why_not import why_not
from memdesk_web import downloads, paging
from memdesk_web.downloads import ListFormat
from memdesk_web.forms import Field, Tick, given
from memdesk_web.pages.subjects import ChosenSubject
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()


@router.get("/runs")
def listing(visit: CurrentVisit, subject: ChosenSubject, q: str = "", after: str | None = None) -> Response:
    found = browse_runs.listing(
        visit.caller, query=given(q), subject=subject, limit=paging.FETCH_LIMIT, after=after
    )
    return visit.page("runs.html", page=paging.by_cursor(found, lambda run: run.id, after), subject=subject)


@router.get("/runs.{format}")
def export(visit: CurrentVisit, format: ListFormat, subject: ChosenSubject, q: str = "") -> Response:
    def batch_after(last: RunSummary | None) -> list[RunSummary]:
        after = last.id if last else None
        return browse_runs.listing(
            visit.caller, query=given(q), subject=subject, limit=downloads.BATCH, after=after
        )

    return downloads.listing("runs", format, downloads.every(batch_after), spreadsheet.run_lines)


@router.get("/runs/{run}")
def timeline(
    visit: CurrentVisit,
    run: str,
    step: str | None = None,
    steps: PageNumber | None = None,
    wrote: PageNumber = 1,
    children: PageNumber = 1,
) -> Response:
    """`step` opens the page of the timeline that holds that step."""
    ids = browse_runs.step_ids(visit.caller, run)
    page = paging.by_number(ids, steps or paging.number_of(ids.index(step) if step in ids else 0), "steps")
    after = None if page.is_first else ids[ids.index(page.rows[0]) - 1]
    trace = browse_runs.trace(visit.caller, run, limit=paging.SIZE, after=after)
    return visit.page(
        "run.html",
        run=trace,
        steps=paging.filled(page, trace.steps),
        wrote=paging.by_number(trace.wrote, wrote, "wrote"),
        children=paging.by_number(trace.children, children, "children"),
    )


@router.get("/runs/{run}/compare")
def compare_with(visit: CurrentVisit, run: str, other: str, page: PageNumber = 1) -> Response:
    found = compare.compare(visit.caller, run, other.strip())
    return visit.page("compare.html", comparison=found, page=paging.by_number(found.memories, page))


@router.get("/runs/{run}/why-not")
def not_given(visit: CurrentVisit, run: str, memory: str) -> Response:
    return visit.page("why_not.html", answer=why_not(visit.caller, run, memory.strip()))


@router.post("/runs/{run}/quarantine")
def set_quarantine(
    visit: CurrentVisit, run: str, on: Tick, chain: Tick = False, reason: Field = ""
) -> Response:
    change = quarantine.quarantine if on else quarantine.release
    changed = change(visit.caller, run=run, chain=chain, reason=reason)
    return redirect("runs", run, done="quarantined" if on else "released", count=len(changed))
