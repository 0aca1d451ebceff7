"""The other memories that a model's merge takes the place of."""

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


def unchanged_sources(tx: ReadTransaction, memory: MemoryRow) -> list[VersionRow]:
    """Return those versions. Raises ConflictError if one is no longer active: a merge would revive it."""
    found = [tx.get(VersionRow, source) for source in sources(tx, memory)]
    for version in found:
        if (state := versions.state_of(tx, tx.get(MemoryRow, version.memory), version)) != "active":
            raise ConflictError(
                f"This merges {version.id}, which is now {state}. Reject it, and ask for a new merge."
            )
    return found
