"""Full-text indexes that live only in memory, and BM25 across several of them."""

import math
import sqlite3
import threading
from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from memdesk_store.text.tokens import terms

K1, B = 1.2, 0.75
MAX_QUERY_TERMS = 256
MAX_SHELVES, MAX_DOCUMENTS = 512, 500_000
_CANDIDATES = 100

_SCHEMA = """
PRAGMA temp_store = MEMORY;
CREATE VIRTUAL TABLE docs USING fts5(
    terms, version UNINDEXED, expires UNINDEXED, tokenize = "ascii tokenchars '+#_'"
);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab(docs, row);
"""
_MATCH = """
SELECT rowid, version, terms, coalesce(expires <= :now, 0) AS lapsed FROM docs
WHERE docs MATCH :expression ORDER BY lapsed, bm25(docs), rowid DESC LIMIT :limit
"""


class Document(NamedTuple):
    version: str
    text: str
    expires: float | None


class Match(NamedTuple):
    version: str
    score: float
    lapsed: bool


class Shelf:
    """The index of one group of memories. Each has at most two documents: its live and its pending text."""

    def __init__(self) -> None:
        self.position = -1  # the last event that it reflects
        self.documents = 0
        self.length = 0
        self._db: sqlite3.Connection | None = None  # most shelves that are asked for stay empty

    def replace(self, memory: int, documents: Sequence[Document]) -> None:
        if self._db is None:
            if not documents:
                return
            self._db = sqlite3.connect(":memory:", check_same_thread=False)
            self._db.executescript(_SCHEMA)
        span = (memory * 2, memory * 2 + 1)
        for rowid, old in self._db.execute(
            "SELECT rowid, terms FROM docs WHERE rowid IN (?, ?)", span
        ).fetchall():
            self._db.execute("DELETE FROM docs WHERE rowid = ?", (rowid,))
            self.documents -= 1
            self.length -= len(old.split())
        for rowid, document in enumerate(documents, span[0]):
            words = terms(document.text)
            values = (rowid, " ".join(words), document.version, document.expires)
            self._db.execute("INSERT INTO docs (rowid, terms, version, expires) VALUES (?, ?, ?, ?)", values)
            self.documents += 1
            self.length += len(words)

    def advance(self, position: int) -> None:
        if self._db:
            self._db.commit()
        self.position = position

    def versions(self) -> set[str]:
        return {version for (version,) in self._query("SELECT version FROM docs")}

    def frequency(self, term: str) -> int:
        return sum(
            count for (count,) in self._query("SELECT doc FROM vocabulary WHERE term = :term", term=term)
        )

    def candidates(self, expression: str, now: float, limit: int) -> Iterable[tuple[int, str, str, int]]:
        return self._query(_MATCH, expression=expression, now=now, limit=limit)

    def _query(self, sql: str, **values: object) -> Iterable[Any]:
        return self._db.execute(sql, values) if self._db else ()


def best_matches(
    shelves: Sequence[Shelf], query: Sequence[str], now: float, limit: int | None, *, every_term: bool = False
) -> list[Match]:
    """Matches by BM25, best first: at least `limit` unexpired ones where there are that many.

    FTS5 only picks each shelf's candidates. Its own scores cannot be compared between shelves, and it
    gives no weight to a term that half of a small shelf contains, so scores come from pooled counts.
    """
    query = query[:MAX_QUERY_TERMS]
    shelves = [shelf for shelf in shelves if shelf.documents]
    if not query or not shelves:
        return []
    total = sum(shelf.documents for shelf in shelves)
    mean_length = max(1.0, sum(shelf.length for shelf in shelves) / total)
    frequencies = {term: sum(shelf.frequency(term) for shelf in shelves) for term in query}
    weights = {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in frequencies.items() if n}
    expression = (" AND " if every_term else " OR ").join(f'"{term}"' for term in query)

    scored = []
    for shelf in shelves:
        for age, version, text, lapsed in shelf.candidates(
            expression, now, limit + _CANDIDATES if limit else -1
        ):
            words = text.split()
            damping = K1 * (1 - B + B * len(words) / mean_length)
            counts = Counter(word for word in words if word in weights)
            score = math.fsum(weights[term] * n * (K1 + 1) / (n + damping) for term, n in counts.items())
            scored.append((score, age, Match(version, round(score, 4), bool(lapsed))))
    return [match for _, _, match in sorted(scored, reverse=True)]


class ShelfCache:
    """The shelves that were used last, up to a fixed size."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._shelves: OrderedDict[Hashable, Shelf] = OrderedDict()

    @contextmanager
    def borrow(self, keys: Sequence[Hashable]) -> Iterator[list[Shelf]]:
        with self._lock:
            shelves = [self._shelves.pop(key, Shelf()) for key in keys]
            yield shelves  # after a failure they may be half updated, so they are not put back
            documents = sum(shelf.documents for shelf in (*self._shelves.values(), *shelves))
            while self._shelves and (len(self._shelves) > MAX_SHELVES or documents > MAX_DOCUMENTS):
                documents -= self._shelves.popitem(last=False)[1].documents
            self._shelves.update(zip(keys, shelves, strict=True))

    def clear(self) -> None:
        with self._lock:
            self._shelves.clear()
