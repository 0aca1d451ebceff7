"""Cutting a text into plain and highlighted pieces."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from memdesk_store.core.views import Span


def pieces(text: str, **spans: Iterable[Span | None]) -> Iterator[tuple[str, str | None]]:
    """Each piece comes with the keyword of its span, or None. Where spans overlap, the later one wins."""
    kinds: list[str | None] = [None] * len(text)
    for kind, group in spans.items():
        for span in filter(None, group):
            kinds[span.start : span.end] = [kind] * len(kinds[span.start : span.end])
    start = 0
    for found, run in groupby(kinds):
        end = start + len(list(run))
        yield text[start:end], found
        start = end
