"""A reviewer's search, over every scope and state. It is not logged, since no agent sees the result."""

from functools import partial
from typing import Any, Unpack

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import ALPHABET, Ref
from memdesk_store.core.views import Memory
from memdesk_store.memory import json_filters, subjects
from memdesk_store.memory.filters import MOST_COUNTED, Facets, Where, listed, state_in
from memdesk_store.memory.filters import facets as facets_of
from memdesk_store.memory.json_filters import Filter
from memdesk_store.memory.mappers import memory_views
from memdesk_store.recall import indexes
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow
from memdesk_store.storage.store import Caller
from memdesk_store.text.ranking import best_matches
from memdesk_store.text.tokenizer import query_terms


def search(
    caller: Caller,
    query: str,
    *,
    limit: int | None = None,
    offset: int = 0,
    filters: dict[str, Any] | None = None,
    **where: Unpack[Where],
) -> list[Memory]:
    """Return the memories with every word of the query, best first; if there are none, those with any."""
    wanted, limit = state_in(where), inputs.limit(limit)
    end = limit and inputs.offset(offset) + limit
    is_narrowed = any(value is not None for name, value in where.items() if name != "subject")
    at_least = end and (MOST_COUNTED if is_narrowed else end)
    matches = _matches(
        caller, query, where.get("subject"), at_least, json_filters.parse(filters, caller.store.clock())
    )
    found: list[Memory] = []
    # A new snapshot, since another thread may have brought the indexes past the first.
    with caller.reading() as tx:
        conditions = listed(tx, where)
        for batch in batches(matches, min(end or 500, 500)):
            among = col(MemoryRow.id).in_([Ref.parse(version).id for version in batch])
            passing = {row.id for row in tx.where(MemoryRow, among, *conditions)}
            views = memory_views(tx, [version for version in batch if Ref.parse(version).id in passing])
            found += [
                memory for memory in views if memory.state != "erased" and wanted in (None, memory.state)
            ]
            if end and len(found) >= end:
                break
    return found[offset:end]


def facets(caller: Caller, query: str | None = None, **where: Unpack[Where]) -> Facets:
    """Count the memories that a list or a search finds, by the values of each filter."""
    among = []
    if query is not None:
        matches = _matches(caller, query, where.get("subject"), MOST_COUNTED)[:MOST_COUNTED]
        among.append(col(MemoryRow.id).in_([Ref.parse(version).id for version in matches]))
    with caller.reading() as tx:
        return facets_of(tx, where, *among)


def _matches(
    caller: Caller, query: str, subject: str | None, at_least: int | None, wanted: Filter | None = None
) -> list[str]:
    words = query_terms(inputs.text(query, "query"))
    with caller.reading() as tx:
        grouping: indexes.IndexedBy = "shard" if subject is None else "subject"
        groups = list(ALPHABET) if subject is None else list(filter(None, [subjects.find(tx, subject)]))
        sieve = partial(wanted.keeps, tx) if wanted else None
        with indexes.current(tx, grouping, groups, ["all"]) as found:
            matches = best_matches(found["all"], words, 0, at_least, every_term=True, sieve=sieve)
            return [
                match.version
                for match in matches or best_matches(found["all"], words, 0, at_least, sieve=sieve)
            ]
