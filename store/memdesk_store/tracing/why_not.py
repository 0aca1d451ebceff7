"""Why a recall did not return a memory: one that happened, or one that a reviewer tries out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import ALPHABET, Ref, version_id
from memdesk_store.core.labels import EVIDENCE_SENTENCE, STEP, WHY_NOT
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import WITHHELD, ScopeLabel, State
from memdesk_store.memory import (
    json_filters,
    overrides,
    past,
    run_history,
    runs,
    scopes,
    sealed,
    subjects,
    versions,
)
from memdesk_store.memory.json_filters import Filter
from memdesk_store.memory.mappers import memory_view, memory_views
from memdesk_store.memory.versions import MemoryState
from memdesk_store.recall import indexes, matching, packing
from memdesk_store.recall.recall import MAX_QUERY, RANKS_KEPT, checked, visible_scopes
from memdesk_store.recall.scores import explained
from memdesk_store.recall.views import LeftOut, Reason, Rehearsal, WhyNot, WhyNotKind
from memdesk_store.storage.db.tables import MemoryRow, MemoryUseRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import prompt
from memdesk_store.text.ranking import best_matches
from memdesk_store.text.tokenizer import estimate_tokens, query_terms, terms
from memdesk_store.tracing.views import RunSummary, Step

MOST_LEFT_OUT = 20  # of each kind: those that were ranked, and those that were not
_SEARCHED = 60
_RECALLS = (None, "index")  # the names of the steps that `recall` makes; reading by id or key has others
_NOT_RECORDED = "The run's subject is set to “do not remember”"

_Labels = Mapping[ScopeLabel, str | None]


def why_not(caller: Caller, run: str, memory: str) -> WhyNot:
    """Return why each of a run's recalls did or did not return a memory, as things stood then.

    An id without a version, or with one that was written later, means the version that each recall met.
    """
    with caller.reading() as tx:
        row, version = runs.find(tx, run), versions.resolve(tx, memory)
        found = reasons(tx, row, tx.get(MemoryRow, version.memory), Ref.parse(memory).version)
        met = [each.version for each in found if each.version and each.memory_id == version.memory]
        shown = tx.get(VersionRow, version_id(version.memory, met[-1])) if met else version
        return WhyNot(memory_view(tx, shown), sealed.run_labels(tx, row.id).label, row.id, found)


def reasons(tx: ReadTransaction, run: RunRow, memory: MemoryRow, number: int | None = None) -> list[Reason]:
    """Return a reason for each of the run's recalls, in order. `number` limits them to one version."""
    if not run.memory:
        return [_reason("memory_off")]
    steps = run_history.steps_of(tx, run.id)
    tx.preload(SealedRow, (step.id for step in steps if step.kind == "recall"))
    by_step: dict[str, list[MemoryUseRow]] = {}
    for use in run_history.uses_in(tx, steps):
        if Ref.parse(use.version).id == memory.id and use.how not in ("wrote", "cited"):
            by_step.setdefault(use.step, []).append(use)
    return [
        _with_context(tx, run, step, memory, reason)
        for step in steps
        for reason in _at_step(tx, run, step, memory, number, by_step.get(step.id, []))
    ] or [_reason("no_recall")]


def candidates(search: Callable[..., list[Memory]], words: str, subject: str | None) -> list[Memory]:
    """Return the memories that a person may mean by some words, with those about the run's subject first."""
    theirs = search(words, subject=subject, limit=MOST_LEFT_OUT) if subject else []
    return list({memory.id: memory for memory in (*theirs, *search(words, limit=MOST_LEFT_OUT))}.values())


def same_recall(run: RunSummary, step: Step) -> dict[str, Any] | None:
    """Return the arguments with which `rehearse` repeats a step, or None if it is not a recall on record."""
    if step.kind != "recall" or step.name not in _RECALLS or step.text is None or run.erased:
        return None
    return {
        "query": step.text,
        "subject": run.subject,
        "agent": run.agent,
        "project": run.project,
        "task": run.task or run.label or run.id,
        "conversation": run.conversation or run.label or run.id,
        "limit": step.limit or 5,
        "budget": step.budget,
        "index": step.name == "index",
        "memory": run.memory,
        "filters": step.filters,
    }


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
    index: bool = False,
    memory: bool = True,
    filters: dict[str, Any] | None = None,
) -> Rehearsal:
    """Return what a run with these labels would recall now, and why not the rest. Nothing is logged."""
    query, wanted = checked(query, limit, budget), json_filters.parse(filters, caller.store.clock())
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
        scope_ids = scopes.visible_to(tx, labels) if memory else []
        anywhere = _anywhere(tx, query, user, subject is not None)
    found = matching.with_models(caller, scope_ids, query, limit, wanted)
    with caller.reading() as tx:
        packed = packing.pack(tx, scope_ids, found, limit, budget, index=index)
        hits = packing.hits(tx, packed.returned, query, index=index)
        ranked = {match.version for match in (*found.approved, *found.waiting)}
        left_out = [
            *_held_back(tx, packed, query, scope_ids),
            *_unranked(tx, [v for v in anywhere if v not in ranked], labels if memory else None, wanted),
        ]
        block = prompt.block(packing.record_of(tx, hit.ref, index=index) for hit in hits)
        tokens = sum(estimate_tokens(hit.text) for hit in hits)
        return Rehearsal(hits, block, tokens, left_out, found.warnings)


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


