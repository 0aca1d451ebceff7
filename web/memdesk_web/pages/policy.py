"""The policy: reading it, trying another on past proposals, and putting that in force."""

from typing import Literal

from fastapi import APIRouter, Response

from memdesk_store.core.display import from_editor
from memdesk_store.core.errors import InputError
from memdesk_store.memory.policy import current
from memdesk_store.review import rule_oversight
from memdesk_store.review.rule_oversight import Trial
from memdesk_web.forms import Field, Tick, given, unpack
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/policy")


@router.get("")
def show(visit: CurrentVisit, start: Literal["default", "example"] | None = None) -> Response:
    return _page(visit, current.bundled(start) if start else None)


@router.post("")
def submit(
    visit: CurrentVisit, text: Field = "", since: Field = "", apply: Tick = False, reason: Field = ""
) -> Response:
    draft = from_editor(text, current.show(visit.caller).text)
    try:
        if not apply:
            return _page(visit, draft, since, rule_oversight.dry_run(visit.caller, draft, since=given(since)))
        current.apply(visit.caller, draft, reason=reason)
    except InputError as error:
        return _page(visit, draft, since, error=error)
    return redirect("policy", done="applied")


@router.post("/revoke")
def revoke(visit: CurrentVisit, rule: Field, reason: Field = "") -> Response:
    return redirect(
        "policy", done="revoked", count=len(rule_oversight.revoke(visit.caller, unpack(rule), reason=reason))
    )


def _page(
    visit: Visit,
    draft: str | None,
    since: str = "",
    trial: Trial | None = None,
    error: InputError | None = None,
) -> Response:
    in_force = current.show(visit.caller)
    return visit.page(
        "policy.html",
        400 if error else 200,
        policy=in_force,
        draft=in_force.text if draft is None else draft,
        since=since,
        trial=trial,
        error=error,
    )
