"""Keeping each scope's index of similar texts up to date, and building none under the write lock.

Which scopes a write compares with is often known only once it has the lock. If it then finds much to index,
it gives way: it is rolled back, the indexes are built from a snapshot, and the operation starts again.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import islice, takewhile
from typing import Concatenate, Literal

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.storage.caches import ScopeTexts
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.storage.transport import Arguments, Result
from memdesk_store.text.flags import analysis

RECENT = 1_000
"""How many of a scope's memories a write reads, at most, before it compares."""

MOST = 50_000
"""How many of a scope's memories are read, at most, when the whole scope is asked for."""

FEW = 20
"""How many memories a write indexes under the lock rather than give way."""

Lookback = Literal["recent", "further", "whole"]
"""How far back to read. "further" adds one more stretch of older memories, so its cost is bounded too."""

_MOST_RESTARTS = 8  # a bulk decision may meet hundreds of scopes, and would repeat its work for each
_built: ContextVar[set[tuple[str, Lookback]] | None] = ContextVar("built", default=None)
"""What the operation under way has given way for, or None if it cannot."""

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


class _GiveWayError(Exception):
    def __init__(self, scope_ids: Sequence[str], depth: Lookback) -> None:
        self.scope_ids, self.depth = scope_ids, depth


def gives_way(
    operation: Callable[Concatenate[Caller, Arguments], Result],
) -> Callable[Concatenate[Caller, Arguments], Result]:
    """Mark an operation that can start again: it changes nothing before the write in which it compares."""

    @wraps(operation)
    def restarting(caller: Caller, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if caller.store.is_locked_by_me:  # it is a part of something larger
            return operation(caller, *args, **kwargs)
        built: set[tuple[str, Lookback]] = set()
        for _ in range(_MOST_RESTARTS):
            outer = _built.set(built)
            try:
                return operation(caller, *args, **kwargs)
            except _GiveWayError as needed:
                built.update((scope, needed.depth) for scope in needed.scope_ids)
                with caller.store.reading(caller.tenant) as tx:
                    build(tx, needed.scope_ids, needed.depth)
            finally:
                _built.reset(outer)
        return operation(caller, *args, **kwargs)

    return restarting


def build(tx: ReadTransaction, scope_ids: Sequence[str], depth: Lookback = "recent") -> None:
    """Bring these scopes' indexes up to a snapshot."""
    for scope in scope_ids:
        with current(tx, scope, depth):
            pass


@contextmanager
def current(
    tx: ReadTransaction, scope: str, depth: Lookback, together_with: Sequence[str] = ()
) -> Iterator[ScopeTexts]:
    """Lend out a scope's index, up to date with this transaction. To give way is to build the others too."""
    built = _built.get() if isinstance(tx, WriteTransaction) else None
    was_built = built is not None and (scope, depth) in built
    with tx.caches.scope_texts.borrow([scope]) as [known]:
        if len(known.versions) > 2 * MOST:
            known.start_afresh()
        changed, is_own = _written_since(tx, scope, known.position)
        is_much = (len(changed) > FEW and not is_own) or (depth != "recent" and known.unread is not None)
        if built is None or was_built or not is_much:
            _catch_up(tx, scope, known, changed, "recent" if was_built and depth == "further" else depth)
            yield known
            return
    raise _GiveWayError(together_with or [scope], depth)


def _catch_up(
    tx: ReadTransaction, scope: str, known: ScopeTexts, changed: list[MemoryColumns], depth: Lookback
) -> None:
    if len(changed) == RECENT:  # more may have changed than was read
        known.start_afresh(unread=changed[-1].updated_seq - 1)
    if changed:
        _read(tx, known, changed)
        known.newest = max(known.newest, changed[0].updated_seq)
    known.position = max(known.position, tx.position())  # a newer snapshot may have had it first

    goes_on = depth == "whole" or (depth == "further" and len(changed) < RECENT)
    while goes_on and known.unread is not None:
        older = tx.query(MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=-1, until=known.unread, most=RECENT)
        _read(tx, known, [memory for memory in older if memory.id not in known.versions])
        known.unread = (
            older[-1].updated_seq - 1 if len(older) == RECENT and len(known.versions) < MOST else None
        )
        goes_on = depth == "whole"


def _written_since(tx: ReadTransaction, scope: str, position: int) -> tuple[list[MemoryColumns], bool]:
    """The scope's memories that were written after an event, newest first, and whether all by `tx`."""
    if isinstance(tx, WriteTransaction) and position >= tx.first_seq - 1:
        own = takewhile(lambda memory: memory.updated_seq > position, reversed(tx.memories.values()))
        return list(islice((memory for memory in own if memory.scope == scope), RECENT)), True
    if not isinstance(tx, WriteTransaction) and position >= tx.position():
        return [], False
    until = tx.position() + 1  # a write's newest rows have no event yet
    return tx.query(MemoryRow, _WRITTEN_BETWEEN, scope=scope, after=position, until=until, most=RECENT), False


def _read(tx: ReadTransaction, known: ScopeTexts, memories: list[MemoryColumns]) -> None:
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
            known.index.put(version, tx.analyses.get(text) or analysis.Analysis(text))
            known.versions.setdefault(memory, []).append(version)


def _versions(memory: MemoryColumns) -> list[str]:
    """The versions to index: the live one, and the one that waits or may have been rejected."""
    if memory.layer not in REVIEWED_LAYERS or memory.state not in ("active", "pending", "rejected"):
        return []
    numbers = dict.fromkeys([memory.current, memory.pending or memory.latest])
    return [version_id(memory.id, number) for number in numbers]
