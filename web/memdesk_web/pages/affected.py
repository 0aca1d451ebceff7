"""From a wrong memory to the people who got it: correcting it with its chain, and then listing them."""

from functools import partial

from fastapi import APIRouter, Response

from memdesk_store.core.display import from_editor
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError
from memdesk_store.core.ids import Ref
from memdesk_store.memory import browse
from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.review import decisions, quarantine
from memdesk_store.tracing.impact import impact
from memdesk_store.tracing.views import covered, left_out
from memdesk_web import downloads, paging
from memdesk_web.downloads import ListFormat
from memdesk_web.errors import status_of
from memdesk_web.forms import ExactRef, Field, Several, Tick
from memdesk_web.links import url
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/memories/{ref}")


@router.get("/remedy")
def plan(visit: CurrentVisit, ref: str) -> Response:
    return _plan(visit, ref)


@router.post("/remedy")
def apply(
    visit: CurrentVisit,
    ref: ExactRef,
    chain: Several,
    standing: Field = "",
    newest: Field = "",
    state: Field = "",
    hold: Tick = False,
    text: Field = "",
    reason: Field = "",
) -> Response:
    """`ref` is the version that was given. The other fields say what the page showed of the memory now."""
    visit.caller.require("reviewer")
    onward = partial(redirect, "memories", ref, "people", through=_through(ref, newest or standing))
    try:
        if hold:
            held = quarantine.quarantine(visit.caller, standing, chain=chain, reason=reason)
            return onward(done="quarantined", count=len({m.id for m in held}))
        text = from_editor(text, browse.show(visit.caller, newest, limit=1).text or "")
        new = decisions.edit(
            visit.caller, newest, text, approve=True, state=state, chain=chain, reason=reason
        )
    except (ConflictError, InputError) as error:
        return _plan(visit, ref, error, chain, text=text, reason=reason)
    return onward(done="endorsed" if new.state == "pending" else "saved")


def _through(given: str, newest: str) -> int | None:
    """The number of the version that is acted on, unless `given` already covers it."""
    first, last = Ref.parse(given).version, Ref.parse(newest).version
    return None if first in (None, last) else last


def _plan(
    visit: Visit, ref: str, error: MemdeskError | None = None, ticked: list[str] | None = None, **typed: str
) -> Response:
    standing = browse.show(visit.caller, Ref.parse(ref).id, limit=1)
    waiting = standing.pending_version
    newest = browse.show(visit.caller, f"{standing.id}@{waiting}", limit=1) if waiting else standing
    found = impact(visit.caller, ref, limit=1, people=False, through=_through(ref, newest.ref))
    return visit.page(
        "memory/remedy.html",
        status_of(error) if error else 200,
        impact=found,
        standing=standing,
        newest=newest,
        error=error,
        ticked=ticked,
        typed=typed,
    )


@router.get("/people")
def people(visit: CurrentVisit, ref: str, page: PageNumber = 1, through: int | None = None) -> Response:
    found = impact(visit.caller, ref, limit=1, through=through)
    return visit.page(
        "memory/people.html",
        here=partial(url, "memories", ref, "people", through=through),
        asked=ref,
        through=through,
        covered=covered(found),
        left_out=left_out(found),
        impact=found,
        standing=browse.show(visit.caller, found.memory.id, limit=1),
        page=paging.by_number(found.people, page),
    )


@router.get("/people.{format}")
def export(visit: CurrentVisit, ref: str, format: ListFormat, through: int | None = None) -> Response:
    found = impact(visit.caller, ref, through=through)
    return downloads.listing("people", format, found.people, spreadsheet.people_lines)
