"""Projects and memory folders, and working through one folder's findings."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Form, Response

from memdesk_store.advice.consolidation import Consolidation
from memdesk_store.connectors.folders import checking, crowding, overview
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, RefusedError
from memdesk_store.memory import projects
from memdesk_store.review import bulk, corrections, decisions
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.forms import ExactRef, Field, Several
from memdesk_web.links import url
from memdesk_web.pages.review import Sent, take_back
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter()

_FINDINGS_A_PAGE = 20

Choice = Annotated[Literal["corrected", "approved", "rejected", "confirmed", "expired"], Form()]


class Outcome(NamedTuple):
    """What to say of a bulk decision that left some alone."""

    summary: str
    skipped: list[bulk.Skipped]


@router.get("/projects")
def listing(visit: CurrentVisit, page: PageNumber = 1) -> Response:
    found = paging.by_number(projects.listing(visit.caller), page)
    return visit.page("projects.html", page=found, folders=overview.listing(visit.caller))


@router.get("/folders/{folder}")
def show(
    visit: CurrentVisit, folder: str, at: str = "", page: PageNumber | None = None, rest: PageNumber = 1
) -> Response:
    """`at` is the finding to highlight. Its page is shown, unless another is asked for."""
    return _page(visit, folder, at=at, page=page, rest=rest)


@router.post("/folders/{folder}/findings/{ref}")
def decide(
    visit: CurrentVisit, folder: str, ref: ExactRef, choice: Choice, reason: Field = "", onward: Field = ""
) -> Response:
    visit.caller.require("reviewer")
    change = {
        "corrected": corrections.correct,
        "approved": decisions.approve,
        "rejected": decisions.reject,
        "confirmed": decisions.confirm,
        "expired": decisions.expire,
    }[choice]
    try:
        memory = change(visit.caller, ref, reason=reason)
    except (ConflictError, RefusedError) as error:
        return _page(visit, folder, error)
    if memory.state == "pending" and choice == "corrected":
        return redirect("folders", folder, done="corrected_and_waiting", at=memory.id)
    done = "endorsed" if (choice, memory.state) == ("approved", "pending") else choice
    return redirect("folders", folder, done=done, at=onward)


@router.post("/memories/{ref}/correct")
def correct_on_a_card(form: Sent) -> Response:
    return form.carry_out("corrected", lambda: corrections.correct(form.visit.caller, form.ref))


@router.post("/folders/{folder}/accept")
def accept_the_rest(visit: CurrentVisit, folder: str, refs: Several) -> Response:
    """`refs` are the versions that the page showed, separated by spaces."""
    visit.caller.require("reviewer")
    if not (versions := " ".join(refs).split()):
        raise InputError("There is nothing to accept.")
    batch = bulk.decide(visit.caller, "approve", versions)
    if batch.skipped:
        return _page(visit, folder, outcome=Outcome(bulk.summary("approve", batch), batch.skipped))
    done = "approved" if any(memory.state != "pending" for memory in batch.done) else "endorsed"
    return redirect("folders", folder, done=done, count=len(batch.done))


@router.post("/folders/{folder}/decide")
def decide_several(
    visit: CurrentVisit,
    folder: str,
    decision: Annotated[Literal["correct", "reject"], Form()],
    refs: Several,
    reason: Field = "",
) -> Response:
    """`refs` are the versions that the page showed. One field may hold many, separated by spaces."""
    visit.caller.require("reviewer")
    if not (versions := " ".join(refs).split()):
        raise InputError("Mark at least one finding first.")
    batch = bulk.decide(visit.caller, decision, versions, reason=reason)
    if batch.skipped:
        return _page(visit, folder, outcome=Outcome(bulk.summary(decision, batch), batch.skipped))
    return redirect("folders", folder, done=f"{decision}ed", count=len(batch.done))


@router.post("/folders/{folder}/undo")
def undo(visit: CurrentVisit, folder: str, decision: Field = "") -> Response:
    visit.caller.require("reviewer")
    done, restored = take_back(visit, decision)
    return redirect("folders", folder, done=done, count=len(restored))


@router.post("/folders/{folder}/check")
def check_again(visit: CurrentVisit, folder: str) -> Response:
    visit.caller.require("reviewer")
    checking.check(visit.caller, within=Path(overview.show(visit.caller, folder).path))
    return redirect("folders", folder, done="checked")


@router.post("/folders/{folder}/shorten")
def shorten_the_index(visit: CurrentVisit, folder: str) -> Response:
    try:
        done = crowding.consolidate(visit.caller, folder=folder)
    except (ConflictError, InputError) as error:
        return _page(visit, folder, error)
    if done.remarks or done.proposals[1:]:
        return _page(visit, folder, consolidated=done)
    return redirect("memories", done.proposals[0].ref, done="consolidated")


def _page(
    visit: Visit,
    folder: str,
    error: MemdeskError | None = None,
    *,
    at: str = "",
    page: int | None = None,
    rest: int = 1,
    outcome: Outcome | None = None,
    consolidated: Consolidation | None = None,
) -> Response:
    shown = overview.show(visit.caller, folder)
    ids = [finding.memory.id for finding in shown.findings]
    number = page or (ids.index(at) // _FINDINGS_A_PAGE + 1 if at in ids else 1)
    return visit.page(
        "folder.html",
        status_of(error) if error else 200,
        folder=shown,
        findings=paging.by_number(shown.findings, number, size=_FINDINGS_A_PAGE),
        rest=paging.by_number(shown.rest, rest, "rest"),
        here=partial(url, "folders", folder, page=number, rest=rest),  # also in the answer to a form
        at=at,
        replacements=corrections.replacements(finding.memory for finding in shown.findings),
        onward_from=dict(zip(ids, [*ids[1:], *(ids[-2:-1] or [""])], strict=False)),  # the last leads back
        error=error,
        outcome=outcome,
        consolidated=consolidated,
    )
