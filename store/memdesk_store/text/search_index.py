"""Full-text indexes in memory."""

import sqlite3
import unicodedata
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import Stemmer

from memdesk_store.text.tokenizer import terms

FORMAT = f"2 {Stemmer.version()} {unicodedata.unidata_version}"
"""The version of a serialized index. Raise it with any change to the schema or to how text is split."""

_OVERHEAD = 300  # the fixed cost of an index that is not empty, counted in documents

_SCHEMA = """
PRAGMA temp_store = MEMORY;
PRAGMA auto_vacuum = FULL;  -- or the pages that FTS5 frees as it merges would be a tenth of the index
CREATE VIRTUAL TABLE docs USING fts5(
    terms, version UNINDEXED, expires UNINDEXED, run UNINDEXED, slot UNINDEXED, owner_slot UNINDEXED,
    tokenize = "ascii tokenchars '+#_'"
);
CREATE TABLE totals (documents, length, last_row);
"""
_ENTRIES = "SELECT rowid, version, terms, run, coalesce(expires <= :now, 0) AS lapsed FROM docs WHERE "
_MATCHING = _ENTRIES + "docs MATCH :expression ORDER BY lapsed, bm25(docs), rowid DESC LIMIT :limit"
_INSERT = "INSERT INTO docs (rowid, terms, version, expires, run, slot, owner_slot) VALUES (?,?,?,?,?,?,?)"


class Document(NamedTuple):
    version: str
    text: str
    expires: float | None
    run: str | None = None  # the run that wrote it
    slots: tuple[int, int] = (0, 0)  # the slots of the two keys that its text is sealed under


class IndexedDocument(NamedTuple):
    """A document as the index holds it."""

    row: int  # higher for a memory that was created later
    version: str
    terms: str
    run: str | None
    lapsed: bool


class SearchIndex:
    """The index of one group of memories. Each has at most two documents: its live and its pending text."""

    def __init__(self) -> None:
        self.position = -1  # the last event that it reflects
        self.unsaved = 0  # how many memories have changed since it was last serialized
        self.documents = 0
        self.length = 0
        self.vectors: dict[str, bytes] = {}  # by version, all from `model`
        self.model: str | None = None
        self._db: sqlite3.Connection | None = None  # until it has a document
        self._last_row = -1
        self._has_leftovers = False  # FTS5 keeps the words of a deleted document
        # These two are worked out when they are needed: for a million documents they would double the size.
        self._rows: dict[str, int] | None = None
        self._runs: dict[str, list[int]] | None = None

    @property
    def weight(self) -> int:
        """How much memory it takes, counted in documents."""
        return self.documents and self.documents + _OVERHEAD

    def replace(self, memories: Mapping[int, Sequence[Document]]) -> None:
        """Replace the documents of these memories. The keys are the events that created the memories."""
        self.unsaved += len(memories)
        for memory in memories:
            for old in self.documents_of(memory):
                self._remove(old)
        added = []
        for memory in sorted(memories):
            for row, document in enumerate(memories[memory], memory * 2):
                words = terms(document.text)
                added.append(
                    (row, " ".join(words), document.version, document.expires, document.run, *document.slots)
                )
                self.length += len(words)
                if document.run and self._runs is not None:
                    insort(self._runs.setdefault(document.run, []), row)
        if added:
            self._db = self._db or _empty()
            self._db.executemany(_INSERT, added)
            self.documents += len(added)
            self._last_row, self._rows = max(self._last_row, added[-1][0]), None

    def documents_of(self, memory: int) -> list[IndexedDocument]:
        """The documents of the memory that this event created."""
        return self.entries((memory * 2, memory * 2 + 1), 0) if memory * 2 <= self._last_row else []

    def _remove(self, old: IndexedDocument) -> None:
        self._query("DELETE FROM docs WHERE rowid = :row", row=old.row)
        self.documents -= 1
        self.length -= len(old.terms.split())
        self.vectors.pop(old.version, None)
        self._has_leftovers, self._rows = True, None
        if old.run and self._runs is not None:
            self._runs[old.run].remove(old.row)

    def advance(self, position: int) -> None:
        if self._db:
            self._db.commit()
        self.position = max(self.position, position)  # a newer snapshot may have had it first

    def slots(self) -> set[int]:
        """The slots of all the keys that the indexed texts are sealed under."""
        return {slot for pair in self._query("SELECT slot, owner_slot FROM docs") for slot in pair}

    def serialize(self) -> bytes:
        """The index as bytes, with no trace of the documents that were removed from it."""
        if self._has_leftovers or self._db is None:
            fresh = _empty()
            fresh.executemany(_INSERT, self._query("SELECT rowid, * FROM docs"))
            self._db, self._has_leftovers = fresh, False
        totals = self.documents, self.length, self._last_row
        with self._db:
            self._db.execute(
                "REPLACE INTO totals (rowid, documents, length, last_row) VALUES (1,?,?,?)", totals
            )
        data = self._db.serialize()
        self.deserialize(data, self.position)  # one block, so the next index can reuse its pages
        return data

    def deserialize(self, data: bytes, position: int) -> None:
        database = sqlite3.connect(":memory:", check_same_thread=False)
        database.deserialize(data)
        # A small cache, as the pages are in memory already.
        database.executescript("PRAGMA temp_store = MEMORY; PRAGMA cache_size = 64")
        self.documents, self.length, self._last_row = database.execute("SELECT * FROM totals").fetchone()
        self._db, self.position = database, position

    @property
    def rows(self) -> Mapping[str, int]:
        """The row of each document, by the id of its version."""
        if self._rows is None:
            self._rows = dict(self._query("SELECT version, rowid FROM docs"))
        return self._rows

    def without_vectors(self, model: str) -> list[str]:
        if model != self.model:
            self.model, self.vectors = model, {}
        complete = len(self.vectors) == self.documents
        return [] if complete else [version for version in self.rows if version not in self.vectors]

    def frequency(self, term: str) -> int:
        """How many documents have this term."""
        counted = self._query("SELECT count(*) FROM docs WHERE docs MATCH :term", term=f'"{term}"')
        return sum(count for (count,) in counted)

    def matching(self, expression: str, now: float, limit: int) -> list[IndexedDocument]:
        return list(
            map(IndexedDocument._make, self._query(_MATCHING, expression=expression, now=now, limit=limit))
        )

    def entries(self, rows: Iterable[int], now: float) -> list[IndexedDocument]:
        sql = _ENTRIES + "rowid = :row"
        return [IndexedDocument._make(found) for row in rows for found in self._query(sql, row=row, now=now)]

    def neighbours(self, entry: IndexedDocument, distance: int) -> list[tuple[int, int]]:
        """The rows that the same run wrote just before and after `entry`, each with its distance."""
        if not entry.run:
            return []
        if self._runs is None:
            self._runs = {}
            for run, row in self._query("SELECT run, rowid FROM docs WHERE run NOT NULL ORDER BY rowid"):
                self._runs.setdefault(run, []).append(row)
        rows = self._runs[entry.run]
        at = bisect_left(rows, entry.row)
        places = range(max(0, at - distance), min(len(rows), at + distance + 1))
        return [(rows[place], abs(place - at)) for place in places if place != at]

    def _query(self, sql: str, **values: object) -> Iterable[Any]:
        return self._db.execute(sql, values) if self._db else ()


def _empty() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.executescript(_SCHEMA)
    return database
