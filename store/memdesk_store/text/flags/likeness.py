"""Whether two texts say the same, in the same words or in others, or the opposite."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from memdesk_store.core.views import Span
from memdesk_store.text.flags import lexicon
from memdesk_store.text.flags.sameness import OPTIONAL_WORDS, says_the_same
from memdesk_store.text.flags.words import NUMBER, Word, is_choice, keys_of, label, read, span_of, weight
from memdesk_store.text.tokenizer import fold

_STOPS = re.compile(r"[.,;!。、](?:(?<=[。、])|(?<![./].)(?![!-~]))")  # not those of "!=" or "./build"
_PAST = re.compile(r"(?<!is )(?<!are )\b(?:[a-z]{3,}ed|went|took|met|saw|got|had|made|bought)\b|了|过")
_DAY = 86_400
# By their keys, which are stems.
_SECONDS = {
    "second": 1,
    "minut": 60,
    "hour": 3600,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "year": 365 * _DAY,
}
_LONGEST_VALUE = 3  # words
_LONGEST_STATEMENT = 30  # a longer text says several things, and denies somewhere what it affirms elsewhere
_LONGEST_CHANGE = 8  # so it contradicts only a copy of itself in which no more than this has changed
MOST_MISSING = max(2 * _LONGEST_CHANGE, OPTIONAL_WORDS)
"""How many of its keys a long text can have alone, and still have a likeness to another."""


@dataclass(frozen=True)
class Likeness:
    relation: Literal["same", "near", "contradicts"]
    span: Span | None = None  # in the first text: the words that differ


def compare(text: str, other: str) -> Likeness | None:
    if wording(text) == wording(other):
        return Likeness("same")
    return compare_words(text, read(text), other, read(other))


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing, commas and full stops."""
    return " ".join(_STOPS.sub(" ", fold(text)).split())


def compare_words(text: str, ours: list[Word], other: str, theirs: list[Word]) -> Likeness | None:
    pair = _Pair(ours, theirs)
    if not pair.shared:
        return None
    if says_the_same(text, ours, other, theirs):
        return Likeness("near")
    if pair.has_two_subjects() or pair.are_two_documents() or pair.is_converted():
        return None
    if (
        differing := pair.denied()
        or pair.rival_value()
        or _other_amount(text, ours, other, theirs)
        or pair.replaced_value(text)
        or pair.swapped()
        or pair.turned()
    ):
        return Likeness("contradicts", span_of(differing))
    return None


def is_long(words: list[Word]) -> bool:
    return (
        len(words) > _LONGEST_STATEMENT and weight(words[: 2 * _LONGEST_STATEMENT + 1]) > _LONGEST_STATEMENT
    )


def denials(words: list[Word]) -> list[list[Word]]:
    """The words under each "not"."""
    scopes = defaultdict(list)
    for word in words:
        if word.denial:
            scopes[word.denial].append(word)
    return list(scopes.values())


def _amount(words: list[Word]) -> int | None:
    """In a statement, the place of the first number that follows what it measures and has a unit."""
    if is_long(words):
        return None
    for place, (number, unit) in enumerate(pairwise(words)):
        if number.family == NUMBER and number is not label(words):
            return place if place and unit.clause == number.clause and unit.family != NUMBER else None
    return None


def measured(words: list[Word]) -> set[tuple[str, str]]:
    """Each of the two words before a statement's amount, with its unit: "refund" and "days"."""
    place = _amount(words)
    if not place:
        return set()
    unit = words[place + 1].key
    return {(word.key, "time" if unit in _SECONDS else unit) for word in words[:place][-2:]}


def rivals(ours: list[Word], theirs: list[Word]) -> list[Word]:
    """The words of `ours` for which `theirs` has an alternative, such as another day or number."""

    def stance(word: Word) -> tuple[str, bool] | None:
        """Two things can both be ruled out, but "not before 9" and "not before 10" are still two limits."""
        if word.family is None or (word.denial and word.family != NUMBER):
            return None
        return word.family, bool(word.denial)

    offered = set(map(stance, theirs)) - {None}
    return [
        word for word in ours if stance(word) in offered and not (is_choice(word) and word.lead == "like")
    ]


