"""Flagging what is already stored, against the store as it is now."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import CHECKED_FLAGS
from memdesk_store.memory import filters, screening, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

MOST_LISTED = 1_000
_BATCH_SIZE = 200


@dataclass(frozen=True)
class Scan:
    """How many versions a scan read and flagged."""

    scanned: int
    flagged: int
    changed: int  # those whose flags are not what they were
    memories: list[Memory]  # the riskiest thousand of those that are flagged
    remarks: list[str] = field(default_factory=list)  # on what was checked against files


def scan(caller: Caller, checked: Collection[str] = ()) -> Scan:
    """Flag every active and pending version afresh. That may reorder the inbox, but changes no state.

    `checked` are the versions whose flags a check against files has just changed.
    """
    caller.require("reviewer")
    scanned = changed = 0
    risks: dict[str, int] = {}
    for memory_ids in batches(_in_use(caller), _BATCH_SIZE):
        with caller.reading() as reading:
            in_use = list(_versions(reading, memory_ids))
            differing = [version.memory for version in in_use if _other_flags(reading, version)]
        renewed = _renew(caller, differing) if differing else []
        scanned += len(in_use)
        changed += len({version.id for version in renewed} | {v.id for v in in_use if v.id in checked})
        latest = {version.id: version.risk for version in (*in_use, *renewed)}
        risks |= {version: risk for version, risk in latest.items() if risk}
    with caller.reading() as reading:
        riskiest = sorted(risks, key=lambda version: -risks[version])[:MOST_LISTED]
        return Scan(scanned, len(risks), changed, memory_views(reading, riskiest))


def _in_use(caller: Caller) -> Iterator[str]:
    """Yield the active and pending memories' ids scope by scope, so that each scope is indexed once."""
    with caller.reading() as tx:
        wanted = filters.waiting(tx) | filters.in_state(tx, "active")
        query = sa.select(col(MemoryRow.id)).where(col(MemoryRow.tenant) == tx.tenant, wanted)
        with engine.scan(
            tx.connection, query.order_by(col(MemoryRow.scope), col(MemoryRow.created_seq))
        ) as rows:
            yield from rows.scalars()


def _versions(tx: ReadTransaction, memory_ids: Iterable[str]) -> Iterator[VersionRow]:
    for memory in tx.having_any(MemoryRow, "id", memory_ids):
        for number in filter(None, (memory.live, memory.pending)):
            yield versions.get(tx, memory, number)


def _other_flags(tx: ReadTransaction, version: VersionRow) -> screening.Screened | None:
    """The flags that a version should have, unless it has them."""
    content = tx.read(MemoryContent, version.id)
    if content is None:
        return None
    found = screening.screen_again(tx, tx.get(MemoryRow, version.memory), version, content)
    stored = screening.stored_flags(tx, version)
    kept = (flag for flag in stored if flag.by_model or flag.kind in (*CHECKED_FLAGS, "overtaken"))
    found = screening.weighed([*found.flags, *kept], found.twin_of)
    return None if found.flags == stored else found


@gives_way
def _renew(caller: Caller, memory_ids: list[str]) -> list[VersionRow]:
    """Screen these memories again under the write lock, and return the versions that got other flags."""
    renewed = []
    with caller.deciding() as tx:
        for version in _versions(tx, memory_ids):
            if found := _other_flags(tx, version):
                memory = tx.get(MemoryRow, version.memory)
                screening.record(tx, version, found)
                twin_of = found.twin_of if version.number == memory.pending else memory.twin_of
                versions.update_memory(tx, memory, twin_of=twin_of)
                versions.log(tx, "memory.scanned", version)
                renewed.append(version)
    return renewed
