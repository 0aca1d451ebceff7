"""What a memory's evidence does and does not say."""

import re

from memdesk_store.text.tokens import CJK, query_terms, terms
from memdesk_store.views import Span

_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")


def supporting(text: str, evidence: str) -> list[Span]:
    """The evidence's words that support the text."""
    wanted = set(query_terms(text))
    return [Span(*word.span()) for word in _WORD.finditer(evidence) if wanted.intersection(terms(word[0]))]
