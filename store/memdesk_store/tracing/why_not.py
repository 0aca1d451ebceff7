"""Why a recall did not return a memory: one that happened, or one that a reviewer tries out."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from memdesk_store.core.ids import ALPHABET, Ref, version_id
from memdesk_store.core.labels import WHY_NOT
from memdesk_store.core.vocabulary import ScopeLabel
from memdesk_store.memory import run_history, runs, scopes, sealed, subjects, versions
from memdesk_store.memory.mappers import memory_view, memory_views
from memdesk_store.memory.versions import MemoryState
from memdesk_store.recall import indexes, matching, packing
from memdesk_store.recall.recall import MAX_QUERY, checked
from memdesk_store.recall.scores import explained
from memdesk_store.recall.views import LeftOut, Reason, Rehearsal, WhyNot, WhyNotKind
from memdesk_store.storage.db.tables import EventRow, MemoryRow, MemoryUseRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import prompt
from memdesk_store.text.ranking import best_matches
from memdesk_store.text.tokenizer import query_terms, terms

MOST_LEFT_OUT = 20  # of each kind: those that were ranked, and those that were not
_SEARCHED = 60

_Labels = Mapping[ScopeLabel, str | None]


def why_not(caller: Caller, run: str, memory: str) -> WhyNot:
    """Return why each of a run's recalls did or did not return a memory.

    An id without a version means whichever version was live at each recall.
    """
    with caller.reading() as tx:
        row, version = runs.find(tx, run), versions.resolve(tx, memory)
        found = reasons(tx, row, tx.get(MemoryRow, version.memory), Ref.parse(memory).version)
        return WhyNot(memory_view(tx, version), sealed.run_labels(tx, row.id).label, row.id, found)


def reasons(tx: ReadTransaction, run: RunRow, memory: MemoryRow, number: int | None = None) -> list[Reason]:
    """Return a reason for each of the run's recalls, in order. `number` limits them to one version."""
    if not run.memory:
        return [_reason("memory_off")]
    steps = run_history.steps_of(tx, run.id)
    by_step: dict[str, list[MemoryUseRow]] = {}
    for use in run_history.uses_in(tx, steps):
        named = Ref.parse(use.version)
        if named.id == memory.id and number in (None, named.version) and use.how not in ("wrote", "cited"):
            by_step.setdefault(use.step, []).append(use)
    found = []
    for step in steps:
        here = list(_recorded(tx, step, by_step.get(step.id, [])))
        if not here and step.kind == "recall" and sealed.step(tx, step.id).name in (None, "index"):
            here = [_inferred(tx, run, step, memory, number)]
        query = sealed.step(tx, step.id).text if here and step.kind == "recall" else None
        found += [replace(reason, step_id=step.id, query=query) for reason in here]
    return found or [_reason("no_recall")]


def rehearse(
    caller: Caller,
    query: str,
    *,
    subject: str | None = None,
    agent: str | None = None,
    project: str | None = None,
    task: str | None = None,
    conversation: str | None = None,
    limit: int = 5,
    budget: int | None = None,
) -> Rehearsal:
    """Return what a run with these labels would recall now, and why not the rest. Nothing is logged."""
    query = checked(query, limit, budget)
    # Building a run checks its labels.
    runs.NewRun(subject=subject, project=project, task=task, conversation=conversation, agent=agent)
    with caller.reading() as tx:
        user = subjects.find(tx, subject) if subject else None
        labels: _Labels = {
            "user": user,
            "project": project,
            "agent": agent or "agent",
            "task": task,
            "conversation": conversation,
        }
        scope_ids = scopes.visible_to(tx, labels)
        anywhere = _anywhere(tx, query, user, subject is not None)
    found = matching.with_models(caller, scope_ids, query, limit)
    with caller.reading() as tx:
        packed = packing.pack(tx, scope_ids, found, limit, budget)
        hits = packing.hits(tx, packed.returned, query)
        ranked = {match.version for match in (*found.approved, *found.waiting)}
        left_out = [
            *_held_back(tx, packed, query),
            *_unranked(tx, [v for v in anywhere if v not in ranked], labels),
        ]
        block = prompt.block(packing.record_of(tx, hit.ref) for hit in hits)
        return Rehearsal(hits, block, sum(hit.tokens for hit in hits), left_out, found.warnings)


def _anywhere(tx: ReadTransaction, query: str, user: str | None, has_subject: bool) -> list[str]:
    """Matches in any scope and state. If a subject is given, memories about other people are left out."""
    found: list[str] = []
    groups: dict[indexes.IndexedBy, list[str]] = {"subject": [user] if user else [], "shard": list(ALPHABET)}
    for grouping, names in groups.items():
        with indexes.current(tx, grouping, names, ["all"]) as found_indexes:
            found += [
                match.version
                for match in best_matches(found_indexes["all"], query_terms(query), 0, 1)[:_SEARCHED]
            ]
    about = {row.id: tx.get(MemoryRow, row.memory).subject for row in tx.having_any(VersionRow, "id", found)}
    return [v for v in dict.fromkeys(found) if v in about and (about[v] in (user, None) or not has_subject)]


