"""How far a preview or an erasure has got, for a console to ask while it waits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, TypeVar

from memdesk_store.core.views import Actor
from memdesk_store.storage.store import Caller, Store

Stage = Literal["gathering", "searching", "comparing", "wording", "copies", "erasing", "checking"]

_Item = TypeVar("_Item")
_Worker = tuple[Store, str, Actor]


@dataclass(frozen=True)
class ErasureProgress:
    """`done` and `total` count records or, in the search for mentions, events. A total of 0 is not known."""

    stage: Stage
    done: int
    total: int


_under_way: dict[_Worker, ErasureProgress] = {}
_worker: ContextVar[_Worker | None] = ContextVar("worker", default=None)


def of(caller: Caller) -> ErasureProgress | None:
    """Return how far the caller's own preview or erasure has got, if this process is at work on one."""
    caller.require("auditor", "reviewer")
    return _under_way.get((caller.store, caller.tenant, caller.actor))


@contextmanager
def followed(caller: Caller) -> Iterator[None]:
    """Let `of` see what this thread reports meanwhile."""
    worker = caller.store, caller.tenant, caller.actor
    token = _worker.set(worker)
    report("gathering")
    try:
        yield
    finally:
        _worker.reset(token)
        _under_way.pop(worker, None)


def report(stage: Stage, done: int = 0, total: int = 0) -> None:
    """Say what is being done. Outside `followed`, as in a sweep, nobody is told."""
    if worker := _worker.get():
        _under_way[worker] = ErasureProgress(stage, done, total)


def counting(stage: Stage, items: Iterable[_Item], total: int) -> Iterator[_Item]:
    """Yield the items, and report at each hundredth of the total how many have been dealt with."""
    every = total // 100 + 1
    for done, item in enumerate(items):
        if done % every == 0:
            report(stage, min(done, total), total)
        yield item