def _held_back(
    tx: ReadTransaction, packed: packing.Packed, query: str, scope_ids: Sequence[str]
) -> Iterator[LeftOut]:
    best = sorted(packed.withheld, key=lambda omitted: -omitted.match.score)[:MOST_LEFT_OUT]
    for omitted, memory in zip(
        best, memory_views(tx, [omitted.match.version for omitted in best]), strict=True
    ):
        reason = _reason(omitted.reason, memory.version, omitted.rank)
        if reason.kind == "below_limit" and overrides.applies(tx, tx.get(MemoryRow, memory.id), scope_ids):
            reason = _reason("overridden", memory.version)  # a recall checks nothing past its limit
        yield LeftOut(memory, reason, explained(omitted.match, query, memory.text))


def _unranked(
    tx: ReadTransaction, version_ids: list[str], labels: _Labels | None, wanted: Filter | None
) -> Iterator[LeftOut]:
    """A run with memory off has no labels to match."""
    for memory in memory_views(tx, version_ids[:MOST_LEFT_OUT]):
        if labels is None:
            yield LeftOut(memory, _reason("memory_off"), None)
        elif outside := _out_of_scope(tx, tx.get(MemoryRow, memory.id), labels):
            yield LeftOut(memory, outside, None)
        elif memory.state != "active":
            yield LeftOut(memory, _reason(memory.state, memory.version), None)
        elif wanted and not wanted.keeps(tx, [memory.ref]):
            yield LeftOut(memory, _reason("filtered", memory.version), None)


def _at_step(
    tx: ReadTransaction,
    run: RunRow,
    step: StepRow,
    memory: MemoryRow,
    number: int | None,
    uses: list[MemoryUseRow],
) -> list[Reason]:
    is_recall = step.kind == "recall" and sealed.step(tx, step.id).name in _RECALLS
    if not (uses or is_recall):
        return []
    later = (
        None
        if run.locator or not number or past.had_version(tx, memory, number, step.created_seq)
        else number
    )
    number = None if later else number
    found = [_recorded(tx, step, use) for use in uses if number in (None, Ref.parse(use.version).version)]
    if is_recall and not found:
        found = [_inferred(tx, run, step, memory, number)]
    for place, reason in enumerate(found):
        is_unchecked = reason.kind == "below_limit"  # a recall checks nothing past its limit
        if is_unchecked and _was_overridden(tx, run, step, memory):
            reason = _reason("overridden", reason.version)
        if later and reason.version and not reason.memory_id:
            reason = replace(reason, label=f"{reason.label} Version {later} was written later.")
        found[place] = reason
    return found


def _with_context(
    tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow, reason: Reason
) -> Reason:
    """Add the step, and the text that the memory had."""
    content, whose = sealed.step(tx, step.id), reason.memory_id or memory.id
    kind = "prompt" if content.name == "prompt" and step.kind == "message" else STEP[step.kind]
    lacking = ", erased" if not tx.is_readable(step.id) else "" if run.recorded else ", not recorded"
    return replace(
        reason,
        step_id=step.id,
        query=content.text if step.kind == "recall" else None,
        step_label=kind + lacking,
        memory_id=whose,
        text=sealed.memory_text(tx, version_id(whose, reason.version)) if reason.version else None,
    )


def _recorded(tx: ReadTransaction, step: StepRow, use: MemoryUseRow) -> Reason:
    number = Ref.parse(use.version).version
    for kind in WITHHELD:
        if use.how == kind:
            return _ranked(tx, step, use.version) or _reason(kind, number)
    given = _reason("returned", number, use.rank if use.score is not None else None)
    return replace(given, label=EVIDENCE_SENTENCE.get(use.how, given.label))


