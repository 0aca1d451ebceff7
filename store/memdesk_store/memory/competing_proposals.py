"""Competing proposals for one entry.

A memory has one pending version, and a conversation cannot see another's. So that neither is lost
unseen, a second conversation's change to an entry waits as a memory of its own under the same key.
Whichever is approved takes the place of the one that was live.
"""

from memdesk_store.core.ids import version_id
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction


def of(tx: ReadTransaction, memory: MemoryRow) -> list[MemoryRow]:
    """Return the other memories under the same key, if this one is an entry."""
    content = tx.read(MemoryContent, version_id(memory.id, memory.current)) if memory.locator else None
    if not (content and content.frame):
        return []
    return [other for other in tx.having(MemoryRow, "locator", memory.locator) if other.id != memory.id]


def to_replace(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    """Return the live version that approving this memory's pending one would replace."""
    current = memory if memory.live else next((other for other in of(tx, memory) if other.live), memory)
    return tx.get(VersionRow, version_id(current.id, current.live)) if current.live else None
