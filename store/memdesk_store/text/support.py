"""Which passages of which memories say what an output says, sentence by sentence.

This compares wording. It shows that a memory could be a sentence's source, never that it was.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from memdesk_store.text.flags.words import read
from memdesk_store.text.models import Embedder
from memdesk_store.text.tokenizer import Token, is_cjk, query_terms, terms, words

MAX_SENTENCES, MAX_OUTPUT = 500, 100_000  # of an output; the rest is not compared
MIN_PARAPHRASE = 0.4

# Weights in a memory's score for a sentence. The share of the sentence's terms that it has weighs 1.
_PHRASES = 0.35  # the share of the sentence's word pairs that the memory has
_FOCUS = 0.2  # the share of the memory's own terms that the sentence uses
_TOPIC = 0.3  # the memory opens with whom or what the sentence is about, and does not just mention them
_CONTEXT = 0.6  # the share of the sentence's terms that only other memories from the same run have
_MEANING = 1.0

_STEM = 4  # stems that agree this far, where one ends, are forms of one word: "strategi", "strateg"
_MAX_EMBEDDED = 400
_MAX_SKIMMED = 10_000
_AS_INDEXED = re.compile(r"[-.@/]")
_END = re.compile(r"""[。！？；]+[”’」』）]*|(?<![.!?])[.!?]++["')\]”’]*+(?=\s|$)|\n""")
_ABBREVIATION = re.compile(r"(?:\b(?:mrs?|ms|dr|prof|st|no|vs|approx|e\.g|i\.e)|^\s*\d+)$", re.IGNORECASE)
_BOUND = re.compile(
    r"\b(?:after|before|beyond|past|over|outside|than|unless|until|without|except)\b", re.IGNORECASE
)

Range = tuple[int, int]


class MemoryText(NamedTuple):
    text: str
    run: str | None = None


class Backing(NamedTuple):
    """What one source has of one sentence."""

    source: int
    kind: Literal["words", "paraphrase"]
    strength: float
    in_output: list[Range]
    in_source: list[Range]


class BackedSentence(NamedTuple):
    sentence: Range
    backings: list[Backing]  # strongest first; none where no source supports it
    opposed: list[int]  # the sources that have its words, and say the opposite


class TextComparison(NamedTuple):
    claims: list[BackedSentence]
    strengths: list[float]  # for each source, its best with any sentence, even if too weak to count


class _Passage:
    def __init__(self, text: str, span: Range) -> None:
        self.span = span
        self.text = text[slice(*span)]
        self.words = [Token(w.term, w.start + span[0], w.end + span[0], w.stop) for w in words(self.text)]
        self.terms = list(dict.fromkeys(word.term for word in self.words if not word.stop))
        self.pairs = set(pairwise(word.term for word in self.words))

    def capitalises(self, term: str) -> bool:
        return any(self.text[word.start - self.span[0]].isupper() for word in self.words if word.term == term)


class _Memory:
    def __init__(self, source: MemoryText) -> None:
        self.run = source.run
        self.passages = [_Passage(source.text, span) for span in sentences(source.text)]
        self.terms = dict.fromkeys(term for passage in self.passages for term in passage.terms)
        self.pairs = {pair for passage in self.passages for pair in passage.pairs}
        self.topic = next(iter(self.terms), None)
        self._forms = defaultdict(list)
        for term in filter(str.isalpha, self.terms):
            self._forms[term[:_STEM]].append(term)

    def shared(self, terms: Iterable[str]) -> dict[str, str]:
        """Each of `terms` that this text has, with the form that it has here."""
        found = {}
        for term in terms:
            if term in self.terms:
                found[term] = term
            elif len(term) >= _STEM and term.isalpha():
                for form in self._forms.get(term[:_STEM], ()):
                    if abs(len(form) - len(term)) <= 2 and (form.startswith(term) or term.startswith(form)):
                        found[term] = form
        return found


def sentences(text: str) -> list[Range]:
    spans, start = [], 0
    for end in _END.finditer(text + "\n"):
        if end[0] == "." and _ABBREVIATION.search(text[max(start, end.start() - 10) : end.start()]):
            continue
        piece = text[start : end.end()]
        if any(character.isalnum() for character in piece):
            spans.append((start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())))
        start = end.end()
    return spans


def compare(output: str, sources: Sequence[MemoryText], embedder: Embedder | None = None) -> TextComparison:
    said = [_Passage(output, span) for span in sentences(output[:MAX_OUTPUT])[:MAX_SENTENCES]]
    memories = [_Memory(source) for source in sources]
    meanings = _Meanings(embedder, memories)
    topics = {memory.topic for memory in memories}
    claims, strengths = [], [0.0] * len(memories)
    for sentence in said:
        shared = [memory.shared(sentence.terms) for memory in memories]
        by_run: dict[str | None, set[str]] = defaultdict(set)
        for memory, common in zip(memories, shared, strict=True):
            by_run[memory.run].update(common if memory.run else ())
        closest = meanings.closest(sentence)
        topic = next((term for term in sentence.terms if term in topics), None)
        backings, opposed = [], []
        for number, (memory, common) in enumerate(zip(memories, shared, strict=True)):
            similarity, passage = closest.get(number, (0.0, None))
            wording = _wording(sentence, memory, common, by_run[memory.run], topic) if common else 0.0
            strength = round(wording + _MEANING * similarity, 4)
            strengths[number] = max(strengths[number], strength)
            quoted = _quoted(sentence, memory, common)
            if quoted and _is_opposed(sentence, memory, common):
                opposed.append(number)
            elif quoted:
                backings.append(Backing(number, "words", strength, *quoted))
            elif passage and similarity >= MIN_PARAPHRASE:
                backings.append(Backing(number, "paraphrase", strength, [sentence.span], [passage.span]))
        claims.append(
            BackedSentence(sentence.span, sorted(backings, key=lambda backing: -backing.strength), opposed)
        )
    return TextComparison(claims, strengths)


