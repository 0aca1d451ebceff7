"""Counting an erasure's records by kind, for its preview and its receipt."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from memdesk_store.core import labels
from memdesk_store.core.ids import Ref
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.views import Count
from memdesk_store.recall import indexes
from memdesk_store.storage.db.tables import MemoryRow, StepRow
from memdesk_store.storage.records import EventNote, MemoryContent, RecordKind
from memdesk_store.storage.transaction import ReadTransaction

_STEPS: dict[StepKind, str] = {
    "message": "messages",
    "tool_call": "tool_calls",
    "recall": "queries",
    "output": "outputs",
    "write": "other_records",
}


def of(cascade: Cascade, held: Collection[str], redacted: Collection[str]) -> dict[str, Count]:
    """Return how many records were found, are erased and remain, for each kind in `labels.RECORD`."""
    found, remaining = _tally(cascade, cascade.content), _tally(cascade, held)
    snapshots = set(snapshots_with(cascade.tx, [*cascade.content, *redacted]))
    found["index_snapshots"] = len(snapshots)
    if held:
        changed = [*(record for record in cascade.content if record not in held), *redacted]
        remaining["index_snapshots"] = len(snapshots.difference(snapshots_with(cascade.tx, changed)))
    return {
        kind: Count(found[kind], found[kind] - remaining[kind], remaining[kind]) for kind in labels.RECORD
    }


def snapshots_with(tx: ReadTransaction, record_ids: Iterable[str]) -> list[Path]:
    """Return the saved search indexes that may hold words of these records."""
    return indexes.snapshots_with(tx, tx.having_any(MemoryRow, "id", _memories(record_ids)))


def _memories(record_ids: Iterable[str]) -> set[str]:
    return {Ref.parse(record).id for record in record_ids if RecordKind.of(record) is RecordKind.VERSION}


def _tally(cascade: Cascade, record_ids: Collection[str]) -> Counter[str]:
    kinds = Counter(kind for record in record_ids for kind in _kinds(cascade, record))
    return kinds + Counter(memories=len(cascade.wholly_taken(_memories(record_ids))))


def _kinds(cascade: Cascade, record: str) -> Iterator[str]:
    content = cascade.content[record]
    match RecordKind.of(record):
        case RecordKind.VERSION:
            yield "versions"
            yield from ["evidence"] if isinstance(content, MemoryContent) and content.evidence else []
        case RecordKind.RUN:
            yield "runs"
        case RecordKind.STEP:
            yield _STEPS[cascade.tx.get(StepRow, record).kind]
        case RecordKind.NOTE if isinstance(content, EventNote) and content.reason:
            yield "review_notes"
        case RecordKind.EMBEDDING:
            yield "embeddings"
        case RecordKind.SUBJECT_NAME if record.startswith(f"{cascade.subject}."):  # the others are copies
            yield "names"
        case _:
            yield "other_records"
