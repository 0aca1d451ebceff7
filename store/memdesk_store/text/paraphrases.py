"""Finding the sentences that say in other words what some given texts say."""

import re
from collections.abc import Iterable, Mapping

from memdesk_store.text.models import Embedder
from memdesk_store.text.support import sentences
from memdesk_store.text.tokenizer import STOP_WORDS, words

CLOSE = 0.6  # the least similarity of a paraphrase

_WHOLE = 300  # characters. A text of this length is also compared as a whole
_FEWEST_TERMS = 3  # a part of a text with fewer, such as "Thanks, Ana!", is like too many others
# A capital marks a name inside a sentence, or at its start if a colon or a verb follows.
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+|\b[A-Z]\w+(?=:|['’]s\b| \w+(?:s|ed)\b)")


def passages(text: str) -> list[str]:
    """The parts of a text that are compared: each telling sentence, and a short text as a whole."""
    found = [text[start:end] for start, end in sentences(text)]
    telling = [part for part in found if sum(not word.stop for word in words(part)) >= _FEWEST_TERMS]
    return list(dict.fromkeys([*telling, *([text.strip()] if len(text) <= _WHOLE else [])]))


def names(text: str) -> set[str]:
    return {name for name in _NAME.findall(text) if name.lower() not in STOP_WORDS}


class ParaphraseFinder:
    """Compares passages with those that are sought. No passage is embedded twice, nor one that is `known`."""

    def __init__(self, embedder: Embedder, sought: Iterable[str], known: Mapping[str, bytes]) -> None:
        self._embedder, self._known = embedder, known
        self.vectors: dict[str, bytes] = {}  # of every passage so far
        self._sought = {passage: self._vector(passage) for passage in sought}

    def resembled(self, passage: str) -> list[str]:
        """Return those of the sought passages that this one paraphrases."""
        similarities = self._embedder.similarities(self._vector(passage), list(self._sought.values()))
        return [other for other, value in zip(self._sought, similarities, strict=True) if value >= CLOSE]

    def _vector(self, passage: str) -> bytes:
        if passage not in self.vectors:
            self.vectors[passage] = self._known.get(passage) or self._embedder.embed(passage)
        return self.vectors[passage]