def shared_words(text: str, other: str) -> list[str]:
    """The words of `text`, as it spells them, that `other` has too."""
    theirs = set(terms(other[:_MAX_SKIMMED]))
    spans: list[Range] = []
    for word in words(text[:_MAX_SKIMMED]):
        if not word.stop and _AS_INDEXED.sub("_", word.term) in theirs:
            spans.append((spans.pop()[0] if spans and word.start < spans[-1][1] else word.start, word.end))
    found = [text[start:end] for start, end in spans]
    alone = (
        [] if text.isascii() else [t for t in query_terms(text[:_MAX_SKIMMED]) if len(t) == 1 and is_cjk(t)]
    )
    found += [term for term in alone if term in theirs and not any(term in word for word in found)]
    return list(dict.fromkeys(found))


def share(text: str, other: str) -> float:
    """How much of `text` is in `other`, from 0 to 1. A single term in common counts only if it is all."""
    own, theirs = ({w.term for w in words(t[:_MAX_SKIMMED]) if not w.stop} for t in (text, other))
    common = len(own & theirs)
    return common / len(own) if common >= min(2, len(own)) > 0 else 0.0


def _wording(
    sentence: _Passage, memory: _Memory, shared: dict[str, str], in_run: set[str], topic: str | None
) -> float:
    return math.fsum(
        [
            len(shared) / len(sentence.terms),
            _PHRASES * len(sentence.pairs & memory.pairs) / max(1, len(sentence.pairs)),
            _FOCUS * len(shared) / len(memory.terms),
            _TOPIC * (memory.topic == topic),
            _CONTEXT * min(len(shared), len(in_run.difference(shared))) / len(sentence.terms),
        ]
    )


def _quoted(
    sentence: _Passage, memory: _Memory, shared: dict[str, str]
) -> tuple[list[Range], list[Range]] | None:
    """The matching stretches of both texts, if they are more than two texts share by chance."""
    forms = set(shared.values())
    if not forms:
        return None
    best = max(memory.passages, key=lambda passage: len(forms.intersection(passage.terms)))
    common = forms.intersection(best.terms)
    of_sentence, of_passage = len(shared) / len(sentence.terms), len(common) / len(best.terms)
    if len(shared) > 1:
        telling = max(of_sentence, of_passage) >= (0.25 if len(common) > 1 else 0.5)
    else:  # one word must be half of what the memory says, and more than the name of whom it is about
        is_name = any(term == memory.topic and sentence.capitalises(term) for term in common)
        telling = of_passage == 1 or (of_passage >= 0.5 and not is_name)
    has_figure = any(len(term) > 2 and not term.isalpha() for term in common)  # an amount, a code, an address
    if not (telling or has_figure):
        return None
    in_source, left = _stretches(best.words, common), forms - common
    for passage in memory.passages:
        if found := left.intersection(passage.terms):
            in_source += _stretches(passage.words, found)
            left -= found
    return _stretches(sentence.words, set(shared)), sorted(in_source)


def _is_opposed(sentence: _Passage, memory: _Memory, shared: dict[str, str]) -> bool:
    """Whether one denies words that the other affirms. "Not after 90 days" agrees with "within 90 days"."""
    counts = [len(set(shared.values()).intersection(passage.terms)) for passage in memory.passages]
    most = max(counts)

    def opposes(passage: _Passage) -> bool:
        texts = [each.text[:_MAX_SKIMMED] for each in (sentence, passage)]
        ours, theirs = map(read, texts)
        if any(
            _BOUND.search(text) and any(w.denial for w in own)
            for text, own in zip(texts, (ours, theirs), strict=True)
        ):
            return False
        common = {word.key for word in ours} & {word.key for word in theirs}
        we_deny, they_deny = (common - {w.key for w in own if not w.denial} for own in (ours, theirs))
        return bool(we_deny) != bool(they_deny)

    return all(opposes(each) for each, count in zip(memory.passages, counts, strict=True) if count == most)


def _stretches(text: list[Token], terms: set[str]) -> list[Range]:
    """Where the terms stand. Those with only stop words between them make one stretch."""
    spans: list[Range] = []
    joined = False
    for word in text:
        if word.term in terms and not word.stop:
            overlaps = bool(spans) and word.start <= spans[-1][1]
            spans.append((spans.pop()[0] if joined or overlaps else word.start, word.end))
            joined = True
        elif not word.stop or is_cjk(word.term):
            joined = False
    return spans


class _Meanings:
    def __init__(self, embedder: Embedder | None, memories: Sequence[_Memory]) -> None:
        self._embedder = embedder
        each = max(1, _MAX_EMBEDDED // max(1, len(memories)))
        self._passages = [(n, p) for n, memory in enumerate(memories) for p in memory.passages[:each]]
        self._vectors = [embedder.embed(passage.text) for _, passage in self._passages] if embedder else []

    def closest(self, sentence: _Passage) -> dict[int, tuple[float, _Passage | None]]:
        """For each memory, the passage that is nearest in meaning."""
        if not self._embedder or not self._vectors:
            return {}
        similarities = self._embedder.similarities(self._embedder.embed(sentence.text), self._vectors)
        ascending = sorted(zip(similarities, self._passages, strict=True), key=lambda pair: pair[0])
        return {number: (similarity, passage) for similarity, (number, passage) in ascending}
