"""Showing a list one page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query

SIZE = 50
FETCH_LIMIT = SIZE + 1  # the limit to ask the store for: one more tells whether another page follows
RECENT = 10  # of a memory's events
MAX_LISTED = 200  # for a list that cannot turn pages, such as one inside a form

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Page(Generic[_Item]):
    """`previous` and `next` are values for `parameter`, which turns the page."""

    rows: Sequence[_Item]
    parameter: str
    previous: int | None
    next: int | str | None
    is_first: bool


def by_cursor(
    fetched: Sequence[_Item], cursor: Callable[[_Item], int | str], start: object, parameter: str = "after"
) -> Page[_Item]:
    """For lists that the store pages from a row. `start` is the cursor that was asked for."""
    following = cursor(fetched[SIZE - 1]) if len(fetched) > SIZE else None
    return Page(fetched[:SIZE], parameter, None, following, is_first=start is None)


def by_offset(fetched: Sequence[_Item], number: int) -> Page[_Item]:
    """For lists that the store pages from `offset_of(number)`."""
    following = number + 1 if len(fetched) > SIZE else None
    return Page(fetched[:SIZE], "page", number - 1 or None, following, is_first=number == 1)


def by_number(rows: Sequence[_Item], number: int, parameter: str = "page", size: int = SIZE) -> Page[_Item]:
    """For lists that the store returns whole. A number past the end gives the last page."""
    last = max(len(rows) - 1, 0) // size + 1
    number = min(number, last)
    following = number + 1 if number < last else None
    shown = rows[(number - 1) * size : number * size]
    return Page(shown, parameter, number - 1 or None, following, is_first=number == 1)


def filled(page: Page[Any], rows: Sequence[_Item]) -> Page[_Item]:
    """A page that was picked from a list of ids or numbers, with what the store then gave for them."""
    return Page(rows, page.parameter, page.previous, page.next, page.is_first)


def offset_of(number: int) -> int:
    return (number - 1) * SIZE


def number_of(index: int) -> int:
    return index // SIZE + 1