def _held_back(tx: ReadTransaction, packed: packing.Packed, query: str) -> Iterator[LeftOut]:
    best = sorted(packed.withheld, key=lambda omitted: -omitted.match.score)[:MOST_LEFT_OUT]
    for omitted, memory in zip(
        best, memory_views(tx, [omitted.match.version for omitted in best]), strict=True
    ):
        reason = _reason(omitted.reason, memory.version, omitted.rank)
        yield LeftOut(memory, reason, explained(omitted.match, query, memory.text))


def _unranked(tx: ReadTransaction, version_ids: list[str], labels: _Labels) -> Iterator[LeftOut]:
    for memory in memory_views(tx, version_ids[:MOST_LEFT_OUT]):
        if outside := _out_of_scope(tx, tx.get(MemoryRow, memory.id), labels):
            yield LeftOut(memory, outside, None)
        elif memory.state != "active":
            yield LeftOut(memory, _reason(memory.state, memory.version), None)


def _recorded(tx: ReadTransaction, step: StepRow, uses: list[MemoryUseRow]) -> Iterator[Reason]:
    for use in uses:
        number = Ref.parse(use.version).version
        if use.how in ("pending", "expired", "quarantined", "overridden", "over_budget", "below_limit"):
            yield _ranked(tx, step, use.version) or _reason(use.how, number)
        else:
            yield _reason("returned", number, use.rank if use.score is not None else None)


def _inferred(
    tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow, number: int | None
) -> Reason:
    """Work out from the log why a recall left out a memory that it has no record of."""
    if run.locator:  # imported: the log does not show what the other tool had at the time
        return Reason("unknown", "The run was imported, and its source does not say what was left out.")
    then = _state_at(tx, memory, step.created_seq)
    if then is None or (number and tx.get(VersionRow, version_id(memory.id, number)).created_at > step.at):
        return _reason("not_yet_written", number)
    if tx.is_readable(run.id) and (outside := _out_of_scope(tx, memory, runs.labels(tx, run))):
        return outside
    if number and number not in (then["live"], then["current"]):
        was_rejected = tx.get(VersionRow, version_id(memory.id, number)).decision == "rejected"
        return _reason(
            "pending" if number == then["pending"] else "rejected" if was_rejected else "superseded", number
        )
    number, state = then["current"], then["state"]
    if (
        state in ("active", "pending")
        and then["expires_at"]
        and datetime.fromisoformat(then["expires_at"]) <= step.at
    ):
        return _reason("expired", number)
    if state != "active":
        return _reason(state, number)
    version = version_id(memory.id, number)
    if ranked := _ranked(tx, step, version):
        return ranked
    query, content = sealed.step(tx, step.id).text, tx.read(MemoryContent, version)
    if query is None or content is None:
        return _reason("unknown", number)
    if set(query_terms(query[:MAX_QUERY])).isdisjoint(terms(indexes.indexed_text(content))):
        return _reason("no_match", number)
    return _reason("below_limit", number)


def _state_at(tx: ReadTransaction, memory: MemoryRow, position: int) -> MemoryState | None:
    if memory.updated_seq <= position:
        return versions.state_now(memory)
    for event in sorted(tx.having(EventRow, "memory", memory.id), key=lambda event: -event.seq):
        after: MemoryState | None = json.loads(event.detail or "{}").get("after")
        if event.seq <= position and after:
            return after
    return None


def _ranked(tx: ReadTransaction, step: StepRow, version: str) -> Reason | None:
    content = sealed.step(tx, step.id)
    for ranked, kind, rank in content.ranks or ():
        if ranked == version:
            reason = _reason(kind, Ref.parse(version).version, rank)
            limit = content.budget if kind == "over_budget" else content.limit
            setting = f"budget was {limit:,}" if kind == "over_budget" else f"limit was {limit:,}"
            return replace(reason, label=f"{reason.label} The {setting}.")
    return None


def _out_of_scope(tx: ReadTransaction, memory: MemoryRow, labels: _Labels) -> Reason | None:
    if memory.scope in (*scopes.visible_to(tx, labels), scopes.ERASED):
        return None
    bound = scopes.current(tx, sealed.scope(tx, version_id(memory.id, memory.current)))
    differing = [
        f"{name} {subjects.display_name(tx, value) if name == 'user' else value}"
        for name, value in bound.items()
        if labels.get(name) != value
    ]
    label = f"It is out of scope: only runs for {' and '.join(differing)} may recall it."
    return Reason("out_of_scope", label) if differing else _reason("out_of_scope")


def _reason(kind: WhyNotKind, version: int | None = None, rank: int | None = None) -> Reason:
    label = WHY_NOT[kind]
    if rank and kind == "below_limit":
        label = f"It ranked {_ordinal(rank)}."
    elif rank and kind == "returned":
        label = f"It was returned, at rank {rank}."
    return Reason(kind, label, version, rank)


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