class _Pair:
    def __init__(self, ours: list[Word], theirs: list[Word]) -> None:
        self.ours, self.theirs = ours, theirs
        shortest = min(len(ours), len(theirs))
        head = tail = 0
        while head < shortest and ours[head].key == theirs[head].key:
            head += 1
        while tail < shortest - head and ours[-1 - tail].key == theirs[-1 - tail].key:
            tail += 1
        self.head, self.tail = head, tail
        self.our_middle, self.their_middle = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
        self.only_ours = _missing(self.our_middle, self.their_middle)
        self.only_theirs = _missing(self.their_middle, self.our_middle)
        self.shared = weight(ours) - weight(self.only_ours)

    def has_two_subjects(self) -> bool:
        """Whether the texts are about different things, such as Alice and Bob, or order 17 and order 18."""
        if not (self.only_ours and self.only_theirs):
            return False
        ours, theirs = self.only_ours[0], self.only_theirs[0]
        if ours is label(self.ours) and theirs is label(self.theirs):
            return True
        if _is_numbered(self.ours, self.only_ours) and _is_numbered(self.theirs, self.only_theirs):
            return True
        if _is_numbered(self.ours, self.our_middle) and _is_numbered(self.theirs, self.their_middle):
            return True  # one's number is the other's value
        if all(own.is_character and not (own.lead or own.family) for own in (ours, theirs)):
            return (
                ours in self.ours[:2] and theirs in self.theirs[:2]
            )  # a Chinese word is often two characters
        both_open = ours is self.ours[0] and theirs is self.theirs[0] and not self._opens_with_value()
        return both_open and (ours.family is None or ours.family != theirs.family)

    def _opens_with_value(self) -> bool:
        """As "is on the Gold tier" does, which leaves its subject out."""
        named = self.tail > 0 and self.ours[-self.tail].key in keys_of(lexicon.ATTRIBUTES)
        return named and bool(self.ours[0].lead and self.theirs[0].lead)

    def are_two_documents(self) -> bool:
        has_long = is_long(self.ours) or is_long(self.theirs)
        return has_long and max(weight(self.our_middle), weight(self.their_middle)) > _LONGEST_CHANGE

    def is_converted(self) -> bool:
        """Whether they differ in a length of time that is the same, as "14 days" and "two weeks" are."""
        ours, theirs = _seconds(self.only_ours), _seconds(self.only_theirs)
        return bool(ours and theirs and math.isclose(ours, theirs, rel_tol=0.02))

    def denied(self) -> list[Word]:
        """Our words that one side denies and the other affirms."""
        if scopes := unmatched_denials(self.ours, self.theirs):
            return scopes[0] if self._agree_apart_from([]) else []
        if (scopes := unmatched_denials(self.theirs, self.ours)) and self._agree_apart_from([]):
            keys = {word.key for word in scopes[0]}
            return [word for word in self.ours if word.key in keys]
        return []

    def rival_value(self) -> list[Word]:
        ours = rivals(self.only_ours, self.only_theirs)
        if ours and ours[0].family != NUMBER and ours[0].lead in ("", "like", "prefer") and len(ours) > 1:
            return []  # each has its own occasion: "coffee in the morning" and "tea in the evening"
        if ours and self._agree_apart_from(ours + rivals(self.only_theirs, self.only_ours)):
            return ours[:1] if self._denied_keys(self.ours) == self._denied_keys(self.theirs) else []
        return []

    def replaced_value(self, text: str) -> list[Word]:
        """One short stretch differs, in a place that holds a single value."""
        ours, theirs = self.our_middle, self.their_middle
        if not (self.only_ours and self.only_theirs and (self.head or self._opens_with_value())):
            return []
        first, other, before = ours[0], theirs[0], self.ours[: self.head]
        if max(weight(ours), weight(theirs)) > _LONGEST_VALUE or first.denial or other.denial:
            return []
        if any(word.lead not in ("", first.lead) for word in ours[1:] + theirs[1:]):
            return []  # more than one phrase differs
        if first.family and other.family and first.family != other.family:
            return []
        values = all(word.is_value or word.is_character for word in ours + theirs)
        if before and before[-1].key == "live":
            return ours if values or len(ours) == len(theirs) == 1 else []
        if first.lead != other.lead:
            return []
        one_word = len(ours) == len(theirs) == 1
        match first.lead:
            case "use":
                single = values or one_word
            case "prefer":
                single = (one_word or first.is_character) if self.tail else first.capital and other.capital
            case "is" if first.is_character:
                single = weight(before) >= 2
            case "is":
                single = values or any(word.key in keys_of(lexicon.ATTRIBUTES) for word in before[-3:])
            case "in" if first.is_character:
                single = self.tail > 0  # 在 also means "busy with", unless a verb follows the place
            case "":  # "has blood type A", but not "contact Ana"
                named = before[-1].key in keys_of(lexicon.ATTRIBUTES) and before[-1].start > 0
                single = named and values and not first.is_character
            case lead:
                named = self.tail > 0 and self.ours[-self.tail].key in keys_of(lexicon.ATTRIBUTES)
                events = _PAST.search(text, max(0, first.start - 60), first.end + 2)  # both can have happened
                single = lead != "like" and not events and (values or (one_word and named))
        return ours if single else []

    def swapped(self) -> list[Word]:
        """Two values have changed places, as in "Ana reports to Omar"."""
        ours, theirs = self.our_middle, self.their_middle
        if len(ours) < 2 or len(ours) != len(theirs):
            return []
        keys = [word.key for word in ours]
        if [keys[-1], *keys[1:-1], keys[0]] != [word.key for word in theirs]:
            return []
        first, last = ours[0], ours[-1]
        is_office = len(ours) == 3 and ours[1].key in keys_of(lexicon.ATTRIBUTES)  # "Ada's manager is Bob"
        if last.lead != theirs[-1].lead or (last.lead in ("is", "with") and not is_office):
            return []  # a passive, or a relation that holds both ways
        if len(ours) == 2:
            return ours if last.lead and first.lead != last.lead else []
        ordered = any(word.key in ("befor", "after") for word in ours[1:-1])
        return ours if ordered or (first.is_value and last.is_value) else []

    def turned(self) -> list[Word]:
        """The same words, but "to" where the other has "from"."""
        if self.our_middle or self.their_middle:
            return []
        pairs = zip(self.ours, self.theirs, strict=True)
        return [ours for ours, theirs in pairs if {ours.lead, theirs.lead} == {"to", "from"}]

    def _agree_apart_from(self, values: list[Word]) -> bool:
        """Whether the two are about one thing: little else differs, or one only says more."""
        families = {word.family for word in values}
        less, more = sorted(
            weight([word for word in only if word.family not in families])
            for only in (self.only_ours, self.only_theirs)
        )
        return less * 4 <= self.shared and more <= self.shared * 1.5

    @staticmethod
    def _denied_keys(words: list[Word]) -> set[str]:
        return {word.key for word in words if word.denial and word.family != NUMBER}


