"""Storing imported records, so that doing it again changes nothing."""

from collections.abc import Iterable

from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.memories import Memories
from memdesk_store.connectors.intake.own_export import ExportLines
from memdesk_store.connectors.intake.partial_runs import PartialRuns
from memdesk_store.connectors.intake.runs import Runs
from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.connectors.source_records import (
    Deleted,
    Exported,
    PartialRun,
    Problem,
    Remark,
    SourceMemory,
    SourceRecord,
    SourceStep,
)
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import similarity
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.flags.analysis import Analysis


def analyse(job: Job, tx: ReadTransaction, records: Iterable[SourceRecord]) -> dict[str, Analysis]:
    """Return, by text, the analyses that storing a batch will need. It takes no lock, and stores nothing."""
    suppression = Suppression(tx)
    memories = Memories(job, tx, suppression, Runs(job, tx, suppression))
    new = memories.unknown([record for record in records if isinstance(record, SourceMemory)])
    analyses = {record.text: Analysis(record.text) for record in new if record.layer in REVIEWED_LAYERS}
    for analysis in analyses.values():
        analysis.findings()
        if not similarity.is_full(tx):
            analysis.profile()
    similarity.index_ahead(tx, memories.homes_of(record for record in new if record.text in analyses))
    return analyses


def take(job: Job, tx: ReadTransaction, records: Iterable[SourceRecord]) -> None:
    """Store a batch of records, and count them in the job's tally.

    Given a `ReadTransaction` instead of a `WriteTransaction`, it only counts what it would do.
    """
    tally, suppression = job.tally, Suppression(tx)
    runs = Runs(job, tx, suppression)
    memories = Memories(job, tx, suppression, runs)
    export_lines = ExportLines(tx, suppression, job.approve, job.left_out, job.opted_out)
    if isinstance(records, list):  # what an iterator yields may depend on what has been stored
        memories.preload([record for record in records if isinstance(record, SourceMemory)])
    for record in records:
        match record:
            case SourceMemory():
                memories.take(record)
            case SourceStep():
                if runs.is_next(record):
                    runs.add_step(runs.ensure(record.run), record, memories.uses_of(record.uses, job.subject))
            case PartialRun():
                PartialRuns(job, tx, runs, memories).take(record)
            case Deleted():
                memories.note_deleted(record)
            case Exported():
                try:
                    tally.counts[export_lines.take(record.line) or "other"] += 1
                except InputError as error:
                    tally.fail(Problem.of(record.path, error, record.number))
            case Remark():
                if not (record.unless_subject and job.subject):
                    tally.remark(record.message)
            case Problem():
                tally.fail(record)
