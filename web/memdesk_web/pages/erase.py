"""Erasing: choose a target, decide on its mentions, confirm.

Each step is a POST, which keeps subject ids out of addresses and the browser's history.
"""

from functools import partial

from fastapi import APIRouter, Response

from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, NotFoundError
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import job, receipts, requests
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.forms import Field
from memdesk_web.links import url
from memdesk_web.pages.erase_form import EraseForm, Submitted
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/erase")

RECENT_RECEIPTS = 5


@router.get("")
def start(visit: CurrentVisit, page: PageNumber = 1, held: PageNumber = 1) -> Response:
    return _start(visit, page=page, held=held)


@router.post("/preview")
def preview(visit: CurrentVisit, form: Submitted) -> Response:
    return _preview(visit, form, decided=False)


@router.post("/review")
def review(visit: CurrentVisit, form: Submitted) -> Response:
    """The confirmation token covers the decisions, so it comes from a preview that was made with them."""
    return _preview(visit, form, decided=True)


@router.post("/confirm")
def confirm(visit: CurrentVisit, form: Submitted, token: Field, typed: Field = "") -> Response:
    if not form.is_confirmed_by(typed):
        mistyped = InputError("What you typed is not the id, so nothing was erased.")
        return _preview(visit, form, decided=True, error=mistyped)
    try:
        receipt = job.erase(
            visit.caller, form.target, request=form.request, decisions=form.decisions, confirm=token
        )
    except (ConflictError, InputError, NotFoundError) as error:
        return _preview(visit, form, decided=True, error=error)
    return visit.page("receipt.html", receipt=receipt)  # no redirect: only this call has the customer's code


@router.get("/preview")
@router.get("/review")
@router.get("/confirm")
def start_again() -> Response:
    return redirect("erase")


def _start(
    visit: Visit,
    form: EraseForm | None = None,
    error: MemdeskError | None = None,
    *,
    page: int = 1,
    held: int = 1,
) -> Response:
    return visit.page(
        "erase.html",
        status_of(error) if error else 200,
        target=form.target if form else None,
        error=error,
        here=partial(url, "erase"),
        holds=paging.by_number(holds.listing(visit.caller), held, "held"),
        requests=paging.by_number(requests.listing(visit.caller), page),
        receipts=receipts.listing(visit.caller, limit=RECENT_RECEIPTS),
    )


def _preview(visit: Visit, form: EraseForm, *, decided: bool, error: MemdeskError | None = None) -> Response:
    try:
        try:
            planned = job.preview(visit.caller, form.target, decisions=form.decisions)
        except InputError as unusable:  # a bad decision: ask for them again. A bad target raises anew
            planned, decided, error = job.preview(visit.caller, form.target), False, unusable
    except (InputError, NotFoundError) as no_target:
        return _start(visit, form, no_target)
    return visit.page(
        "erase_preview.html",
        status_of(error) if error else 200,
        preview=planned,
        form=form,
        deciding=bool(planned.mentions) and not decided,
        error=error,
    )
