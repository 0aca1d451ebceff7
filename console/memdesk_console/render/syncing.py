"""What a sync wrote or would write."""

from typing import TYPE_CHECKING

from rich.text import Text

from memdesk_console.render.words import BAD, GOOD
from memdesk_store.core import labels
from memdesk_store.core.display import visible
from memdesk_store.text.line_diff import DiffLine, diff_lines

if TYPE_CHECKING:
    from memdesk_store.connectors.sync.reports import WriteBack

_STYLES = {"file": "bold", "place": "dim", "removed": BAD, "added": GOOD, "same": ""}


def unified(diff: str) -> Text:
    return Text("\n").join(map(_line, diff_lines(diff)))


def write_back(one: "WriteBack", *, dry_run: bool) -> str:
    if one.problem:
        return f"{_location(one)}: {one.problem}"
    done = labels.SYNC_ASKED_BEFORE if one.asked_before else labels.SYNC_OUTCOME[one.outcome][dry_run]
    return f"{done} {one.memory_id or 'a memory'} ({one.cause}) in {_location(one)}"


def _line(line: DiffLine) -> Text:
    """In a line with changed words, only they and its sign are coloured."""
    style, (sign, *rest) = _STYLES[line.kind], line.pieces
    words = ((visible(piece.text), "" if piece.kind == "same" else f"reverse {style}") for piece in rest)
    return Text.assemble((visible(sign.text), style), *words)


def _location(one: "WriteBack") -> str:
    return f"{one.path}:{one.line}" if one.line else one.path
