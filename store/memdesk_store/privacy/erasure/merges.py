"""The other sources of a merged text that is erased. It had taken their place, so they go back to review."""

from collections.abc import Collection, Iterator

from sqlmodel import col

from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import versions
from memdesk_store.storage.db.tables import EventRow, LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

_REASON = "The text that it was merged into has been erased."


def sources(tx: ReadTransaction, version_ids: Collection[str]) -> dict[str, list[VersionRow]]:
    """Return the versions that were merged in each of these that is a merge, whether approved or not."""
    found: dict[str, list[VersionRow]] = {}
    for link in tx.having_any(LineageRow, "child", version_ids):
        if Ref.parse(link.child).version != 1:  # a merge is a new version of its first source
            found.setdefault(link.child, []).append(tx.get(VersionRow, link.parent))
    merges = {}
    for child, parents in found.items():
        merge = tx.get(VersionRow, child)
        if any(parent.memory == merge.memory for parent in parents):
            is_merge = any(parent.memory != merge.memory for parent in parents)
        elif is_merge := any(_was_merged_into(tx, parent, merge) for parent in parents):
            memory = tx.get(MemoryRow, merge.memory)
            earlier = (versions.get(tx, memory, number) for number in range(merge.number - 1, 0, -1))
            parents += [row for row in earlier if row.decision in ("approved", "replaced")][:1]
        if is_merge:
            merges[child] = parents
    return merges


def survivors(tx: ReadTransaction, erased: Collection[str]) -> list[str]:
    """Return the sources that nothing would stand for once these versions are erased."""
    merges, found = sources(tx, erased), set[str]()

    def displaced_by(last: VersionRow) -> Iterator[VersionRow]:
        """The sources of the merges that a version is, or is a later wording of."""
        for number in range(last.number, 1, -1):
            merge = tx.get(VersionRow, version_id(last.memory, number))
            merged = merges.get(merge.id, [])
            if others := [row for row in merged if _was_merged_into(tx, row, merge)]:
                yield from (*others, *(row for row in merged if row.memory == merge.memory))
                return

    memories = tx.having_any(MemoryRow, "id", {Ref.parse(merge).id for merge in merges})
    in_use = (
        versions.get(tx, memory, memory.current)
        for memory in memories
        if (memory.live or memory.pending) and not versions.has_expired(tx, memory)
    )
    lost = [version for version in in_use if version.id in erased]
    seen = {version.id for version in lost}
    while lost:
        for source in displaced_by(lost.pop()):
            if source.id not in erased:
                found.add(source.id)
            elif source.id not in seen:  # it may be a merge itself
                seen.add(source.id)
                lost.append(source)
    return sorted(source for source in found if _may_return(tx, tx.get(VersionRow, source), erased))


def send_back(tx: WriteTransaction, version_ids: Collection[str]) -> None:
    """Put these versions into the inbox. The erased ones must be hidden already."""
    for version in (tx.get(VersionRow, each) for each in version_ids):
        tx.update(version, decision="pending", decided_by=None, endorsed_by=None)
        memory = tx.get(MemoryRow, version.memory)
        versions.update_memory(tx, memory, pending=version.number, waiting_since=tx.seq, snoozed_until=None)
        versions.log(tx, "memory.reopened", version, reason=_REASON)


def _was_merged_into(tx: ReadTransaction, source: VersionRow, merge: VersionRow) -> bool:
    """Whether another memory's version last gave way to this merge, or to an edit of it."""
    gave_way = col(EventRow.action).in_(["memory.superseded", "memory.merged"])
    own = EventRow.memory == source.memory, EventRow.version == source.number
    for event in tx.where(EventRow, *own, gave_way, order=[col(EventRow.seq).desc()], limit=1):
        detail, memory = detail_of(event), tx.get(MemoryRow, source.memory)
        successor = tx.maybe(VersionRow, str(detail.get("by") or detail.get("into")))
        if successor and source.number not in (memory.live, memory.pending):  # or else it was undone
            return successor.memory == merge.memory and successor.number >= merge.number
    return False


def _may_return(tx: ReadTransaction, version: VersionRow, erased: Collection[str]) -> bool:
    """Not if its memory has expired, or keeps a text that waits or is newer."""
    memory = tx.get(MemoryRow, version.memory)
    live, pending = (
        n if n and version_id(memory.id, n) not in erased else 0 for n in (memory.live, memory.pending)
    )
    is_needed = not pending and live < version.number
    return is_needed and tx.is_readable(version.id) and not versions.has_expired(tx, memory)
