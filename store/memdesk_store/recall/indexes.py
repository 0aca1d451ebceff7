"""Keeping the in-memory indexes level with the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.recall import snapshots
from memdesk_store.storage.db.rows import Among, batches
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedColumns, SealedRow, VersionRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.search_index import Document, SearchIndex

Grouping = Literal["scope", "subject", "shard"]
"""The column of `memories` whose value a shelf stands for."""

Holding = Literal["approved", "waiting", "all"]
"""Waiting texts have shelves of their own, so that they cannot sway the ranking of approved ones."""

_AT_ONCE = 200
_FEW_CHANGED = {
    grouping: Among(MemoryRow, grouping, col(MemoryRow.updated_seq) > sa.bindparam("since"), limit=_AT_ONCE)
    for grouping in get_args(Grouping)
}


class _Text(NamedTuple):
    record: SealedColumns
    run: str | None


@contextmanager
def current(
    tx: ReadTransaction, grouping: Grouping, groups: Sequence[str], holdings: Sequence[Holding]
) -> Iterator[dict[Holding, list[SearchIndex]]]:
    """A shelf for each holding and group, up to date with this transaction."""
    origin = Tree(tx.connection).origin()
    names = {
        (group, holding): _name(tx, grouping, group, holding) for holding in holdings for group in groups
    }
    cache = tx.caches.shards if grouping == "shard" else tx.caches.indexes
    with cache.borrow([(origin, name) for name in names.values()]) as borrowed:
        indexes, head = dict(zip(names, borrowed, strict=True)), tx.position()
        for key, index in indexes.items():
            if index.position < 0:
                snapshots.load(tx, names[key], index)
        behind: dict[int, list[str]] = defaultdict(list)
        for group in groups:
            position = min(indexes[group, holding].position for holding in holdings)
            if position < head:
                behind[position].append(group)
        for position, stale in behind.items():
            for some, changed in _changed(tx, grouping, stale, position):
                for batch in batches((row for row in changed if row.tenant == tx.tenant), _AT_ONCE):
                    _index_memories(tx, grouping, holdings, indexes, batch)
                for group, holding in product(some, holdings):
                    indexes[group, holding].advance(head)
                    if any(indexes[group, each].documents for each in holdings):  # not so after its erasure
                        snapshots.save_if_worth_it(tx, names[group, holding], indexes[group, holding])
        yield {holding: [indexes[group, holding] for group in groups] for holding in holdings}


def snapshots_with(tx: ReadTransaction, memories: Iterable[MemoryColumns]) -> list[Path]:
    """The files that may hold words of these memories."""
    groups = {(grouping, getattr(memory, grouping)) for memory in memories for grouping in get_args(Grouping)}
    names = (_name(tx, *group, holding) for group in groups for holding in get_args(Holding))
    return list(filter(None, (snapshots.find(tx, name) for name in names)))


def indexed_text(content: MemoryContent) -> str:
    described = (value for name, value in (content.details or {}).items() if name != "type")
    return "\n".join([content.text, *described])


def _name(tx: ReadTransaction, grouping: Grouping, group: str, holding: Holding) -> str:
    return f"{tx.tenant}.{grouping}.{group}.{holding}"


def _changed(
    tx: ReadTransaction, grouping: Grouping, groups: list[str], since: int
) -> Iterator[tuple[list[str], Iterable[MemoryColumns]]]:
    """All groups at once where little has changed. Else one by one, so that only one is ever half built."""
    few = _FEW_CHANGED[grouping](tx.connection, groups, since=since)
    if len(few) < _AT_ONCE:
        yield groups, few
        return
    for group in groups:
        yield (
            [group],
            tx.stream(MemoryRow, getattr(MemoryRow, grouping) == group, MemoryRow.updated_seq > since),
        )


def _index_memories(
    tx: ReadTransaction,
    grouping: Grouping,
    holdings: Sequence[Holding],
    indexes: dict[tuple[str, Holding], SearchIndex],
    memories: list[MemoryColumns],
) -> None:
    """Read past the transaction's cache, which would otherwise come to hold a whole shelf."""
    wanted = [version for memory in memories for version in _versions(memory, "all")]
    # Only recall ranks by what a run wrote next to a memory.
    runs = {row.id: row.run for row in tx.peek(VersionRow, wanted)} if grouping == "scope" else {}
    texts = {row.id: _Text(row, runs.get(row.id)) for row in tx.peek(SealedRow, wanted) if not row.erased}
    changes: dict[SearchIndex, dict[int, list[Document]]] = defaultdict(dict)
    for memory, holding in product(memories, holdings):
        index = indexes[getattr(memory, grouping), holding]
        if memory.updated_seq > index.position:
            changes[index][memory.created_seq] = _documents(tx, memory, texts, holding)
    for index, documents in changes.items():
        index.replace(documents)


def _versions(memory: MemoryColumns, holding: Holding) -> list[str]:
    numbers = {
        "approved": [memory.live],
        "waiting": [memory.pending] if memory.waiting else [],
        "all": [memory.live, memory.pending] if memory.live else [memory.current],
    }[holding]
    return [version_id(memory.id, number) for number in numbers if number]


def _documents(
    tx: ReadTransaction, memory: MemoryColumns, texts: dict[str, _Text], holding: Holding
) -> list[Document]:
    """What is expired or in quarantine stays on the shelf as lapsed, so that recall can report it."""
    is_out = memory.state in ("expired", "quarantined")
    expires = 0.0 if is_out else memory.expires_at.timestamp() if memory.expires_at else None
    return [
        Document(record.id, indexed_text(content), expires, run, (record.slot, record.owner_slot))
        for record, run in filter(None, map(texts.get, _versions(memory, holding)))
        if (content := tx.open(MemoryContent, record)) and not content.retraction
    ]
