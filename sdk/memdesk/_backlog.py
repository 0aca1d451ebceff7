"""Writes that a framework's callback hands over, because it runs on the event loop and cannot wait."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from memdesk._workers import Workers

Result = TypeVar("Result")

_WORKERS = Workers()


def add(line: str, work: Callable[[], Result]) -> Future[Result]:
    """Begin work once all that was added to the same line has finished. It must not call `wait`."""
    return _WORKERS.after(line, work)


def wait() -> None:
    """Return once all that has been added so far has finished. The interpreter also waits, at its exit."""
    _WORKERS.wait()
