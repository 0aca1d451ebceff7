"""Stored text with parts of it picked out: flagged words, supporting words and differences."""

from collections.abc import Iterable, Sequence

from rich.style import Style
from rich.text import Text

from memdesk_console.render.words import BAD, CAUTION, GOOD, plain
from memdesk_store.core.display import highlighted, visible
from memdesk_store.core.views import Change, Span

FLAGGED = Style(color=CAUTION, underline=True)

_HIGHLIGHTS: dict[str | None, Style | str] = {None: "", "supporting": "bold underline", "flagged": FLAGGED}
_CHANGES = {"same": ("", "", ""), "removed": ("[-", "-]", BAD), "added": ("{+", "+}", GOOD)}


def marked(
    text: str | None, *, supporting: Iterable[Span | None] = (), flagged: Iterable[Span | None] = ()
) -> Text:
    if text is None:
        return plain(None)
    pieces = highlighted(text, {"supporting": supporting, "flagged": flagged})
    return Text.assemble(*((visible(piece), _HIGHLIGHTS[kind]) for piece, kind in pieces))


def difference(changes: Sequence[Change]) -> Text:
    """A word diff, with brackets as well as colour so that it can still be read in a pipe."""
    pieces = ((visible(change.text), *_CHANGES[change.kind]) for change in changes)
    return Text.assemble(*((f"{before}{words}{after}", style) for words, before, after, style in pieces))
