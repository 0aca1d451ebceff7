"""Erasure requests, legal holds and the "do not remember" setting."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from memdesk_store.core.views import Target
from memdesk_store.privacy import holds, opt_outs
from memdesk_store.privacy.erasure import requests
from memdesk_store.privacy.erasure.views import Request
from memdesk_web.forms import Field, Tick, given, unpack
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()

# In each form, `name` is an id that a person typed and `target` is one from a hidden field (see
# `forms.pack`). `record` is the id of the subject's page that sent the form, to return to.


@router.post("/requests")
def receive(
    visit: CurrentVisit,
    name: Field = "",
    target: Field = "",
    reference: Field = "",
    ground: Field = "",
    received: Field = "",
    due: Field = "",
    record: Field = "",
) -> Response:
    request = Request(given(reference), given(ground), given(received), given(due))
    opened = requests.receive(visit.caller, unpack(target) or name.strip(), request)
    return _back(record, "requested" if opened.has_records else "requested_without_records")


@router.post("/requests/{request}/withdraw")
def withdraw(visit: CurrentVisit, request: str, reason: Field = "", record: Field = "") -> Response:
    requests.withdraw(visit.caller, request, reason)
    return _back(record, "withdrawn")


@router.post("/holds")
def hold(
    visit: CurrentVisit,
    kind: Annotated[Literal["subject", "memory", "run"], Form()],
    name: Field = "",
    target: Field = "",
    reason: Field = "",
    until: Field = "",
    record: Field = "",
) -> Response:
    holds.place(visit.caller, Target(kind, unpack(target) or name.strip()), reason, given(until))
    return _back(record, "held")


@router.post("/holds/{hold}/release")
def release(visit: CurrentVisit, hold: str, reason: Field = "", record: Field = "") -> Response:
    holds.release(visit.caller, hold, reason)
    return _back(record, "hold_ended")


@router.post("/do-not-remember")
def do_not_remember(visit: CurrentVisit, name: Field = "", lift: Tick = False) -> Response:
    """Change the setting by id, for a subject who has no page as they were erased or never stored."""
    opt_outs.set_do_not_remember(visit.caller, name.strip(), on=not lift)
    return redirect("subjects", done="remembered" if lift else "not_remembered")


def _back(record: str, done: str) -> Response:
    return redirect("subjects", record, done=done) if record.isalnum() else redirect("erase", done=done)
