"""Answering a form that is sent twice, as by a double click, with the result of the first sending."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Timer
from typing import Generic, TypeVar

_KEPT_SECONDS = 30

_Result = TypeVar("_Result")


class Repeats(Generic[_Result]):
    """Keeps each result in this process's memory, and only briefly. A failure is not kept."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, Future[_Result]] = {}

    def once(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        """Do the work, or wait for the call with the same key that is doing it or has just done it."""
        mine = Future[_Result]()
        if (first := self._by_key.setdefault(key, mine)) is not mine:
            return first.result()
        try:
            mine.set_result(work())
        except BaseException as error:
            del self._by_key[key]
            mine.set_exception(error)
            raise
        forget = Timer(_KEPT_SECONDS, self._by_key.pop, [key])
        forget.daemon = True
        forget.start()
        return mine.result()