def _other_amount(text: str, ours: list[Word], other: str, theirs: list[Word]) -> list[Word]:
    """Our number, if theirs is another of the same unit for the same thing, however much else each adds.

    Two additions in one place are two cases, as in "30 days for shoes" and "60 days for sofas".
    """
    ours, theirs = _without_widening(ours), _without_widening(theirs)
    here, there = _amount(ours), _amount(theirs)
    if here is None or there is None or measured(ours).isdisjoint(measured(theirs)):
        return []
    our_keys, their_keys = ({word.key for word in words} for words in (ours, theirs))
    if ours[here].key in their_keys or theirs[there].key in our_keys:
        return []
    if any(word.denial for word in (*ours[: here + 1], *theirs[: there + 1])):
        return []
    if _PAST.search(text, 0, ours[here].start) and _PAST.search(other, 0, theirs[there].start):
        return []  # both can have happened
    is_one_case = _places(ours, here, their_keys).isdisjoint(_places(theirs, there, our_keys))
    return [ours[here]] if is_one_case else []


def _without_widening(words: list[Word]) -> list[Word]:
    """Leaves out "even for opened items" and the like."""
    starts = {word.clause: word.start for word in reversed(words) if word.key in keys_of(lexicon.WIDENING)}
    return [word for word in words if word.start < starts.get(word.clause, word.end)]


def _places(words: list[Word], number: int, shared: set[str]) -> set[tuple[str, str]]:
    """The neighbours of each affirmed word that is not shared. The number and its unit count as shared."""
    amount = number, number + 1
    keys = ["", *(NUMBER if place in amount else word.key for place, word in enumerate(words)), ""]
    own = (
        place
        for place, word in enumerate(words)
        if not (place in amount or word.key in shared or word.denial)
    )
    return {side for place in own for side in (("after", keys[place]), ("before", keys[place + 2]))}


def _is_numbered(words: list[Word], own: list[Word]) -> bool:
    """Whether it opens with a number of its own and has another value too: "worker 3 uses port 8003"."""
    first = own[0]
    opens = first is words[0] or (first is words[1] and first.start - words[0].end <= 2)
    return (
        opens
        and not first.key.isalpha()
        and not first.lead
        and any(word.is_value and word.start > first.end + 1 for word in own[1:])
    )


def _seconds(words: list[Word]) -> float | None:
    for number, unit in pairwise(words):
        if unit.key in _SECONDS and re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", number.key):
            return float(number.key) * _SECONDS[unit.key]
    return None


def _missing(words: list[Word], others: list[Word]) -> list[Word]:
    keys = {word.key for word in others}
    return [word for word in words if word.key not in keys]


def unmatched_denials(denying: list[Word], affirming: list[Word]) -> list[list[Word]]:
    """What one side denies while the other affirms most of it, and denies none of it."""
    scopes = denials(denying)
    if not scopes:
        return []
    denied = {word.key for word in affirming if word.denial}
    affirmed = {word.key for word in affirming if not word.denial}
    return [
        scope
        for scope in scopes
        if not any(word.key in denied for word in scope)
        and sum(word.key in affirmed for word in scope) * 3 >= len(scope) * 2
    ]
