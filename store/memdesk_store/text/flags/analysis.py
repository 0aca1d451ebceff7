"""A text with all that is worked out from its words alone, so that each reader need not start over."""

from typing import NamedTuple

from memdesk_store.core.views import Flag, Span
from memdesk_store.text.flags.instructions import planted
from memdesk_store.text.flags.likeness import Likeness, is_long, measured, wording
from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.personal import personal
from memdesk_store.text.flags.secrets import secret
from memdesk_store.text.flags.words import Word, label, read

Finding = tuple[str, Span]
"""The reason for a flag, and the words that show it."""

_SKETCH_BITS = 240
_FINE_BITS = 2_048


class Findings(NamedTuple):
    """What a text holds, whoever wrote it and for whom."""

    passage: Passage
    secret: Finding | None
    personal: Finding | None
    instruction: Finding | None


class Profile(NamedTuple):
    """The numbers by which an index finds similar texts. They mean nothing in another process."""

    wording: str
    hashes: list[int]  # of its distinct words, in order
    sketch: int  # a bit for each word, to estimate an overlap without reading
    frames: tuple[int, int]
    amounts: list[int]
    fine_sketch: int | None  # for a long text, whose words fill the other


class Analysis:
    """Each part is worked out once, when it is first needed. It is content: keep it no longer than `text`."""

    __slots__ = ("_findings", "_profile", "_words", "compared", "examined", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        # So that what was worked out before a write is used in it, wherever it still holds.
        self.examined: dict[object, list[Flag]] = {}  # by claim
        self.compared: dict[object, list[tuple[str, Likeness]]] = {}  # by the state of an index
        self._words: list[Word] | None = None
        self._findings: Findings | None = None
        self._profile: Profile | None = None

    def words(self) -> list[Word]:
        if self._words is None:
            self._words = read(self.text)
        return self._words

    def findings(self) -> Findings:
        if self._findings is None:
            passage = Passage(self.text)
            self._findings = Findings(passage, secret(passage), personal(passage), planted(passage))
        return self._findings

    def profile(self) -> Profile:
        if self._profile is None:
            words = self._words or read(self.text)
            if is_short := not is_long(words):
                self._words = words  # those of a long text take much room, and are seldom compared
            hashes = list(dict.fromkeys([hash(word.key) for word in words]))
            self._profile = Profile(
                wording(self.text),
                hashes,
                _sketch(hashes, _SKETCH_BITS),
                _frames(words),
                [hash(pair) for pair in measured(words)] if is_short else [],
                None if is_short else _sketch(hashes, _FINE_BITS),
            )
        return self._profile


def _sketch(hashes: list[int], bits: int) -> int:
    return sum([1 << bit for bit in {word % bits for word in hashes}])


def _frames(words: list[Word]) -> tuple[int, int]:
    """Keys that survive a change of value: the words without their alternatives, and without any value."""
    which = label(words)
    fixed = [word for word in words if word.family is None or word is which]
    return (
        sum(map(hash, {word.key for word in fixed})) + 1,
        sum(map(hash, {word.key for word in fixed if not word.lead})) + 2,
    )
