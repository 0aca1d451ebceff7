"""A replacement that was approved for fewer runs than the memory that it replaces.

Such a replacement becomes a memory of its own, with the narrower scope. A run that can recall it is not given
the older memory, while all other runs still are. The two are tied only by lineage: the copy's first version
comes from the replacement, which was closed as merged.
"""

from collections.abc import Sequence

from memdesk_store.memory import versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction


def of(tx: ReadTransaction, memory: MemoryRow) -> list[MemoryRow]:
    """Return the narrower memories that were made from replacements for this one, in whatever state."""
    if memory.latest == 1:
        return []
    own = tx.having(VersionRow, "memory", memory.id)
    first = first_live(memory, own)
    return made_from(tx, memory, [row.id for row in own if row.decision == "merged" and row.number > first])


def first_live(memory: MemoryRow, own: Sequence[VersionRow]) -> int:
    """Return the number of the first approved version, or else of the newest. Later ones are replacements."""
    return min((row.number for row in own if row.decision == "approved"), default=memory.latest)


def made_from(tx: ReadTransaction, memory: MemoryRow, replacements: Sequence[str]) -> list[MemoryRow]:
    """Return the narrower memories that were made from these versions of a memory."""
    links = tx.having_any(LineageRow, "parent", replacements)
    copies = filter(lambda row: _is_copy(tx, row), tx.having_any(VersionRow, "id", (x.child for x in links)))
    narrower = tx.having_any(MemoryRow, "id", (row.memory for row in copies))
    return [each for each in narrower if each.scope != memory.scope]


def applies(tx: ReadTransaction, memory: MemoryRow, scope_ids: Sequence[str]) -> bool:
    """Return whether a run that sees these scopes is given a narrower replacement instead of this memory."""
    return any(each.scope in scope_ids and _is_active(tx, each) for each in of(tx, memory))


def in_force(tx: ReadTransaction, memory: MemoryRow) -> list[MemoryRow]:
    """Return the narrower memories that some runs are now given instead of this one."""
    return [each for each in of(tx, memory) if _is_active(tx, each)]


def proposal_behind(tx: ReadTransaction, copy: MemoryRow) -> VersionRow | None:
    """Return the proposal that became this memory by being approved with limits, if one did."""
    first = versions.get(tx, copy, 1)
    links = tx.having(LineageRow, "child", first.id) if _is_copy(tx, first) else []
    parents = tx.having_any(VersionRow, "id", (link.parent for link in links))
    return next((row for row in parents if row.decision == "merged"), None)


def earlier(tx: ReadTransaction, copy: MemoryRow) -> list[MemoryRow]:
    """Return the active replacements that the same memory had already got for the scope of this one."""
    first = versions.get(tx, copy, 1)
    if copy.live != 1 or not _is_copy(tx, first):
        return []
    parents = tx.having_any(VersionRow, "id", (x.parent for x in tx.having(LineageRow, "child", first.id)))
    replacements = [each for parent in parents for each in of(tx, tx.get(MemoryRow, parent.memory))]
    return [
        each
        for each in replacements
        if each.id != copy.id and each.scope == copy.scope and _is_active(tx, each)
    ]


def _is_copy(tx: ReadTransaction, version: VersionRow) -> bool:
    return version.number == 1 and tx.actor(version.author).kind == "person"


def _is_active(tx: ReadTransaction, memory: MemoryRow) -> bool:
    return versions.state_of(tx, memory, versions.get(tx, memory, memory.current)) == "active"
