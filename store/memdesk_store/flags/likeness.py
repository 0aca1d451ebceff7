"""Whether two texts say the same, nearly the same, or the opposite."""

from dataclasses import dataclass
from typing import Literal

from memdesk_store.text.tokens import fold, query_terms
from memdesk_store.views import Span


@dataclass(frozen=True)
class Likeness:
    relation: Literal["same", "near", "contradicts"]
    span: Span | None = None


def compare(text: str, other: str) -> Likeness | None:
    if fold(text).split() == fold(other).split():
        return Likeness("same")
    ours, theirs = set(query_terms(text)), set(query_terms(other))
    if ours == theirs:
        return Likeness("near")
    if len(ours & theirs) >= 3 and len(ours - theirs) == len(theirs - ours) == 1:
        return Likeness("contradicts", Span(0, len(text)))
    return None
