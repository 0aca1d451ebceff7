"""Finding the texts that a new one repeats or contradicts, without reading them all."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice
from typing import Generic, TypeVar

from memdesk_store.text.flags.likeness import Likeness, compare_words, measured, wording
from memdesk_store.text.flags.words import Word, label, read

MAX_RELATED = 12
_FILED_UNDER = 3  # a text is indexed under this many of its words: the rarest when it was added
_LOOKED_UP = 48  # how many of a query's words are looked up
_NEWEST, _OLDEST = 6, 2  # how many texts are taken from a key that has many
_COMPARED = 8  # texts read in full for one query
_READING = 100_000  # once this many characters are compared, no further text is started
_SKETCH_BITS = 240

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item", bound=Hashable)


@dataclass(slots=True, eq=False)
class _Entry:
    """One wording, however many ids hold it."""

    wording: str
    sketch: int  # a bit for each word, to estimate an overlap without reading
    keys: tuple[int, ...]


class _MultiMap(Generic[Key, Item]):
    """Items by key, in order of arrival. Most keys have one item, which is kept without a container."""

    def __init__(self) -> None:
        self._first: dict[Key, Item] = {}
        self._later: dict[Key, dict[Item, None]] = {}

    def add(self, key: Key, item: Item) -> None:
        if self._first.setdefault(key, item) != item:
            self._later.setdefault(key, {})[item] = None

    def remove(self, key: Key, item: Item) -> None:
        later = self._later.get(key)
        if later is None:
            del self._first[key]
            return
        if self._first[key] == item:
            self._first[key] = later.popitem()[0]
        else:
            del later[item]
        if not later:
            del self._later[key]

    def count(self, key: Key) -> int:
        return 1 + len(self._later.get(key, ())) if key in self._first else 0

    def sample(self, key: Key) -> list[Item]:
        if key not in self._first:
            return []
        later = self._later.get(key, {})
        if len(later) < _NEWEST + _OLDEST:
            return [self._first[key], *reversed(later)]
        return [self._first[key], *islice(reversed(later), _NEWEST), *islice(later, _OLDEST - 1)]


class SimilarityIndex:
    """An index in memory. A call does bounded work, so it can miss a text among many similar ones."""

    def __init__(self) -> None:
        self._held: dict[str, tuple[_Entry, str]] = {}
        self._entries: dict[str, _Entry] = {}
        self._ids: _MultiMap[_Entry, str] = _MultiMap()
        self._filed: _MultiMap[int, _Entry] = _MultiMap()

    def __len__(self) -> int:
        return len(self._held)

    def __contains__(self, id: object) -> bool:
        return id in self._held

    def put(self, id: str, text: str) -> None:
        self.drop(id)
        said = wording(text)
        entry = self._entries.get(said)
        if entry is None:
            words = read(text)
            hashes = _hashes(words)
            rarest = sorted(hashes[:_LOOKED_UP], key=self._filed.count)[:_FILED_UNDER]
            keys = tuple({*rarest, sum(hashes), *_frames(words), *map(hash, measured(words))})
            entry = self._entries[said] = _Entry(said, _sketch(hashes), keys)
            for key in keys:
                self._filed.add(key, entry)
        self._held[id] = entry, text
        self._ids.add(entry, id)

    def drop(self, id: str) -> None:
        if id not in self._held:
            return
        entry, _ = self._held.pop(id)
        self._ids.remove(entry, id)
        if not self._ids.count(entry):
            del self._entries[entry.wording]
            for key in entry.keys:
                self._filed.remove(key, entry)

    def related(self, text: str) -> list[tuple[str, Likeness]]:
        """The ids of similar texts, closest first. Each wording is listed once before any is listed twice."""
        found = [(self._ids.sample(entry), likeness) for entry, likeness in self._alike(text)]
        spare = MAX_RELATED - len(found)
        related = []
        for ids, likeness in found:
            copies = min(spare, len(ids) - 1)
            related += [(id, likeness) for id in ids[: copies + 1]]
            spare -= copies
        return related

    def _alike(self, text: str) -> Iterator[tuple[_Entry, Likeness]]:
        if not self._held:
            return
        repeat = self._entries.get(wording(text))
        if repeat:
            yield repeat, Likeness("same")
        words, budget = read(text), _READING
        for entry in self._candidates(words, repeat):
            _, other = self._held[self._ids.sample(entry)[0]]
            if budget > 0 and len(other) <= 8 * len(text) + 200:
                budget -= len(other) + len(text)
                if likeness := compare_words(text, words, other, read(other)):
                    yield entry, likeness

    def _candidates(self, words: list[Word], repeat: _Entry | None) -> list[_Entry]:
        hashes = _hashes(words)
        whole, sketch, some = sum(hashes), _sketch(hashes), hashes[:_LOOKED_UP]
        amounts = [hash(pair) for pair in measured(words)]
        keys = (whole, *_frames(words), *amounts, *(whole - word for word in some), *some)
        overlaps = {
            entry: (entry.sketch & sketch).bit_count() / ((entry.sketch | sketch).bit_count() or 1)
            for key in keys
            for entry in self._filed.sample(key)
        }
        close = [
            entry
            for entry, overlap in overlaps.items()
            if entry is not repeat and (overlap >= 1 / 3 or any(key in entry.keys for key in amounts))
        ]
        return nlargest(_COMPARED, close, key=overlaps.__getitem__)


def _hashes(words: list[Word]) -> list[int]:
    return list(dict.fromkeys([hash(word.key) for word in words]))


def _sketch(hashes: list[int]) -> int:
    return sum({1 << (word % _SKETCH_BITS) for word in hashes})


def _frames(words: list[Word]) -> tuple[int, int]:
    """Keys that survive a change of value: the words without their alternatives, and without any value."""
    which = label(words)
    fixed = [word for word in words if word.family is None or word is which]
    return (
        sum({hash(word.key) for word in fixed}) + 1,
        sum({hash(word.key) for word in fixed if not word.lead}) + 2,
    )
