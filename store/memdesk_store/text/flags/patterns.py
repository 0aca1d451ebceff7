"""Searching a text for many patterns at the cost of a few."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memdesk_store.text.flags.words import folded

_PIECE = re.compile(r"[a-z]+|[^\sa-z]")


class Passage:
    """A text, prepared once for every rule. Offsets in `plain` are offsets in `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.plain = folded(text)
        self.pieces = set(_PIECE.findall(self.plain))
        self.has_chinese = not text.isascii() and any("一" <= piece <= "鿿" for piece in self.pieces)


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


class Rules:
    """A rule is compiled and run only for a text that has the rarest-looking piece of one of its cues."""

    def __init__(self, *rules: CuedPattern) -> None:
        self._rules = rules
        self._by_piece: dict[str, set[int]] = defaultdict(set)
        for number, rule in enumerate(rules):
            for cue in rule.cues.split("|"):
                self._by_piece[max(_PIECE.findall(cue), key=len)].add(number)

    def matches(self, passage: Passage) -> Iterator[tuple[CuedPattern, re.Match[str]]]:
        """The matches of the rules in a text, in the order of the rules."""
        due = {number for piece in self._by_piece.keys() & passage.pieces for number in self._by_piece[piece]}
        for number in sorted(due):
            rule = self._rules[number]
            for match in rule.pattern.finditer(passage.plain):
                yield rule, match

    def first(self, passage: Passage) -> re.Match[str] | None:
        return next((match for _, match in self.matches(passage)), None)


def _whole(cue: str) -> str:
    """The check on the left comes after the first letter, so that the engine can skip to that letter."""
    first, rest = (re.escape(part).replace("\\ ", " ") for part in (cue[0], cue[1:]))
    left = "(?<![a-z].)" if "a" <= cue[0] <= "z" else ""
    return first + left + rest + ("(?![a-z])" if "a" <= cue[-1] <= "z" else "")
