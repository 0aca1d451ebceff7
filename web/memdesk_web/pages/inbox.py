"""What waits for review: a list, and the card of one entry."""

from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import browse
from memdesk_store.memory.filters import Where
from memdesk_store.review import inbox, merging, presence
from memdesk_store.review.inbox import Group, Grouping
from memdesk_store.service import health
from memdesk_store.storage.store import Caller
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.forms import given
from memdesk_web.links import url
from memdesk_web.pages.card import Attempt, current
from memdesk_web.paging import Page, PageNumber
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/inbox")

MOST_IN_A_GROUP = 1_000  # proposals that one decision on a group covers


@dataclass(frozen=True)
class InboxView:
    """The inbox's filters, its page and the selected proposal, as the address has them.

    Every link and form of the inbox carries them, so that a decision returns to the same view.
    """

    q: str = ""
    by: Grouping = "duplicate"
    show: Literal["", "flagged", "unflagged", "snoozed", FlagKind] = ""
    agent: str = ""
    run: str = ""
    project: str = ""
    group: str = ""
    page: PageNumber = 1
    after: str = ""
    at: str = ""  # the memory on the card
    row: Annotated[int, Query(ge=0)] = 0  # the entry to show if `at` has been decided meanwhile

    @property
    def where(self) -> Where:
        flagged = None if self.show in ("", "snoozed") else self.show != "unflagged"
        return Where(
            agent=given(self.agent), run=given(self.run), project=given(self.project), flagged=flagged
        )

    def query(self, **changes: Any) -> dict[str, Any]:
        usual = asdict(InboxView())
        return {name: value for name, value in (asdict(self) | changes).items() if value != usual.get(name)}

    def link(self, **changes: Any) -> str:
        """The address of this view with some changes: of the list, or with `at` of one card."""
        return url("inbox", **self.query(**{"at": "", "row": 0} | changes))

    def back(
        self, done: str, *, moving_on: bool = False, ends: int | None = None, **changes: Any
    ) -> Response:
        return redirect("inbox", done=done, ends=ends, moving_on=moving_on or None, **self.query(**changes))


CurrentView = Annotated[InboxView, Depends()]


@router.get("")
def show(visit: CurrentVisit, view: CurrentView, edit: bool = False, moving_on: bool = False) -> Response:
    return render(visit, view, Attempt(editing=edit), moving_on=moving_on)


@router.get("/news")
def news(visit: CurrentVisit, view: CurrentView, seen: int, busy: str = "") -> Response:
    """The page polls this. It renews the list but not the card, which someone may be reading or editing."""
    viewers = presence.by_memory(presence.look_at(visit.caller, given(view.at)))
    if health.queue_stats(visit.caller).events == seen and " ".join(viewers) == busy:
        return Response(status_code=204)
    if not view.at:
        return render(visit, view)
    page, now = _entries(visit.caller, view), current(visit.caller, view.at)
    return visit.page("inbox/news.html", view=view, page=page, viewers=viewers, memory=now)


def render(
    visit: Visit,
    view: InboxView,
    attempt: Attempt | None = None,
    *,
    moving_on: bool = False,
    **context: object,
) -> Response:
    """With `moving_on`, the reviewer did not pick the card, so it is passed over if a colleague has it."""
    caller, attempt = visit.caller, attempt or Attempt()
    page = _entries(caller, view)
    if not page.rows and not page.is_first:
        page = _entries(caller, view := replace(view, page=1, after=""))
    viewers = presence.by_memory(presence.others(caller))
    if attempt.error and view.at:
        memory: Memory | None = current(caller, view.at)
    else:
        memory = _on_the_card(caller, view, page, viewers, moving_on=moving_on)
    presence.look_at(caller, memory.id if memory else None)
    ids = [entry.first.id for entry in page.rows]
    row = ids.index(memory.id) if memory and memory.id in ids else None
    members = _members(caller, view, page.rows[row]) if row is not None else []
    alike = [member.ref for member in members] if view.by == "duplicate" else []
    # After a decision, the card shows the group's next member, or else the entry below.
    following = [*members[1:], *(entry.first for entry in page.rows[row + 1 :])] if row is not None else []
    return visit.page(
        "inbox.html",
        status_of(attempt.error) if attempt.error else 200,
        view=replace(view, at=memory.id if memory else "", row=view.row if row is None else row),
        onward=next((each.id for each in following if each.id not in viewers), ""),
        was_chosen=bool(view.at),
        page=page,
        memory=memory,
        members=members,
        kept=merging.would_keep(partial(merging.merge, caller), alike) if alike else None,
        viewers=viewers,
        attempt=attempt,
        has_memories=bool(memory or browse.listing(caller, limit=1)),
        **context,
    )


def _entries(caller: Caller, view: InboxView) -> Page[Group]:
    snoozed, offset, after = view.show == "snoozed", paging.offset_of(view.page), given(view.after)
    flag = view.show if view.show in inbox.FLAG_KINDS else None
    if view.group or flag or given(view.q):
        found = inbox.inbox(
            caller,
            group=given(view.group),
            flag=flag,
            query=given(view.q),
            snoozed=snoozed,
            limit=paging.FETCH_LIMIT,
            after=after,
            **view.where,
        )
        return paging.by_cursor(
            [_group_of_one(memory) for memory in found], lambda entry: entry.first.id, after
        )
    groups = inbox.groups(
        caller, view.by, snoozed=snoozed, limit=paging.FETCH_LIMIT, offset=offset, **view.where
    )
    return paging.by_offset(groups, view.page)


def _group_of_one(memory: Memory) -> Group:
    return Group(memory.id, memory.text, 1, len(memory.flags[:1]), memory.created_at, memory)


def _members(caller: Caller, view: InboxView, group: Group) -> list[Memory]:
    if group.size == 1:
        return []
    snoozed = view.show == "snoozed"
    return inbox.inbox(caller, group=group.id, snoozed=snoozed, limit=MOST_IN_A_GROUP, **view.where)


def _on_the_card(
    caller: Caller, view: InboxView, page: Page[Group], taken: Container[str], *, moving_on: bool
) -> Memory | None:
    listed = [entry.first for entry in page.rows]
    wanted = Ref.parse(view.at).id if view.at else None
    if wanted and not (moving_on and wanted in taken):
        memory = next((each for each in listed if each.id == wanted), None) or current(caller, wanted)
        if memory.state == "pending":
            return memory
    row = max(0, min(view.row, len(listed) - 1))
    nearest_first = [*listed[row:], *reversed(listed[:row])]
    return next((each for each in nearest_first if each.id not in taken), next(iter(nearest_first), None))
