"""Telling quickly, and of many texts at once, which of them a `MentionMatcher` surely finds nothing in.

Each text is folded once into a line of bytes, which can be kept. The filter looks in such lines for something
that every match must have. It may pass a text that has no match, and never holds back one that has.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, count

from memdesk_store.text.accents import MARKS, base_letters
from memdesk_store.text.escapes import unescape
from memdesk_store.text.mention_matcher import MentionMatcher, digits_of, words_of

FORMAT = f"1 {unicodedata.unidata_version}"
"""Lines that were kept under another format are not used. Change it whenever `fold` gives other lines."""

_Words = tuple[bytes, ...]

_LINES_AT_ONCE = 64
_OPENING = 3  # the words of a phrase that are looked up at every place in a text
_LAST_DIGITS = 5  # every way to write a telephone number ends in at least so many of its digits
# One of the marks folds to an iota, so the letter must go where the marks go.
_IGNORED = re.compile(f"[{MARKS}\N{GREEK SMALL LETTER IOTA}]")
_LETTER = "[a-z0-9]"
_GAP = "[^a-z0-9]{0,9}"  # three separators of up to three bytes
_BLANKED = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))


def fold(text: str) -> bytes:
    """Return the one line that stands for a text. It shows nearly all that the text says."""
    forms = []
    for form in dict.fromkeys((text, unescape(text).text)):
        forms.append(_letters(base_letters(form)))
        if not form.isascii():  # otherwise the words can be read off the letters
            forms += words_of(form)
    return _encoded(" ".join(forms))


class MentionFilter:
    """Looks for a matcher's names and phrases in the lines that `fold` gave."""

    def __init__(self, matcher: MentionMatcher) -> None:
        self._names = [re.compile(_encoded(_pattern(name))) for name in matcher.names]
        self._phrases = {_words(_encoded(" ".join(phrase))) for phrase in matcher.phrases}
        self._lengths: dict[_Words, set[int]] = defaultdict(set)  # of the phrases, by their opening
        for phrase in self._phrases:
            self._lengths[phrase[:_OPENING]].add(len(phrase))
        self._opening_lengths = set(map(len, self._lengths))

    def among(self, lines: Sequence[bytes]) -> Iterator[int]:
        """Yield the number of each line that passes."""
        for start in range(0, len(lines), _LINES_AT_ONCE):
            some = lines[start : start + _LINES_AT_ONCE]
            if self.passes(b"\n".join(some)):
                yield from compress(count(start), map(self.passes, some))

    def passes(self, line: bytes) -> bool:
        """Return whether the matcher may find something in the text that this line stands for."""
        return any(name.search(line) for name in self._names) or self._has_phrase(line)

    def _has_phrase(self, line: bytes) -> bool:
        words = _words(line) if self._phrases else ()
        for size in self._opening_lengths:
            openings = zip(*(words[skipped:] for skipped in range(size)), strict=False)
            for at in compress(count(), map(self._lengths.__contains__, openings)):
                if any(words[at : at + n] in self._phrases for n in self._lengths[words[at : at + size]]):
                    return True
        return False


def _pattern(name: str) -> str:
    """It begins with plain letters, even where it looks behind them, as those are found far more quickly."""
    if digits := digits_of(name):
        return _GAP.join(digits[-_LAST_DIGITS:])
    letters = re.escape(_letters(name))
    before = f"(?<!{_LETTER}{letters})" if name[0].isascii() else ""
    after = f"(?!{_LETTER})" if name[-1].isascii() else ""
    return letters + before + after if letters else ""


def _letters(text: str) -> str:
    folded = text.casefold()
    return " ".join((folded if folded.isascii() else _IGNORED.sub("", folded)).split())


def _words(line: bytes) -> _Words:
    return tuple(line.translate(_BLANKED).split())


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
