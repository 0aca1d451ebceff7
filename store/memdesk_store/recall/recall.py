"""An agent's recall: filter by scope, rank, pack, and log exactly what was returned."""

from collections import Counter

from memdesk_store import inputs, runs, scopes
from memdesk_store.db.tables import ContactRow, MemoryRow, RunRow, StepRow, VersionRow
from memdesk_store.idempotency import Once
from memdesk_store.memories import versions
from memdesk_store.memories.present import external_view
from memdesk_store.recall import shelves
from memdesk_store.runs import Met
from memdesk_store.store import Caller
from memdesk_store.text.ranking import Match, best_matches
from memdesk_store.text.tokens import estimate_tokens, query_terms
from memdesk_store.transaction import Reading
from memdesk_store.views import External, Hit, Recall, WithheldMatch
from memdesk_store.vocabulary import WITHHELD, Contact

WITHHELD_PER_REASON = 3


def recall(
    caller: Caller,
    run_id: str,
    query: str,
    *,
    limit: int = 5,
    budget: int | None = None,
    idempotency_key: str | None = None,
) -> Recall:
    """At most `limit` memories, of at most `budget` estimated tokens in all."""
    inputs.text(query, "query", inputs.MAX_STEP, may_be_blank=True)
    inputs.count(limit, "limit")
    if budget is not None:
        inputs.count(budget, "budget")
    with runs.recording(caller, run_id) as (tx, run):
        once = Once.of(tx, idempotency_key, "recall", run.id, query, limit, budget)
        if earlier := once.earlier(tx):
            return _view(tx, tx.get(StepRow, str(earlier.step)))
        met = _select(tx, run, query, limit, budget) if run.memory else []
        step = runs.add_step(tx, run, "recall", {"text": query}, met)
        for contact in met:
            if contact.how == "pending":
                versions.note_wanted(tx, _memory(tx, contact.version))
        runs.log_step(tx, run, step, once)
        return _view(tx, step)


def _select(tx: Reading, run: RunRow, query: str, limit: int, budget: int | None) -> list[Met]:
    words, now = query_terms(query), tx.now.timestamp()
    with shelves.current(
        tx, "scope", scopes.reach(tx, runs.labels(tx, run)), ["approved", "waiting"]
    ) as found:
        approved = best_matches(found["approved"], words, now, limit)
        waiting = [match for match in best_matches(found["waiting"], words, now, 1) if not match.lapsed]

    returned: list[Met] = []
    withheld: list[Met] = []
    reasons: Counter[Contact] = Counter()

    def withhold(match: Match, reason: Contact) -> None:
        reasons[reason] += 1
        if reasons[reason] <= WITHHELD_PER_REASON:
            withheld.append(Met(match.version, reason, match.score))

    for match in approved:
        if match.lapsed:
            withhold(match, "expired")
        elif len(returned) == limit:
            withhold(match, "below_limit")
        elif text := _recallable_text(tx, match.version):
            if budget is not None and estimate_tokens(text) > budget:
                withhold(match, "over_budget")
            else:
                budget = None if budget is None else budget - estimate_tokens(text)
                fact = _external(tx, match.version)
                returned.append(
                    Met(match.version, "returned", match.score, stale=(fact and fact.check_again) or None)
                )
    for match in waiting:
        withhold(match, "pending")
    return sorted(returned, key=lambda met: _memory(tx, met.version).layer != "external") + withheld


def _recallable_text(tx: Reading, version_id: str) -> str | None:
    """The gate. The index only suggests; the rows decide, and the text is unsealed afresh."""
    version = tx.get(VersionRow, version_id)
    is_active = versions.state_of(tx, _memory(tx, version_id), version) == "active"
    text: str | None = tx.field(version_id, "text")
    return text if is_active and version.decision in ("approved", "unreviewed") else None


def _memory(tx: Reading, version_id: str) -> MemoryRow:
    return tx.get(MemoryRow, tx.get(VersionRow, version_id).memory)


def _external(tx: Reading, version_id: str) -> External | None:
    return external_view(tx, _memory(tx, version_id), tx.unseal(version_id) or {})


def _view(tx: Reading, step: StepRow) -> Recall:
    hits, withheld = [], []
    contacts = sorted(tx.having(ContactRow, "step", step.id), key=lambda contact: contact.rank)
    tx.preload(VersionRow, (contact.version for contact in contacts))
    for contact in contacts:
        version = tx.get(VersionRow, contact.version)
        if contact.how != "returned":
            reason = inputs.choice(contact.how, "reason", WITHHELD)
            withheld.append(WithheldMatch(version.memory, version.number, reason))
        elif text := _recallable_text(
            tx, version.id
        ):  # a repeated recall drops what has been withdrawn since
            hits.append(
                Hit(
                    version.memory,
                    version.number,
                    text,
                    contact.score or 0.0,
                    _memory(tx, version.id).layer,
                    _external(tx, version.id),
                )
            )
    return Recall(step.id, step.run, hits, withheld)
