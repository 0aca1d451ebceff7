"""Finding the memories that say much the same as a text, at a cost that does not grow with the store."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import scopes
from memdesk_store.caches import Neighbourhood
from memdesk_store.db.prepared import Prepared
from memdesk_store.db.rows import batches, table_of
from memdesk_store.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.flags.likeness import Likeness
from memdesk_store.ids import version_id
from memdesk_store.transaction import Writing
from memdesk_store.vocabulary import GATED_LAYERS

RECENT = 1_000
"""How many of a scope's memories a write reads, at most, before it compares."""

MOST = 50_000
"""How many a thorough comparison reads."""

_MOST_SCOPES = 2_000
_CHANGED = Prepared(
    sa.select(table_of(MemoryRow))
    .where(col(MemoryRow.scope) == sa.bindparam("scope"), col(MemoryRow.written) > sa.bindparam("since"))
    .order_by(col(MemoryRow.written).desc())
    .limit(sa.bindparam("most", type_=sa.Integer))
)


class Neighbour(NamedTuple):
    memory: MemoryRow
    version: VersionRow
    likeness: Likeness


def related(tx: Writing, labels: scopes.Labels, text: str, *, thorough: bool) -> Iterator[Neighbour]:
    """Among the memories that any run which recalls this one can recall too. The narrowest scope first."""
    for scope in reversed(scopes.reach(tx, labels)):
        found = _level(tx, scope, thorough).index.related(text)
        tx.preload(VersionRow, (version for version, _ in found))
        for version, likeness in found:
            row = tx.get(VersionRow, version)
            yield Neighbour(tx.get(MemoryRow, row.memory), row, likeness)


def is_full(tx: Writing) -> bool:
    """Whether going on at this rate would push out what is about to be needed again."""
    return len(tx.caches.neighbourhoods) >= _MOST_SCOPES or tx.caches.neighbours >= MOST


def _level(tx: Writing, scope: str, thorough: bool) -> Neighbourhood:
    """The scope's index, brought up to this transaction."""
    caches = tx.caches
    known = caches.neighbourhoods.pop(scope, None) or Neighbourhood()
    caches.neighbours -= len(known.versions)
    if (thorough and not known.whole) or len(known.versions) > 2 * MOST:
        known = Neighbourhood()
    limit = MOST if thorough else RECENT
    changed = tx.query(MemoryRow, _CHANGED, scope=scope, since=known.position, most=limit)
    if len(changed) == limit:  # what it holds may have changed too, unseen
        known = Neighbourhood(whole=thorough)
    for batch in batches(reversed(changed)):
        _read(tx, known, batch)
    known.position = tx.seq - 1

    while caches.neighbourhoods and (
        len(caches.neighbourhoods) > _MOST_SCOPES or caches.neighbours > 3 * MOST
    ):
        caches.neighbours -= len(caches.neighbourhoods.popitem(last=False)[1].versions)
    caches.neighbourhoods[scope] = known
    caches.neighbours += len(known.versions)
    return known


def _read(tx: Writing, known: Neighbourhood, memories: list[MemoryRow]) -> None:
    """Past the transaction's cache, which would otherwise come to hold the whole scope."""
    wanted = {memory.id: _versions(memory) for memory in memories}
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
