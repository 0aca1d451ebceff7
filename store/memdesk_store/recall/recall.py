"""An agent's recall: filter by scope, rank, pack, and log exactly what was returned."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.vocabulary import WITHHELD, Withheld
from memdesk_store.memory import json_filters, runs, scopes, sealed, versions
from memdesk_store.memory.json_filters import Filter
from memdesk_store.memory.mappers import version_ref
from memdesk_store.memory.runs import MemoryUse
from memdesk_store.recall import embeddings, matching, packing, scores
from memdesk_store.recall.matching import Matches
from memdesk_store.recall.packing import Omitted
from memdesk_store.recall.views import Hit, Recall, WithheldMatch
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, StepRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

WITHHELD_PER_REASON = 3  # reported to the agent, and recorded as uses
RANKS_KEPT = 50  # how many withheld matches have their rank stored, for `why not`
MAX_QUERY = 10_000  # characters; the rest of a query is logged, but not matched


def recall(
    caller: Caller,
    run: str,
    query: str,
    *,
    limit: int = 5,
    budget: int | None = None,
    index: bool = False,
    filters: dict[str, Any] | None = None,
    idempotency_key: str | None = None,
) -> Recall:
    """Return the pinned memories and at most `limit` matches, within `budget` estimated tokens in all.

    With `index`, each has only its opening words. Only what passes `filters` is ranked. The recall is
    logged as a step of the run.
    """
    asked, wanted = checked(query, limit, budget), json_filters.parse(filters, caller.store.clock())
    found = rank(caller, run, asked, limit, wanted)
    with runs.recording(caller, run) as (tx, row):
        request = query, limit, budget, index, *([wanted.logged] if wanted else [])
        idempotency = IdempotencyKey.of(tx, idempotency_key, "recall", row.id, *request)
        return give(tx, row, query, found, idempotency, limit=limit, budget=budget, index=index)


def give(
    tx: WriteTransaction,
    run: RunRow,
    query: str,
    found: Matches,
    idempotency: IdempotencyKey,
    *,
    limit: int,
    budget: int | None,
    index: bool = False,
) -> Recall:
    """Make a checked recall and log it. `found` is the ranking, from before the write lock was taken."""
    asked, scope_ids = query[:MAX_QUERY], visible_scopes(tx, run)
    if earlier := idempotency.earlier(tx):
        return _repeat(tx, tx.get(StepRow, str(earlier.step)), scope_ids, asked, index)
    found = matching.as_of_now(tx, found, scope_ids, asked, limit)
    embeddings.keep(tx, found.made)
    packed = packing.pack(tx, scope_ids, found, limit, budget, index=index)
    hits, reported = packing.hits(tx, packed.returned, asked, index=index), list(_first_few(packed.withheld))

    content = StepContent(
        text=query,
        name="index" if index else None,
        limit=limit,
        budget=budget,
        filters=found.wanted.logged if found.wanted else None,
        scores=scores.stored(packed.returned),
        ranks=_ranks(packed.withheld),
    )
    uses = [
        *map(_returned, hits),
        *(MemoryUse(omitted.match.version, omitted.reason, omitted.match.score) for omitted in reported),
    ]
    step = runs.add_step(tx, run, "recall", content, uses)
    for omitted in reported:
        if omitted.reason == "pending":
            versions.note_wanted(tx, packing.memory_of(tx, omitted.match.version))
    runs.log_step(tx, run, step, idempotency)
    return Recall(step.id, run.id, hits, _withheld(uses), found.warnings)


def checked(query: str, limit: int, budget: int | None) -> str:
    """Check a recall's arguments, and return the part of the query that is matched."""
    inputs.count(limit, "limit")
    if budget is not None:
        inputs.count(budget, "budget")
    return inputs.text(query, "query", inputs.MAX_STEP, may_be_blank=True)[:MAX_QUERY]


def visible_scopes(tx: ReadTransaction, run: RunRow) -> list[str]:
    """Return the ids of the scopes that a run may recall from. There are none if it has memory off."""
    return scopes.visible_to(tx, runs.labels(tx, run)) if run.memory else []


def rank(caller: Caller, run: str, query: str, limit: int, wanted: Filter | None = None) -> Matches:
    """Rank a run's memories without the write lock."""
    with runs.reading(caller, run) as (tx, row):  # refuses before any work is done
        scope_ids = visible_scopes(tx, row)
        if not matching.uses_models():
            return matching.by_keywords(tx, scope_ids, query, limit, wanted=wanted)
    return matching.with_models(caller, scope_ids, query, limit, wanted)


def _first_few(withheld: list[Omitted]) -> Iterator[Omitted]:
    seen: Counter[str] = Counter()
    for omitted in withheld:
        seen[omitted.reason] += 1
        if seen[omitted.reason] <= WITHHELD_PER_REASON:
            yield omitted


def _ranks(withheld: list[Omitted]) -> list[tuple[str, Withheld, int]]:
    return [(omitted.match.version, omitted.reason, omitted.rank) for omitted in withheld if omitted.rank][
        :RANKS_KEPT
    ]


def _returned(hit: Hit) -> MemoryUse:
    return MemoryUse(
        hit.ref, "returned", hit.score, stale=(hit.external and hit.external.check_again) or None
    )


def _withheld(uses: list[MemoryUse] | list[MemoryUseRow]) -> list[WithheldMatch]:
    return [
        WithheldMatch(**vars(version_ref(use.version)), reason=inputs.choice(use.how, "reason", WITHHELD))
        for use in uses
        if use.how != "returned"
    ]


def _repeat(tx: ReadTransaction, step: StepRow, scope_ids: list[str], query: str, index: bool) -> Recall:
    """The result of an earlier recall with the same idempotency key, less what is no longer active."""
    returned = scores.restored(sealed.step(tx, step.id)).values()
    still = [match for match in returned if packing.recallable_text(tx, match.version, scope_ids)]
    uses = sorted(tx.having(MemoryUseRow, "step", step.id), key=lambda use: use.rank)
    return Recall(step.id, step.run, packing.hits(tx, still, query, index=index), _withheld(uses), [])
