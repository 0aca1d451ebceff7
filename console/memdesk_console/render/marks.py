"""Stored text with parts of it picked out: flagged words, supporting words and differences."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from rich.text import Text

from memdesk_console.render.words import BAD, CAUTION, GOOD, plain
from memdesk_store.core.display import visible
from memdesk_store.core.views import Change, Span

FLAGGED, SUPPORTING = f"underline {CAUTION}", "bold underline"
_CHANGES = {"same": ("", "", ""), "removed": ("[-", "-]", BAD), "added": ("{+", "+}", GOOD)}


def marked(text: str | None, spans: Iterable[tuple[Span, str]]) -> Text:
    """Spans count the stored characters, so the text is cut before any of it is made visible."""
    if text is None:
        return plain(None)
    spans = list(spans)
    cuts = sorted(
        {0, len(text), *(min(edge, len(text)) for span, _ in spans for edge in (span.start, span.end))}
    )
    return Text.assemble(
        *(
            (
                visible(text[start:end]),
                " ".join(style for span, style in spans if span.start <= start < span.end),
            )
            for start, end in pairwise(cuts)
        )
    )


def difference(changes: Sequence[Change]) -> Text:
    """With brackets as well as colour, so that it survives a pipe."""
    pieces = ((visible(change.text), *_CHANGES[change.kind]) for change in changes)
    return Text.assemble(*((f"{before}{words}{after}", style) for words, before, after, style in pieces))
