"""Finding the texts that a new one repeats or contradicts, without reading them all."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from memdesk_store.text.flags.analysis import Analysis, Profile
from memdesk_store.text.flags.likeness import MOST_MISSING, Likeness, compare_words
from memdesk_store.text.flags.words import read

MAX_RELATED = 12
_FILED_UNDER = 3  # a text is indexed under this many of its words: the rarest when it was added
_LOOKED_UP = 48  # how many of a query's words are looked up
_NEWEST, _OLDEST = 6, 2  # how many texts are taken from a key that has many
_COMPARED = 8  # texts read in full for one query
_READING = 100_000  # once this many characters are compared, no further text is started

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item", bound=Hashable)


@dataclass(slots=True, eq=False)
class _Entry:
    """One wording, however many ids hold it."""

    wording: str
    sketch: int
    fine_sketch: int | None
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

    def held(self, keys: Iterable[Key]) -> Iterator[Key]:
        return filter(self._first.__contains__, keys)

    def sample(self, key: Key) -> list[Item]:
        later = self._later.get(key)
        if later is None:
            return [self._first[key]]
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
        self._state = object()  # another after each change

    def __len__(self) -> int:
        return len(self._held)

    def __contains__(self, id: object) -> bool:
        return id in self._held

    def put(self, id: str, analysis: Analysis) -> None:
        if id in self._held and self._held[id][1] == analysis.text:
            return
        self.drop(id)
        self._state = object()
        profile = analysis.profile()
        entry = self._entries.get(profile.wording)
        if entry is None:
            rarest = sorted(profile.hashes[:_LOOKED_UP], key=self._filed.count)[:_FILED_UNDER]
            keys = tuple({*rarest, sum(profile.hashes), *profile.frames, *profile.amounts})
            entry = _Entry(profile.wording, profile.sketch, profile.fine_sketch, keys)
            self._entries[profile.wording] = entry
            for key in keys:
                self._filed.add(key, entry)
        self._held[id] = entry, analysis.text
        self._ids.add(entry, id)

    def drop(self, id: str) -> None:
        if id not in self._held:
            return
        entry, _ = self._held.pop(id)
        self._state = object()
        self._ids.remove(entry, id)
        if not self._ids.count(entry):
            del self._entries[entry.wording]
            for key in entry.keys:
                self._filed.remove(key, entry)

    def related(self, analysis: Analysis) -> list[tuple[str, Likeness]]:
        """The ids of similar texts, closest first. Each wording is listed once before any is listed twice."""
        if self._state not in analysis.compared:
            analysis.compared[self._state] = self._related(analysis)
        return analysis.compared[self._state]

    def _related(self, analysis: Analysis) -> list[tuple[str, Likeness]]:
        found = [(self._ids.sample(entry), likeness) for entry, likeness in self._alike(analysis)]
        spare = MAX_RELATED - len(found)
        related = []
        for ids, likeness in found:
            copies = min(spare, len(ids) - 1)
            related += [(id, likeness) for id in ids[: copies + 1]]
            spare -= copies
        return related

    def _alike(self, analysis: Analysis) -> Iterator[tuple[_Entry, Likeness]]:
        if not self._held:
            return
        text, profile, budget = analysis.text, analysis.profile(), _READING
        repeat = self._entries.get(profile.wording)
        if repeat:
            yield repeat, Likeness("same")
        for entry in self._candidates(profile, repeat):
            _, other = self._held[self._ids.sample(entry)[0]]
            if budget > 0 and len(other) <= 8 * len(text) + 200 and not _are_far_apart(profile, entry):
                budget -= len(other) + len(text)
                if likeness := compare_words(text, analysis.words(), other, read(other)):
                    yield entry, likeness

    def _candidates(self, profile: Profile, repeat: _Entry | None) -> list[_Entry]:
        whole, some = sum(profile.hashes), profile.hashes[:_LOOKED_UP]
        sketch, amounts = profile.sketch, set(profile.amounts)
        keys = (whole, *profile.frames, *profile.amounts, *[whole - word for word in some], *some)
        overlaps = {
            entry: (entry.sketch & sketch).bit_count() / ((entry.sketch | sketch).bit_count() or 1)
            for key in self._filed.held(keys)
            for entry in self._filed.sample(key)
        }
        close = [
            entry
            for entry, overlap in overlaps.items()
            if entry is not repeat and (overlap >= 1 / 3 or not amounts.isdisjoint(entry.keys))
        ]
        return sorted(close, key=overlaps.__getitem__, reverse=True)[:_COMPARED]


def _are_far_apart(profile: Profile, entry: _Entry) -> bool:
    """Whether two long texts surely have no likeness: a bit that only one has is a word that only it has."""
    ours, theirs = profile.fine_sketch, entry.fine_sketch
    if ours is None or theirs is None:
        return False
    return max((ours & ~theirs).bit_count(), (theirs & ~ours).bit_count()) > MOST_MISSING
