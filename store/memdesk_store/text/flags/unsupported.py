"""Evidence that can be shown not to bear a memory out.

People paraphrase and translate, so missing words show little. Each rule needs a stretch of the evidence that
is plainly about the same thing, or evidence that plainly states nothing.
"""

import re
from collections import defaultdict
from functools import cached_property
from itertools import islice

from memdesk_store.core.views import Flag
from memdesk_store.text.flags import lexicon
from memdesk_store.text.flags.evidence import substance
from memdesk_store.text.flags.likeness import denials, rivals
from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.words import NUMBER, Word, is_english, keys_of, span_of, weight

_LONG = 7  # words. A paraphrase of this many keeps at least one of them
_ROOT = 4  # words that begin with this many of the same letters count as one
_MOST_BESIDE = 3  # words that a memory or a clause may have alone, and still be about the same
_MOST_EXAMINED = 50  # clauses, and numbers
_DATE = re.compile(r"(?:19|20)\d\d(?:[-/].*)?")
_AMOUNTS = frozenset({"percent", "dollar", "euro", "yuan", "gbp"})
_IN_WORDS = re.compile(r"\b(?:half|quarter|third|fifth|tenth|grand|fiver|tenner|million|free)\b|[半折成]")
_EXCESS = re.compile(r"\b(?:too|less|fewer) $|太$")
_INQUIRY = re.compile(
    r"\W*(?:how (?:much|many|long|do|does|can)|(?:what|where|when|which|who)(?:'s| is| are| do| does| can))"
    r"\b[^.!?,;—]*\?\W*"
)
_SPEAKER = re.compile(r"\b(?:i|me|we|us|both|too|also)\b|我们|[也都和]")
_UNREAL = re.compile(r"\b(?:if|unless|used to|was|were|too|why)\b|\?|如果|以前|曾")
_KANA = re.compile("[\u3040-\u30ff]")
_PUT_UP_WITH = frozenset({"stand", "bear"})


def unsupported(text: Passage, evidence: Passage, claimed: list[Word], said: list[Word]) -> Flag | None:
    """`claimed` and `said` are the words of the text and of its evidence."""
    if not claimed:
        return None
    reading = _Reading(text, evidence, claimed, said)
    for reason, rule in (
        ("The evidence gives another number.", reading.other_number),
        ("The evidence gives no such amount.", reading.invented_amount),
        ("The evidence says the opposite.", reading.affirmed),
        ("The evidence says the opposite.", reading.denied),
        ("The evidence names something else here.", reading.other_value),
        ("The evidence says this of somebody else.", reading.of_another),
        ("The evidence states nothing: it only greets, agrees or asks.", reading.nothing_stated),
        ("None of this is in the evidence.", reading.nothing_shared),
    ):
        if words := rule():
            return Flag("unsupported", reason, span_of(words))
    return None


