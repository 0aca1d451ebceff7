"""Recognising a person's names, and quotations of given texts, in other text."""

import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from hashlib import sha256
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple

from memdesk_store.text.accents import MARKS, base_letters, unaccented
from memdesk_store.text.escapes import unescape
from memdesk_store.text.support import Range, sentences
from memdesk_store.text.tokenizer import CJK, STOP_WORDS, searchable

Phrase = tuple[str, ...]

REDACTED = "[redacted]"

# Lengths in characters, where a CJK character counts as a short word.
PASSAGE = 40  # this much of a longer text is a quotation of it
TELLING = 16  # a sentence shorter than this turns up elsewhere by chance
_CONTEXT = 60  # shown on each side of a find

# A short text that has only these words and stop words says nothing about anybody.
_REPLIES = frozenset(
    """yes no not never yeah yep nope ok okay sure right correct true false fine good great please thanks
    thank hello hi bye sorry always maybe done agreed exactly course all both none again too so very much don
    won isn ja nein oui non si 不 好 对 行 嗯 没 谢 可 以 要""".split()  # noqa: SIM905
)

_JSON_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_SEPARATORS = r"\s()./\u2010-\u2015-"
_NUMBER = re.compile(rf"\(?\+?[\d(][\d{_SEPARATORS}]{{5,}}\d")
_GAP = f"[{_SEPARATORS}]{{0,3}}"
_TELEPHONE_DIGITS = 10
_LETTER = rf"[^\W_{CJK}]"
_MARK = f"(?-i:[{MARKS}])"  # with case ignored, one of them would match the Greek letter iota
_WORD = re.compile(rf"[{CJK}]|{_LETTER}+(?:[{MARKS}]+{_LETTER}*)*")
_ASCII_WORD = re.compile("[a-z0-9]+")
_CJK_WORD = re.compile(f"[{CJK}]")
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|[\n。！？；]")
_LINE_BREAK = r"(?:\r?\n(?:> ?)*+|<br ?/?>)"
_NO_END = re.compile(
    r"(?<=\b[A-Z])\.(?= [^\W\d])"  # the stop after an initial
    rf"|(?<=,){_LINE_BREAK}|(?<=\w){_LINE_BREAK}(?=[a-z])"
    rf"|(?<=[^\n]{{49}}\w){_LINE_BREAK}(?=\w)(?!\w+[:.)] )"  # a wrapped line, but no speaker or list item
)
_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|tr|td|h[1-6])\b[^<>]{0,200}>", re.IGNORECASE)
_CHUNK = re.compile(rf"[^\s{CJK}]+")


class Found(NamedTuple):
    """A name or a quotation, and where it stands in a text."""

    start: int
    end: int
    phrase: Phrase | None  # None for a name

    @property
    def is_telling(self) -> bool:
        """Whether it is unlikely to stand in someone else's text by chance."""
        return self.phrase is None or _length(self.phrase) >= TELLING or self.is_code

    @property
    def is_code(self) -> bool:
        """Whether it is a key, a card number or the like."""
        return self.phrase is not None and _is_code(self.phrase)


