"""Finding the memories that say much the same as a text, at a cost that does not grow with the store."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memdesk_store.memory import scope_texts, scopes, subjects
from memdesk_store.memory.scope_texts import Lookback
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.flags.analysis import Analysis
from memdesk_store.text.flags.likeness import Likeness


class SimilarMemory(NamedTuple):
    """A version that repeats or contradicts a text."""

    memory: MemoryRow
    version: VersionRow
    likeness: Likeness


def related(
    tx: ReadTransaction, labels: scopes.Labels, text: Analysis | str, depth: Lookback
) -> Iterator[SimilarMemory]:
    """Yield the memories that repeat or contradict a text, from the narrowest scope to the widest.

    Only scopes are searched that every run with these labels can recall from.
    """
    for scope, found in compare(tx, labels, Analysis(text) if isinstance(text, str) else text, depth):
        tx.preload(VersionRow, (version for version, _ in found))
        for version, likeness in found:
            if row := tx.maybe(VersionRow, version):  # an index can be ahead of a snapshot
                memory = tx.get(MemoryRow, row.memory)
                if memory.scope == scope:  # an erased memory leaves its scope, unnoticed by the index
                    yield SimilarMemory(memory, row, likeness)


def compare(
    tx: ReadTransaction, labels: scopes.Labels, analysis: Analysis, depth: Lookback
) -> list[tuple[str, list[tuple[str, Likeness]]]]:
    """Return each scope whose index has similar texts, with their versions. No row is read for them."""
    visible, results = scopes.visible_to(tx, scopes.current(tx, labels)), []
    for scope in reversed(visible):
        with scope_texts.current(tx, scope, depth, visible) as known:
            results.append((scope, known.index.related(analysis)))
            tx.compared_in[scope] = known.unread is None
    return [(scope, found) for scope, found in results if found]


def index_ahead(tx: ReadTransaction, homes: Iterable[tuple[str | None, str | None]]) -> None:
    """Build the indexes for each subject's name and project, before a write that could not start again."""
    for name, project in homes:
        if not is_full(tx):
            user = subjects.find(tx, name) if name else None
            scope_texts.build(tx, scopes.visible_to(tx, {"user": user, "project": project}))


def has_read_all(tx: WriteTransaction, labels: scopes.Labels) -> bool:
    """Return whether this write's last comparison in these scopes left no older memory out."""
    return all(map(tx.compared_in.get, scopes.visible_to(tx, labels)))


def is_full(tx: ReadTransaction) -> bool:
    """Return whether indexing more texts would push out those that are about to be needed again."""
    cache = tx.caches.scope_texts
    return len(cache) >= cache.most or cache.weight >= scope_texts.MOST


def keep_up(tx: WriteTransaction) -> None:
    """Index what a transaction has written, while it still has the analyses. The next then needs no query."""
    for scope in {memory.scope for memory in tx.memories.values()} | tx.compared_in.keys():
        known = tx.caches.scope_texts.peek(scope)
        if known and known.position >= tx.first_seq - 1 and not is_full(tx):
            scope_texts.build(tx, [scope])
