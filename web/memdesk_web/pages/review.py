"""Deciding on proposals, from the inbox or from a memory's page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response

from memdesk_store.core.display import from_editor
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, RefusedError
from memdesk_store.core.views import Memory
from memdesk_store.memory import browse
from memdesk_store.review import bulk, decisions, merging, undoing
from memdesk_web.forms import ExactRef, Field, Several, Tick, given
from memdesk_web.pages import inbox
from memdesk_web.pages import memory as memory_page
from memdesk_web.pages.card import Attempt, current
from memdesk_web.pages.inbox import CurrentView
from memdesk_web.visit import CurrentVisit, redirect

router = APIRouter()

Origin = Annotated[Literal["inbox", "memory"], Form()]

_DONE = {"approve": "approved", "reject": "rejected", "snooze": "snoozed"}


@dataclass(frozen=True)
class Decision:
    """A form about one version, and the way back to the page that sent it."""

    visit: CurrentVisit
    view: CurrentView
    ref: ExactRef
    origin: Origin = "memory"
    onward: Field = ""
    reason: Field = ""

    def carry_out(self, done: str, change: Callable[[], Memory], draft: str | None = None) -> Response:
        try:
            memory = change()
        except MemdeskError as error:
            if draft is None and not isinstance(error, ConflictError | RefusedError):
                raise  # the memory has not changed, so the dialog stays open and shows the error
            return self._failed(Attempt(draft is not None, error, draft, self.reason))
        if done == "approved" and memory.state == "pending":
            done = "endorsed"
        if self.origin == "memory":
            return redirect("memories", memory.ref, done=done)
        stays = done == "saved" and memory.state == "pending"
        return self.view.back(done, at=memory.id if stays else self.onward)

    def _failed(self, attempt: Attempt) -> Response:
        if self.origin == "inbox":
            return inbox.render(self.visit, replace(self.view, at=self.ref), attempt)
        return memory_page.render(self.visit, current(self.visit.caller, self.ref), attempt)


Sent = Annotated[Decision, Depends()]


@router.post("/memories/{ref}/approve")
def approve(form: Sent, scope: Several, supersedes: Several, expires_at: Field = "") -> Response:
    return form.carry_out(
        "approved",
        lambda: decisions.approve(
            form.visit.caller,
            form.ref,
            scope=scope or None,
            expires_at=given(expires_at),
            supersedes=supersedes,
            reason=form.reason,
        ),
    )


@router.post("/memories/{ref}/reject")
def reject(form: Sent) -> Response:
    return form.carry_out(
        "rejected", lambda: decisions.reject(form.visit.caller, form.ref, reason=form.reason)
    )


@router.post("/memories/{ref}/snooze")
def snooze(form: Sent, until: Field = "1d") -> Response:
    return form.carry_out(
        "snoozed", lambda: decisions.snooze(form.visit.caller, form.ref, until=until, reason=form.reason)
    )


@router.post("/memories/{ref}/edit")
def edit(
    form: Sent,
    text: Field = "",
    kind: Field = "",
    state: Field = "",
    approve: Tick = False,
    chain: Tick = False,
) -> Response:
    caller = form.visit.caller

    def change() -> Memory:
        return decisions.edit(
            caller,
            form.ref,
            from_editor(text, browse.show(caller, form.ref, limit=1).text or ""),
            approve=approve,
            kind=given(kind),
            state=given(state),
            chain=chain,
            reason=form.reason,
        )

    return form.carry_out("approved" if approve else "saved", change, draft=text)


@router.post("/inbox/decide")
def decide_several(
    visit: CurrentVisit,
    view: CurrentView,
    decision: Annotated[Literal["approve", "reject", "snooze", "merge"], Form()],
    refs: Several,
    include_flagged: Tick = False,
    onward: Field = "",
    reason: Field = "",
) -> Response:
    """`refs` are the versions that the page showed. One field may hold many, separated by spaces."""
    versions = " ".join(refs).split()
    if not versions:
        raise InputError("Mark at least one proposal first.")
    if decision == "merge":
        merging.merge(visit.caller, versions, reason=reason)
        return view.back("merged", count=len(versions))
    batch = bulk.decide(visit.caller, decision, versions, include_flagged=include_flagged, reason=reason)
    decided = {memory.id for memory in batch.done}
    view = replace(view, at=next((each for each in (view.at, onward) if each not in decided), ""))
    if batch.skipped:
        return inbox.render(visit, view, batch=batch, verb=_DONE[decision])
    return view.back(_DONE[decision], count=len(batch.done))


@router.post("/undo")
def undo(visit: CurrentVisit, view: CurrentView, origin: Origin = "memory", memory: Field = "") -> Response:
    """The reviewer's own last decision, or anyone's last on `memory`."""
    restored = undoing.undo(visit.caller, given(memory))
    first = restored[0].id if restored else ""
    if origin == "inbox":
        return view.back("undone", at=first, count=len(restored))
    return redirect("memories", first, done="undone", count=len(restored))