class MentionMatcher:
    """Matching ignores case and accents; for quotations also punctuation, spacing and line breaks.

    `mention_filter` must let through whatever this finds.
    """

    def __init__(
        self,
        names: Iterable[str] = (),
        texts: Iterable[str] = (),
        unless_in: Iterable[str] = (),
        *,
        merged: Iterable[str] = (),
        other_sources: Iterable[str] = (),
    ) -> None:
        """Wording that `unless_in` shares with `texts` is no quotation, except for codes and long numbers.

        The `merged` texts are sought too, but not for what they have from `other_sources`.
        """
        names, texts = list(names), list(texts)
        shared = {phrase for text in unless_in for phrase in _passages(text)}
        self.phrases = {p for text in texts for p in (*(_passages(text) - shared), *_codes(text))}
        theirs = "\n".join(f" {' '.join(words_of(text))} " for text in other_sources)
        mixed = {p for text in merged for p in (*(_passages(text) - shared), *_codes(text))}
        self.phrases |= {phrase for phrase in mixed if f" {' '.join(phrase)} " not in theirs}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for phrase in self.phrases:
            self._lengths[phrase[0]].add(len(phrase))
        self._openings = {phrase[:2] for phrase in self.phrases}
        self.names = _spellings(names)
        self._name_parts = re.compile("|".join(map(_pattern, self.names)), re.IGNORECASE)

    def __bool__(self) -> bool:
        """Whether there is anything to look for."""
        return bool(self.names or self.phrases)

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of the names and phrases sought. A short text can be guessed from it, so never store it."""
        return sha256(ascii([self.names, sorted(self.phrases)]).encode()).digest()

    @cached_property
    def _whole_names(self) -> re.Pattern[str]:
        """A pattern for the names as whole words. It is slow, so it is compiled only when a text needs it."""
        return re.compile("|".join(map(_whole, self.names)), re.IGNORECASE)

    def find(self, text: str) -> list[Found]:
        """Search the text with its escapes decoded and, since `C:\\new` only looks escaped, as it stands."""
        found, plain = self._find_as_written(text), unescape(text)
        if plain.text == text:
            return found
        for start, end, phrase in self._find_as_written(plain.text):
            found.append(Found(plain.in_original(start), plain.in_original(end), phrase))
        return sorted(dict.fromkeys(found), key=lambda hit: hit.start)

    def _find_as_written(self, text: str) -> list[Found]:
        found = []
        if self.names and self._name_parts.search(unaccented(text)):
            found = [Found(*match.span(), None) for match in self._whole_names.finditer(base_letters(text))]
        words = words_of(text) if self.phrases else ()
        if self._openings.isdisjoint(chain(zip(words), pairwise(words))):
            return found
        hits = [
            (first, phrase)
            for first, word in enumerate(words)
            for length in self._lengths.get(word, ())
            if (phrase := words[first : first + length]) in self.phrases
            and (phrase == words or not _is_one_short_word(phrase))
        ]
        spans = [match.span() for match in _WORD.finditer(text)] if hits else []
        found += [Found(spans[first][0], spans[first + len(phrase) - 1][1], phrase) for first, phrase in hits]
        return sorted(found, key=lambda hit: hit.start)

    def redact(self, text: str) -> str:
        """Return the text with every name and quotation replaced."""
        return redacted(text, self.find(text))


def redacted(text: str, finds: Iterable[Found], *, sentences: bool = False) -> str:
    """Return the text with what was found replaced or, with `sentences`, each sentence that holds any."""
    spans = [(found.start, found.end) for found in finds]
    pieces: list[str] = []
    position = 0
    for start, end in sorted(_widened(text, spans) if sentences and spans else spans):
        if not pieces or text[position:start].strip():
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def excerpt(text: str, start: int = 0, end: int = _CONTEXT, context: int = _CONTEXT) -> str:
    """Return a stretch of a text, by default its opening, with some characters on each side."""
    start, end = max(0, start - context), end + context
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def is_small_talk(text: str) -> bool:
    """Return whether a text, such as "No, thanks", says nothing about anybody."""
    return _is_small_talk(words_of(text))


def _widened(text: str, spans: list[Range]) -> Iterator[Range]:
    """Each span with the whole of the sentences that it touches. In JSON, a sentence ends with its string."""
    parts = [found.span(1) for found in _JSON_STRING.finditer(text)] if _is_json(text) else [(0, len(text))]
    plain = _NO_END.sub(lambda found: " " * len(found[0]), text)  # each keeps its length, and so the spans
    plain = _BLOCK_TAG.sub(lambda found: "\n" * len(found[0]), plain)
    whole = [(first + a, first + b) for first, last in parts for a, b in sentences(plain[first:last])]
    starts, ends = [start for start, _ in whole], [end for _, end in whole]
    for start, end in spans:
        touched = whole[bisect_right(ends, start) : bisect_left(starts, end)]
        yield (min(start, touched[0][0]), max(end, touched[-1][1])) if touched else (start, end)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _spellings(names: Iterable[str]) -> list[str]:
    """The names without accents, longest first. Korean and Japanese letters can be written in two ways."""
    forms = (unicodedata.normalize(form, name) for name in names for form in ("NFC", "NFD"))
    found = {unaccented(form).strip() or form for form in forms}
    return sorted(found, key=lambda name: (-len(name), name))


def _with_marks(word: str) -> str:
    """A pattern for a word in which any letter may be followed by its accents."""
    return "".join(f"{re.escape(letter)}{_MARK}*+" for letter in word)


def digits_of(name: str) -> str:
    """Return the digits of a name that is a number, and nothing for any other."""
    return "".join(filter(str.isdigit, name.replace("(0)", ""))) if _NUMBER.fullmatch(name) else ""


def _pattern(name: str, spelled: Callable[[str], str] = re.escape) -> str:
    """A number is found however its digits are grouped, and a name across a line break."""
    if not (digits := digits_of(name)):
        return r"\s+".join(map(spelled, name.split()))
    if len(digits) < _TELEPHONE_DIGITS or not name.lstrip("(").startswith(("+", "0")):
        return "[+(]?" + _GAP.join(digits)
    # A telephone number has a leading 0 at home, where from abroad it has a country code of up to 3 digits.
    if name.lstrip("(").startswith("+") or digits.startswith("00"):
        digits = digits.removeprefix("00")
        splits = [(_GAP.join(digits[:length]), digits[length:]) for length in (1, 2, 3)]
        forms = [f"(?:00)?{code}{_GAP}(?:0{_GAP})?{_GAP.join(rest)}" for code, rest in splits]
        forms += [_GAP.join(f"0{rest}") for _, rest in splits]
    else:
        forms = [_GAP.join(digits), rf"(?:\+|00)\d{{1,3}}{_GAP}(?:0{_GAP})?{_GAP.join(digits[1:])}"]
    return f"[+(]?(?:{'|'.join(forms)})"


def _whole(name: str) -> str:
    """`ann@example.com` is not in `joann@example.com`, nor in `ann@example.com.au`. CJK has no word gaps."""
    before = "" if _CJK_WORD.match(name[0]) else f"(?<!{_LETTER})(?<!{_MARK})"
    after = "" if _CJK_WORD.match(name[-1]) else f"(?!{_LETTER})"
    if "@" in name:
        before, after = before + r"(?<![A-Za-z0-9][._+-])", after + r"(?![.-][A-Za-z0-9])"
    return before + _pattern(name, _with_marks) + after


def words_of(text: str) -> Phrase:
    """Return the words of a text as quotations are compared."""
    if text.isascii():
        return tuple(_ASCII_WORD.findall(text.lower()))
    return tuple(word.lower() if word.isascii() else searchable(word) for word in _WORD.findall(text))


def _length(words: Iterable[str]) -> int:
    return sum(4 if _CJK_WORD.match(word) else len(word) + 1 for word in words)


def _passages(text: str) -> set[Phrase]:
    """Each run of words just long enough to be a quotation, each short sentence, and a short whole."""
    words = words_of(text)
    sentences = (words_of(sentence) for part in _prose(text) for sentence in _SENTENCE_END.split(part))
    passages = {
        sentence
        for sentence in sentences
        if TELLING <= _length(sentence) < PASSAGE and not _is_small_talk(sentence)
    }
    if words and _length(words) < PASSAGE and not _is_small_talk(words):
        passages.add(words)
    sizes = [_length([word]) for word in words]
    end = length = 0
    for start, size in enumerate(sizes):
        while end < len(words) and length < PASSAGE:
            length += sizes[end]
            end += 1
        if length >= PASSAGE:
            passages.add(words[start:end])
        length -= size
    return passages


def _prose(text: str) -> list[str]:
    """The text and, if it is JSON, each of its strings that has several words."""
    strings = _JSON_STRING.findall(text) if _is_json(text) else []
    return [text, *(json.loads(f'"{string}"') for string in strings if " " in string)]


def _is_small_talk(words: Phrase) -> bool:
    said = (word for word in words if f"[{word}]" != REDACTED)
    return all(word in STOP_WORDS or word in _REPLIES or (word.isdigit() and len(word) < 3) for word in said)


def _is_one_short_word(phrase: Phrase) -> bool:
    """Such a word, like "Vegan", is a quotation only where it is all that a text says."""
    return len(phrase) == 1 and _length(phrase) < TELLING and not _is_code(phrase)


def _codes(text: str) -> Iterator[Phrase]:
    """Keys, card numbers and the like, which give the text away on their own."""
    for chunk in filterfalse(_is_plain_word, _CHUNK.findall(text)):
        words = words_of(chunk)
        yield from filter(_is_code, {words, *((word,) for word in words)})


def _is_plain_word(chunk: str) -> bool:
    return chunk.isascii() and chunk.isalpha()


def _is_code(phrase: Phrase) -> bool:
    joined = "".join(phrase)
    digits = sum(map(str.isdigit, joined))
    return digits >= 9 or (len(joined) >= 12 and digits >= (1 if len(phrase) == 1 else 4))


_SHORT = 5  # an id no longer than this turns up inside other words by chance


def without_names(path: str, names: Iterable[str]) -> str:
    """Remove names from a text: a short one where it stands as a word, and any other wherever it stands."""
    names = list(names)
    text = MentionMatcher(names).redact(path)
    anywhere = "|".join(map(_with_marks, _spellings(name for name in names if len(name) > _SHORT))) or "(?!)"
    for found in reversed(list(re.finditer(anywhere, base_letters(text), re.IGNORECASE))):
        text = text[: found.start()] + REDACTED + text[found.end() :]
    return text


def has_name(path: str, names: Iterable[str]) -> bool:
    return without_names(path, names) != path
