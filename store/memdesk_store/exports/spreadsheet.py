"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import TextIO

from memdesk_store.canonical import timestamp
from memdesk_store.text.display import to_json, visible
from memdesk_store.text.tokens import fold
from memdesk_store.views import Event

_LOG_COLUMNS = (
    "seq",
    "at",
    "action",
    "actor",
    "actor_kind",
    "reason",
    "run",
    "run_id",
    "step_id",
    "memory_id",
    "version",
    "subject",
    "detail",
)


def write_events(events: Iterable[Event], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_LOG_COLUMNS)
    for event in events:
        cells = vars(event) | {
            "at": timestamp(event.at),
            "actor": event.actor.name,
            "actor_kind": event.actor.kind,
            "detail": to_json(event.detail, indent=None) if event.detail else None,
        }
        writer.writerow(_cell(cells[column]) for column in _LOG_COLUMNS)


def _cell(value: object) -> str:
    """Never a formula."""
    text = "" if value is None else visible(str(value))
    return (
        f"'{text}" if fold(text).lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text
    )
