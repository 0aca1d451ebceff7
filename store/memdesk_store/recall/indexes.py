"""Keeping the in-memory search indexes up to date with the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import TAGS
from memdesk_store.memory import scopes
from memdesk_store.recall import snapshots
from memdesk_store.storage.db.newest import newest_writes
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import Among, batches
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedColumns, SealedRow, VersionRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.search_index import Document, SearchIndex

IndexedBy = Literal["scope", "subject", "shard"]
"""The column of `memories` by which they are divided into indexes: each value has its own."""

Selection = Literal["approved", "waiting", "all"]
"""Which versions an index has. Pending ones are kept apart, so that they cannot sway a recall's ranking."""

_BATCH_SIZE = 200
_FEW_CHANGED = {
    grouping: Among(
        MemoryRow, grouping, col(MemoryRow.updated_seq) > sa.bindparam("since"), limit=_BATCH_SIZE
    )
    for grouping in get_args(IndexedBy)
}
_ERASED_SINCE = Prepared(
    sa.select(col(MemoryRow.created_seq)).where(
        col(MemoryRow.scope) == sa.bindparam("scope"), col(MemoryRow.updated_seq) > sa.bindparam("since")
    )
)


class _Text(NamedTuple):
    record: SealedColumns
    run: str | None


def newest(tx: ReadTransaction, grouping: IndexedBy, groups: Iterable[str]) -> dict[str, int]:
    """Return the last event that may have changed each group, for those groups that have any memories.

    A run sees a scope for each combination of its labels, and most of them are empty.
    """
    if grouping != "scope":
        return newest_writes(tx.connection_for(MemoryRow), grouping, groups)
    found = newest_writes(tx.connection_for(MemoryRow), grouping, [*groups, scopes.ERASED])
    erased = found.pop(scopes.ERASED, -1)  # from some scope or other
    return {scope: max(seq, erased) for scope, seq in found.items()}


@contextmanager
def current(
    tx: ReadTransaction,
    grouping: IndexedBy,
    groups: Sequence[str],
    selections: Sequence[Selection],
    written: Mapping[str, int] | None = None,
) -> Iterator[dict[Selection, list[SearchIndex]]]:
    """Lend out an index for each selection and each group with memories, up to date with this transaction.

    `written` is what `newest` gives, for a caller that has it already.
    """
    written = newest(tx, grouping, groups) if written is None else written
    with _borrowed(tx, grouping, written, selections) as indexes:
        for key, index in indexes.items():
            if index.position < 0:
                snapshots.load(tx, _name(tx, grouping, *key), index)
        behind: dict[int, list[str]] = defaultdict(list)
        for group, seq in written.items():
            position = min(indexes[group, selection].position for selection in selections)
            if position < seq:
                behind[position].append(group)
        for position, stale in behind.items():
            _catch_up(tx, grouping, stale, selections, indexes, position)
        yield {selection: [indexes[group, selection] for group in written] for selection in selections}


def holding(
    tx: ReadTransaction,
    grouping: IndexedBy,
    memories: Sequence[MemoryColumns],
    selections: Sequence[Selection],
) -> set[str]:
    """Bring the indexes up to date with just these memories, and return which of their versions they hold.

    Where this process has no index, one is made of these memories alone, so the cost is theirs at any size.
    """
    groups = {getattr(memory, grouping) for memory in memories}
    with _borrowed(tx, grouping, groups, selections) as kept:
        indexes = {key: index if index.position >= 0 else SearchIndex() for key, index in kept.items()}
        for batch in batches(memories, _BATCH_SIZE):
            _index_memories(tx, grouping, selections, indexes, batch)
        return {
            document.version
            for memory, selection in product(memories, selections)
            for document in indexes[getattr(memory, grouping), selection].documents_of(memory.created_seq)
        }


def snapshots_with(tx: ReadTransaction, memories: Iterable[MemoryColumns]) -> list[Path]:
    """Return the snapshot files that may hold words of these memories."""
    groups = {
        (grouping, getattr(memory, grouping)) for memory in memories for grouping in get_args(IndexedBy)
    }
    names = (_name(tx, *group, selection) for group in groups for selection in get_args(Selection))
    return list(filter(None, (snapshots.find(tx, name) for name in names)))


def indexed_text(content: MemoryContent) -> str:
    """Return what is searched of a version: its text and its imported details."""
    described = (value for name, value in (content.details or {}).items() if name not in ("type", *TAGS))
    return "\n".join([content.text, *described])


def _name(tx: ReadTransaction, grouping: IndexedBy, group: str, selection: Selection) -> str:
    return f"{tx.tenant}.{grouping}.{group}.{selection}"


