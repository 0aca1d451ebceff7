"""The difference between two files, line by line."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from memdesk_store.core.views import Change
from memdesk_store.text.diff import word_diff

_KINDS = {"@": "place", "\\": "place", "-": "removed", "+": "added"}


class DiffLine(NamedTuple):
    """A line of a unified diff. Its pieces spell it, and all but the changed words are `same`."""

    kind: str  # file, place, removed, added or same
    pieces: list[Change]


def line_diff(old: str, new: str) -> list[Change]:
    """The lines that differ, with two on each side. An ellipsis stands between stretches that are apart."""
    before, after = old.splitlines(), new.splitlines()
    lines = []
    for stretch in SequenceMatcher(None, before, after).get_grouped_opcodes(2):
        lines.append(Change("same", "…"))
        for tag, start, end, new_start, new_end in stretch:
            lines += [Change("same" if tag == "equal" else "removed", line) for line in before[start:end]]
            lines += [Change("added", line) for line in after[new_start:new_end] if tag != "equal"]
    return [piece for line in lines[1:] for piece in (Change("same", "\n"), line) if piece.text][1:]


def diff_lines(diff: str) -> list[DiffLine]:
    """Return the lines of a file's unified diff. Where some replace others, the changed words are marked."""
    texts = [line.removesuffix("\r") for line in diff.removesuffix("\n").split("\n")]
    lines = [DiffLine("file", [Change("same", text)]) for text in texts[:2]]
    for _, run in groupby(texts[2:], lambda text: text.startswith(("-", "+", "\\"))):
        stretch = list(run)
        # Space is not compared, since it moves when a passage is wrapped anew.
        old, new = (
            " ".join(word for text in stretch if text[:1] == sign for word in text[1:].split())
            for sign in "-+"
        )
        changes = word_diff(old, new) if old and new else []
        sides = {"-": _side(changes, "added"), "+": _side(changes, "removed")} if changes else {}
        for text in stretch:
            sign = text[:1]
            pieces = _marked(text, sides[sign]) if sign in sides else [Change("same", text)]
            lines.append(DiffLine(_KINDS.get(sign, "same"), pieces))
    return lines


def _side(changes: list[Change], without: str) -> Iterator[Change]:
    """Yield, for each character of one side that is not space, the change that it is in."""
    return (change for change in changes if change.kind != without for _ in "".join(change.text.split()))


def _marked(line: str, side: Iterator[Change]) -> list[Change]:
    pieces, done = [Change("same", line[:1])], 1
    placed = [(next(side).kind, 1 + found.start()) for found in re.finditer(r"\S", line[1:])]
    for kind, run in groupby(placed, itemgetter(0)):
        if kind != "same":
            places = [place for _, place in run]
            pieces += [Change("same", line[done : places[0]]), Change(kind, line[places[0] : places[-1] + 1])]
            done = places[-1] + 1
    return [*pieces, Change("same", line[done:])]
