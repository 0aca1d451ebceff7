"""The checks that a receipt reports, made after the keys are destroyed and before the ciphertext goes."""

from collections.abc import Iterable, Iterator, Sequence

from memdesk_store.core.ids import Ref, version_id
from memdesk_store.privacy.exports import format as lines
from memdesk_store.privacy.exports import whole
from memdesk_store.recall import indexes
from memdesk_store.storage.db.tables import MemoryRow, RunRow, SealedRow, StepRow
from memdesk_store.storage.records import Check, MemoryContent, Record, RecordKind, RunContent, StepContent
from memdesk_store.storage.transaction import ReadTransaction


def tally(name: str, outcomes: Iterable[bool]) -> Check:
    results = list(outcomes)
    return Check(name=name, tested=len(results), passed=sum(results))


def after(tx: ReadTransaction, record_ids: Sequence[str], slots: Sequence[int]) -> list[Check]:
    sealed = tx.having_any(SealedRow, "id", record_ids)
    erased = [record for record in record_ids if RecordKind.of(record) is RecordKind.VERSION]
    memories = tx.having_any(MemoryRow, "id", (Ref.parse(version).id for version in erased))
    recallable = indexes.holding(tx, "scope", memories, ["approved", "waiting"])
    searchable = indexes.holding(tx, "shard", memories, ["all"])
    searchable |= indexes.holding(tx, "subject", [memory for memory in memories if memory.subject], ["all"])
    return [
        tally("key_destroyed", (tx.keys.key(slot) is None for slot in slots)),
        tally("unreadable_after", (tx.open(Record, record) is None for record in sealed)),
        tally("absent_from_search", (version not in searchable for version in erased)),
        tally("absent_from_recall", (version not in recallable for version in erased)),
        tally("absent_from_export", _absent_from_export(tx, record_ids, memories)),
    ]


def _absent_from_export(
    tx: ReadTransaction, record_ids: Sequence[str], memories: list[MemoryRow]
) -> Iterator[bool]:
    """Run the exporter on each erased version, run and step, and look at what it would write."""
    erased = set(record_ids)
    for memory in whole.memory_lines(tx, memories):
        for number, entry in enumerate(memory.versions, 1):
            if version_id(memory.id, number) in erased:
                yield not lines.has_content(entry, MemoryContent)
    for run in tx.having_any(RunRow, "id", erased):
        yield not lines.has_content(whole.run_line(tx, run), RunContent)
    for step in tx.having_any(StepRow, "id", erased):
        yield not lines.has_content(whole.step_line(tx, step), StepContent)
