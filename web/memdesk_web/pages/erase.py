"""Erasing: choose a target, decide on its mentions, confirm.

Each step is a POST, which keeps subject ids out of addresses and the browser's history.
"""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from memdesk_store.core import labels
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, NotFoundError
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import choices, job, progress, receipts, requests
from memdesk_store.privacy.erasure.views import Preview, Receipt
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.forms import Field
from memdesk_web.links import url
from memdesk_web.pages.erase_form import EraseForm, Submitted
from memdesk_web.pages.erase_mentions import MentionPages
from memdesk_web.paging import PageNumber
from memdesk_web.repeats import Repeats
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/erase")

RECENT_RECEIPTS = 5

Go = Annotated[str, Form(pattern=r"^((decide|confirm):([1-9][0-9]{0,5}|undecided))?$")]
"""The step and the page of mentions that a button leads to. It is empty for the form's main button."""

_erasures = Repeats[Receipt]()


@router.get("")
def start(visit: CurrentVisit, page: PageNumber = 1, held: PageNumber = 1) -> Response:
    return _start(visit, page=page, held=held)


@router.post("/preview")
def preview(visit: CurrentVisit, form: Submitted) -> Response:
    return _preview(visit, form, "decide:")


@router.post("/review")
def review(visit: CurrentVisit, form: Submitted, go: Go = "") -> Response:
    """The confirmation token covers the decisions, so it comes from a preview that was made with them."""
    return _preview(visit, form, go or "confirm:1")


@router.post("/confirm")
def confirm(visit: CurrentVisit, form: Submitted, token: Field, go: Go = "", sending: Field = "") -> Response:
    """`sending` is new each time that the form is shown, so a repeat of it is a double click."""
    if go:
        return _preview(visit, form, go)
    if not form.is_confirmed:
        return _preview(
            visit, form, "confirm:", InputError("What you typed is not the id, so nothing was erased.")
        )
    caller = visit.caller
    caller.require()
    erase = partial(
        job.erase,
        caller,
        form.target,
        request=form.request,
        decisions=form.decisions,
        also=form.names,
        confirm=token,
    )
    try:
        receipt = _erasures.once((caller.tenant, caller.actor, sending), erase) if sending else erase()
    except (ConflictError, InputError, NotFoundError) as error:
        return _preview(visit, form, "confirm:", error)
    return visit.page("receipt.html", receipt=receipt)  # no redirect: only this call has the customer's code


@router.get("/progress")
def follow(visit: CurrentVisit) -> Response:
    now = progress.of(visit.caller)
    return JSONResponse(
        now and vars(now) | {"words": labels.erasure_progress(now.stage, now.done, now.total)}
    )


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


def _preview(visit: Visit, form: EraseForm, go: str, error: MemdeskError | None = None) -> Response:
    """Show the step and the page that `go` names, unless something needs a person's attention first."""
    try:
        planned, form, unusable = _planned(visit, form)
    except (InputError, NotFoundError) as no_target:
        return _start(visit, form, no_target)
    step, _, place = go.partition(":")
    pages, error = MentionPages(planned), unusable or error
    number = pages.next_undecided(form.page) if place == "undecided" else int(place) if place else None
    newly_found = set() if form.listed is None else set(pages.ids) - form.listed
    if step == "confirm" and form.without_reason:
        error = InputError("Keeping a mention needs a reason, which goes on the receipt.")
        step, number = "decide", pages.first_with(form.without_reason)
    elif step == "confirm" and newly_found:  # even if a wider decision covers them: nobody has seen them
        step, number = "decide", pages.first_with(newly_found)
    return visit.page(
        "erase_preview.html",
        status_of(error) if error else 200,
        preview=planned,
        form=form,
        choices=choices,
        pages=pages,
        number=min(number or form.page, pages.last),
        deciding=bool(pages.total) and (step == "decide" or unusable is not None),
        is_turned=form.listed is not None,
        newly_found=newly_found,
        sending=secrets.token_urlsafe(),
        error=error,
    )


def _planned(visit: Visit, form: EraseForm) -> tuple[Preview, EraseForm, InputError | None]:
    """The preview, the form without the choices that no longer apply, and any fault in what was typed."""

    def preview(decisions: Mapping[str, str]) -> Preview:
        return job.preview(visit.caller, form.target, decisions=decisions, also=form.names)

    try:
        planned, applied = choices.previewed(preview, form.decisions)
    except (
        InputError
    ) as unusable:  # a bad name or reason: ask again, and drop nothing. A bad target raises anew
        return job.preview(visit.caller, form.target), replace(form, listed=None), unusable
    listed = {key for each in (*planned.mentions, *planned.quoting) for key in (each.id, each.group)}
    standing = applied.keys() | ({"all", *listed} & set(form.without_reason))
    verdicts = {key: verdict for key, verdict in form.verdicts.items() if key in standing}
    return planned, replace(form, verdicts=verdicts), None
