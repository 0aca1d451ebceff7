"""Taking OpenTelemetry traces as they are exported."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memdesk_store import bounds, inputs
from memdesk_store.db.rows import batches
from memdesk_store.db.tables import VersionRow
from memdesk_store.errors import RefusedError
from memdesk_store.live.admission import admitted, recorded
from memdesk_store.live.rulings import ruled
from memdesk_store.sources.files import File
from memdesk_store.sources.formats import otlp
from memdesk_store.sources.formats.otlp import wire
from memdesk_store.sources.intake import take
from memdesk_store.sources.intake.job import Job
from memdesk_store.sources.records import Piece, Record
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading

_TRACES_AT_ONCE = 50
_PROBLEMS_TOLD = 5


class Received(NamedTuple):
    rejected_spans: int
    message: str


def receive(
    caller: Caller, body: bytes, *, subject: str | None = None, project: str | None = None
) -> Received:
    """Store one OTLP request. `subject` is for traces that name no user."""
    caller.require("agent")
    project = bounds.label("project", inputs.optional_name(project, "project"), caller.bounds.projects)
    job = Job(
        otlp.FORMAT.name, File.upload("traces", body), inputs.optional_name(subject, "subject"), project
    )
    refused: dict[str, str] = {}

    def allowed(tx: Reading, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if not isinstance(record, Piece):
                yield record
            elif record.steps or record.run.subject or recorded(tx, record.run):  # else nothing of it is kept
                try:
                    yield replace(record, run=admitted(tx, caller, record.run, subject))
                except RefusedError as refusal:
                    refused[record.run.label] = f"Trace {record.run.label} was refused. {refusal}"

    with closing(job.scratch):
        for batch in batches(otlp.FORMAT.read(job.file, lambda _done, _total: None), _TRACES_AT_ONCE):
            with caller.recording() as tx, ruled(tx, partial(_was_written, tx)):
                take(job, tx, allowed(tx, batch))
    report = job.tally.report(job.format, dry_run=False)
    spans = wire.spans(job.file, lambda _read: None) if refused else ()
    lost = sum(isinstance(span, wire.Span) and span.trace in refused for span in spans)
    told = [*refused.values(), *dict.fromkeys(problem.message for problem in report.problems)]
    return Received(report.failed + lost, " ".join([*told[:_PROBLEMS_TOLD], *report.remarks]))


def _was_written(tx: Reading, version: VersionRow) -> bool:
    """Not if it was only recalled, nor while it is a stand-in because its subject is not yet named."""
    return version.run is not None and "conversation" not in tx.field(version.id, "scope")
