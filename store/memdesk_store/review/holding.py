"""Which versions a run's quarantine covers, and marking them."""

from collections.abc import Callable

from memdesk_store.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.log.events import Action
from memdesk_store.memories import versions
from memdesk_store.transaction import Reading, Writing


def family(tx: Reading, run: RunRow) -> list[RunRow]:
    """The run, and those that it started at any remove."""
    found, level = [], [run]
    while level:
        found += level
        level = tx.having_any(RunRow, "parent", (row.id for row in level))
    return found


def written_by(tx: Reading, runs: list[RunRow]) -> list[VersionRow]:
    """Past versions too, since an undo or a rollback could bring one back."""
    return sorted(tx.having_any(VersionRow, "run", (row.id for row in runs)), key=lambda row: row.created_at)


def mark(tx: Writing, version: VersionRow, held: bool, log: Callable[[Action, VersionRow], None]) -> bool:
    """Returns whether that changed anything."""
    if bool(version.quarantined) == held or tx.unseal(version.id) is None:
        return False
    tx.update(VersionRow, version.id, quarantined=held or None)
    versions.settle(tx, tx.get(MemoryRow, version.memory))
    log("memory.quarantined" if held else "memory.released", version)
    return True
