"""Finding the memories that say much the same as a text, at a cost that does not grow with the store."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal, NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import scopes
from memdesk_store.storage.caches import ScopeTexts
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.flags.analysis import Analysis
from memdesk_store.text.flags.likeness import Likeness

RECENT = 1_000
"""How many of a scope's memories a write reads, at most, before it compares."""

MOST = 50_000
"""How many of a scope's memories are read, at most, when the whole scope is asked for."""

Lookback = Literal["recent", "further", "whole"]
"""How far back to read. "further" adds one more stretch of older memories, so its cost is bounded too."""

_MOST_SCOPES = 2_000
_WRITTEN_BETWEEN = Prepared(
    sa.select(table_of(MemoryRow))
    .where(col(MemoryRow.scope) == sa.bindparam("scope"))
    .where(
        col(MemoryRow.updated_seq) > sa.bindparam("after"),
        col(MemoryRow.updated_seq) <= sa.bindparam("until"),
    )
    .order_by(col(MemoryRow.updated_seq).desc())
    .limit(sa.bindparam("most", type_=sa.Integer))
)


class SimilarMemory(NamedTuple):
    """A version that repeats or contradicts a text."""

    memory: MemoryRow
    version: VersionRow
    likeness: Likeness


def related(
    tx: WriteTransaction, labels: scopes.Labels, text: Analysis | str, depth: Lookback
) -> Iterator[SimilarMemory]:
    """Yield the memories that repeat or contradict a text, from the narrowest scope to the widest.

    Only scopes are searched that every run with these labels can recall from.
    """
    analysis = Analysis(text) if isinstance(text, str) else text
    for scope in reversed(scopes.visible_to(tx, scopes.current(tx, labels))):
        found = _scope_texts(tx, scope, depth).index.related(analysis)
        if found:
            tx.preload(VersionRow, (version for version, _ in found))
        for version, likeness in found:
            row = tx.get(VersionRow, version)
            memory = tx.get(MemoryRow, row.memory)
            if memory.scope == scope:  # an erased memory leaves its scope, unnoticed by the index
                yield SimilarMemory(memory, row, likeness)


def has_read_all(tx: WriteTransaction, labels: scopes.Labels) -> bool:
    """Return whether the last comparison in these scopes left no older memory out."""
    known = (tx.caches.scope_texts.get(scope) for scope in scopes.visible_to(tx, labels))
    return all(each and each.unread is None for each in known)


def is_full(tx: ReadTransaction) -> bool:
    """Return whether indexing more texts would push out those that are about to be needed again."""
    return len(tx.caches.scope_texts) >= _MOST_SCOPES or tx.caches.scope_text_count >= MOST


def keep_up(tx: WriteTransaction) -> None:
    """Index what a transaction has written, while it still has the analyses. The next then needs no query."""
    written = {memory.scope for memory in tx.memories.values()}
    for scope, known in list(tx.caches.scope_texts.items()):
        if known.position < tx.first_seq - 1:
            continue
        if scope not in written:
            known.position = tx.seq - 1
        elif not is_full(tx):
            _scope_texts(tx, scope, "recent")


def _scope_texts(tx: WriteTransaction, scope: str, depth: Lookback) -> ScopeTexts:
    """The scope's index, brought up to this transaction."""
    caches = tx.caches
    known = caches.scope_texts.pop(scope, None) or ScopeTexts()
    caches.scope_text_count -= len(known.versions)
    if len(known.versions) > 2 * MOST:
        known = ScopeTexts()
    changed = _written_since(tx, scope, known.position)
    if len(changed) == RECENT:  # more may have changed than was read, so start the index afresh
        known = ScopeTexts(unread=changed[-1].updated_seq - 1)
    if changed:
        _read(tx, known, changed)
    known.position = tx.seq - 1

    goes_on = depth == "whole" or (depth == "further" and len(changed) < RECENT)
    while goes_on and known.unread is not None:
        older = tx.query(MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=-1, until=known.unread, most=RECENT)
        _read(tx, known, older)
        known.unread = (
            older[-1].updated_seq - 1 if len(older) == RECENT and len(known.versions) < MOST else None
        )
        goes_on = depth == "whole"

    while caches.scope_texts and (
        len(caches.scope_texts) > _MOST_SCOPES or caches.scope_text_count > 3 * MOST
    ):
        caches.scope_text_count -= len(caches.scope_texts.popitem(last=False)[1].versions)
    caches.scope_texts[scope] = known
    caches.scope_text_count += len(known.versions)
    return known


def _written_since(tx: WriteTransaction, scope: str, position: int) -> list[MemoryColumns]:
    """The scope's memories that were last written after an event, the newest first."""
    if position < tx.first_seq - 1:
        return tx.query(MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=position, until=tx.seq, most=RECENT)
    own = takewhile(lambda memory: memory.updated_seq > position, reversed(tx.memories.values()))
    return list(islice((memory for memory in own if memory.scope == scope), RECENT))


def _read(tx: WriteTransaction, known: ScopeTexts, memories: list[MemoryColumns]) -> None:
    """Index these memories. Their records are not tracked, or the transaction would hold the whole scope."""
    wanted = {memory.id: _versions(memory) for memory in reversed(memories)}
    every = [version for versions in wanted.values() for version in versions]
    contents = {version: tx.read(MemoryContent, version) for version in every if version in tx.cache.records}
    if len(contents) < len(every):
        records = tx.peek(SealedRow, (version for version in every if version not in contents))
        contents |= {record.id: tx.open(MemoryContent, record) for record in records if not record.erased}
    for memory, versions in wanted.items():
        texts = {each: said.text for each in versions if (said := contents.get(each)) and not said.retraction}
        for version in known.versions.pop(memory, ()):
            if version not in texts:
                known.index.drop(version)
        for version, text in texts.items():
            known.index.put(version, tx.analyses.pop(text, Analysis(text)))
            known.versions.setdefault(memory, []).append(version)


def _versions(memory: MemoryColumns) -> list[str]:
    """The versions to index: the live one, and the one that waits or may have been rejected."""
    if memory.layer not in REVIEWED_LAYERS or memory.state not in ("active", "pending", "rejected"):
        return []
    numbers = dict.fromkeys([memory.current, memory.pending or memory.latest])
    return [version_id(memory.id, number) for number in numbers]
