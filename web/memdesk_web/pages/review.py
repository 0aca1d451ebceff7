"""Approving, rejecting and editing: in place on an inbox card, or on a page of its own."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from memdesk_store.errors import MemdeskError
from memdesk_store.ids import Ref, version_id
from memdesk_store.memories import browse
from memdesk_store.review import decisions
from memdesk_store.store import Caller
from memdesk_store.text.display import from_editor
from memdesk_store.views import Memory, MemoryHistory
from memdesk_web.errors import status_of
from memdesk_web.forms import ExactRef, Field
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/memories/{ref}")

Origin = Literal["inbox", "memory"]
OriginField = Annotated[Origin, Form()]


@router.get("/review")
def card(visit: CurrentVisit, ref: str, origin: Origin = "memory") -> Response:
    return _card(visit, _current(visit.caller, ref), origin)


@router.get("/edit")
def editor(visit: CurrentVisit, ref: str, origin: Origin = "memory") -> Response:
    memory = _current(visit.caller, ref)
    return _card(visit, memory, origin, draft=memory.text)


@router.post("/approve")
def approve(visit: CurrentVisit, ref: ExactRef, origin: OriginField = "memory") -> Response:
    try:
        memory = decisions.approve(visit.caller, ref)
    except MemdeskError as error:
        return _card(visit, _current(visit.caller, ref), origin, error)
    return _done(visit, memory, origin, "approved")


@router.post("/reject")
def reject(
    visit: CurrentVisit, ref: ExactRef, reason: Field = "", origin: OriginField = "memory"
) -> Response:
    try:
        memory = decisions.reject(visit.caller, ref, reason=reason)
    except MemdeskError as error:
        return _card(visit, _current(visit.caller, ref), origin, error, reason=reason)
    return _done(visit, memory, origin, "rejected")


@router.post("/edit")
def edit(
    visit: CurrentVisit,
    ref: ExactRef,
    text: Field = "",
    state: Field = "",
    reason: Field = "",
    approve: Annotated[bool, Form()] = False,
    origin: OriginField = "memory",
) -> Response:
    try:
        edited = from_editor(text, browse.show(visit.caller, ref).text or "")
        memory = decisions.edit(
            visit.caller, ref, edited, approve=approve, state=state or None, reason=reason
        )
    except MemdeskError as error:
        return _card(visit, _current(visit.caller, ref), origin, error, draft=text, reason=reason)
    return _done(visit, memory, origin, "approved" if approve else "saved")


def _current(caller: Caller, ref: str) -> MemoryHistory:
    """The version that the next decision would be about: the waiting one, if there is one."""
    memory = browse.show(caller, Ref.parse(ref).id)
    waiting = memory.pending_version
    return browse.show(caller, version_id(memory.id, waiting)) if waiting else memory


def _card(
    visit: Visit,
    memory: MemoryHistory,
    origin: Origin,
    error: MemdeskError | None = None,
    *,
    draft: str | None = None,
    reason: str = "",
) -> Response:
    """The memory as it stands now. After a failure, `draft` and `reason` give back what was typed."""
    return visit.page(
        "review_fragment.html" if visit.wants_fragment else "review.html",
        status_of(error) if error else 200,
        memory=memory,
        origin=origin,
        error=error,
        draft=draft,
        reason=reason,
    )


def _done(visit: Visit, memory: Memory, origin: Origin, done: str) -> Response:
    if visit.wants_fragment:
        return visit.page("decided_fragment.html", memory=memory, done=done)
    return redirect("inbox", done=done) if origin == "inbox" else redirect("memories", memory.ref, done=done)
