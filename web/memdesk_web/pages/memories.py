"""Finding memories."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Memory
from memdesk_store.memory import browse, filters
from memdesk_store.memory.filters import Where
from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.recall.search import facets, search
from memdesk_web import downloads, paging
from memdesk_web.downloads import ListFormat
from memdesk_web.forms import bad_dates, given
from memdesk_web.pages.subjects import ChosenSubject
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit

router = APIRouter()


@dataclass(frozen=True)
class Filters:
    visit: CurrentVisit
    subject: ChosenSubject
    q: str = ""
    at: str = ""
    state: str = ""
    layer: str = ""
    kind: str = ""
    agent: str = ""
    run: str = ""
    source: str = ""
    flagged: Literal["", "true", "false"] = ""
    project: str = ""
    since: str = ""
    until: str = ""

    def __post_init__(self) -> None:
        if given(self.q) and given(self.at):
            raise InputError("A search covers memories as they are now. Leave out the words or the date.")

    @property
    def where(self) -> Where:
        return Where(
            subject=self.subject,
            state=given(self.state),
            layer=given(self.layer),
            kind=given(self.kind),
            agent=given(self.agent),
            run=given(self.run),
            source=given(self.source),
            flagged=self.flagged == "true" if self.flagged else None,
            project=given(self.project),
            since=given(self.since),
            until=given(self.until),
        )

    def bad_dates(self) -> dict[str, str]:
        now = self.visit.caller.store.clock()
        if problems := bad_dates(now, since=self.since, until=self.until, at=self.at):
            return problems
        try:
            filters.period(given(self.since), given(self.until), now)
        except InputError as error:
            return {"until": str(error)}
        return {}

    def listed(self, limit: int, after: str | None) -> list[Memory]:
        return browse.listing(self.visit.caller, at=given(self.at), limit=limit, after=after, **self.where)


Chosen = Annotated[Filters, Depends()]


@router.get("/memories")
def listing(visit: CurrentVisit, chosen: Chosen, after: str | None = None, page: PageNumber = 1) -> Response:
    query, where = given(chosen.q), chosen.where
    if problems := chosen.bad_dates():
        nothing = paging.by_number(list[Memory](), 1)
        return visit.page(
            "memories.html", 400, page=nothing, facets=None, subject=chosen.subject, bad_dates=problems
        )
    if query:
        found = search(visit.caller, query, limit=paging.FETCH_LIMIT, offset=paging.offset_of(page), **where)
        shown = paging.by_offset(found, page)
    else:
        shown = paging.by_cursor(chosen.listed(paging.FETCH_LIMIT, after), lambda memory: memory.id, after)
    # The store has no counts for a past date.
    counted = None if given(chosen.at) else facets(visit.caller, query, **where)
    return visit.page("memories.html", page=shown, facets=counted, subject=chosen.subject, bad_dates={})


@router.get("/memories.{format}")
def export(visit: CurrentVisit, chosen: Chosen, format: ListFormat) -> Response:
    def batch_after(last: Memory | None) -> list[Memory]:
        return chosen.listed(downloads.BATCH, last.id if last else None)

    query = given(chosen.q)
    found = search(visit.caller, query, **chosen.where) if query else downloads.every(batch_after)
    return downloads.listing("memories", format, found, spreadsheet.memory_lines)
