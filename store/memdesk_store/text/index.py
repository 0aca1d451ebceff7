"""Full-text indexes that live only in memory."""

import sqlite3
import threading
from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from memdesk_store.text.tokens import terms

MAX_SHELVES, MAX_DOCUMENTS = (
    8_192,
    200_000,
)  # most shelves are empty: a run has one for each mix of its labels
_OVERHEAD = 300  # what a shelf that is not empty weighs by itself, in documents

_SCHEMA = """
PRAGMA temp_store = MEMORY;
CREATE VIRTUAL TABLE docs USING fts5(
    terms, version UNINDEXED, expires UNINDEXED, run UNINDEXED, tokenize = "ascii tokenchars '+#_'"
);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(docs, row);
"""
_ENTRIES = "SELECT rowid, version, terms, run, coalesce(expires <= :now, 0) AS lapsed FROM docs WHERE "
_MATCHING = _ENTRIES + "docs MATCH :expression ORDER BY lapsed, bm25(docs), rowid DESC LIMIT :limit"
_INSERT = "INSERT INTO docs (rowid, terms, version, expires, run) VALUES (?, ?, ?, ?, ?)"


class Document(NamedTuple):
    version: str
    text: str
    expires: float | None
    run: str | None = None  # the run that wrote it


class Entry(NamedTuple):
    """A document as the index holds it."""

    row: int  # grows with the age of the store
    version: str
    terms: str
    run: str | None
    lapsed: bool


class Shelf:
    """The index of one group of memories. Each has at most two documents: its live and its pending text."""

    def __init__(self) -> None:
        self.position = -1  # the last event that it reflects
        self.length = 0
        self.rows: dict[str, int] = {}  # by version
        self.vectors: dict[str, bytes] = {}  # by version, all from `model`
        self.model: str | None = None
        self._runs: dict[str, list[int]] = {}
        self._db: sqlite3.Connection | None = None  # most shelves that are asked for stay empty

    @property
    def documents(self) -> int:
        return len(self.rows)

    def replace(self, memory: int, documents: Sequence[Document]) -> None:
        if self._db is None:
            if not documents:
                return
            self._db = sqlite3.connect(":memory:", check_same_thread=False)
            self._db.executescript(_SCHEMA)
        for old in self.entries([memory * 2, memory * 2 + 1], 0):
            self._db.execute("DELETE FROM docs WHERE rowid = ?", (old.row,))
            self.length -= len(old.terms.split())
            del self.rows[old.version]
            self.vectors.pop(old.version, None)
            if old.run:
                self._runs[old.run].remove(old.row)
        for row, document in enumerate(documents, memory * 2):
            words = terms(document.text)
            self._db.execute(
                _INSERT, (row, " ".join(words), document.version, document.expires, document.run)
            )
            self.length += len(words)
            self.rows[document.version] = row
            if document.run:
                insort(self._runs.setdefault(document.run, []), row)

    def advance(self, position: int) -> None:
        if self._db:
            self._db.commit()
        self.position = position

    def versions(self) -> set[str]:
        return set(self.rows)

    def without_vectors(self, model: str) -> list[str]:
        if model != self.model:
            self.model, self.vectors = model, {}
        complete = len(self.vectors) == len(self.rows)
        return [] if complete else [version for version in self.rows if version not in self.vectors]

    def frequency(self, term: str) -> int:
        return sum(
            count for (count,) in self._query("SELECT doc FROM vocabulary WHERE term = :term", term=term)
        )

    def matching(self, expression: str, now: float, limit: int) -> list[Entry]:
        return list(map(Entry._make, self._query(_MATCHING, expression=expression, now=now, limit=limit)))

    def entries(self, rows: Iterable[int], now: float) -> list[Entry]:
        sql = _ENTRIES + "rowid = :row"
        return [Entry._make(found) for row in rows for found in self._query(sql, row=row, now=now)]

    def neighbours(self, entry: Entry, reach: int) -> list[tuple[int, int]]:
        """What the same run wrote just before and after: each row, and how many places away it is."""
        if not entry.run:
            return []
        rows = self._runs[entry.run]
        at = bisect_left(rows, entry.row)
        places = range(max(0, at - reach), min(len(rows), at + reach + 1))
        return [(rows[place], abs(place - at)) for place in places if place != at]

    def _query(self, sql: str, **values: object) -> Iterable[Any]:
        return self._db.execute(sql, values) if self._db else ()


class ShelfCache:
    """The shelves that were used last, and before those as many as fit a fixed size."""

    def __init__(self, most: float = MAX_DOCUMENTS) -> None:
        self._most = most
        self._lock = threading.RLock()
        self._shelves: OrderedDict[Hashable, Shelf] = OrderedDict()
        self._weight = 0

    @contextmanager
    def borrow(self, keys: Sequence[Hashable]) -> Iterator[list[Shelf]]:
        with self._lock:
            shelves = [self._shelves.pop(key) if key in self._shelves else Shelf() for key in keys]
            self._weight -= sum(map(_weight, shelves))
            yield shelves  # after a failure they may be half updated, so they are not put back
            while self._shelves and (len(self._shelves) > MAX_SHELVES or self._weight > self._most):
                self._weight -= _weight(self._shelves.popitem(last=False)[1])
            self._shelves.update(zip(keys, shelves, strict=True))
            self._weight += sum(map(_weight, shelves))

    def clear(self) -> None:
        with self._lock:
            self._shelves.clear()
            self._weight = 0


def _weight(shelf: Shelf) -> int:
    return shelf.documents and shelf.documents + _OVERHEAD
