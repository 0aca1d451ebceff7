"""The difference between two texts, word by word."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from operator import attrgetter

from memdesk_store.core.views import Change

# Scripts from U+2E80 up, Chinese among them, have no word gaps and are compared by the character.
_PIECE = re.compile(r"\d+(?:[.,:]\d+)+|[^\W\u2e80-\U0010ffff]+(?:['’][a-z]+)?|\s+|.", re.DOTALL)
_CLOSE_WORK = 2_000_000  # steps for difflib, which is cubic at worst
_SPLITS = 4  # how often a long stretch is cut at its anchors before it is shown as replaced
_AROUND = 80  # characters that an abridged diff keeps on each side of a change


def word_diff(old: str, new: str) -> list[Change]:
    """`same` and `removed` pieces spell `old`; `same` and `added` pieces spell `new`."""
    changes = _Differ().changes(_PIECE.findall(old), _PIECE.findall(new), _SPLITS)
    return list(_phrases(_joined([change for change in changes if change.text])))


class _Differ:
    def __init__(self) -> None:
        self._work = _CLOSE_WORK

    def changes(self, old: list[str], new: list[str], splits: int) -> Iterator[Change]:
        head = _common(old, new)
        tail = _common(old[head:][::-1], new[head:][::-1])
        yield Change("same", "".join(old[:head]))
        yield from self._middle(old[head : len(old) - tail], new[head : len(new) - tail], splits)
        yield Change("same", "".join(old[len(old) - tail :]))

    def _middle(self, old: list[str], new: list[str], splits: int) -> Iterator[Change]:
        cost = len(old) * len(new) * min(len(old), len(new))
        if 0 < cost <= self._work // 2:
            self._work -= cost
            for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
                yield Change("same" if tag == "equal" else "removed", "".join(old[start:end]))
                if tag != "equal":
                    yield Change("added", "".join(new[new_start:new_end]))
        elif cost and splits and (anchors := _anchors(old, new, 1) or _anchors(old, new, 6)):
            start = new_start = 0
            for end, new_end in (*anchors, (len(old), len(new))):
                yield from self.changes(old[start:end], new[new_start:new_end], splits - 1)
                start, new_start = end, new_end
        else:
            yield Change("removed", "".join(old))
            yield Change("added", "".join(new))


def _common(old: list[str], new: list[str]) -> int:
    differing = (place for place, (ours, theirs) in enumerate(zip(old, new, strict=False)) if ours != theirs)
    return next(differing, min(len(old), len(new)))


def _anchors(old: list[str], new: list[str], width: int) -> list[tuple[int, int]]:
    """As in patience diff: the longest chain of runs that occur once on each side, in the same order."""
    theirs = _unique(new, width)
    pairs = [(place, theirs[run]) for run, place in _unique(old, width).items() if run in theirs]
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _unique(pieces: list[str], width: int) -> dict[str, int]:
    runs = ["\0".join(pieces[place : place + width]) for place in range(len(pieces) - width + 1)]
    counts = Counter(runs)
    return {run: place for place, run in enumerate(runs) if counts[run] == 1}


def _joined(changes: list[Change]) -> list[Change]:
    runs = groupby(changes, attrgetter("kind"))
    return [Change(kind, "".join(change.text for change in run)) for kind, run in runs]


def _phrases(changes: list[Change]) -> Iterator[Change]:
    """Changed words with only a space between them read better as one change."""

    def is_kept(place: int) -> bool:
        change = changes[place]
        return change.kind == "same" and not (change.text == " " and 0 < place < len(changes) - 1)

    for kept, places in groupby(range(len(changes)), is_kept):
        run = [changes[place] for place in places]
        if kept:
            yield from run
            continue
        if removed := "".join(change.text for change in run if change.kind != "added"):
            yield Change("removed", removed)
        if added := "".join(change.text for change in run if change.kind != "removed"):
            yield Change("added", added)


def abridged(changes: Sequence[Change]) -> list[Change]:
    """Return a diff with only a few words around each change, so that one late in a long text is in view."""

    def shortened(place: int, text: str) -> str:
        head, tail = text[:_AROUND] * (place > 0), text[-_AROUND:] * (place < len(changes) - 1)
        return f"{head}…{tail}" if len(text) > 3 * _AROUND and len(changes) > 1 else text

    return [
        Change("same", shortened(place, change.text)) if change.kind == "same" else change
        for place, change in enumerate(changes)
    ]
