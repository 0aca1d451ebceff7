"""Taking memories out of recall and out of the inbox while they are in doubt, and putting them back."""

from collections.abc import Sequence

from memdesk_store.core.errors import ConflictError, InputError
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
    chain: bool | Sequence[str] = False,
    reason: str | None = None,
) -> list[Memory]:
    """Quarantine a memory, or all that a run and its children write, and return the memories affected.

    `chain` adds what was derived from them or, as a list, exactly those versions of a memory's chain. Raises
    ConflictError if all of it is in quarantine already.
    """
    return _set(caller, Target.one_of(memory=memory, run=run), chain, reason, on=True)


def release(
    caller: Caller,
    memory: str | None = None,
    *,
    run: str | None = None,
    chain: bool = False,
    reason: str | None = None,
) -> list[Memory]:
    """End a quarantine: what was active is active again, and what was pending returns to the inbox."""
    return _set(caller, Target.one_of(memory=memory, run=run), chain, reason, on=False)


def _set(
    caller: Caller, target: Target, chain: bool | Sequence[str], reason: str | None, *, on: bool
) -> list[Memory]:
    if target.kind == "run" and not isinstance(chain, bool):
        raise InputError("A list of versions can be given only for the chain of one memory, not of a run.")
    with acting(caller, reason) as review:
        tx, start = review.tx, review.tx.seq
        found = _of_run(review, target.id, on) if target.kind == "run" else _of_memory(tx, target.id)
        if chain:
            roots = tx.having_any(MemoryRow, "id", (version.memory for version in found))
            found += [version for root in roots for version in lineage.chain(tx, root, chain)]
        changed = [version for version in found if mark(tx, version, on, review.log)]
        if tx.seq == start:
            raise ConflictError(
                f"The {target.kind} {target.id} is {'already' if on else 'not'} in quarantine."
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


def _of_run(review: ReviewAction, run: str, on: bool) -> list[VersionRow]:
    tx = review.tx
    related = family(tx, runs.find(tx, run))
    for row in related:
        if bool(row.quarantined) != on:
            tx.update(row, quarantined=on or None)
            review.log_run("run.quarantined" if on else "run.released", row)
    return written_by(tx, related)


def family(tx: ReadTransaction, run: RunRow) -> list[RunRow]:
    """Return the run, and all the runs that it started, directly or not."""
    found, level = [], [run]
    while level:
        found += level
        level = tx.having_any(RunRow, "parent", (row.id for row in level))
    return found


def written_by(tx: ReadTransaction, runs: list[RunRow]) -> list[VersionRow]:
    """Return every version that these runs wrote, since an undo or a rollback can bring an old one back."""
    return sorted(tx.having_any(VersionRow, "run", (row.id for row in runs)), key=lambda row: row.created_at)


def mark(tx: WriteTransaction, version: VersionRow, on: bool, log: approval.Log) -> bool:
    """Put a version in quarantine or take it out, and return whether that changed anything."""
    if bool(version.quarantined) == on or not tx.is_readable(version.id):
        return False
    tx.update(version, quarantined=on or None)
    versions.update_memory(tx, tx.get(MemoryRow, version.memory))
    log("memory.quarantined" if on else "memory.released", version)
    return True
