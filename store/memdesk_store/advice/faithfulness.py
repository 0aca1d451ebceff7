"""Whether a text that is to take the place of others is plainly broken. The rest is for the reviewer."""

import re

from memdesk_store.text.flags.evidence import substance
from memdesk_store.text.flags.words import read

_LEAST_KEPT = 0.1  # the share of a source's words
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_SELDOM_A_COUNT = ("one", "一")
_ADDRESS = re.compile(r"https?://[^\s)>\]`]*\w|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_CODE = re.compile(r"`([^`\n]+)`")


def fault(text: str, sources: list[str]) -> str | None:
    """Return what is wrong with the text, as the end of a sentence about it, or None."""
    whole = "\n".join(sources)
    if len(text) >= len(whole):
        return "was no shorter"
    if _has_new_number(text, whole) or _has_new_name(text, whole):
        return "had a number, a name in code or an address that no source has"
    kept = {word.key for word in read(text)}
    for source in sources:
        words = {word.key for word in substance(read(source))}
        if len(words & kept) < _LEAST_KEPT * len(words):
            return "kept next to nothing of a source"
    return None


def _has_new_number(text: str, whole: str) -> bool:
    """A number is known by its value, as "two" is by "2", or by its digits, as "6 pm" is by "at 6"."""
    known = {*_NUMBER.findall(whole), *(word.key for word in read(whole))}
    for word in read(text):
        written = text[word.start : word.end].lower()
        is_new = _NUMBER.search(word.key) and word.key not in known and written not in _SELDOM_A_COUNT
        if is_new and not known.issuperset(_NUMBER.findall(written) or [word.key]):
            return True
    return False


def _has_new_name(text: str, whole: str) -> bool:
    return not set(_ADDRESS.findall(text)) <= set(_ADDRESS.findall(whole)) or not all(
        re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", whole, re.ASCII) for name in _CODE.findall(text)
    )
