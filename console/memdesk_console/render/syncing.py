"""What a sync wrote or would write."""

from typing import TYPE_CHECKING

from rich.text import Text

from memdesk_console.render.words import BAD, GOOD
from memdesk_store.core import labels
from memdesk_store.core.display import diff_lines, visible

if TYPE_CHECKING:
    from memdesk_store.connectors.sync.reports import WriteBack

_STYLES = {"file": "bold", "place": "dim", "removed": BAD, "added": GOOD, "same": ""}


def unified(diff: str) -> Text:
    return Text("\n").join(Text(visible(line), _STYLES[kind]) for kind, line in diff_lines(diff))


def write_back(one: "WriteBack", *, dry_run: bool) -> str:
    if one.problem:
        return f"{_location(one)}: {one.problem}"
    done = labels.SYNC_OUTCOME[one.outcome][dry_run]
    return f"{done} {one.memory_id or 'a memory'} ({one.cause}) in {_location(one)}"


def _location(one: "WriteBack") -> str:
    return f"{one.path}:{one.line}" if one.line else one.path
