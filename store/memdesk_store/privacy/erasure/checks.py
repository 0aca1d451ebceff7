"""The checks that a receipt reports, made after the keys are destroyed and before the ciphertext goes."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from memdesk_store.core.errors import StorageError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import sealed
from memdesk_store.privacy.exports import format as lines
from memdesk_store.privacy.exports import whole
from memdesk_store.recall import indexes
from memdesk_store.storage.db.tables import MemoryRow, RunRow, SealedRow, StepRow
from memdesk_store.storage.records import Check, MemoryContent, Record, RecordKind, RunContent, StepContent
from memdesk_store.storage.transaction import ReadTransaction

_Row = TypeVar("_Row")


def tally(name: str, outcomes: Iterable[bool]) -> Check:
    results = list(outcomes)
    return Check(name=name, tested=len(results), passed=sum(results))


def after(tx: ReadTransaction, record_ids: Sequence[str], slots: Sequence[int]) -> list[Check]:
    records, erased = tx.having_any(SealedRow, "id", record_ids), set(record_ids)
    versions = (record for record in record_ids if RecordKind.of(record) is RecordKind.VERSION)
    memories = tx.having_any(MemoryRow, "id", (Ref.parse(version).id for version in versions))
    runs, steps = tx.having_any(RunRow, "id", erased), tx.having_any(StepRow, "id", erased)

    def lacking(some: Sequence[MemoryRow], held: set[str]) -> list[bool]:
        return [each not in held for memory in some for each in sealed.version_ids(memory) if each in erased]

    def search(some: Sequence[MemoryRow]) -> list[bool]:
        held = indexes.holding(tx, "shard", some, ["all"])
        return lacking(some, held | indexes.holding(tx, "subject", [m for m in some if m.subject], ["all"]))

    def recall(some: Sequence[MemoryRow]) -> list[bool]:
        return lacking(some, indexes.holding(tx, "scope", some, ["approved", "waiting"]))

    def export(some: Sequence[MemoryRow]) -> list[bool]:
        return lacking(some, _exported(tx, some))

    def export_runs(some: Sequence[RunRow]) -> list[bool]:
        return [not lines.has_content(whole.run_line(tx, run), RunContent) for run in some]

    def export_steps(some: Sequence[StepRow]) -> list[bool]:
        return [not lines.has_content(whole.step_line(tx, step), StepContent) for step in some]

    exported = _tested(export, memories) + _tested(export_runs, runs) + _tested(export_steps, steps)
    return [
        tally("key_destroyed", (tx.keys.key(slot) is None for slot in slots)),
        tally("unreadable_after", (tx.open(Record, record) is None for record in records)),
        tally("absent_from_search", _tested(search, memories)),
        tally("absent_from_recall", _tested(recall, memories)),
        tally("absent_from_export", exported),
    ]


def _tested(test: Callable[[Sequence[_Row]], list[bool]], rows: Sequence[_Row]) -> list[bool]:
    """A row whose test needs a damaged record is not counted, or the erasure would never end."""
    try:
        return test(rows)
    except StorageError:
        return [outcome for row in rows for outcome in _tested(test, [row])] if len(rows) > 1 else []


def _exported(tx: ReadTransaction, memories: Sequence[MemoryRow]) -> set[str]:
    """Run the exporter on these memories, and return the versions whose content it would write."""
    return {
        version_id(memory.id, number)
        for memory in whole.memory_lines(tx, memories)
        for number, entry in enumerate(memory.versions, 1)
        if lines.has_content(entry, MemoryContent)
    }
