"""Splitting English, Chinese and identifiers into search terms."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import Stemmer

from memdesk_store.text.accents import MARKS, unaccented

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD = rf"[^\W_{CJK}]+(?:[{MARKS}]+[^\W_{CJK}]*)*"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = re.compile(
    rf"(?P<cjk>[{CJK}]+)|(?P<words>{_WORD}(?:[-_.@/]{_WORD})*)(?P<sign>\+\+|#)?|(?P<emoji>[{_EMOJI}])"
)
_PART = re.compile(_WORD)
_PLAIN_WORD, _NOT_PLAIN = re.compile(r"[a-z0-9]+"), re.compile(r"[-_.@/][A-Za-z0-9]|[+#]")
_JOINER = re.compile(r"[-_.@/]")
_IDENTIFIER = re.compile(r"[\d@_]")
_CJK_CHARACTER = re.compile(f"[{CJK}]")

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he
    her him his how i if in into is it its ll m me my of on or our re s she should so t than that the their
    them then there these they this those to us ve was we were what when where which who whom why will with
    would you your 的 了 是 在 我 你 他 她 它 们 和 与 吗 呢 吧 啊 这 那 有 也 就 都 什 么 什么 请""".split()  # noqa: SIM905
)

# Forms that a stemmer cannot reach. Those that are also other words (left, saw, lit, rose) are left alone.
_IRREGULAR = {
    form: base
    for base, *forms in (
        group.split(":")
        for group in """become:became begin:began:begun break:broke:broken bring:brought build:built
        buy:bought catch:caught child:children choose:chose:chosen come:came draw:drew:drawn
        drink:drank:drunk drive:drove:driven eat:ate:eaten fall:fell:fallen feel:felt fight:fought
        find:found fly:flew:flown foot:feet forget:forgot:forgotten freeze:froze:frozen get:got:gotten
        give:gave:given go:went:gone:goes grow:grew:grown hear:heard hide:hid:hidden hold:held keep:kept
        know:knew:known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met
        pay:paid ride:rode:ridden run:ran say:said see:seen sell:sold send:sent show:shown sing:sang:sung
        sit:sat sleep:slept speak:spoke:spoken spend:spent stand:stood steal:stole:stolen swim:swam
        take:took:taken teach:taught tell:told think:thought throw:threw:thrown tooth:teeth
        understand:understood wake:woke wear:wore:worn woman:women write:wrote:written""".split()  # noqa: SIM905
    )
    for form in forms
}

_local = threading.local()


class Token(NamedTuple):
    """A term, and where it stands in the text as that was given."""

    term: str
    start: int
    end: int
    stop: bool  # too common to mean anything alone


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def searchable(text: str) -> str:
    """The text as a search compares it: folded, and without accents."""
    return unaccented(fold(text))


def terms(text: str) -> list[str]:
    if text.isascii() and not _NOT_PLAIN.search(text):  # a shortcut for the usual case
        return stems([_IRREGULAR.get(word, word) for word in _PLAIN_WORD.findall(text.lower())])
    return _stem(_tokens(text))


def query_terms(text: str) -> list[str]:
    """Distinct terms without stop words, unless the query has nothing else."""
    tokens = list(_tokens(text))
    return list(dict.fromkeys(_stem([token for token in tokens if token not in STOP_WORDS] or tokens)))


def words(text: str) -> list[Token]:
    """The terms in order, for marking them. CJK comes as pairs, as one character says too little."""
    found: list[tuple[str, int, int]] = []
    for match in _TOKEN.finditer(text):
        start, end = match.span()
        if match["cjk"] and end - start > 1:
            found += [(text[at : at + 2], at, at + 2) for at in range(start, end - 1)]
        elif match["words"] and not _IDENTIFIER.search(match[0]) and not match["sign"]:
            found += [(part[0], *part.span()) for part in _PART.finditer(text, start, end)]
        else:
            found.append((match[0], start, end))
    folded = [fold(token) for token, _, _ in found]
    return [
        Token(term, start, end, token in STOP_WORDS or (is_cjk(token) and not STOP_WORDS.isdisjoint(token)))
        for token, term, (_, start, end) in zip(folded, _stem(folded), found, strict=True)
    ]


def is_cjk(term: str) -> bool:
    return bool(_CJK_CHARACTER.match(term))


def estimate_tokens(text: str) -> int:
    """What a model would count, roughly: one for each CJK character or four others."""
    wide = len(_CJK_CHARACTER.findall(text))
    return wide + (len(text) - wide + 3) // 4


def stems(words: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):  # a stemmer is not thread-safe, and its cache costs more than it saves
        _local.stemmer = Stemmer.Stemmer("english", 0)
    found: list[str] = _local.stemmer.stemWords(words)
    return found


def _tokens(text: str) -> Iterator[str]:
    for run, compound, sign, emoji in _TOKEN.findall(fold(text)):
        if run:
            yield from run
            yield from (run[start : start + 2] for start in range(len(run) - 1))
        elif emoji or (compound.isalnum() and not sign):
            yield emoji or compound
        else:
            *parts, last = _JOINER.split(compound)
            yield from parts
            yield last + sign if len(last) == 1 else last  # C++ and C# are not C
            if parts and _IDENTIFIER.search(compound):
                yield "_".join([*parts, last])  # an order number or an address also counts as a whole


def _stem(tokens: Iterable[str]) -> list[str]:
    return stems([_IRREGULAR.get(token) or unaccented(token) for token in tokens])
