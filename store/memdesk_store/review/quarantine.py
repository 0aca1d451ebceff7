"""Taking memories out of recall and out of the inbox while they are in doubt, and putting them back."""

from memdesk_store.core.errors import ConflictError
from memdesk_store.core.views import Memory, Target
from memdesk_store.memory import approval, lineage, runs, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.review import preconditions
from memdesk_store.review.actions import ReviewAction, acting
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def quarantine(
    caller: Caller,
    memory: str | None = None,
    *,
    run: str | None = None,
    chain: bool = False,
    reason: str | None = None,
) -> list[Memory]:
    """A memory, or all that a run and its children write. `chain` adds what derives from it."""
    return _set(caller, Target.one_of(memory=memory, run=run), chain, reason, held=True)


def release(
    caller: Caller,
    memory: str | None = None,
    *,
    run: str | None = None,
    chain: bool = False,
    reason: str | None = None,
) -> list[Memory]:
    """What was active is active again, and what was pending returns to the inbox."""
    return _set(caller, Target.one_of(memory=memory, run=run), chain, reason, held=False)


def _set(caller: Caller, target: Target, chain: bool, reason: str | None, *, held: bool) -> list[Memory]:
    with acting(caller, reason) as review:
        tx, start = review.tx, review.tx.seq
        found = _of_run(review, target.id, held) if target.kind == "run" else _of_memory(tx, target.id)
        if chain:
            roots = tx.having_any(MemoryRow, "id", (version.memory for version in found))
            found += [version for root in roots for version in lineage.chain(tx, root)]
        changed = [version for version in found if mark(tx, version, held, review.log)]
        if tx.seq == start:
            raise ConflictError(
                f"The {target.kind} {target.id} is {'already' if held else 'not'} in quarantine."
            )
        return memory_views(tx, [version.id for version in changed if _is_in_use(tx, version)])


def _is_in_use(tx: ReadTransaction, version: VersionRow) -> bool:
    memory = tx.get(MemoryRow, version.memory)
    return version.number in (memory.live, memory.pending)


def _of_memory(tx: ReadTransaction, ref: str) -> list[VersionRow]:
    memory, seen = preconditions.named(tx, ref)
    preconditions.in_use(tx, memory, seen, "quarantine or release")
    only_the_edit = seen is not None and seen == memory.pending
    if only_the_edit:
        return [versions.get(tx, memory, seen or 0)]
    in_use = (memory.live, memory.pending)
    own = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda row: row.number)
    return [row for row in own if row.number in in_use or row.quarantined]


def _of_run(review: ReviewAction, run: str, held: bool) -> list[VersionRow]:
    tx = review.tx
    related = family(tx, runs.find(tx, run))
    for row in related:
        if bool(row.quarantined) != held:
            tx.update(row, quarantined=held or None)
            review.log_run("run.quarantined" if held else "run.released", row)
    return written_by(tx, related)


def family(tx: ReadTransaction, run: RunRow) -> list[RunRow]:
    """The run, and those that it started at any remove."""
    found, level = [], [run]
    while level:
        found += level
        level = tx.having_any(RunRow, "parent", (row.id for row in level))
    return found


def written_by(tx: ReadTransaction, runs: list[RunRow]) -> list[VersionRow]:
    """Past versions too, since an undo or a rollback could bring one back."""
    return sorted(tx.having_any(VersionRow, "run", (row.id for row in runs)), key=lambda row: row.created_at)


def mark(tx: WriteTransaction, version: VersionRow, held: bool, log: approval.Log) -> bool:
    """Returns whether that changed anything."""
    if bool(version.quarantined) == held or not tx.is_readable(version.id):
        return False
    tx.update(version, quarantined=held or None)
    versions.update_memory(tx, tx.get(MemoryRow, version.memory))
    log("memory.quarantined" if held else "memory.released", version)
    return True
