"""Deciding on proposals, from the inbox or from a memory's page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response

from memdesk_store.core.display import from_editor
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, RefusedError
from memdesk_store.core.views import Memory
from memdesk_store.memory import browse
from memdesk_store.review import bulk, corrections, decisions, merging, undoing
from memdesk_web.forms import ExactRef, Field, Several, Tick, given
from memdesk_web.links import url
from memdesk_web.pages import inbox
from memdesk_web.pages import memory as memory_page
from memdesk_web.pages.card import Attempt, current, ending
from memdesk_web.pages.inbox import CurrentView
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter()

Origin = Annotated[Literal["inbox", "memory"], Form()]

_DONE = {"approve": "approved", "reject": "rejected", "snooze": "snoozed", "correct": "corrected"}


@dataclass(frozen=True)
class Decision:
    """A form about one version, and the way back to the page that sent it."""

    visit: CurrentVisit
    view: CurrentView
    ref: ExactRef
    origin: Origin = "memory"
    onward: Field = ""
    reason: Field = ""

    def carry_out(
        self, done: str, change: Callable[[], Memory], draft: str | None = None, **typed: str
    ) -> Response:
        """`draft` and `typed` are what the reviewer wrote, to show again if the change fails."""
        try:
            memory = change()
        except MemdeskError as error:
            if draft is None and not isinstance(error, ConflictError | RefusedError):
                raise  # the memory has not changed, so the dialog stays open and shows the error
            return self._failed(Attempt(draft is not None, error, draft, typed | {"reason": self.reason}))
        if done == "approved" and memory.state == "pending":
            done = "endorsed"
        ends = ending(memory) if done in ("approved", "snoozed") else None
        if self.origin == "memory":
            return redirect("memories", memory.ref, done=done, ends=ends)
        stays = done in ("saved", "corrected") and memory.state == "pending"
        return self.view.back(done, at=memory.id if stays else self.onward, moving_on=not stays, ends=ends)

    def _failed(self, attempt: Attempt) -> Response:
        if self.origin == "inbox":
            return inbox.render(self.visit, replace(self.view, at=self.ref), attempt)
        return memory_page.render(self.visit, current(self.visit.caller, self.ref), attempt)


@dataclass(frozen=True)
class Merge:
    """What merging the marked proposals would do."""

    kept: Memory
    others: Sequence[Memory]  # whose place it takes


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
        expires_at=expires_at,
        scope=" ".join(scope),
    )


@router.post("/memories/{ref}/merge")
def merge_into(form: Sent, into: Field) -> Response:
    return form.carry_out(
        "merged", lambda: merging.merge(form.visit.caller, [into, form.ref], include_flagged=False)
    )


@router.post("/memories/{ref}/reject")
def reject(form: Sent) -> Response:
    return form.carry_out(
        "rejected", lambda: decisions.reject(form.visit.caller, form.ref, reason=form.reason)
    )


@router.post("/memories/{ref}/snooze")
def snooze(form: Sent, until: Field = "1d") -> Response:
    return form.carry_out(
        "snoozed",
        lambda: decisions.snooze(form.visit.caller, form.ref, until=until, reason=form.reason),
        until="" if until == "1d" else until,
    )


@router.post("/memories/{ref}/edit")
def edit(
    form: Sent,
    parts: Several,
    text: Field = "",
    description: Field = "",
    index: Field = "",
    kind: Field = "",
    state: Field = "",
    approve: Tick = False,
    chain: Tick = False,
) -> Response:
    """`parts` names the fields besides the text that the form had, since an empty one removes its part."""
    caller = form.visit.caller
    typed = {name: value for name, value in (("description", description), ("index", index)) if name in parts}

    def change() -> Memory:
        shown = browse.show(caller, form.ref, limit=1)
        edited = {name: from_editor(value, shown.details.get(name, "")) for name, value in typed.items()}
        changed = {name: value for name, value in edited.items() if value != shown.details.get(name, "")}
        return decisions.edit(
            caller,
            form.ref,
            from_editor(text, shown.text or ""),
            description=changed.get("description"),
            hint=changed.get("index"),
            approve=approve,
            kind=given(kind),
            state=given(state),
            chain=chain,
            reason=form.reason,
        )

    return form.carry_out("approved" if approve else "saved", change, draft=text, kind=kind, **typed)


@router.post("/inbox/decide")
def decide_several(
    visit: CurrentVisit,
    view: CurrentView,
    decision: Annotated[Literal["approve", "reject", "snooze", "merge", "correct"], Form()],
    refs: Several,
    kept: Field = "",
    previewed: Tick = False,
    include_flagged: Tick = False,
    onward: Field = "",
    reason: Field = "",
) -> Response:
    """`refs` are the versions that the page showed. One field may hold many, separated by spaces.

    A merge is only previewed, unless the page has shown which memory is `kept`.
    """
    caller, versions = visit.caller, " ".join(refs).split()
    if not versions:
        raise InputError("Mark at least one proposal first.")
    if decision == "merge" and not kept:
        keeps = merging.merge(caller, versions, dry_run=True)
        others = [browse.show(caller, ref, limit=1) for ref in versions if ref != keeps.ref]
        return inbox.render(visit, view, merge=Merge(keeps, others), bulk_reason=reason)
    if decision == "merge":
        merged = list(dict.fromkeys([kept, *versions]))
        merging.merge(caller, merged, include_flagged=include_flagged, reason=reason)
        return view.back("merged", count=len(merged), moving_on=view.at in " ".join(merged))
    if decision == "correct" and not previewed:
        if not (found := corrections.replacements(browse.show(caller, ref, limit=1) for ref in versions)):
            raise InputError("None of the marked proposals has a correction.")
        links = {"action": url("inbox", "decide", **view.query()), "cancel": view.link()}
        return visit.page("corrections.html", replacements=found, refs=versions, reason=reason, **links)
    batch = bulk.decide(caller, decision, versions, include_flagged=include_flagged, reason=reason)
    decided = {memory.id for memory in batch.done}
    following = replace(view, at=next((each for each in (view.at, onward) if each not in decided), ""))
    moving_on, endorsed = following.at != view.at, bulk.endorsed(decision, batch)
    if batch.skipped or 0 < endorsed < len(batch.done):
        summary = bulk.summary(decision, batch)
        unused = reason if batch.skipped else ""
        return inbox.render(
            visit, following, moving_on=moving_on, batch=batch, summary=summary, bulk_reason=unused
        )
    return following.back(
        "endorsed" if endorsed else _DONE[decision], count=len(batch.done), moving_on=moving_on
    )


@router.post("/undo")
def undo(
    visit: CurrentVisit,
    view: CurrentView,
    decision: Field = "",
    origin: Origin = "memory",
    memory: Field = "",
) -> Response:
    """The reviewer's own last decision, or anyone's last on `memory`. The page named `decision`."""
    done, restored = take_back(visit, decision, memory)
    first = restored[0].id if restored else ""
    if origin == "inbox":
        return view.back(done, at=first, count=len(restored))
    return redirect("memories", first, done=done, count=len(restored))


def take_back(visit: Visit, decision: str, memory: str = "") -> tuple[str, list[Memory]]:
    """Undo a decision. Returns the key of the next page's message, and the memories that were put back."""
    last = undoing.last(visit.caller, given(memory))
    restored = undoing.undo(visit.caller, given(memory), decision=given(decision))
    return "undone_in_part" if last and last.changed else "undone", restored
