"""Dates such as 3/4/2026, whose order the other dates of their column may settle."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

_NUMERIC = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)(?![\d./-])")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class DateColumn:
    """`every` yields the column's values. It is called only once a date can be read in two ways."""

    def __init__(self, every: Callable[[], Iterable[object]]) -> None:
        self._every = every

    def settled(self, written: object) -> object:
        """Return a date with its month's name, if it needs that and the column tells which it is."""
        found = _NUMERIC.match(written.strip()) if isinstance(written, str) else None
        if not (found and 1 <= int(found[1]) <= 12 and 1 <= int(found[3]) <= 12) or self._day_first is None:
            return written
        day, month = (found[1], found[3]) if self._day_first else (found[3], found[1])
        return f"{day} {_MONTHS[int(month) - 1]} {found[4]}{found.string[found.end() :]}"

    @cached_property
    def _day_first(self) -> bool | None:
        """None if no date shows the order, or two disagree."""
        dates = filter(None, (_NUMERIC.match(str(value).strip()) for value in self._every()))
        orders = {int(date[1]) > 12 for date in dates if (int(date[1]) > 12) != (int(date[3]) > 12)}
        return orders.pop() if len(orders) == 1 else None
