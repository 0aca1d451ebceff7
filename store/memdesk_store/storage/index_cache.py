"""The indexes that a process keeps in memory, each lent to one thread at a time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar


class Index(Protocol):
    """What the cache needs to know of an index."""

    @property
    def weight(self) -> int:
        """How much memory it takes, counted in texts."""


_Index = TypeVar("_Index", bound=Index)


@dataclass
class _Kept(Generic[_Index]):
    index: _Index
    weight: int = 0  # when it was last given back
    lock: threading.RLock = field(default_factory=threading.RLock)


class IndexCache(Generic[_Index]):
    """Keeps the indexes that were used last, and as many earlier ones as fit.

    Each has its own lock, so building a large one holds up only those who need that one.
    """

    def __init__(self, new: Callable[[], _Index], *, most: int, most_weight: int) -> None:
        self.most, self.most_weight = most, most_weight
        self.weight = 0
        self._new = new
        self._guard = threading.Lock()
        self._kept: OrderedDict[str, _Kept[_Index]] = OrderedDict()  # least recently used first

    def __len__(self) -> int:
        return len(self._kept)

    @contextmanager
    def borrow(self, names: Sequence[str]) -> Iterator[list[_Index]]:
        """Lend out the indexes that have these names. One that is not kept starts empty."""
        with self._guard:
            lent = {name: self._used(name) for name in names}
        with ExitStack() as locks:
            for name in sorted(lent):  # in one order, or two threads could wait for each other
                locks.enter_context(lent[name].lock)
            try:
                yield [lent[name].index for name in names]
            except BaseException:
                for kept in lent.values():
                    kept.index = self._new()  # it may be half updated
                raise
            finally:
                self._take_back(lent)

    def peek(self, name: str) -> _Index | None:
        """Return an index if it is kept, to look at and not to change."""
        kept = self._kept.get(name)
        return kept.index if kept else None

    def discard(self, is_stale: Callable[[_Index], bool]) -> None:
        """Forget some of the indexes. A thread that has borrowed one can go on using it."""
        with self._guard:
            for name in [name for name, kept in self._kept.items() if is_stale(kept.index)]:
                self.weight -= self._kept.pop(name).weight

    def clear(self) -> None:
        """Forget them all."""
        with self._guard:
            self._kept.clear()
            self.weight = 0

    def _used(self, name: str) -> _Kept[_Index]:
        if name not in self._kept:
            self._kept[name] = _Kept(self._new())
        self._kept.move_to_end(name)
        return self._kept[name]

    def _take_back(self, lent: dict[str, _Kept[_Index]]) -> None:
        with self._guard:
            spared = 0  # the weight of those that were lent, which stay however large they are
            for name, kept in lent.items():
                if self._kept.get(name) is kept:
                    self._kept.move_to_end(name)
                    self.weight += kept.index.weight - kept.weight
                    kept.weight = kept.index.weight
                    spared += kept.weight
            while len(self._kept) > self.most + len(lent) or self.weight > self.most_weight + spared:
                self.weight -= self._kept.popitem(last=False)[1].weight