def _inferred(
    tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow, number: int | None
) -> Reason:
    """Work out from the log why a recall left out a memory that it has no record of."""
    if run.locator:  # imported: the log does not show what the other tool had at the time
        return Reason("unknown", "The run was imported, and its source does not say what was left out.")
    then = past.state_at(tx, memory, step.created_seq)
    if then is None:
        return _before_narrowing(tx, step, memory) or _reason("not_yet_written")
    number = number or then["current"]
    if tx.is_readable(run.id) and (outside := _out_of_scope(tx, memory, runs.labels(tx, run))):
        is_personal = not run.recorded and "user" in sealed.scope(tx, version_id(memory.id, number))
        label = f"{_NOT_RECORDED}, so it was given no memory about a person."
        return replace(outside, version=number, label=label if is_personal else outside.label)
    if (state := _state_then(tx, step, memory, number, then)) != "active":
        narrowed = _after_narrowing(tx, run, step, memory, number) if state == "superseded" else None
        return narrowed or _reason(state, number)
    if _was_overridden(tx, run, step, memory):
        return _reason("overridden", number)
    return _ranked(tx, step, version_id(memory.id, number)) or _by_wording(tx, run, step, memory, number)


def _before_narrowing(tx: ReadTransaction, step: StepRow, copy: MemoryRow) -> Reason | None:
    """An approval with limits makes a new memory. Until then, the proposal stood for it."""
    proposal = overrides.proposal_behind(tx, copy)
    origin = proposal and tx.get(MemoryRow, proposal.memory)
    then = origin and past.state_at(tx, origin, step.created_seq)
    if not (origin and then) or (then["live"] and not then["pending"]):
        return None
    number = then["pending"] or then["current"]
    state = _state_then(tx, step, origin, number, then)
    reason = _reason("pending" if state == "active" else state, number)
    return replace(reason, label=f"{reason.label} It was approved with limits later.", memory_id=origin.id)


def _after_narrowing(
    tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow, number: int
) -> Reason | None:
    """Once a proposal has been approved with limits, what matters is how its copy fared."""
    proposal = version_id(memory.id, number)
    for copy in overrides.made_from(tx, memory, [proposal]):
        if overrides.proposal_behind(tx, copy) and past.state_at(tx, copy, step.created_seq):
            uses = [use for use in run_history.uses_in(tx, [step]) if Ref.parse(use.version).id == copy.id]
            fared = _at_step(tx, run, step, copy, None, uses)[0].label
            label = f"It had been approved with limits, as {copy.id}. As for that memory: {fared}"
            return Reason("superseded", label, number)
    return None


def _state_then(
    tx: ReadTransaction, step: StepRow, memory: MemoryRow, number: int, then: MemoryState
) -> State:
    """The state of one version at a step."""
    state = past.state_with_expiry(then, step.at)
    if number == then["current"] or state == "erased":
        return state
    if number == then["pending"]:
        is_held = past.was_quarantined(tx, versions.get(tx, memory, number), step.created_seq)
        return "expired" if state == "expired" else "quarantined" if is_held else "pending"
    events = past.events_until(tx, memory.id, step.created_seq)
    was_rejected = any(event.action == "memory.rejected" and event.version == number for event in events)
    return "rejected" if was_rejected else "superseded"


def _was_overridden(tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow) -> bool:
    scope_ids = visible_scopes(tx, run) if tx.is_readable(run.id) else []
    return past.was_overridden(tx, memory, scope_ids, step.created_seq, step.at)


def _by_wording(tx: ReadTransaction, run: RunRow, step: StepRow, memory: MemoryRow, number: int) -> Reason:
    """The reason for a version that the run could have had, and that is not among the ranks on record."""
    asked, content = sealed.step(tx, step.id), tx.read(MemoryContent, version_id(memory.id, number))
    if not run.recorded:
        return Reason("unknown", f"{_NOT_RECORDED}, so its query was not kept to compare.", number)
    if asked.text is None or content is None:
        return _reason("unknown", number)
    try:
        wanted = json_filters.parse(asked.filters, step.at)
    except InputError:  # a redaction has broken it
        return _reason("unknown", number)
    if wanted and not wanted.keeps(tx, [version_id(memory.id, number)]):
        return _reason("filtered", number)
    if set(query_terms(asked.text[:MAX_QUERY])).isdisjoint(terms(indexes.indexed_text(content))):
        return _reason("no_match", number)
    if len(asked.scores or ()) >= (asked.limit or 0) or len(asked.ranks or ()) >= RANKS_KEPT:
        return _reason("below_limit", number)
    label = (
        "It was not among the matches, though there was room. Its scope or subject may have changed since."
    )
    return Reason("unknown", label, number)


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