class _Reading:
    """Each rule returns the memory's words that it speaks against, or none."""

    def __init__(self, text: Passage, evidence: Passage, claimed: list[Word], said: list[Word]) -> None:
        self.text, self.evidence, self.claimed, self.said = text, evidence, claimed, said
        self.claimed_keys, self.said_keys = _keys(claimed), _keys(said)
        self.core = substance(claimed)
        self.absent = [word for word in self.core if word.key not in self.said_keys]
        clauses = defaultdict(list)
        for word in said:
            clauses[word.clause].append(word)
        related = (clause for clause in clauses.values() if not self.claimed_keys.isdisjoint(_keys(clause)))
        self.clauses = list(islice(related, _MOST_EXAMINED))

    def other_number(self) -> list[Word]:
        """Another number of the same thing, or in the same place."""
        offered = [each for each in _numbers(self.said) if each[1].key not in self.claimed_keys]
        for before, number, after in _numbers(self.claimed):
            if number not in self.absent or any(_are_one(number, other) for _, other, _ in offered):
                continue
            for their_before, other, their_after in offered:
                # A date is often worked out from "yesterday", so only another date speaks against it.
                if bool(_DATE.fullmatch(number.key)) == bool(_DATE.fullmatch(other.key)) and (
                    after == their_after if after and their_after else before and before == their_before
                ):
                    return [number]
        return []

    def invented_amount(self) -> list[Word]:
        """A price or a percentage, where the evidence has no number at all."""
        if any(word.family == NUMBER for word in self.said) or _IN_WORDS.search(self.evidence.plain):
            return []
        found = (
            number
            for before, number, after in _numbers(self.claimed)
            if not _AMOUNTS.isdisjoint((before, after))
        )
        return list(islice(found, 1)) if self._in_one_language() else []

    def affirmed(self) -> list[Word]:
        """What the memory denies, where a clause says just that and the evidence denies nothing."""
        if denials(self.said):
            return []
        for scope in denials(self.claimed)[:_MOST_EXAMINED]:
            for clause in self.clauses:
                # A further word may be a denial of its own: "gave up meat", "meat upsets me".
                further = [word for word in clause if word.key not in self.claimed_keys]
                is_bare = not further or (len(scope) > 1 and further == clause[-1:])
                if is_bare and _keys(scope) <= _keys(clause) and self._is_plain(clause):
                    return scope
        return []

    def denied(self) -> list[Word]:
        """What the memory affirms, where one clause has nearly all of it and denies it."""
        if any(word.denial for word in self.core):
            return []
        wanted = _keys(self.core)
        affirmed = _keys([word for word in self.said if not word.denial])
        passed_over = keys_of(lexicon.REPORTING) | _PUT_UP_WITH
        for clause in self.clauses:
            scopes, found = denials(clause), wanted & _keys(clause)
            if len(scopes) != 1 or self.core[0].key not in found or len(found) * 4 < len(wanted) * 3:
                continue
            # "Cannot get enough jazz" denies "enough", and "no flights before noon" only some flights.
            denied = [word for word in scopes[0] if word.key not in passed_over]
            further = [word for word in denied if word.key not in wanted]
            is_bare = not further or (len(denied) > 2 and further == denied[-1:])
            if denied and is_bare and affirmed.isdisjoint(_keys(denied)) and self._is_plain(clause):
                return [word for word in self.core if word.key in _keys(denied)]
        return []

    def other_value(self) -> list[Word]:
        """One value is absent, and a clause that has much of the rest names an alternative to it."""
        if weight(self.absent) > min(_MOST_BESIDE, 1.5 + weight(self.core) // 3):
            return []
        has_number = any(word.family == NUMBER for word in self.claimed)
        for clause in self.clauses:
            other = [word for word in clause if word.key not in self.claimed_keys and not word.denial]
            for value in self.absent if weight(other) <= _MOST_BESIDE else ():
                if value.denial or value.family == NUMBER or (has_number and value.family):  # maybe a unit
                    continue
                offered = rivals(other, [value]) or [w for w in other if self._takes_place(w, value)]
                if offered and self._stands_by(offered[0], other) and self._is_plain(clause):
                    return [value]
        return []

    def of_another(self) -> list[Word]:
        """All of it stands in a clause about "my sister", of whom the memory says nothing."""
        relations = keys_of(lexicon.RELATIONS)
        if self.absent or not relations.isdisjoint(self.claimed_keys) or len(self.clauses) != 1:
            return []
        [clause] = self.clauses
        opening = self.evidence.plain[clause[0].clause : clause[0].start].strip()
        is_theirs = opening in ("my", "我", "我的") and not relations.isdisjoint(_keys(clause[:2]))
        joins_in = _SPEAKER.search(self.evidence.plain, clause[0].start)
        return (
            self.core if is_theirs and not joins_in and self.claimed[0].key not in _keys(clause[:2]) else []
        )

    def nothing_stated(self) -> list[Word]:
        if weight(self.absent) * 2 <= weight(self.core):
            return []
        is_courtesy = self.said_keys <= keys_of(lexicon.COURTESIES) and (
            self.evidence.has_chinese or self.evidence.text.isascii()
        )
        return self.absent if is_courtesy or _INQUIRY.fullmatch(self.evidence.plain) else []

    def nothing_shared(self) -> list[Word]:
        if len(self.absent) < len(self.core) or weight(self.core) < _LONG or not self._in_one_language():
            return []
        roots = {word.key[:_ROOT] for word in self.said}
        return self.core if roots.isdisjoint(word.key[:_ROOT] for word in self.core) else []

    def _takes_place(self, name: Word, value: Word) -> bool:
        """Whether both are names, after the same word: "lives in Madrid" and "I live in Lisbon"."""
        are_names = all(w.capital or (w.is_character and w.lead in ("in", "live")) for w in (name, value))
        if not are_names or name.lead != value.lead or name.family or value.family:
            return False
        before = [
            next((word.key for word in reversed(words) if word.end <= own.start), None)
            for words, own in ((self.said, name), (self.claimed, value))
        ]
        if name.is_character:  # no capital marks a name, so it must follow "lives"
            return before == ["live", "live"]
        return name.lead in ("in", "is", "use", "live") and before[0] is not None and before[0] == before[1]

    def _stands_by(self, offered: Word, other: list[Word]) -> bool:
        """Whether the speaker means the alternative, and is not complaining of it: "long replies bore me"."""
        following = [word for word in other if word.start > offered.start]
        if _EXCESS.search(self.evidence.plain, max(0, offered.start - 6), offered.start):
            return False
        return not (following and "like" in self.claimed_keys)

    def _is_plain(self, clause: list[Word]) -> bool:
        """Whether it is a statement about the present, in a language whose denials are known."""
        start, end = clause[0].clause, clause[-1].end
        wording = self.evidence.plain[start : end + 1]
        return not _UNREAL.search(wording) and (self.evidence.has_chinese or self._is_english)

    @cached_property
    def _is_english(self) -> bool:
        return is_english(self.evidence.text)

    def _in_one_language(self) -> bool:
        text, evidence = self.text, self.evidence
        if text.has_chinese or evidence.has_chinese:
            both = text.has_chinese and evidence.has_chinese
            return both and bool(_KANA.search(text.text)) == bool(_KANA.search(evidence.text))
        return is_english(text.text) and self._is_english


def _keys(words: list[Word]) -> set[str]:
    return {word.key for word in words}


def _numbers(words: list[Word]) -> list[tuple[str, Word, str]]:
    """Each number, between the keys of its neighbours in the clause. Not "one", nor "twenty-five"."""
    found = []
    for place, word in enumerate(words):
        if word.family != NUMBER or word.key == "1":
            continue
        sides = words[max(0, place - 1) : place], words[place + 1 : place + 2]
        before, after = (side[0] if side and side[0].clause == word.clause else None for side in sides)
        if not any(neighbour and neighbour.family == NUMBER for neighbour in (before, after)):
            found.append((before.key if before else "", word, after.key if after else ""))
    return found[:_MOST_EXAMINED]


def _are_one(number: Word, other: Word) -> bool:
    """1.200 may be 1,200, and 3 may be 15:00."""
    ours, theirs = (re.sub(r"\D", "", word.key)[:20] for word in (number, other))
    on_a_clock = number.key.isdigit() and other.key.isdigit() and max(len(ours), len(theirs)) <= 2
    return ours == theirs or (
        on_a_clock and abs(int(ours) - int(theirs)) == 12 and min(int(ours), int(theirs)) < 12
    )
