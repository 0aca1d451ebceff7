"""The policy: reading it, trying another on past proposals, and putting that in force."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from memdesk_store.core.display import from_editor
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError
from memdesk_store.memory.policy import current
from memdesk_store.memory.policy.current import PolicyText
from memdesk_store.review import rule_oversight
from memdesk_store.review.rule_oversight import Trial
from memdesk_store.text.line_diff import line_diff
from memdesk_web.errors import status_of
from memdesk_web.forms import Field, Tick, given, unpack
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/policy")

Version = Annotated[int | None, Form()]


@dataclass(frozen=True)
class Draft:
    """What the form holds, so that every answer gives all of it back."""

    text: str
    based_on: int  # the version that was in force when it was begun
    since: str = ""
    reason: str = ""


@router.get("")
def show(visit: CurrentVisit, start: Literal["default", "example"] | None = None) -> Response:
    in_force = current.show(visit.caller)
    return _page(visit, in_force, Draft(current.bundled(start) if start else in_force.text, in_force.version))


@router.post("")
def submit(
    visit: CurrentVisit,
    text: Field = "",
    since: Field = "",
    apply: Tick = False,
    reason: Field = "",
    based_on: Version = None,
    replaces: Version = None,
) -> Response:
    """`replaces` is the version that the page showed. After a conflict it is newer than `based_on`."""
    in_force = current.show(visit.caller)
    draft = Draft(
        from_editor(text, in_force.text), in_force.version if based_on is None else based_on, since, reason
    )
    try:
        if not apply:
            return _page(
                visit, in_force, draft, rule_oversight.dry_run(visit.caller, draft.text, since=given(since))
            )
        current.apply(visit.caller, draft.text, reason=reason, replaces=replaces)
    except (InputError, ConflictError) as error:
        return _page(visit, current.show(visit.caller), draft, error=error)
    return redirect("policy", done="applied")


@router.post("/revoke")
def revoke(visit: CurrentVisit, rule: Field, reason: Field = "") -> Response:
    return redirect(
        "policy", done="revoked", count=len(rule_oversight.revoke(visit.caller, unpack(rule), reason=reason))
    )


def _page(
    visit: Visit,
    in_force: PolicyText,
    draft: Draft,
    trial: Trial | None = None,
    error: MemdeskError | None = None,
) -> Response:
    is_overtaken = draft.based_on != in_force.version and draft.text != in_force.text
    return visit.page(
        "policy.html",
        status_of(error) if error else 200,
        policy=in_force,
        draft=draft,
        differences=line_diff(in_force.text, draft.text) if is_overtaken else None,
        trial=trial,
        error=error,
    )
