"""mem0's `search`, `get`, `get_all` and `history`. Each is logged, and gives only what was approved."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sqlmodel import col

from memdesk_store.connectors.mem0 import arguments, conversations, items
from memdesk_store.connectors.mem0.arguments import Ids
from memdesk_store.connectors.mem0.items import Shape
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import json_filters, reads, runs, sealed, subjects, versions
from memdesk_store.memory.json_filters import Filter
from memdesk_store.privacy.erasure import requests
from memdesk_store.recall import matching, recall
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.records import MemoryContent, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.models import RERANKER

THRESHOLD = 0.1  # mem0's default, and so the lowest score of a match
_HALFWAY = 3.0  # the score of a recall that lies halfway from there to 1


def search(
    caller: Caller,
    query: str,
    *,
    filters: dict[str, Any] | None = None,
    top_k: int = 20,
    threshold: float = THRESHOLD,
    rerank: bool = False,
    idempotency_key: str | None = None,
) -> Shape:
    """Recall the best `top_k` memories that pass the filters and score at least `threshold`."""
    asked = inputs.text(query, "query", inputs.MAX_STEP)[: recall.MAX_QUERY]
    top_k, threshold = arguments.top_k(top_k), inputs.share(threshold, "threshold")
    if rerank and not RERANKER.name:
        raise InputError("rerank needs a reranker. Set MEMDESK_RERANKER where the store runs.")
    ids, wanted = _request(caller, filters)
    with conversations.joining(caller, ids) as (together, run):  # the ranking is done outside the write lock
        scope_ids = recall.visible_scopes(together.tx, run)
    found = matching.with_models(caller, scope_ids, asked, top_k, wanted)
    live = [match for match in found.approved if not match.lapsed][:top_k]
    # The threshold shortens the limit, so that the log has only what is returned.
    limit = next((place for place, match in enumerate(live) if _score(match.score) < threshold), top_k)
    with conversations.joining(caller, ids) as (together, run):
        tx = together.tx
        idempotency = IdempotencyKey.of(tx, idempotency_key, "mem0 search", query, wanted.logged, top_k)
        hits = recall.give(tx, run, query, found, idempotency, limit=limit, budget=None)
        return {"results": [items.item(tx, hit.ref) | {"score": _score(hit.score)} for hit in hits]}


def get_all(
    caller: Caller,
    *,
    filters: dict[str, Any] | None = None,
    top_k: int = 20,
    show_expired: bool = False,
    idempotency_key: str | None = None,
) -> Shape:
    """Return the newest `top_k` memories that pass the filters."""
    top_k = arguments.top_k(top_k)
    ids, wanted = _request(caller, filters)
    with conversations.joining(caller, ids) as (together, run):
        tx = together.tx
        scope_ids = recall.visible_scopes(tx, run)
        readable = (
            items.readable(tx, row, scope_ids, expired=show_expired) for row in passing(tx, run, wanted)
        )
        found = list(islice(filter(None, readable), top_k))
        content = StepContent(name="get_all", limit=top_k, filters=wanted.logged)
        uses = [runs.MemoryUse(version, "returned") for version in found]
        reads.add_step(tx, run, "recall", content, uses, idempotency_key)
        return {"results": [items.item(tx, version) for version in found]}


def get(caller: Caller, memory_id: str, idempotency_key: str | None = None) -> Shape | None:
    """Return one memory, or nothing if no approved one has this id."""
    with conversations.about(caller, memory_id) as found:
        if found is None:
            return None
        tx, run, memory = found
        version = items.readable(tx, memory, recall.visible_scopes(tx, run), expired=True)
        uses = [runs.MemoryUse(version, "returned")] if version else []
        if not version and memory.pending and memory.waiting:
            uses = [runs.MemoryUse(version_id(memory.id, memory.pending), "pending")]
        reads.add_step(tx, run, "recall", StepContent(name="get"), uses, idempotency_key)
        return items.item(tx, version) | {"score": None} if version else None


def history(caller: Caller, memory_id: str, idempotency_key: str | None = None) -> list[Shape]:
    """Return the approved changes to a memory, oldest first. One that a reviewer took out of use has none."""
    with conversations.about(caller, memory_id) as found:
        if found is None:
            return []
        tx, run, memory = found
        every = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)
        approved = [each for each in every if each.decision == "approved" and tx.is_readable(each.id)]
        was_deleted = approved and not memory.live and sealed.is_retraction(tx, approved[-1].id)
        is_open = (was_deleted and not requests.open_for(tx, memory.subject)) or items.readable(
            tx, memory, recall.visible_scopes(tx, run), expired=True
        )
        shown = [each for each in approved if is_open and not each.quarantined]
        uses = [
            runs.MemoryUse(each.id, "expanded") for each in shown if not sealed.is_retraction(tx, each.id)
        ]
        reads.add_step(tx, run, "recall", StepContent(name="history"), uses, idempotency_key)
        return list(_changes(tx, memory, shown))


def passing(tx: ReadTransaction, run: RunRow, wanted: Filter) -> Iterator[MemoryRow]:
    """Yield the memories in a run's scope, newest first, that pass a filter and are live or pending."""
    rows = tx.where(
        MemoryRow,
        col(MemoryRow.scope).in_(recall.visible_scopes(tx, run)),
        col(MemoryRow.live).is_not(None) | col(MemoryRow.pending).is_not(None),
        order=[col(MemoryRow.created_seq).desc()],
    )
    for batch in batches(rows):
        kept = wanted.keeps(tx, [version_id(row.id, row.current) for row in batch])
        yield from (row for row in batch if version_id(row.id, row.current) in kept)


def _request(caller: Caller, filters: dict[str, Any] | None) -> tuple[Ids, Filter]:
    """Return whose conversation a filter names, and the filter in this store's terms."""
    caller.require("agent")
    ids = arguments.ids_in(filters)
    with caller.store.reading(caller.tenant) as tx:
        return conversations.completed(tx, ids), filter_for(tx, ids, filters or {})


def filter_for(tx: ReadTransaction, ids: Ids, filters: dict[str, Any]) -> Filter:
    """Return the filter for these ids and further conditions. An alias stands for its subject."""
    subject = subjects.find(tx, ids.user_id) if ids.user_id else None
    own_name = {"user_id": subjects.display_name(tx, subject)} if subject else {}
    wanted = json_filters.parse(arguments.translated(filters | ids.given() | own_name), tx.now)
    assert wanted is not None  # it has an id
    return wanted


def _score(of_recall: float) -> float:
    """A recall's score has no upper bound, and mem0's go up to 1."""
    return round(THRESHOLD + (1 - THRESHOLD) * of_recall / (of_recall + _HALFWAY), 4)


def _changes(tx: ReadTransaction, memory: MemoryRow, approved: list[VersionRow]) -> Iterator[Shape]:
    old = None
    for version in approved:
        content = tx.require(MemoryContent, version.id)
        new = None if content.retraction else content.text
        if old is None and new is None:
            continue
        yield {
            "id": version.id,
            "memory_id": items.id_of(tx, memory),
            "old_memory": old,
            "new_memory": new,
            "event": "DELETE" if new is None else "ADD" if old is None else "UPDATE",
            "created_at": versions.get(tx, memory, 1).created_at.isoformat(),
            "updated_at": version.created_at.isoformat(),
            "is_deleted": new is None,
            "actor_id": content.tags.get("actor_id"),
            "role": content.tags.get("role"),
        }
        old = new
