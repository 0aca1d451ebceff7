"""Searching a text for many patterns at the cost of a few."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import NamedTuple

from memdesk_store.text.flags.words import folded

_PIECE = re.compile(r"[a-z]+|[^\sa-z]")
_ONLY_LETTERS = bytes(byte if chr(byte) in ascii_lowercase else 32 for byte in range(256))
_CHINESE = re.compile("[一-鿿]")


class Passage:
    """A text, prepared once for every rule. Offsets in `plain` are offsets in `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.plain = folded(text)
        letters = self.plain.encode("ascii", "replace").translate(_ONLY_LETTERS).decode()
        self.pieces = set(self.plain).difference(ascii_lowercase).union(letters.split())  # as in `_PIECE`
        self.has_chinese = not text.isascii() and _CHINESE.search(self.plain) is not None


@dataclass(frozen=True)
class CuedPattern:
    """One of the literal `cues`, parted by `|`, and then a pattern. Both are lower case.

    A space in either stands for a short run of white space. Every repeat in `then` must be bounded.
    """

    reason: str
    cues: str
    then: str = ""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        cues = "|".join(map(_whole, sorted(self.cues.split("|"), key=len, reverse=True)))
        return re.compile(f"(?:{cues}){self.then}".replace(" ", r"(?:\s{1,8}+)"))


class _Cue(NamedTuple):
    rule: int
    opening: str  # up to its first space
    pieces: set[str]


class Rules:
    """A rule is compiled only for a text that has each piece of one of its cues, and tried only at those."""

    def __init__(self, *rules: CuedPattern) -> None:
        self._rules = rules
        self._by_piece: dict[str, list[_Cue]] = defaultdict(list)  # by the rarest-looking
        for number, rule in enumerate(rules):
            for cue in rule.cues.split("|"):
                pieces = _PIECE.findall(cue)
                self._by_piece[max(pieces, key=len)].append(_Cue(number, cue.split(" ")[0], set(pieces)))
        self._pieces = frozenset(self._by_piece)

    def matches(self, passage: Passage) -> Iterator[tuple[CuedPattern, re.Match[str]]]:
        """The matches of the rules in a text, in the order of the rules. Those of one rule do not overlap."""
        due: dict[int, set[str]] = {}
        for piece in self._pieces & passage.pieces:
            for cue in self._by_piece[piece]:
                if cue.pieces <= passage.pieces:
                    due.setdefault(cue.rule, set()).add(cue.opening)
        for number in sorted(due):
            rule, end = self._rules[number], 0
            for start in sorted(at for opening in due[number] for at in _places(opening, passage.plain)):
                if start >= end and (match := rule.pattern.match(passage.plain, start)):
                    end = match.end()
                    yield rule, match

    def first(self, passage: Passage) -> re.Match[str] | None:
        return next((match for _, match in self.matches(passage)), None)


def _places(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _whole(cue: str) -> str:
    """A pattern for a cue that is no part of a longer word."""
    left = "(?<![a-z])" if "a" <= cue[0] <= "z" else ""
    return left + re.escape(cue).replace("\\ ", " ") + ("(?![a-z])" if "a" <= cue[-1] <= "z" else "")
