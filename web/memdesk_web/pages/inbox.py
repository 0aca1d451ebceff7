"""What waits for review: a list, and the card of one entry."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import browse
from memdesk_store.memory.filters import Where
from memdesk_store.recall.search import search
from memdesk_store.review import inbox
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

MOST_IN_A_GROUP = 1_000  # that one action covers


@dataclass(frozen=True)
class Place:
    """Where a reviewer is. Every link and form of the inbox carries it, so a decision leads on from there."""

    q: str = ""
    by: Grouping = "duplicate"
    show: Literal["", "flagged", "unflagged", "snoozed", FlagKind] = ""
    agent: str = ""
    run: str = ""
    group: str = ""
    page: PageNumber = 1
    after: str = ""
    at: str = ""  # the memory on the card
    row: Annotated[int, Query(ge=0)] = 0  # the entry to show instead, should that one have been decided

    @property
    def where(self) -> Where:
        flagged = None if self.show in ("", "snoozed") else self.show != "unflagged"
        return Where(agent=given(self.agent), run=given(self.run), flagged=flagged)

    def query(self, **changes: Any) -> dict[str, Any]:
        usual = asdict(Place())
        return {name: value for name, value in (asdict(self) | changes).items() if value != usual.get(name)}

    def link(self, **changes: Any) -> str:
        """To the list, or with `at` to one card."""
        return url("inbox", **self.query(**{"at": "", "row": 0} | changes))

    def back(self, done: str, **changes: Any) -> Response:
        return redirect("inbox", done=done, **self.query(**changes))


CurrentPlace = Annotated[Place, Depends()]


@router.get("")
def show(visit: CurrentVisit, place: CurrentPlace, edit: bool = False) -> Response:
    return render(visit, place, Attempt(editing=edit))


@router.get("/news")
def news(visit: CurrentVisit, place: CurrentPlace, seen: int) -> Response:
    """Polled. It renews the list and never the card, which someone may be reading or editing."""
    if health.queue_stats(visit.caller).events == seen:
        return Response(status_code=204)
    if not place.at:
        return render(visit, place)
    return visit.page("inbox/news.html", place=place, page=_entries(visit.caller, place))


def render(visit: Visit, place: Place, attempt: Attempt | None = None, **context: object) -> Response:
    caller, attempt = visit.caller, attempt or Attempt()
    page = _entries(caller, place)
    if not page.rows and not page.is_first:
        page = _entries(caller, place := replace(place, page=1, after=""))
    memory = _on_the_card(caller, place, page, whatever_its_state=attempt.error is not None)
    ids = [entry.first.id for entry in page.rows]
    row = ids.index(memory.id) if memory and memory.id in ids else None
    members = _members(caller, place, page.rows[row]) if row is not None else []
    # After a decision comes the rest of the group, else the entry below.
    following = [*members[1:], *(entry.first for entry in page.rows[row + 1 :])] if row is not None else []
    return visit.page(
        "inbox.html",
        status_of(attempt.error) if attempt.error else 200,
        place=replace(place, at=memory.id if memory else "", row=place.row if row is None else row),
        onward=following[0].id if following else "",
        was_chosen=bool(place.at),
        page=page,
        memory=memory,
        members=members,
        attempt=attempt,
        has_memories=bool(memory or browse.listing(caller, limit=1)),
        **context,
    )


def _entries(caller: Caller, place: Place) -> Page[Group]:
    snoozed, offset, after = place.show == "snoozed", paging.offset_of(place.page), given(place.after)
    flag = place.show if place.show in inbox.FLAG_KINDS else None
    if query := given(place.q):
        waiting = place.where | Where(state="pending")
        found = search(caller, query, limit=paging.PROBE, offset=offset, **waiting)
        return paging.by_offset([_alone(memory) for memory in found], place.page)
    if place.group or flag:
        found = inbox.inbox(
            caller,
            group=given(place.group),
            flag=flag,
            snoozed=snoozed,
            limit=paging.PROBE,
            after=after,
            **place.where,
        )
        return paging.by_cursor([_alone(memory) for memory in found], lambda entry: entry.first.id, after)
    groups = inbox.groups(caller, place.by, snoozed=snoozed, limit=paging.PROBE, offset=offset, **place.where)
    return paging.by_offset(groups, place.page)


def _alone(memory: Memory) -> Group:
    return Group(memory.id, memory.text, 1, len(memory.flags[:1]), memory.created_at, memory)


def _members(caller: Caller, place: Place, group: Group) -> list[Memory]:
    if group.size == 1:
        return []
    snoozed = place.show == "snoozed"
    return inbox.inbox(caller, group=group.id, snoozed=snoozed, limit=MOST_IN_A_GROUP, **place.where)


def _on_the_card(
    caller: Caller, place: Place, page: Page[Group], *, whatever_its_state: bool
) -> Memory | None:
    listed = [entry.first for entry in page.rows]
    if whatever_its_state and place.at:
        return current(caller, place.at)
    if place.at:
        wanted = Ref.parse(place.at).id
        memory = next((each for each in listed if each.id == wanted), None) or current(caller, wanted)
        if memory.state == "pending":
            return memory
    return listed[min(place.row, len(listed) - 1)] if listed else None
