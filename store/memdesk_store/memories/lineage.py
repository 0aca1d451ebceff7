"""What was made from what."""

from collections.abc import Iterable

from memdesk_store.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.transaction import Reading


def descendants(tx: Reading, version_ids: Iterable[str]) -> list[VersionRow]:
    """Every version derived from these, at any remove, with the later versions of its memory."""
    frontier = set(version_ids)
    seen, found = set(frontier), []
    while frontier:
        children = tx.having_any(
            VersionRow, "id", (link.child for link in tx.having_any(LineageRow, "parent", frontier))
        )
        first = {row.memory: row.number for row in sorted(children, key=lambda row: -row.number)}
        new = [
            row
            for row in tx.having_any(VersionRow, "memory", first)
            if row.number >= first[row.memory] and row.id not in seen
        ]
        found += new
        frontier = {row.id for row in new}
        seen |= frontier
    return found


def chain(tx: Reading, memory: MemoryRow) -> list[VersionRow]:
    """The versions of other memories that a fault in this one may have spread to."""
    own = (version.id for version in tx.having(VersionRow, "memory", memory.id))
    return [version for version in descendants(tx, own) if version.memory != memory.id]
