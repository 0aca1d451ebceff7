"""Naming erased reasons and steps by where they stood, for the imports that would give them other ids.

An export carries a reason as part of its version, and a transcript's step gets a new id each time that it is
stored. Once older data has been restored, only these names tell an import to leave them out.
"""

from collections.abc import Collection

from memdesk_store.core.ids import version_id
from memdesk_store.storage.db.tables import EventRow, RunRow, StepRow
from memdesk_store.storage.records import RecordKind
from memdesk_store.storage.transaction import ReadTransaction


def of_reason(version: str) -> str:
    """Return the name for the reason of any decision on a version."""
    return f"{version}.reason"


def of_step(run_locator: str, mark: int | None = None) -> str:
    """Return the name for one step of an imported run or, without a mark, for any of its steps."""
    return f"{run_locator}.step" if mark is None else f"{run_locator}.step.{mark}"


def of_records(tx: ReadTransaction, record_ids: Collection[str]) -> list[str]:
    """Return the names of the reasons and imported steps among these, unless their version or run is too."""
    taken, names = set(record_ids), set[str]()
    noted = (int(record[1:]) for record in taken if RecordKind.of(record) is RecordKind.NOTE)
    for event in tx.having_any(EventRow, "seq", noted):
        if (
            event.memory
            and event.version
            and (version := version_id(event.memory, event.version)) not in taken
        ):
            names.add(of_reason(version))
    steps = (record for record in taken if RecordKind.of(record) is RecordKind.STEP)
    for step in tx.having_any(StepRow, "id", steps):
        if step.run not in taken and (locator := tx.get(RunRow, step.run).locator):
            names |= {of_step(locator), of_step(locator, step.mark)}
    return sorted(names)
