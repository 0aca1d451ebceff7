"""A shorter index: one proposal that gives many imported memories a new line in their folder's index.

The proposal's text is those lines. It derives from all of the memories, so erasing any of them erases it. It
is never recalled: approving it writes a version of each memory with that memory's own pointer alone, so that
a later erasure of one leaves the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import parts, versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.memory_index import links_in, pieces


def sources(tx: ReadTransaction, memory: MemoryRow) -> list[str]:
    """If the pending version is a shorter index, return the versions whose lines it would change."""
    content = tx.read(MemoryContent, version_id(memory.id, memory.pending)) if memory.pending else None
    return list(content.absorbs or ()) if content and content.is_index and not content.retraction else []


def waiting(tx: ReadTransaction, version_ids: Sequence[str]) -> str | None:
    """Return the id of a shorter index that waits for review, and has the line of any of these."""
    children = (link.child for link in tx.having_any(LineageRow, "parent", version_ids))
    memories = tx.having_any(
        MemoryRow, "id", {row.memory for row in tx.having_any(VersionRow, "id", children)}
    )
    return next((memory.id for memory in memories if sources(tx, memory)), None)


def line_of(tx: ReadTransaction, version: VersionRow) -> str:
    """Return what the index says of a version's file."""
    return parts.standing(tx, version).get("index", "")


def lines_before(tx: ReadTransaction, version_ids: Sequence[str]) -> str:
    """Return the lines of these versions, written as a shorter index's text is."""
    return "\n".join(f"- {line_of(tx, row)}" for row in (tx.get(VersionRow, each) for each in version_ids))


def first_changed(tx: ReadTransaction, version_ids: Sequence[str]) -> str | None:
    """Return the first of these versions that is no longer active, or to which a change waits."""
    for row in (tx.get(VersionRow, each) for each in version_ids):
        memory = tx.get(MemoryRow, row.memory)
        if memory.pending or versions.state_of(tx, memory, row) != "active":
            return row.id
    return None


def obstacle(tx: ReadTransaction, version_ids: Sequence[str]) -> str | None:
    """Return why a shorter index with the lines of these versions cannot be approved, or None."""
    changed = first_changed(tx, version_ids)
    return (
        changed and f"This changes the line of {changed}, which has changed since. Reject it, and ask again."
    )


def drafts(
    tx: ReadTransaction, version_ids: Sequence[str], text: str
) -> Iterator[tuple[VersionRow, MemoryContent]]:
    """Yield each of these versions, with the content that gives it its line in `text`.

    Raises ConflictError if a memory has changed, and InputError unless the text has just their pointers.
    """
    if why := obstacle(tx, version_ids):
        raise ConflictError(why)
    rows = [tx.get(VersionRow, each) for each in version_ids]
    found = pieces(text)
    has_links = [piece.file for piece in found] == [links_in(line_of(tx, row))[0].file for row in rows]
    if not has_links or any(piece.entry.section or piece.entry.lines[1:] for piece in found):
        raise InputError(
            "A shorter index must keep each link, in its order, and gain no heading or other line. "
            "To drop a link, expire its memory."
        )
    for place, (row, piece) in enumerate(zip(rows, found, strict=True)):
        content = versions.readable(tx, row)
        follows = rows[place - 1].memory if place and found[place - 1].entry is piece.entry else None
        details = (parts.only(content) or {}) | {"index": piece.text}
        if follows or piece.text != line_of(tx, row):
            yield row, replace(content, details=details, follows=follows, absorbs=None)
