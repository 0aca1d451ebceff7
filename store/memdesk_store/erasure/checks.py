"""The checks that a receipt reports, made after the keys are destroyed and before the ciphertext goes."""

from collections.abc import Iterable, Sequence

from memdesk_store.db.tables import MemoryRow, SealedRow
from memdesk_store.erasure.records import kind_of
from memdesk_store.erasure.views import Check
from memdesk_store.ids import Ref
from memdesk_store.recall import shelves
from memdesk_store.transaction import Reading


def tally(name: str, outcomes: Iterable[bool]) -> Check:
    results = list(outcomes)
    return Check(name=name, tested=len(results), passed=sum(results))


def after(tx: Reading, record_ids: Sequence[str], slots: Sequence[int]) -> list[Check]:
    sealed = tx.having_any(SealedRow, "id", record_ids)
    erased = [record for record in record_ids if kind_of(record) == "version"]
    memories = tx.having_any(MemoryRow, "id", (Ref.parse(version).id for version in erased))
    recallable = _indexed(tx, "scope", {memory.scope for memory in memories}, ["approved", "waiting"])
    searchable = _indexed(tx, "subject", {memory.subject for memory in memories if memory.subject}, ["all"])
    searchable |= _indexed(tx, "shard", {memory.shard for memory in memories if not memory.subject}, ["all"])
    return [
        tally("key_destroyed", (tx.keys.key(slot) is None for slot in slots)),
        tally("unreadable_after", (tx.open(record) is None for record in sealed)),
        tally("absent_from_search", (version not in searchable for version in erased)),
        tally("absent_from_recall", (version not in recallable for version in erased)),
        tally("absent_from_export", (tx.unseal(record) is None for record in record_ids)),
    ]


def _indexed(
    tx: Reading, grouping: shelves.Grouping, groups: set[str], holdings: list[shelves.Holding]
) -> set[str]:
    with shelves.current(tx, grouping, sorted(groups), holdings) as found:
        return {version for held in found.values() for shelf in held for version in shelf.versions()}
