"""Showing a list one page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

SIZE = 50
PROBE = SIZE + 1  # the limit to ask the store for: one more tells whether another page follows
MAX_LISTED = 200  # for a list that cannot turn pages, such as one inside a form

PageNumber = Annotated[int, Query(ge=1)]

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Page(Generic[_Item]):
    """`previous` and `next` are values for the query parameter that turns the page."""

    rows: Sequence[_Item]
    previous: int | None
    next: int | str | None
    is_first: bool


def by_cursor(probed: Sequence[_Item], cursor: Callable[[_Item], int | str], *, start: object) -> Page[_Item]:
    """For lists that the store pages. `start` is the cursor that was asked for."""
    following = cursor(probed[SIZE - 1]) if len(probed) > SIZE else None
    return Page(probed[:SIZE], None, following, is_first=start is None)


def by_number(rows: Sequence[_Item], number: int) -> Page[_Item]:
    """For lists that the store returns whole. A number past the end gives the last page."""
    last = number_of(max(len(rows) - 1, 0))
    number = min(number, last)
    return Page(
        rows[(number - 1) * SIZE : number * SIZE],
        previous=number - 1 or None,
        next=number + 1 if number < last else None,
        is_first=number == 1,
    )


def number_of(index: int) -> int:
    return index // SIZE + 1
