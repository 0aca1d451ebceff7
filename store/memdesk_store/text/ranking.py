"""Scoring the documents of several search indexes against a query. A score is the sum of its named parts."""

import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from memdesk_store.text.search_index import IndexedDocument, SearchIndex

K1, B = 0.9, 0.4  # the usual BM25 settings for short passages
NEARBY = (0.5, 0.3)  # the weight of a term that is found one, or two, memories away in the same run
MEANING = 15.0  # what a perfect similarity is worth: about three rare words
MIN_SIMILARITY = 0.2  # below this, a memory must share a word with the query
MAX_QUERY_TERMS = 256

_CANDIDATES = 60
_LENDERS = 20
_SIFTED_AT_ONCE = 200

Weights = dict[str, float]
Sieve = Callable[[Sequence[str]], Container[str]]
"""Given some versions, returns those that may be ranked."""

_Item = TypeVar("_Item")


class Match(NamedTuple):
    version: str
    lapsed: bool
    words: float  # BM25
    nearby: float = 0.0  # query terms that the memory lacks, but its neighbours in the run have
    meaning: float = 0.0
    reranker: float = 0.0

    @property
    def score(self) -> float:
        return round(self.words + self.nearby + self.meaning + self.reranker, 4)


class _Bm25:
    """BM25 scores from the pooled counts of several search indexes.

    FTS5 only picks each index's candidates. Its own scores cannot be compared between indexes, and it gives
    no weight to a term that half of a small index contains.
    """

    def __init__(self, indexes: Sequence[SearchIndex], query: Sequence[str]) -> None:
        total = sum(index.documents for index in indexes)
        self._mean_length = max(1.0, sum(index.length for index in indexes) / total)
        frequencies = {term: sum(index.frequency(term) for index in indexes) for term in query}
        self._rarity = {t: math.log(1 + (total - n + 0.5) / (n + 0.5)) for t, n in frequencies.items() if n}

    def weights(self, entry: IndexedDocument) -> Weights:
        words = entry.terms.split()
        damping = K1 * (1 - B + B * len(words) / self._mean_length)
        counts = {term: words.count(term) for term in self._rarity.keys() & words}
        return {term: self._rarity[term] * n * (K1 + 1) / (n + damping) for term, n in counts.items()}


def best_matches(
    indexes: Sequence[SearchIndex],
    query: Sequence[str],
    now: float,
    limit: int | None,
    *,
    every_term: bool = False,
    similarities: Mapping[str, float] | None = None,
    sieve: Sieve | None = None,
) -> list[Match]:
    """Best first: at least `limit` unexpired matches where there are that many.

    `similarities` are by version, from 0 for unrelated to 1. A neighbouring memory can raise the
    score of a match, but cannot make one. What the `sieve` drops takes no candidate's place.
    """
    query, similarities = query[:MAX_QUERY_TERMS], similarities or {}
    indexes = [index for index in indexes if index.documents]
    if not query or not indexes:
        return []
    bm25 = _Bm25(indexes, query)
    expression = (" AND " if every_term else " OR ").join(f'"{term}"' for term in query)
    depth = limit + _CANDIDATES if limit else -1
    by_meaning = sorted(similarities, key=similarities.__getitem__, reverse=True)
    closest = list(islice(_sifted(by_meaning, str, sieve), max(depth, _CANDIDATES)))

    scored = []
    for index in indexes:
        candidates = index.matching(expression, now, -1 if sieve else depth)
        matching = list(islice(_sifted(candidates, _version, sieve), depth if limit else None))
        lenders = [] if every_term else matching[:_LENDERS]
        others = {row for entry in lenders for row, _ in index.neighbours(entry, len(NEARBY))}
        others.update(index.rows[version] for version in closest if version in index.rows)
        further = index.entries(others.difference(entry.row for entry in matching), now)
        entries = [*matching, *_sifted(further, _version, sieve)]
        own = {entry.row: bm25.weights(entry) for entry in entries}
        lent = {entry.row: own[entry.row] for entry in entries if own[entry.row] and not entry.lapsed}
        for entry in entries:
            similarity = similarities.get(entry.version, 0.0)
            if own[entry.row] or similarity >= MIN_SIMILARITY:
                nearby = _borrowed(own[entry.row], index.neighbours(entry, len(NEARBY)), lent)
                words, meaning = math.fsum(own[entry.row].values()), MEANING * similarity
                match = Match(
                    entry.version, bool(entry.lapsed), round(words, 4), round(nearby, 4), round(meaning, 4)
                )
                scored.append((match.score, entry.row, match))
    return [match for _, _, match in sorted(scored, reverse=True)]


def _sifted(items: Sequence[_Item], version: Callable[[_Item], str], sieve: Sieve | None) -> Iterable[_Item]:
    """A batch at a time, since sifting is slow and the first few are often enough."""

    def kept(sieve: Sieve) -> Iterator[_Item]:
        for start in range(0, len(items), _SIFTED_AT_ONCE):
            batch = items[start : start + _SIFTED_AT_ONCE]
            passing = sieve(list(map(version, batch)))
            yield from (item for item in batch if version(item) in passing)

    return kept(sieve) if sieve else items


def _version(entry: IndexedDocument) -> str:
    return entry.version


def _borrowed(own: Weights, neighbours: list[tuple[int, int]], lent: Mapping[int, Weights]) -> float:
    """A memory that says only "it is blue" is about the car if the one before it names the car."""
    best: Weights = {}
    for row, distance in neighbours:
        for term, weight in lent.get(row, {}).items():
            if term not in own:
                best[term] = max(best.get(term, 0.0), weight * NEARBY[distance - 1])
    return math.fsum(best.values())
