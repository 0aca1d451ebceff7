"""Whether two texts say the same, in the same words or in others, or the opposite."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from memdesk_store.core.views import Span
from memdesk_store.text.flags import lexicon
from memdesk_store.text.flags.sameness import says_the_same
from memdesk_store.text.flags.words import NUMBER, Word, is_choice, keys_of, label, read, span_of, weight
from memdesk_store.text.tokenizer import fold

_STOPS = re.compile(r"(?<![./])[.,;!](?![!-~])|[。、]")  # not those of "!=" or "./build"
_PAST = re.compile(r"(?<!is )(?<!are )\b(?:[a-z]{3,}ed|went|took|met|saw|got|had|made|bought)\b|了|过")
_LONGEST_VALUE = 3  # words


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
    if not pair.shared or pair.has_two_subjects():
        return None
    if says_the_same(text, ours, other, theirs):
        return Likeness("near")
    if (
        differing := pair.denied()
        or pair.rival_value()
        or pair.replaced_value(text)
        or pair.swapped()
        or pair.turned()
    ):
        return Likeness("contradicts", span_of(differing))
    return None


def denials(words: list[Word]) -> list[list[Word]]:
    """The words under each "not"."""
    scopes = defaultdict(list)
    for word in words:
        if word.denial:
            scopes[word.denial].append(word)
    return list(scopes.values())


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
        both_open = ours is self.ours[0] and theirs is self.theirs[0]
        return both_open and (ours.family is None or ours.family != theirs.family)

    def denied(self) -> list[Word]:
        """Our words that one side denies and the other affirms."""
        if scopes := _unmatched_denials(self.ours, self.theirs):
            return scopes[0] if self._agree_apart_from([]) else []
        if (scopes := _unmatched_denials(self.theirs, self.ours)) and self._agree_apart_from([]):
            keys = {word.key for word in scopes[0]}
            return [word for word in self.ours if word.key in keys]
        return []

    def rival_value(self) -> list[Word]:
        ours = rivals(self.only_ours, self.only_theirs)
        if ours and self._agree_apart_from(ours + rivals(self.only_theirs, self.only_ours)):
            return ours[:1] if self._denied_keys(self.ours) == self._denied_keys(self.theirs) else []
        return []

    def replaced_value(self, text: str) -> list[Word]:
        """One short stretch differs, in a place that holds a single value."""
        ours, theirs = self.our_middle, self.their_middle
        if not (self.head and self.only_ours and self.only_theirs):
            return []
        first, other, before = ours[0], theirs[0], self.ours[: self.head]
        if max(weight(ours), weight(theirs)) > _LONGEST_VALUE or first.denial or other.denial:
            return []
        if any(word.lead not in ("", first.lead) for word in ours[1:] + theirs[1:]):
            return []  # more than one phrase differs
        if first.family and other.family and first.family != other.family:
            return []
        values = all(word.is_value or word.is_character for word in ours + theirs)
        if before[-1].key == "live":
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
            case "":
                single = False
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


def _missing(words: list[Word], others: list[Word]) -> list[Word]:
    keys = {word.key for word in others}
    return [word for word in words if word.key not in keys]


def _unmatched_denials(denying: list[Word], affirming: list[Word]) -> list[list[Word]]:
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
