"""Splitting English, Chinese and identifiers into search terms."""

import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD = rf"[^\W_{CJK}]+"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_TOKEN = re.compile(rf"(?P<cjk>[{CJK}]+)|(?P<words>{_WORD}(?:[-_.@/]{_WORD})*)(?P<sign>\+\+|#)?|[{_EMOJI}]")
_JOINER = re.compile(r"[-_.@/]")
_IDENTIFIER = re.compile(r"[\d@_]")
_CJK_CHARACTER = re.compile(f"[{CJK}]")

_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he
    her him his how i if in into is it its ll m me my of on or our re s she should so t than that the their
    them then there these they this those to us ve was we were what when where which who whom why will with
    would you your 的 了 是 在 我 你 他 她 它 们 和 与 吗 呢 吧 啊 这 那 有 也 就 都 什 么 什么 请""".split()  # noqa: SIM905
)

_local = threading.local()


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def terms(text: str) -> list[str]:
    return _stem(list(_tokens(text)))


def query_terms(text: str) -> list[str]:
    """Distinct terms without stop words, unless the query has nothing else."""
    tokens = list(_tokens(text))
    return list(dict.fromkeys(_stem([token for token in tokens if token not in _STOP_WORDS] or tokens)))


def estimate_tokens(text: str) -> int:
    """What a model would count, roughly: one for each CJK character or four others."""
    wide = len(_CJK_CHARACTER.findall(text))
    return wide + (len(text) - wide + 3) // 4


def _tokens(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(fold(text)):
        if run := match["cjk"]:
            yield from run
            yield from (run[start : start + 2] for start in range(len(run) - 1))
        elif compound := match["words"]:
            *words, last = _JOINER.split(compound)
            yield from words
            yield last + (match["sign"] or "") if len(last) == 1 else last  # C++ and C# are not C
            if words and _IDENTIFIER.search(compound):
                yield "_".join([*words, last])  # an order number or an address also counts as a whole
        else:
            yield match[0]


def _stem(tokens: list[str]) -> list[str]:
    if not hasattr(_local, "stemmer"):  # a stemmer is not thread-safe
        _local.stemmer = Stemmer.Stemmer("english")
    stems: list[str] = _local.stemmer.stemWords(tokens)
    return stems
