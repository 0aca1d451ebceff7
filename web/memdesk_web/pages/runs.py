"""Runs: finding one, its timeline, and what it was not given."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.recall.search import search
from memdesk_store.review import quarantine
from memdesk_store.text.diff import abridged
from memdesk_store.tracing import browse_runs, compare, run_search
from memdesk_store.tracing.run_search import RunFilters
from memdesk_store.tracing.views import RunSummary
from memdesk_store.tracing.why_not import candidates, same_recall, why_not
from memdesk_web import downloads, paging
from memdesk_web.downloads import ListFormat
from memdesk_web.forms import Field, Tick, bad_dates, given
from memdesk_web.pages.subjects import ChosenSubject
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()


MOST_SEARCHED = 5_000  # runs that one page reads for words; it then offers to go on

_Whether = Literal["", "yes", "no"]


@dataclass(frozen=True)
class Filters:
    subject: ChosenSubject
    q: str = ""
    agent: str = ""
    project: str = ""
    since: str = ""
    until: str = ""
    recalled: _Whether = ""
    wrote: _Whether = ""

    def for_the_store(self) -> RunFilters:
        return RunFilters(
            query=given(self.q),
            agent=given(self.agent),
            subject=self.subject,
            project=given(self.project),
            since=given(self.since),
            until=given(self.until),
            recalled=self.recalled == "yes" if self.recalled else None,
            wrote=self.wrote == "yes" if self.wrote else None,
        )


Chosen = Annotated[Filters, Depends()]


@router.get("/runs")
def listing(visit: CurrentVisit, chosen: Chosen, after: str | None = None) -> Response:
    problems = bad_dates(visit.caller.store.clock(), since=chosen.since, until=chosen.until)
    find = partial(run_search.search, visit.caller, limit=paging.FETCH_LIMIT, after=after, most=MOST_SEARCHED)
    found, stopped_at = ([], None) if problems else find(**chosen.for_the_store())
    return visit.page(
        "runs.html",
        400 if problems else 200,
        page=paging.by_cursor(found, lambda run: run.id, after),
        stopped_at=stopped_at,
        subject=chosen.subject,
        bad_dates=problems,
    )


@router.get("/runs.{format}")
def export(visit: CurrentVisit, format: ListFormat, chosen: Chosen) -> Response:
    def batch_after(last: RunSummary | None) -> list[RunSummary]:
        after = last.id if last else None
        return browse_runs.listing(visit.caller, limit=downloads.BATCH, after=after, **chosen.for_the_store())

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
        same_recall=same_recall,
        steps=paging.filled(page, trace.steps),
        wrote=paging.by_number(trace.wrote, wrote, "wrote"),
        children=paging.by_number(trace.children, children, "children"),
    )


@router.get("/runs/{run}/compare")
def compare_with(visit: CurrentVisit, run: str, other: str, page: PageNumber = 1) -> Response:
    found = compare.compare(visit.caller, run, other.strip())
    return visit.page(
        "compare.html",
        comparison=found,
        abridged=abridged,
        page=paging.by_number(found.memories, page),
    )


@router.get("/runs/{run}/why-not")
def not_given(visit: CurrentVisit, run: str, memory: str) -> Response:
    """`memory` is an id, or words to find it by."""
    asked = browse_runs.trace(visit.caller, run, limit=1)
    with suppress(InputError, NotFoundError):
        return visit.page("why_not.html", run=asked, answer=why_not(visit.caller, asked.id, memory.strip()))
    found = candidates(partial(search, visit.caller), memory, asked.subject) if given(memory) else []
    return visit.page("why_not.html", 200 if found else 404, run=asked, answer=None, candidates=found)


@router.post("/runs/{run}/quarantine")
def set_quarantine(
    visit: CurrentVisit, run: str, on: Tick, chain: Tick = False, reason: Field = ""
) -> Response:
    change = quarantine.quarantine if on else quarantine.release
    changed = change(visit.caller, run=run, chain=chain, reason=reason)
    return redirect("runs", run, done="quarantined" if on else "released", count=len(changed))
