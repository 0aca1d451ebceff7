"""Memories as mem0 names and shows them."""

from collections.abc import Sequence
from copy import deepcopy
from hashlib import md5
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.ids import version_id
from memdesk_store.memory import expiry_tags, moves, overrides, subjects, versions
from memdesk_store.recall.packing import recallable_text
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction

Shape = dict[str, Any]
"""A result with the keys that mem0 gives it."""


def find(tx: ReadTransaction, memory_id: str) -> MemoryRow | None:
    """Return the memory that has this whole id, or had it in the mem0 store that it was imported from."""
    own = (
        tx.maybe(MemoryRow, memory_id)
        if inputs.name(memory_id, "memory_id").isalnum() and memory_id.isascii()
        else None
    )
    found = [own] if own else tx.having(MemoryRow, "locator", moves.locator_hash(tx, ("mem0", memory_id)))
    kept = (
        row for row in found if row.tenant == tx.tenant and tx.is_readable(version_id(row.id, row.current))
    )
    return max(kept, key=lambda row: (row.live is not None, row.created_seq), default=None)


def id_of(tx: ReadTransaction, memory: MemoryRow) -> str:
    """Return the id that mem0's callers know a memory by."""
    first = tx.read(MemoryContent, version_id(memory.id, 1))
    if first and first.locator and first.locator[0] == "mem0":
        return str(first.locator[1])
    return memory.id


def readable(
    tx: ReadTransaction, memory: MemoryRow, scope_ids: Sequence[str], *, expired: bool
) -> str | None:
    """Return the id of the approved version that a run with these scopes may read, if there is one.

    With `expired`, that includes one which has only passed its writer's own expiration date.
    """
    if memory.live is None:
        return None
    live = versions.get(tx, memory, memory.live)
    if recallable_text(tx, live.id, scope_ids):
        return live.id
    has_lapsed = versions.state_of(tx, memory, live) == "expired" and expiry_tags.is_the_writers(tx, memory)
    is_open = (
        memory.scope in scope_ids and not live.quarantined and not overrides.applies(tx, memory, scope_ids)
    )
    return live.id if expired and has_lapsed and is_open else None


def item(tx: ReadTransaction, version: str) -> Shape:
    """Return a version that `readable` or a recall has accepted."""
    row, content = tx.get(VersionRow, version), tx.require(MemoryContent, version)
    memory = tx.get(MemoryRow, row.memory)
    shown: Shape = {
        "id": id_of(tx, memory),
        "memory": content.text,
        "hash": md5(content.text.encode(errors="surrogatepass"), usedforsecurity=False).hexdigest(),
        "metadata": deepcopy(content.metadata) or None,
        "created_at": versions.get(tx, memory, 1).created_at.isoformat(),
        "updated_at": row.created_at.isoformat(),
    }
    if "user" in content.scope:
        shown["user_id"] = subjects.display_name(tx, memory.subject)
    shown |= content.tags
    if memory.expires_at or "expiration_date" in shown:
        shown["expiration_date"] = memory.expires_at and memory.expires_at.date().isoformat()
    return shown
