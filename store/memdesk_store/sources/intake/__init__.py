"""Storing imported records, so that doing it again changes nothing."""

from collections.abc import Iterable

from memdesk_store.errors import InputError
from memdesk_store.sources.intake.job import Job
from memdesk_store.sources.intake.memories import Memories
from memdesk_store.sources.intake.pieces import Pieces
from memdesk_store.sources.intake.runs import Runs
from memdesk_store.sources.records import (
    Deleted,
    Exported,
    Piece,
    Problem,
    Record,
    Remark,
    SourceMemory,
    SourceStep,
)
from memdesk_store.sources.suppression import Suppression
from memdesk_store.sources.transplant import Transplant
from memdesk_store.transaction import Reading


def take(job: Job, tx: Reading, records: Iterable[Record]) -> None:
    """Given a `Reading` instead of a `Writing`, it counts what it would do."""
    tally, suppression = job.tally, Suppression(tx)
    runs = Runs(job, tx, suppression)
    memories = Memories(job, tx, suppression, runs)
    transplant = Transplant(tx, suppression, job.approve, job.left_out, job.refusing)
    for record in records:
        match record:
            case SourceMemory():
                memories.take(record)
            case SourceStep():
                if runs.is_next(record):
                    runs.add_step(
                        runs.ensure(record.run), record, memories.met(record.sightings, job.subject)
                    )
            case Piece():
                Pieces(job, tx, runs, memories).take(record)
            case Deleted():
                memories.leave(record)
            case Exported():
                try:
                    tally.counts[transplant.take(record.line) or "other"] += 1
                except InputError as error:
                    tally.fail(Problem.of(record.path, error, record.number))
            case Remark():
                tally.remark(record.message)
            case Problem():
                tally.fail(record)
