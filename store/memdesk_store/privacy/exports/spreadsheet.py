"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from io import StringIO
from itertools import chain
from typing import TextIO

from memdesk_store.core.canonical import timestamp
from memdesk_store.core.display import to_json, visible
from memdesk_store.core.views import Event, Memory
from memdesk_store.text.tokenizer import fold
from memdesk_store.tracing.views import AffectedOutput, AffectedPerson, RunSummary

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
_MEMORY_COLUMNS = (
    *("id", "version", "text", "state", "layer", "kind", "subject", "scope", "flags"),
    *("evidence", "evidence_from", "author", "run", "run_id", "created_at", "expires_at", "metadata"),
)
_RUN_COLUMNS = (
    *("id", "label", "agent", "subject", "project", "model", "parent_id", "started_at", "ended_at"),
    *("first_message", "recalls", "writes", "flagged_writes", "failures"),
)
_IMPACT_COLUMNS = ("id", "at", "run", "run_id", "subject", "via", "cited", "supported", "text", "route")
_PEOPLE_COLUMNS = (
    *("subject", "tie", "question", "answer", "version", "ticket"),
    *("at", "route", "outputs", "run_id", "output"),
)


def write_events(events: Iterable[Event], file: TextIO) -> None:
    file.writelines(event_lines(events))


def event_lines(events: Iterable[Event]) -> Iterator[str]:
    rows = (vars(event) | {"actor": event.actor.name, "actor_kind": event.actor.kind} for event in events)
    return lines(_LOG_COLUMNS, rows)


def memory_lines(memories: Iterable[Memory]) -> Iterator[str]:
    rows = (
        vars(memory) | {"author": memory.author.name, "flags": " ".join(flag.kind for flag in memory.flags)}
        for memory in memories
    )
    return lines(_MEMORY_COLUMNS, rows)


def run_lines(runs: Iterable[RunSummary]) -> Iterator[str]:
    return lines(_RUN_COLUMNS, map(vars, runs))


def impact_lines(outputs: Iterable[AffectedOutput]) -> Iterator[str]:
    rows = (vars(output) | {"via": " ".join(memory.ref for memory in output.via)} for output in outputs)
    return lines(_IMPACT_COLUMNS, rows)


def people_lines(people: Iterable[AffectedPerson]) -> Iterator[str]:
    rows = (vars(each) | {"version": each.memory.ref, "ticket": each.run} for each in people)
    return lines(_PEOPLE_COLUMNS, rows)


def lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """Yield the CSV header, then a line for each row."""
    for cells in chain([columns], ([_cell(row[column]) for column in columns] for row in rows)):
        csv.writer(line := StringIO(), lineterminator="\n").writerow(cells)
        yield line.getvalue()


def _cell(value: object) -> str:
    """Return a value as text, with an apostrophe before any that a spreadsheet would run as a formula."""
    if isinstance(value, datetime):
        value = timestamp(value)
    elif isinstance(value, dict):
        value = to_json(value, indent=None) if value else None
    text = "" if value is None else visible(str(value))
    return (
        f"'{text}" if fold(text).lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t") else text
    )