@contextmanager
def _borrowed(
    tx: ReadTransaction, grouping: IndexedBy, groups: Iterable[str], selections: Sequence[Selection]
) -> Iterator[dict[tuple[str, Selection], SearchIndex]]:
    origin, keys = Tree(tx.connection).origin(), list(product(groups, selections))
    cache = tx.caches.shards if grouping == "shard" else tx.caches.indexes
    with cache.borrow([f"{origin} {_name(tx, grouping, *key)}" for key in keys]) as indexes:
        yield dict(zip(keys, indexes, strict=True))


def _catch_up(
    tx: ReadTransaction,
    grouping: IndexedBy,
    groups: list[str],
    selections: Sequence[Selection],
    indexes: dict[tuple[str, Selection], SearchIndex],
    since: int,
) -> None:
    head = tx.position()
    if grouping == "scope":
        _drop_erased(tx, (indexes[key] for key in product(groups, selections)), since)
    for some, changed in _changed(tx, grouping, groups, since):
        for batch in batches((row for row in changed if row.tenant == tx.tenant), _BATCH_SIZE):
            _index_memories(tx, grouping, selections, indexes, batch)
        for group, selection in product(some, selections):
            indexes[group, selection].advance(head)
            # Not an erased group, and not while the write lock is held.
            is_filled = any(indexes[group, each].documents for each in selections)
            if is_filled and not isinstance(tx, WriteTransaction):
                snapshots.save_if_worth_it(
                    tx, _name(tx, grouping, group, selection), indexes[group, selection]
                )


def _drop_erased(tx: ReadTransaction, indexes: Iterable[SearchIndex], since: int) -> None:
    """An erased memory no longer says which scope it had, so it is taken out of every index that has it."""
    if filled := [index for index in indexes if index.documents]:
        erased = _ERASED_SINCE.run(tx.connection, {"scope": scopes.ERASED, "since": since})
        for index in filled if erased else ():
            index.replace({created_seq: () for (created_seq,) in erased})


def _changed(
    tx: ReadTransaction, grouping: IndexedBy, groups: list[str], since: int
) -> Iterator[tuple[list[str], Iterable[MemoryColumns]]]:
    """Yield groups with their changed memories.

    If few have changed, all groups come at once. Otherwise they come one by one, so that at most one index is
    ever half built.
    """
    few = _FEW_CHANGED[grouping](tx.connection, groups, since=since)
    if len(few) < _BATCH_SIZE:
        yield groups, few
        return
    for group in groups:
        yield (
            [group],
            tx.stream(MemoryRow, getattr(MemoryRow, grouping) == group, MemoryRow.updated_seq > since),
        )


def _index_memories(
    tx: ReadTransaction,
    grouping: IndexedBy,
    selections: Sequence[Selection],
    indexes: dict[tuple[str, Selection], SearchIndex],
    memories: list[MemoryColumns],
) -> None:
    """Update the indexes. The rows are not tracked, or the transaction would hold a whole index's."""
    wanted = [version for memory in memories for version in _versions(memory, "all")]
    # Only recall ranks by what a run wrote next to a memory.
    runs = {row.id: row.run for row in tx.peek(VersionRow, wanted)} if grouping == "scope" else {}
    texts = {row.id: _Text(row, runs.get(row.id)) for row in tx.peek(SealedRow, wanted) if not row.erased}
    changes: dict[SearchIndex, dict[int, list[Document]]] = defaultdict(dict)
    for memory, selection in product(memories, selections):
        index = indexes[getattr(memory, grouping), selection]
        if memory.updated_seq > index.position:
            changes[index][memory.created_seq] = _documents(tx, memory, texts, selection)
    for index, documents in changes.items():
        index.replace(documents)


def _versions(memory: MemoryColumns, selection: Selection) -> list[str]:
    numbers = {
        "approved": [memory.live],
        "waiting": [memory.pending] if memory.waiting else [],
        "all": [memory.live, memory.pending] if memory.live else [memory.current],
    }[selection]
    return [version_id(memory.id, number) for number in numbers if number]


def _documents(
    tx: ReadTransaction, memory: MemoryColumns, texts: dict[str, _Text], selection: Selection
) -> list[Document]:
    """A memory's documents. An expired or quarantined one is indexed as lapsed, so recall can report it."""
    is_out = memory.state in ("expired", "quarantined")
    expires = 0.0 if is_out else memory.expires_at.timestamp() if memory.expires_at else None
    return [
        Document(record.id, indexed_text(content), expires, run, (record.slot, record.owner_slot))
        for record, run in filter(None, map(texts.get, _versions(memory, selection)))
        if (content := tx.open(MemoryContent, record)) and not content.retraction
    ]
