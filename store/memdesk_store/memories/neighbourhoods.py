"""Finding the memories that say much the same as a text, at a cost that does not grow with the store."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import scopes
from memdesk_store.caches import Neighbourhood
from memdesk_store.db.prepared import Prepared
from memdesk_store.db.rows import table_of
from memdesk_store.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.flags.likeness import Likeness
from memdesk_store.ids import version_id
from memdesk_store.transaction import Writing
from memdesk_store.vocabulary import GATED_LAYERS

RECENT = 1_000
"""How many of a scope's memories a write reads, at most, before it compares."""

MOST = 50_000
"""How many count as the whole scope."""

Depth = Literal["recent", "further", "whole"]
"""How far back to read. "further" adds one more stretch of older memories, so its cost is bounded too."""

_MOST_SCOPES = 2_000
_WRITTEN_BETWEEN = Prepared(
    sa.select(table_of(MemoryRow))
    .where(col(MemoryRow.scope) == sa.bindparam("scope"))
    .where(col(MemoryRow.written) > sa.bindparam("after"), col(MemoryRow.written) <= sa.bindparam("until"))
    .order_by(col(MemoryRow.written).desc())
    .limit(sa.bindparam("most", type_=sa.Integer))
)


class Neighbour(NamedTuple):
    memory: MemoryRow
    version: VersionRow
    likeness: Likeness


def related(tx: Writing, labels: scopes.Labels, text: str, depth: Depth) -> Iterator[Neighbour]:
    """Among the memories that any run which recalls this one can recall too. The narrowest scope first."""
    for scope in reversed(scopes.reach(tx, labels)):
        found = _level(tx, scope, depth).index.related(text)
        tx.preload(VersionRow, (version for version, _ in found))
        for version, likeness in found:
            row = tx.get(VersionRow, version)
            yield Neighbour(tx.get(MemoryRow, row.memory), row, likeness)


def has_read_all(tx: Writing, labels: scopes.Labels) -> bool:
    """Whether the last comparison in these scopes left no older memory out."""
    known = (tx.caches.neighbourhoods.get(scope) for scope in scopes.reach(tx, labels))
    return all(each and each.unread is None for each in known)


def is_full(tx: Writing) -> bool:
    """Whether going on at this rate would push out what is about to be needed again."""
    return len(tx.caches.neighbourhoods) >= _MOST_SCOPES or tx.caches.neighbours >= MOST


def _level(tx: Writing, scope: str, depth: Depth) -> Neighbourhood:
    """The scope's index, brought up to this transaction."""
    caches = tx.caches
    known = caches.neighbourhoods.pop(scope, None) or Neighbourhood()
    caches.neighbours -= len(known.versions)
    if len(known.versions) > 2 * MOST:
        known = Neighbourhood()
    changed = tx.query(
        MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=known.position, until=tx.seq, most=RECENT
    )
    if len(changed) == RECENT:  # what it holds may have changed too, unseen
        known = Neighbourhood(unread=changed[-1].written - 1)
    _read(tx, known, changed)
    known.position = tx.seq - 1

    goes_on = depth == "whole" or (depth == "further" and len(changed) < RECENT)
    while goes_on and known.unread is not None:
        older = tx.query(MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=-1, until=known.unread, most=RECENT)
        _read(tx, known, older)
        known.unread = older[-1].written - 1 if len(older) == RECENT and len(known.versions) < MOST else None
        goes_on = depth == "whole"

    while caches.neighbourhoods and (
        len(caches.neighbourhoods) > _MOST_SCOPES or caches.neighbours > 3 * MOST
    ):
        caches.neighbours -= len(caches.neighbourhoods.popitem(last=False)[1].versions)
    caches.neighbourhoods[scope] = known
    caches.neighbours += len(known.versions)
    return known


def _read(tx: Writing, known: Neighbourhood, memories: list[MemoryRow]) -> None:
    """Past the transaction's cache, which would otherwise come to hold the whole scope."""
    wanted = {memory.id: _versions(memory) for memory in reversed(memories)}
    records = tx.peek(SealedRow, "id", (version for versions in wanted.values() for version in versions))
    contents = {record.id: tx.open(record) for record in records if not record.erased}
    for memory, versions in wanted.items():
        for version in known.versions.pop(memory, ()):
            known.index.drop(version)
        for version in versions:
            if (content := contents.get(version)) and "retraction" not in content:
                known.index.put(version, content["text"])
                known.versions.setdefault(memory, []).append(version)


def _versions(memory: MemoryRow) -> list[str]:
    """What is live, what waits, and what may have been rejected."""
    if memory.layer not in GATED_LAYERS or memory.state not in ("active", "pending", "rejected"):
        return []
    numbers = dict.fromkeys([memory.current, memory.pending or memory.latest])
    return [version_id(memory.id, number) for number in numbers]
