"""Taking memories out of recall and out of the inbox while they are in doubt, and putting them back."""

from memdesk_store import runs
from memdesk_store.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.errors import ConflictError
from memdesk_store.memories import lineage, versions
from memdesk_store.memories.present import memory_views
from memdesk_store.review import gate, holding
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
        changed = [version for version in found if holding.mark(tx, version, held, act.log)]
        if tx.seq == start:
            raise ConflictError(
                f"The {target.kind} {target.id} is {'already' if held else 'not'} in quarantine."
            )
        return memory_views(tx, [version.id for version in changed if _is_in_use(tx, version)])


def _is_in_use(tx: Reading, version: VersionRow) -> bool:
    memory = tx.get(MemoryRow, version.memory)
    return version.number in (memory.live, memory.pending)


def _of_memory(tx: Reading, ref: str) -> list[VersionRow]:
    memory, seen = gate.named(tx, ref)
    gate.in_use(tx, memory, seen, "quarantine or release")
    only_the_edit = seen is not None and seen == memory.pending
    if only_the_edit:
        return [versions.get(tx, memory, seen or 0)]
    in_use = (memory.live, memory.pending)
    own = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda row: row.number)
    return [row for row in own if row.number in in_use or row.quarantined]


def _of_run(act: Act, run: str, held: bool) -> list[VersionRow]:
    tx = act.tx
    family = holding.family(tx, runs.find(tx, run))
    for row in family:
        if bool(row.quarantined) != held:
            tx.update(RunRow, row.id, quarantined=held or None)
            act.log_run("run.quarantined" if held else "run.released", row)
    return holding.written_by(tx, family)
