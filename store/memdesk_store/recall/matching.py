"""Ranking the memories of some scopes: by keywords, and with the local models where those are on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from memdesk_store.memory import sealed
from memdesk_store.memory.json_filters import Filter
from memdesk_store.recall import embeddings, indexes
from memdesk_store.storage.db.tables import SealedRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.models import EMBEDDER, RERANKER, Embedder, Reranker
from memdesk_store.text.ranking import Match, best_matches
from memdesk_store.text.tokenizer import query_terms

MOST_EMBEDDED = 2_000  # by one recall
RERANKED = 20
_RERANKER_WEIGHT, _RERANKER_SPREAD = 20.0, 4.0


@dataclass
class Matches:
    """The ranked versions for a query: approved ones, and pending ones to report as withheld."""

    approved: list[Match] = field(default_factory=list)
    waiting: list[Match] = field(default_factory=list)
    made: dict[embeddings.EmbeddingId, bytes] = field(default_factory=dict)  # vectors that are not stored yet
    warnings: list[str] = field(default_factory=list)
    wanted: Filter | None = None  # which they have all passed
    written: dict[str, int] = field(default_factory=dict)  # the last event in each scope that was ranked


def uses_models() -> bool:
    """Return whether an embedding model or a reranker is configured."""
    return bool(EMBEDDER.name or RERANKER.name)


def by_keywords(
    tx: ReadTransaction,
    scope_ids: Sequence[str],
    query: str,
    limit: int,
    similarities: Mapping[str, float] | None = None,
    wanted: Filter | None = None,
) -> Matches:
    """Rank the versions in these scopes by the query's words, and by `similarities` if they are given."""
    words, now = query_terms(query), tx.now.timestamp()
    sieve = partial(wanted.keeps, tx) if wanted else None
    written = indexes.newest(tx, "scope", scope_ids)
    with indexes.current(tx, "scope", scope_ids, ["approved", "waiting"], written) as found:
        approved = best_matches(found["approved"], words, now, limit, similarities=similarities, sieve=sieve)
        waiting = best_matches(found["waiting"], words, now, 1, sieve=sieve)
    return Matches(approved, [match for match in waiting if not match.lapsed], wanted=wanted, written=written)


def as_of_now(
    tx: ReadTransaction, found: Matches, scope_ids: Sequence[str], query: str, limit: int
) -> Matches:
    """Return an earlier ranking if its scopes are as they were. Otherwise rank again, with what has changed.

    Models are slow, and so is a filter that few memories pass, so their ranking stands. Whichever is
    returned, each match must be checked with `packing.recallable_text`.
    """
    if found.wanted or uses_models() or found.written == indexes.newest(tx, "scope", scope_ids):
        return found
    return by_keywords(tx, scope_ids, query, limit)


def with_models(
    caller: Caller, scope_ids: Sequence[str], query: str, limit: int, wanted: Filter | None = None
) -> Matches:
    """Rank by keywords, and by whichever models are on. Call it outside any transaction."""
    found = Matches(wanted=wanted)
    similarities = EMBEDDER.attempt(partial(_similarities, caller, scope_ids, query, found), found.warnings)
    with caller.store.preparing(caller.tenant) as tx:
        ranked = by_keywords(tx, scope_ids, query, limit, similarities, wanted)
        best = [match.version for match in ranked.approved if not match.lapsed] if RERANKER.name else []
        texts = {
            row.id: sealed.memory_text(tx, row.id) for row in tx.having_any(SealedRow, "id", best[:RERANKED])
        }
    bonus = RERANKER.attempt(partial(_relevance, query, texts), found.warnings) or {}
    reranked = (match._replace(reranker=bonus.get(match.version, 0.0)) for match in ranked.approved)
    found.approved, found.waiting = sorted(reranked, key=lambda match: -match.score), ranked.waiting
    found.written = ranked.written
    return found


def _similarities(
    caller: Caller, scope_ids: Sequence[str], query: str, found: Matches, embedder: Embedder
) -> dict[str, float]:
    def load() -> tuple[dict[str, bytes], dict[embeddings.EmbeddingId, str], int]:
        with (
            caller.store.reading(caller.tenant) as tx,
            indexes.current(tx, "scope", scope_ids, ["approved"]) as by_selection,
        ):
            missing = embeddings.load(tx, by_selection["approved"], embedder.id, found.made)
            known = {
                version: vector
                for index in by_selection["approved"]
                for version, vector in index.vectors.items()
            }
            return known, embeddings.texts(tx, missing[:MOST_EMBEDDED]), len(missing)

    known, texts, missing = load()
    if texts:
        found.made.update((embedding, embedder.embed(text)) for embedding, text in texts.items())
        known, _, _ = load()
    if missing > MOST_EMBEDDED:
        found.warnings.append(
            f"{missing - MOST_EMBEDDED:,} older memories have no embedding yet, and were matched by keywords "
            f"alone. Each recall adds {MOST_EMBEDDED:,}."
        )
    return dict(zip(known, embedder.similarities(embedder.embed(query), list(known.values())), strict=True))


def _relevance(query: str, texts: Mapping[str, str | None], reranker: Reranker) -> dict[str, float]:
    logits = {version: reranker.relevance(query, text) for version, text in texts.items() if text}
    return {
        version: round(_RERANKER_WEIGHT / (1 + math.exp(-logit / _RERANKER_SPREAD)), 4)
        for version, logit in logits.items()
    }
