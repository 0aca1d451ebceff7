"""The other memories that a model's merge takes the place of."""

from collections.abc import Sequence

from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import versions
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction


def sources(tx: ReadTransaction, memory: MemoryRow) -> list[str]:
    """Return the versions of other memories that approving this one's pending version would supersede.

    A reviewer's edits copy the list, so it counts only while the version that the merge began from is live.
    """
    content = tx.read(MemoryContent, version_id(memory.id, memory.pending)) if memory.pending else None
    if not (content and content.absorbs and memory.live) or content.retraction:
        return []
    own, *others = content.absorbs
    return others if own == version_id(memory.id, memory.live) else []


def is_models(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether a model wrote this in place of other texts, and no person has edited it since."""
    content = tx.read(MemoryContent, version.id)
    return bool(content and content.absorbs) and tx.actor(version.author).kind == "agent"


def obstacle(tx: ReadTransaction, version_ids: Sequence[str]) -> str | None:
    """Return why a merge of these cannot be approved: it would revive one that is no longer active."""
    for version in (tx.get(VersionRow, each) for each in version_ids):
        if (state := versions.state_of(tx, tx.get(MemoryRow, version.memory), version)) != "active":
            return f"This merges {version.id}, which is now {state}. Reject it, and ask for a new merge."
    return None


def unchanged_sources(tx: ReadTransaction, memory: MemoryRow) -> list[VersionRow]:
    """Return the versions in `sources`. Raises ConflictError if there is an obstacle."""
    found = sources(tx, memory)
    if why := obstacle(tx, found):
        raise ConflictError(why)
    return [tx.get(VersionRow, source) for source in found]
