"""Taking memories out of recall and out of the inbox while they are in doubt, and putting them back."""

from collections.abc import Iterator

from memdesk_store import runs
from memdesk_store.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.errors import ConflictError
from memdesk_store.memories import lineage, versions
from memdesk_store.memories.present import memory_views
from memdesk_store.review import gate
from memdesk_store.review.acts import Act, acting
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading
from memdesk_store.views import Memory, Target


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
    with acting(caller, reason) as act:
        tx, start = act.tx, act.tx.seq
        found = _of_run(act, target.id, held) if target.kind == "run" else _of_memory(tx, target.id)
        if chain:
            roots = tx.having_any(MemoryRow, "id", (version.memory for version in found))
            found += [version for root in roots for version in lineage.chain(tx, root)]
        changed = []
        for version in found:
            memory = tx.get(MemoryRow, version.memory)
            if version.number in (memory.live, memory.pending) and bool(version.quarantined) != held:
                tx.update(VersionRow, version.id, quarantined=held or None)
                versions.settle(tx, memory)
                act.log("memory.quarantined" if held else "memory.released", version)
                changed.append(version.id)
        if tx.seq == start:
            raise ConflictError(
                f"The {target.kind} {target.id} is {'already' if held else 'not'} in quarantine."
            )
        return memory_views(tx, changed)


def _of_memory(tx: Reading, ref: str) -> list[VersionRow]:
    memory, seen = gate.named(tx, ref)
    gate.in_use(tx, memory, seen, "quarantine or release")
    only_the_edit = seen is not None and seen == memory.pending
    return [
        versions.get(tx, memory, n) for n in (None if only_the_edit else memory.live, memory.pending) if n
    ]


def _of_run(act: Act, run: str, held: bool) -> list[VersionRow]:
    tx = act.tx
    family = list(_with_children(tx, runs.find(tx, run)))
    for row in family:
        if bool(row.quarantined) != held:
            tx.update(RunRow, row.id, quarantined=held or None)
            act.log_run("run.quarantined" if held else "run.released", row)
    return sorted(
        tx.having_any(VersionRow, "run", (row.id for row in family)), key=lambda row: row.created_at
    )


def _with_children(tx: Reading, run: RunRow) -> Iterator[RunRow]:
    level = [run]
    while level:
        yield from level
        level = tx.having_any(RunRow, "parent", (row.id for row in level))
