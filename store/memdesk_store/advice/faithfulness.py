"""What code can tell of a text that is to take the place of others. The rest is for the reviewer."""

import re

from memdesk_store.text.flags.evidence import substance
from memdesk_store.text.flags.likeness import compare, unmatched_denials
from memdesk_store.text.flags.words import read
from memdesk_store.text.support import sentences

LONG = 1_000  # characters. Such a memory is worth shortening, and may lose much by it
_KEPT, _KEPT_OF_A_LONG_ONE = 0.5, 0.1  # the share of a source's words
_FROM_SOURCES = 0.5  # the share of the new text's words
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_ADDRESS = re.compile(r"https?://[^\s)>\]`]*\w", re.ASCII)
_CODE = re.compile(r"`([^`\n]+)`")


def fault(text: str, sources: list[str]) -> str | None:
    """Return what is wrong with the text, as the end of a sentence about it, or None."""
    whole = "\n".join(sources)
    if len(text) >= len(whole):
        return "was no shorter"
    if _values(text) - _values(whole) or not all(_has_name(whole, name) for name in _CODE.findall(text)):
        return "had a number, a name in code or an address that no source has"
    if unmatched_denials(read(text), read(whole)) or any(_contradicts(text, each) for each in sources):
        return "contradicted a source"
    if not all(_carries(text, each, sources[:n] + sources[n + 1 :]) for n, each in enumerate(sources)):
        return "left out what a source says"
    if len(_keys(text) & _keys(whole)) < _FROM_SOURCES * len(_keys(text)):
        return "was mostly words that no source has"
    return None


def _values(text: str) -> set[str]:
    return {*_NUMBER.findall(_THOUSANDS.sub("", text)), *_ADDRESS.findall(text)}


def _has_name(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.ASCII))


def _keys(text: str) -> set[str]:
    return {word.key for word in read(text)}


def _contradicts(text: str, source: str) -> bool:
    """A sentence that its own source seems to contradict is one of several cases, and proves nothing."""
    new, old = ([each[start:end] for start, end in sentences(each)] for each in (text, source))

    def is_opposed(sentence: str, others: list[str]) -> bool:
        return "contradicts" in (_relation(sentence, other) for other in others)

    return bool(unmatched_denials(read(source), read(text))) or any(
        is_opposed(sentence, new) and not is_opposed(sentence, old) for sentence in old
    )


def _carries(text: str, source: str, others: list[str]) -> bool:
    """Of "allergic to nuts" and "allergic to sesame", the words that they share carry neither."""
    words, kept = {word.key for word in substance(read(source))}, _keys(text)
    if len(source) > LONG:
        return len(words & kept) >= _KEPT_OF_A_LONG_ONE * len(words)
    if any(_relation(source, other) in ("same", "near") for other in others):
        own = set[str]()
    else:
        own = words - _keys("\n".join(others))
    is_enough = len(words & kept) >= _KEPT * len(words) and _values(source) <= _values(text)
    return is_enough and (not own or not own.isdisjoint(kept))


def _relation(text: str, other: str) -> str | None:
    likeness = compare(text, other)
    return likeness.relation if likeness else None
