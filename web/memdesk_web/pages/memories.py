"""Finding memories, and one memory's history and effects."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from memdesk_store.memories import browse
from memdesk_store.provenance.impact import impact
from memdesk_store.recall.search import search
from memdesk_store.review import decisions
from memdesk_store.vocabulary import NOTE_LAYERS, STATES, State
from memdesk_web import paging
from memdesk_web.forms import ExactRef, Field
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter(prefix="/memories")

MAX_MATCHES = 500


@router.get("")
def listing(
    visit: CurrentVisit,
    state: State | None = None,
    after: str | None = None,
    q: str = "",
    page: PageNumber = 1,
) -> Response:
    if query := q.strip():
        found = search(visit.caller, query, limit=MAX_MATCHES)
        shown = paging.by_number([memory for memory in found if state in (None, memory.state)], page)
    else:
        found = browse.listing(visit.caller, state=state, limit=paging.PROBE, after=after)
        shown = paging.by_cursor(found, lambda memory: memory.id, start=after)
    return visit.page(
        "memories.html", page=shown, query=query, state=state, states=STATES, cut=len(found) == MAX_MATCHES
    )


@router.get("/{ref}")
def show(
    visit: CurrentVisit, ref: str, versions: PageNumber = 1, outputs: PageNumber = 1, derived: PageNumber = 1
) -> Response:
    memory = browse.show(visit.caller, ref)
    effects = impact(visit.caller, memory.id)
    return visit.page(
        "memory.html",
        memory=memory,
        is_note=memory.layer in NOTE_LAYERS,
        impact=effects,
        versions=paging.by_number(memory.versions[::-1], versions),
        outputs=paging.by_number(effects.outputs[::-1], outputs),
        derived=paging.by_number(effects.derived, derived),
    )


@router.post("/{ref}/rollback")
def rollback(visit: CurrentVisit, ref: ExactRef, to: Annotated[int, Form()], reason: Field = "") -> Response:
    memory = decisions.rollback(visit.caller, ref, to=to, reason=reason)
    return redirect("memories", memory.id, done="rolled_back")


@router.post("/{ref}/expire")
def expire(visit: CurrentVisit, ref: ExactRef, at: Field = "", reason: Field = "") -> Response:
    memory = decisions.expire(visit.caller, ref, at=at.strip() or None, reason=reason)
    return redirect("memories", memory.id, done="expired")


@router.post("/{ref}/promote")
def promote(visit: CurrentVisit, ref: ExactRef) -> Response:
    return redirect("memories", decisions.promote(visit.caller, ref).id, done="promoted")
