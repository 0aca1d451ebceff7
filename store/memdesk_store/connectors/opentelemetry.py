"""Receiving the OpenTelemetry traces that an application's exporter sends."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from memdesk_store.connectors.importers import otlp
from memdesk_store.connectors.importers.otlp import traces, wire
from memdesk_store.connectors.importers.otlp.limits import Limits
from memdesk_store.connectors.intake import take
from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.reported_runs import admitted, applying_policy, recorded
from memdesk_store.connectors.source_records import PartialRun, SourceRecord
from memdesk_store.core import inputs
from memdesk_store.core.errors import RefusedError
from memdesk_store.memory import restrictions, sealed, similarity
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_TRACES_AT_ONCE = 50
_PROBLEMS_REPORTED = 5


class Received(NamedTuple):
    """The answer to an OTLP request: how many spans were not stored, and why."""

    rejected_spans: int
    message: str


def receive(
    caller: Caller, body: bytes, *, subject: str | None = None, project: str | None = None
) -> Received:
    """Store one OTLP request. `subject` is for traces that name no user.

    A trace that the token may not write is left out and reported, and the others are stored.
    """
    caller.require("agent")
    project = restrictions.label(
        "project", inputs.optional_name(project, "project"), caller.restrictions.projects
    )
    job = Job(
        otlp.FORMAT.name, File.upload("traces", body), inputs.optional_name(subject, "subject"), project
    )
    refused: dict[str, str] = {}

    def allowed(tx: ReadTransaction, records: Iterable[SourceRecord]) -> Iterator[SourceRecord]:
        for record in records:
            if not isinstance(record, PartialRun):
                yield record
            elif record.steps or record.run.subject or recorded(tx, record.run):  # else nothing of it is kept
                try:
                    yield replace(record, run=admitted(tx, caller, record.run, subject))
                except RefusedError as refusal:
                    refused[record.run.label] = f"Trace {record.run.label} was refused. {refusal}"

    with closing(job.scratch):
        records = traces.read(job.file, lambda _done, _total: None, is_file=False)
        for batch in batches(records, _TRACES_AT_ONCE):
            pieces = (each for each in batch if isinstance(each, PartialRun) and each.memories)
            if homes := {(piece.run.subject or subject, job.project) for piece in pieces}:
                with caller.store.reading(caller.tenant) as reading:
                    similarity.index_ahead(reading, homes)
            with caller.recording() as tx, applying_policy(tx, partial(_was_written, tx)):
                take(job, tx, allowed(tx, batch))
    report = job.tally.report(job.format, dry_run=False)
    spans = wire.spans(job.file, lambda _read: None, Limits(is_file=False)) if refused else ()
    lost = sum(isinstance(span, wire.TraceSpan) and span.trace in refused for span in spans)
    messages = [*refused.values(), *dict.fromkeys(problem.message for problem in report.problems)]
    return Received(report.failed + lost, " ".join([*messages[:_PROBLEMS_REPORTED], *report.remarks]))


def _was_written(tx: ReadTransaction, version: VersionRow) -> bool:
    """Whether a traced run wrote the version, as opposed to recalling it, and it is not a stand-in.

    Stand-ins are explained in `intake.partial_runs`.
    """
    return version.run is not None and "conversation" not in sealed.scope(tx, version.id)
