"""One memory: its history, its effects, and what can be done to it."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response

from memdesk_store.connectors.folders import crowding
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError
from memdesk_store.core.views import Change, MemoryHistory, Version
from memdesk_store.memory import browse
from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.review import decisions, quarantine
from memdesk_store.text.diff import word_diff
from memdesk_store.tracing import graph
from memdesk_store.tracing.impact import impact
from memdesk_web import downloads, lineage, paging
from memdesk_web.downloads import ListFormat
from memdesk_web.errors import status_of
from memdesk_web.forms import ExactRef, Field, Tick, given
from memdesk_web.links import url
from memdesk_web.pages.card import Attempt, current
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/memories/{ref}")

VERSIONS_A_PAGE = 10


@dataclass(frozen=True)
class Pages:
    versions: PageNumber = 1
    outputs: str | None = None  # the last one on the page before
    derived: PageNumber = 1


@router.get("")
def show(visit: CurrentVisit, ref: str, pages: Annotated[Pages, Depends()], edit: bool = False) -> Response:
    memory = current(visit.caller, ref) if edit else browse.show(visit.caller, ref, limit=paging.RECENT)
    return render(visit, memory, Attempt(editing=edit), pages, of_one_version="@" in ref)


def render(
    visit: Visit,
    memory: MemoryHistory,
    attempt: Attempt,
    pages: Pages | None = None,
    *,
    of_one_version: bool = False,
) -> Response:
    pages = pages or Pages()
    followed = memory.ref if of_one_version and memory.total_versions > 1 else memory.id
    effects = impact(visit.caller, followed, limit=paging.FETCH_LIMIT, after=pages.outputs, people=False)
    whole = effects if followed == memory.id else impact(visit.caller, memory.id, limit=1, people=False)
    numbers = paging.by_number(
        range(memory.total_versions, 0, -1), pages.versions, "versions", VERSIONS_A_PAGE
    )
    # One extra version, with which the oldest on the page is compared.
    window = browse.show(visit.caller, memory.id, limit=len(numbers.rows) + 1, before=numbers.rows[0] + 1)
    versions = window.versions[::-1][: len(numbers.rows)]
    return visit.page(
        "memory.html",
        status_of(attempt.error) if attempt.error else 200,
        here=partial(url, "memories", memory.ref if of_one_version else memory.id),
        memory=memory,
        attempt=attempt,
        impact=whole,
        effects=effects,
        followed=followed,
        exceptions=browse.exceptions(visit.caller, memory.id),
        drawing=lineage.draw(graph.lineage(visit.caller, followed, limit=lineage.MOST_DRAWN, grouped=True)),
        versions=paging.filled(numbers, versions),
        diffs={version.version: _diff(window, version) for version in versions},
        outputs=paging.by_cursor(effects.outputs, lambda output: output.id, pages.outputs, "outputs"),
        derived=paging.by_number(effects.derived, pages.derived, "derived"),
    )


def _diff(memory: MemoryHistory, version: Version) -> list[Change]:
    before = next((each.text for each in memory.versions if each.version == version.version - 1), None)
    return word_diff(before, version.text) if before and version.text else []


@router.get("/outputs.{format}")
def export_outputs(visit: CurrentVisit, ref: str, format: ListFormat) -> Response:
    found = impact(visit.caller, ref, people=False)
    return downloads.listing("outputs", format, found.outputs, spreadsheet.impact_lines)


@router.post("/rollback")
def rollback(visit: CurrentVisit, ref: ExactRef, to: Annotated[int, Form()], reason: Field = "") -> Response:
    had_expiry = browse.show(visit.caller, ref, limit=1).expires_at
    memory = decisions.rollback(visit.caller, ref, to=to, reason=reason)
    done = "revived" if had_expiry and not memory.expires_at else "rolled_back"
    return redirect("memories", memory.ref, done="endorsed" if memory.state == "pending" else done)


@router.post("/expire")
def expire(
    visit: CurrentVisit, ref: ExactRef, at: Field = "", reason: Field = "", although: Field = ""
) -> Response:
    """`although` repeats a time that has passed, once the reviewer has been asked about it."""
    if (warning := decisions.expiry_warning(given(at), visit.caller.store.clock())) and although != at:
        return visit.ask(warning, "Expire it now", {"although": at}, at=at, reason=reason)
    memory = decisions.expire(visit.caller, ref, at=given(at), reason=reason)
    done = "expired" if memory.state == "expired" else "expiry_set" if memory.expires_at else "expiry_removed"
    return redirect("memories", memory.id, done=done)


@router.post("/confirm")
def confirm(visit: CurrentVisit, ref: ExactRef) -> Response:
    return redirect("memories", decisions.confirm(visit.caller, ref).id, done="confirmed")


@router.post("/pin")
def pin(visit: CurrentVisit, ref: ExactRef, on: Tick) -> Response:
    memory = decisions.pin(visit.caller, ref, on=on)
    return redirect("memories", memory.id, done="pinned" if on else "unpinned")


@router.post("/promote")
def promote(visit: CurrentVisit, ref: ExactRef) -> Response:
    return redirect("memories", decisions.promote(visit.caller, ref).id, done="promoted")


@router.post("/consolidate")
def consolidate(visit: CurrentVisit, ref: ExactRef, others: Field = "") -> Response:
    """`others` are the ids of the memories to merge it with. Without any, the model shortens it."""
    try:
        [change] = crowding.consolidate(visit.caller, [ref, *others.replace(",", " ").split()]).proposals
    except (ConflictError, InputError, NotFoundError) as error:
        return render(visit, current(visit.caller, ref), Attempt(error=error))
    return redirect("memories", change.ref, done="consolidated")


@router.post("/quarantine")
def set_quarantine(
    visit: CurrentVisit, ref: ExactRef, on: Tick, chain: Tick = False, reason: Field = ""
) -> Response:
    change = quarantine.quarantine if on else quarantine.release
    changed = change(visit.caller, ref, chain=chain, reason=reason)
    return redirect("memories", ref, done="quarantined" if on else "released", count=len(changed))
