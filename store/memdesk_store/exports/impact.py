"""A memory's impact as CSV: one row for each output that it reached."""

from collections.abc import Iterator

from memdesk_store.exports.spreadsheet import lines
from memdesk_store.provenance.views import Impact

_COLUMNS = ("id", "at", "run", "run_id", "subject", "via", "cited", "supported", "text")


def impact_lines(impact: Impact) -> Iterator[str]:
    rows = (
        vars(output) | {"via": " ".join(memory.ref for memory in output.via)} for output in impact.outputs
    )
    return lines(_COLUMNS, rows)
