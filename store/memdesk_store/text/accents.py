"""Taking the accents off Latin and Greek letters, so that "Jose" finds "José"."""

import re
import unicodedata
from itertools import chain

MARKS = "\u0300-\u036f"
"""The accents that are written as characters of their own after a letter, for use in a pattern."""

_MARK = re.compile(f"[{MARKS}]")
_LETTERS = map(chr, chain(range(0xC0, 0x250), range(0x386, 0x3CF), range(0x1E00, 0x1FFD)))
_BASES = {ord(letter): unicodedata.normalize("NFD", letter)[0] for letter in _LETTERS if letter.isalpha()}
_BASES |= {ord(letter): base for letter, base in zip("ØøŁłĐđĦħıёЁ", "OoLlDdHhiеЕ", strict=True)}


def base_letters(text: str) -> str:
    """Return the text with each accented letter replaced. It keeps its length, and so its separate marks."""
    return text if text.isascii() else text.translate(_BASES)


def unaccented(text: str) -> str:
    """Return the text without accents, however they are written."""
    return text if text.isascii() else _MARK.sub("", text.translate(_BASES))
