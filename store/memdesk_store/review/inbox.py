"""What waits for review: the riskiest first, one by one or in groups."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal, NamedTuple, Unpack, get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import browse, filters, subjects
from memdesk_store.memory.filters import Where
from memdesk_store.memory.mappers import memory_views
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import batches, table_of
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction
from memdesk_store.text.tokenizer import query_terms, searchable, terms

_SHORTEST_ID = 4

Grouping = Literal["duplicate", "run", "subject", "source"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
FLAG_KINDS: tuple[FlagKind, ...] = get_args(FlagKind)
MOST_LEADING = 10_000  # proposals that are read to find the groups of one page

_KEYS: dict[Grouping, Any] = {
    "duplicate": sa.func.coalesce(MemoryRow.twin_of, MemoryRow.id),
    "run": sa.func.coalesce(VersionRow.run, sa.text("''")),
    "subject": sa.func.coalesce(MemoryRow.subject, sa.text("''")),
    "source": sa.func.coalesce(VersionRow.evidence_from, VersionRow.author),
}


class _Members(NamedTuple):
    by: Grouping
    keys: list[str]


@dataclass(frozen=True)
class Group:
    """Proposals that say the same, or that share a run, a subject or a source."""

    id: str  # `inbox` takes it, and lists the members
    label: str | None
    size: int
    flagged: int
    oldest: datetime
    first: Memory


def inbox(
    caller: Caller,
    *,
    group: str | None = None,
    flag: str | None = None,
    query: str | None = None,
    snoozed: bool = False,
    limit: int | None = None,
    after: str | None = None,
    **where: Unpack[Where],
) -> list[Memory]:
    """List the pending versions, the riskiest first, then the oldest.

    `after` is the last id on the previous page. `snoozed` lists the snoozed ones instead. `query` keeps those
    that have each of its words, or a word that it is part of, in their text, details, evidence, subject or
    id.
    """
    with caller.reading() as tx:
        kind = inputs.optional_choice(flag, "flag", FLAG_KINDS)
        if kind and where.get("flagged") is not False:
            where["flagged"] = True
        conditions = _conditions(tx, where, snoozed, None if group is None else _named(tx, group))
        if after is not None:  # a memory keeps its priority after it is decided, so paging goes on
            conditions.append(MemoryRow.priority > browse.find(tx, after).priority)
        order, most = [MemoryRow.priority], inputs.limit(limit)
        if kind is None and not query:
            return _views(tx, tx.where(MemoryRow, *conditions, order=order, limit=most))
        rows = tx.stream(MemoryRow, *conditions, order=order)
        return list(islice(_matching(tx, rows, kind, inputs.remark(query, "query")), most))


def groups(
    caller: Caller,
    by: str = "duplicate",
    *,
    snoozed: bool = False,
    limit: int | None = None,
    offset: int = 0,
    **where: Unpack[Where],
) -> list[Group]:
    """List the inbox with each group as one entry, in the order of their most urgent members."""
    grouping = inputs.choice(by, "grouping", GROUPINGS)
    key, first = _KEYS[grouping], sa.func.min(MemoryRow.priority)
    flagged = sa.func.count(sa.case((col(VersionRow.risk) > 0, 1)))
    limit, offset = inputs.limit(limit), inputs.offset(offset)
    with caller.reading() as tx:
        leading = _leading(tx, grouping, _conditions(tx, where, snoozed), offset + limit) if limit else None
        members = _Members(grouping, leading[offset:]) if leading else None
        found = tx.connection.execute(
            _pending(key, first, sa.func.count(), flagged, sa.func.min(VersionRow.created_at))
            .where(*_conditions(tx, where, snoozed, members))
            .group_by(key)
            .order_by(first)
            .limit(limit)
            .offset(0 if leading else offset)
        ).all()
        leaders = {
            row.priority: row
            for priorities in batches(priority for _, priority, *_ in found)
            for row in tx.where(
                MemoryRow,
                MemoryRow.tenant == tx.tenant,
                filters.waiting(tx),
                col(MemoryRow.priority).in_(priorities),
            )
        }
        views = {memory.id: memory for memory in _views(tx, list(leaders.values()))}
        return [
            Group(f"{grouping}:{value}", _label(grouping, memory), size, risky, oldest, memory)
            for value, priority, size, risky, oldest in found
            if (memory := views.get(leaders[priority].id))
        ]


def _pending(*columns: Any) -> sa.Select[*tuple[Any, ...]]:
    its_version = filters.its_version(col(MemoryRow.pending))
    return sa.select(*columns).join_from(table_of(MemoryRow), table_of(VersionRow), its_version)


def _leading(tx: ReadTransaction, grouping: Grouping, conditions: list[Any], count: int) -> list[str] | None:
    """The keys of the first `count` groups, or None if the head of the queue does not give that many."""
    if count > MOST_LEADING:
        return None
    head = _pending(_KEYS[grouping]).where(*conditions).order_by(col(MemoryRow.priority)).limit(MOST_LEADING)
    keys: dict[str, None] = {}
    with engine.scan(tx.connection, head) as rows:
        for (key,) in rows:
            keys[key] = None
            if len(keys) == count:
                return list(keys)
    return None


def _conditions(
    tx: ReadTransaction, where: Where, snoozed: bool, members: _Members | None = None
) -> list[Any]:
    until = col(MemoryRow.snoozed_until)
    timing = until > tx.now if snoozed else until.is_(None) | (until <= tx.now)
    in_inbox = filters.state_in(where) in (None, "pending")
    found = [filters.waiting(tx), timing, in_inbox]
    if members:
        found.append(filters.version_is(col(MemoryRow.pending), _KEYS[members.by].in_(members.keys)))
    return [*filters.conditions(tx, where, of_pending=True, among=members and _by_index(members)), *found]


def _by_index(members: _Members) -> Condition | None:
    """A condition by which an index finds the members. None for a source, or for the group with no key."""
    by, keys = members
    if by == "source" or "" in keys:
        return None
    if by == "subject":
        return col(MemoryRow.subject).in_(keys)
    if by == "run":
        written = sa.select(col(VersionRow.memory)).where(col(VersionRow.run).in_(keys))
        return col(MemoryRow.id).in_(written.correlate(None))
    return col(MemoryRow.twin_of).in_(keys) | col(MemoryRow.id).in_(keys)


def _named(tx: ReadTransaction, group: str) -> _Members:
    """Parse a group's id. A memory's id stands for the group of its duplicates."""
    by, is_group, key = inputs.name(group, "group").partition(":")
    if not is_group:
        member = browse.find(tx, group)
        by, key = "duplicate", member.twin_of or member.id
    could_be_one = key.isascii() and (key.isalnum() or not key)
    return _Members(inputs.choice(by, "group's kind", GROUPINGS), [key] if could_be_one else [])


def _matching(
    tx: ReadTransaction, rows: Iterable[MemoryColumns], kind: FlagKind | None, query: str | None
) -> Iterator[Memory]:
    """Yield the memories that have this flag and these words.

    Both are sealed, so SQL cannot filter by them.
    """
    for batch in batches(rows):
        tx.preload(SealedRow, (version_id(row.id, row.pending or 0) for row in batch))
        found = _views(tx, [row for row in batch if query is None or _has_words(tx, row, query)])
        yield from (m for m in found if kind is None or any(raised.kind == kind for raised in m.flags))
        tx.forget()


def _has_words(tx: ReadTransaction, memory: MemoryColumns, query: str) -> bool:
    ref = version_id(memory.id, memory.pending or 0)
    if (content := tx.read(MemoryContent, ref)) is None:
        return False
    about = subjects.display_name(tx, memory.subject)
    parts = (about, content.text, content.evidence, *(content.details or {}).values())
    text = searchable("\n".join(filter(None, parts)))
    sought = searchable(query).split()
    # Only a good part of an id counts, since a short word or number turns up in one by chance.
    in_id = {word for word in sought if len(word) >= _SHORTEST_ID and ref.startswith(word)}
    missing = " ".join(word for word in sought if word not in text and word not in in_id)
    if not missing:
        return True
    stems = query_terms(missing)  # "allergies" finds "allergy"
    return bool(stems) and set(stems) <= set(terms(text))


def _views(tx: ReadTransaction, rows: Sequence[MemoryColumns]) -> list[Memory]:
    found = memory_views(tx, [version_id(row.id, row.pending or 0) for row in rows])
    return [memory for memory in found if memory.state != "erased"]


def _label(grouping: Grouping, first: Memory) -> str | None:
    labels = {
        "duplicate": first.text,
        "run": first.run or first.run_id,
        "subject": first.subject,
        "source": first.evidence_from or first.author.name,
    }
    return labels[grouping]


def is_read_at_a_glance(memory: Memory, width: int) -> bool:
    """Whether a row with `width` characters of a proposal's text shows all that a reviewer has to read."""
    sent_back = memory.proposal and memory.proposal.sent_back
    return (
        not (sent_back or memory.flags or memory.live_version or memory.details)
        and len(memory.text or "") <= width
    )
