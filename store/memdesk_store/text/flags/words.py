"""Reading a text as the words that carry its meaning. No text is cached, since any may be erased."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from memdesk_store.core.views import Span
from memdesk_store.text.flags import lexicon
from memdesk_store.text.tokenizer import fold, stems

NUMBER = "number"
_IDEOGRAPHS = "\u2e80"  # scripts from here up are read by the character
_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_FIGURE = re.compile(r"(-?\d{1,15}(?:,\d{3}){0,5}(?:\.\d{1,6})?)(?::(\d\d))? ?(am|pm|k|万|st|nd|rd|th)?")
_ONLY_ENGLISH = re.compile(r"\b(?:I|[Tt]he|[Mm]y|[Yy]ou|[Pp]lease|and|with)\b")
_ENDS = frozenset(".,;!?\n。()-—")


@dataclass(slots=True)
class Word:
    key: str  # shared by its inflections and synonyms
    start: int
    end: int
    family: str | None  # the set of alternatives that the word belongs to
    lead: str  # what introduced it: "is", "in", "use", "prefer"...
    denial: int  # 0, or a number shared by the words under one "not"
    capital: bool
    clause: int  # where its clause starts: after the last stop, comma or "but"

    @property
    def is_character(self) -> bool:
        return self.key >= _IDEOGRAPHS

    @property
    def is_value(self) -> bool:
        """A number, a name, a code or one of several alternatives."""
        return self.family is not None or self.capital or not self.key.isalpha()


class _Tables(NamedTuple):
    token: re.Pattern[str]
    leads: dict[str, str]
    keys: dict[str, str]
    opposites: dict[str, str]
    families: dict[str, str]
    small: frozenset[str]  # the spellings that may be no word of their own


def folded(text: str) -> str:
    """Lower case with plain letter forms, and as long as `text`, so that spans carry over."""
    if text.isascii():
        return text.lower()
    forms = ((character, fold(character)) for character in set(text))
    return text.translate({ord(old): new for old, new in forms if len(new) == 1} | {0x2019: "'"})


@cache
def keys_of(words: frozenset[str]) -> frozenset[str]:
    """The keys of a word list from the lexicon."""
    return frozenset(_tables().keys.get(stem, stem) for stem in stems(list(words)))


def is_choice(word: Word) -> bool:
    return word.family is not None and word.family.startswith("choice")


def label(words: list[Word]) -> Word | None:
    """The number or code at the start that says which thing is meant: "order 17 is late", "user 4 left"."""
    for place, word in enumerate(words[:3]):
        if word.key.isalpha() or word.lead:
            continue
        following = words[place + 1 : place + 2]
        if following and following[0].family is not None and not following[0].lead:
            return None  # a unit
        named = words[place - 1].key in keys_of(lexicon.LABELS) if place else word.start > 0
        if (
            place and following and following[0].lead == "is"
        ):  # "service 12 is", but not "Java 17 is required"
            named |= "." not in word.key and following[0].key not in keys_of(lexicon.CHOSEN)
        return word if named and (following or place == 1) else None
    return None


def is_english(text: str) -> bool:
    """Whether enough of its words are ones that the lexicon knows. Other languages share only a few."""
    if _ONLY_ENGLISH.search(text):
        return True
    spellings = re.findall(r"[^\W\d_]+(?:n't)?", folded(text))
    tables = _tables()
    known = sum(
        spelling.isascii()
        and (
            spelling in lexicon.FILLER
            or spelling in lexicon.DENIALS
            or spelling in tables.leads
            or spelling.endswith("n't")
            or stem in tables.keys
            or stem in tables.opposites
        )
        for spelling, stem in zip(spellings, stems(spellings), strict=True)
    )
    return known * 3 > len(spellings)


def weight(words: list[Word]) -> float:
    """A count of words, in which a Chinese character is half a word."""
    return sum([0.5 if word.key >= _IDEOGRAPHS else 1 for word in words])


def span_of(words: list[Word]) -> Span:
    return Span(words[0].start, words[-1].end)


def read(text: str) -> list[Word]:
    token, leads, keys, opposites, families, small = _tables()
    matches = list(token.finditer(folded(text)))
    spellings = [match[0] for match in matches]
    distinct = list(set(spellings))
    stem_of = dict(zip(distinct, stems(distinct), strict=True))
    words: list[Word] = []
    lead, denial, clause, opening, comparing = "", 0, 0, 0, False
    for place, spelling in enumerate(spellings, 1):
        if spelling in small or "'" in spelling:
            if spelling in lexicon.FILLER and not (
                spelling in lexicon.ALSO_NAMES
                and len(words) > clause
                and text[matches[place - 1].start()].isupper()
            ):
                continue
            if spelling in _ENDS or spelling in lexicon.BREAKS:
                lead, denial, clause, opening, comparing = "", 0, len(words), matches[place - 1].end(), False
                continue
            if spelling in lexicon.DENIALS or spelling.endswith("n't") or (comparing and spelling == "over"):
                denial = 0 if lexicon.IDIOMS.intersection(spellings[place : place + 1]) else place
                continue
            if spelling in leads and not (spelling == "on" and _ends_clause(spellings, place)):
                lead = leads[spelling]
                continue

        stem, (start, end) = stem_of[spelling], matches[place - 1].span()
        key, denied = keys.get(stem, stem), denial
        if stem in opposites:
            key, denied = opposites[stem], 0 if denial else place
            denial = denied if key in ("like", "allow") else denial  # these two pass it on to their object
        if key == "allow" and denied and lead == "is":  # "pets are forbidden" denies the pets
            for word in words[clause:]:
                word.denial = denied
            clause = len(words)
        family = families.get(key)
        is_plain = spelling < _IDEOGRAPHS and spelling.isalpha() and spelling not in lexicon.NUMBERS
        if family is None and not is_plain and (number := _number(spelling)):
            key, family = number, NUMBER
        capital = text[start].isupper()
        if capital and spelling in lexicon.SIZES:
            family = "size"
        is_name = capital and (start > 0 or family is None)
        words.append(Word(key, start, end, family, lead, denied, is_name, opening))
        if key == "like":
            comparing = True
            lead = "prefer" if stem == "prefer" or spelling[0] in "偏更" else key
        elif key in ("use", "live"):
            lead = key
        elif not capital and key < _IDEOGRAPHS:  # a name may run on for several words
            lead = ""
    return words


def _ends_clause(spellings: list[str], place: int) -> bool:
    return place == len(spellings) or spellings[place] in _ENDS


def _number(spelling: str) -> str | None:
    """One spelling for 5,000, 5k and 五千, and for 3 pm and 15:00."""
    first = spelling[0]
    if first.isdigit() or first == "-":
        figure = _FIGURE.fullmatch(spelling)
        return _figure(*figure.groups()) if figure else spelling
    if first in _DIGITS or first == "十":
        return None if spelling.strip("零一二三四五六七八九两十百千万") else str(_chinese_number(spelling))
    if spelling in lexicon.NUMBERS:
        return str(lexicon.NUMBERS[spelling])
    return None


def _figure(digits: str, minutes: str | None, suffix: str | None) -> str:
    if not minutes and not suffix:  # as written, since version 3.10 is not 3.1
        return digits.replace(",", "").removesuffix(".00").removesuffix(".0")
    value = Decimal(digits.replace(",", "")) * {"k": 1000, "万": 10_000}.get(suffix or "", 1)
    if suffix in ("am", "pm"):
        value = value % 12 + (12 if suffix == "pm" else 0)
    return f"{value.normalize():f}" + (f":{minutes}" if minutes and minutes != "00" else "")


def _chinese_number(spelling: str) -> int:
    total = digits = 0
    for character in spelling:
        if character in _DIGITS:
            digits = digits * 10 + _DIGITS[character]
        elif character == "万":
            total, digits = (total + digits) * _POWERS[character], 0
        else:
            total, digits = total + (digits or 1) * _POWERS[character], 0
    return total + digits


@cache
def _tables() -> _Tables:
    def first_of_each(groups: list[list[str]], skip: int = 0) -> dict[str, str]:
        return {word: group[0] for group in groups for word in group[skip:]}

    alternatives = {
        f"{name} {number}": [stems(member.split()) for member in family.split(",")]
        for name, families in (("rival", lexicon.RIVALS), ("choice", lexicon.CHOICES))
        for number, family in enumerate((*families, "on, off") if name == "rival" else families)
    }
    synonyms = [stems(group.split()) for group in lexicon.SYNONYMS]
    keys = first_of_each(synonyms + [member for members in alternatives.values() for member in members])
    opposites = first_of_each([stems(group.split()) for group in lexicon.OPPOSITES], skip=1)
    leads = first_of_each([group.split() for group in lexicon.LEADS])
    families = {member[0]: name for name, members in alternatives.items() for member in members}

    known = (*keys, *opposites, *leads, *lexicon.FILLER, *lexicon.DENIALS, *lexicon.BREAKS)
    phrases = sorted((word for word in known if word >= _IDEOGRAPHS and len(word) > 1), key=len, reverse=True)
    letter = r"[^\W\u2e80-\U0010ffff]"
    numerals = "一二三四五六七八九两十"
    token = re.compile(
        r"(?! )(?:"  # which spares each space the alternatives
        r"[a-z]++(?:(?<=n)'t|(?![\w.@/+#-]))|'(?<=\w')(?:[sdm]|re|ve|ll)\b"
        r"|(?:(?<![\w-])-)?\d++(?:[.:/-]\d+|,\d{3}(?!\d))*+(?: ?[ap]m\b|k\b|万|(?:st|nd|rd|th)\b)?+"
        r"(?![a-z]{1,3}\d|[_@])"
        rf"|{letter}+(?:(?:[.@/]|-(?=\d)){letter}+)*(?:\+\+|#)?"
        r"|[.,;!?\n():=<>$€£¥%—]|-(?= )"
        rf"|(?=[{''.join({phrase[0] for phrase in phrases})}])(?:{'|'.join(phrases)})"
        rf"|[{numerals}][{numerals}零百千万]{{0,15}}|[\u2600-\u27bf。\u3040-\ud7ff\U0001f300-\U0003ffff])"
    )
    small = frozenset({*lexicon.FILLER, *_ENDS, *lexicon.BREAKS, *lexicon.DENIALS, *leads, "over"})
    return _Tables(token, leads, keys, opposites, families, small)
