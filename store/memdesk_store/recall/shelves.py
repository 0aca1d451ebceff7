"""Keeping the in-memory indexes level with the log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.db.rows import Among, batches
from memdesk_store.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.ids import version_id
from memdesk_store.keys.sealing import Content
from memdesk_store.log.tree import Tree
from memdesk_store.text.index import Document, Shelf
from memdesk_store.transaction import Reading

Grouping = Literal["scope", "subject", "shard"]
"""The column of `memories` whose value a shelf stands for."""

Holding = Literal["approved", "waiting", "all"]
"""Waiting texts have shelves of their own, so that they cannot sway the ranking of approved ones."""

_Texts = dict[str, tuple[SealedRow, str | None]]  # by version, with the run that wrote it
_AT_ONCE = 200
_FEW_CHANGED = {
    grouping: Among(MemoryRow, grouping, col(MemoryRow.written) > sa.bindparam("since"), limit=_AT_ONCE)
    for grouping in get_args(Grouping)
}


@contextmanager
def current(
    tx: Reading, grouping: Grouping, groups: Sequence[str], holdings: Sequence[Holding]
) -> Iterator[dict[Holding, list[Shelf]]]:
    """A shelf for each holding and group, up to date with this transaction."""
    origin = Tree(tx.connection).note().partition("\n")[0]  # after a restore, positions mean other events
    keys = [((origin, tx.tenant), grouping, group, holding) for holding in holdings for group in groups]
    with (tx.caches.shards if grouping == "shard" else tx.caches.shelves).borrow(keys) as borrowed:
        shelves = {
            (group, holding): shelf for (_, _, group, holding), shelf in zip(keys, borrowed, strict=True)
        }
        head = tx.position()
        behind: dict[int, list[str]] = defaultdict(list)
        for group in groups:
            position = min(shelves[group, holding].position for holding in holdings)
            if position < head:
                behind[position].append(group)
        for position, stale in behind.items():
            for memory, texts in _changed(tx, grouping, stale, position):
                for holding in holdings:
                    documents = _documents(tx, memory, texts, holding)
                    shelves[getattr(memory, grouping), holding].replace(memory.born, documents)
            for key in ((group, holding) for group in stale for holding in holdings):
                shelves[key].advance(head)
        yield {holding: [shelves[group, holding] for group in groups] for holding in holdings}


def indexed_text(content: Content) -> str:
    described = (value for name, value in content.get("details", {}).items() if name != "type")
    return "\n".join([content["text"], *described])


def _changed(
    tx: Reading, grouping: Grouping, groups: list[str], since: int
) -> Iterator[tuple[MemoryRow, _Texts]]:
    """Read past the transaction's cache, which would otherwise come to hold a whole shelf."""
    few = _FEW_CHANGED[grouping](tx.connection, groups, since=since)
    changed: Iterable[MemoryRow] = few
    if len(few) >= _AT_ONCE:
        changed = tx.stream(
            MemoryRow, col(getattr(MemoryRow, grouping)).in_(groups), MemoryRow.written > since
        )
    for batch in batches(changed, _AT_ONCE):
        memories = [memory for memory in batch if memory.tenant == tx.tenant]
        wanted = [version for memory in memories for version in _versions(memory, "all")]
        writers = {row.id: row.run for row in tx.peek(VersionRow, "id", wanted)}
        texts = {row.id: (row, writers[row.id]) for row in tx.peek(SealedRow, "id", wanted) if not row.erased}
        yield from ((memory, texts) for memory in memories)


def _versions(memory: MemoryRow, holding: Holding) -> list[str]:
    numbers = {
        "approved": [memory.live],
        "waiting": [memory.pending] if memory.waiting else [],
        "all": [memory.live, memory.pending] if memory.live else [memory.current],
    }[holding]
    return [version_id(memory.id, number) for number in numbers if number]


def _documents(tx: Reading, memory: MemoryRow, texts: _Texts, holding: Holding) -> list[Document]:
    """What is expired or in quarantine stays on the shelf as lapsed, so that recall can report it."""
    is_out = memory.state in ("expired", "quarantined")
    expires = 0.0 if is_out else memory.expires_at.timestamp() if memory.expires_at else None
    return [
        Document(version, indexed_text(content), expires, texts[version][1])
        for version in _versions(memory, holding)
        if version in texts and (content := tx.open(texts[version][0])) and "retraction" not in content
    ]
