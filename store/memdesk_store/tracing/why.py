"""From an output to the memories that its run had been given, and to the runs that wrote those."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from memdesk_store.core.display import counted
from memdesk_store.core.views import Actor, Span, VersionRef
from memdesk_store.core.vocabulary import ROUTES, SHOWN, WITHHELD, Route
from memdesk_store.memory import past, related_runs, run_history
from memdesk_store.memory.browse import version_views
from memdesk_store.memory.lineage import echoed_output
from memdesk_store.memory.mappers import event_views, memory_views
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import support
from memdesk_store.text.models import EMBEDDER
from memdesk_store.text.prompt import without_citations
from memdesk_store.tracing import evidence, outputs, removal_tests
from memdesk_store.tracing.browse_runs import step_views
from memdesk_store.tracing.views import Evidence, Influence, Sentence, StepMemory, Support, Why, supporting

_RANK_WEIGHT = 0.5  # how much the best-scored memory of a recall is favoured over one with no score
_RELATED_RUNS = 200  # earlier turns, and child runs at each depth


class _Approval(NamedTuple):
    approved_by: Actor | None = None
    approved_at: datetime | None = None
    approval_reason: str | None = None


def why(caller: Caller, output: str) -> Why:
    """Return the memories that an output's run had been given, with the evidence that ties each to it.

    `output` is an output's id, a run's id or label for its last output, or a piece of the text.
    """
    with caller.reading() as tx:
        step, others, doubt = outputs.find(tx, output)
        recorded = _recorded(tx, step)
        warnings = [doubt, *recorded.warnings] if doubt else recorded.warnings
        recorded = replace(recorded, others=step_views(tx, others), warnings=warnings)
    return _with_support(recorded)


def _recorded(tx: ReadTransaction, output: StepRow) -> Why:
    """What the trace shows, in the order in which the run was given the memories."""
    run = tx.get(RunRow, output.run)
    steps = [
        step
        for step in run_history.steps_of(tx, run.id)
        if run_history.step_order(step) <= run_history.step_order(output)
    ]
    all_uses = run_history.uses_in(tx, steps)
    uses = [c for c in all_uses if run_history.is_given(c) or (c.how in SHOWN and c.step == output.id)]
    routes = related_runs.sources(tx, run, _RELATED_RUNS)
    related = _given_to_others(tx, routes, output, {u.version for u in uses if run_history.is_given(u)})
    given_in = {use.version: tx.get(StepRow, use.step).run for use in related}
    own, uses_shown = {use.version for use in uses}, [*related, *uses]
    found: dict[str, list[Evidence]] = defaultdict(list)
    for use in uses_shown:
        found[use.version].append(evidence.of_use(tx, use))
    last_used = {use.version: tx.get(StepRow, use.step) for use in uses_shown if run_history.is_given(use)}
    approvals = {version: _approval(tx, version, last_used.get(version, output)) for version in found}
    influences = [
        Influence(
            id=memory.id,
            version=memory.version,
            text=memory.text,
            run=memory.run,
            run_id=memory.run_id,
            evidence=found[memory.ref],
            support=[],
            state=memory.state,
            subject=memory.subject,
            author=memory.author,
            source=memory.source,
            echoes=echoed_output(tx, memory.ref),
            **approvals[memory.ref]._asdict(),
            route=routes[given_in[memory.ref]] if memory.ref in given_in else "same_run",
            given_in=given_in.get(memory.ref),
        )
        for memory in memory_views(tx, list(found))
    ]
    memories = [memory for memory in influences if memory.ref in own]
    passed_on = [memory for memory in influences if memory.ref not in own]
    withheld_uses = {c.version: c for c in all_uses if c.how in WITHHELD and c.version not in own}
    withheld = [
        StepMemory(m.id, m.version, m.text, m.state, withheld_uses[m.ref].how, withheld_uses[m.ref].score)
        for m in memory_views(tx, list(withheld_uses))
    ]
    gaps = list(evidence.gaps(tx, run, steps, uses, related))
    verdict: Literal["memory", "no_memory", "incomplete"]
    if memories:
        verdict, label = "memory", f"{counted(len(memories), 'memory', 'memories')} reached the run."
    elif passed_on:
        verdict, label = "incomplete", "The run itself is not on record as given any memory."
    elif gaps:
        verdict, label = "incomplete", "The trace is incomplete, so it cannot show whether memory was used."
    else:
        cause = "none reached the run before this output" if run.memory else "the run had memory off"
        verdict, label = "no_memory", f"No memory was used: {cause}."
    [shown] = step_views(tx, [output])
    if passed_on:
        label += f" {counted(len(passed_on), 'memory', 'memories')} may have been passed on by related runs."
    many = f"Only the nearest {_RELATED_RUNS} earlier turns, and as many child runs, were looked at."
    test, warnings = removal_tests.newest(tx, output), [many] * (len(routes) >= _RELATED_RUNS)
    kinds, said = [kind for kind, _ in gaps], [sentence for _, sentence in gaps]
    answer = Why(shown, memories, verdict, label, said, [], withheld, test, [], warnings)
    return replace(answer, passed_on=passed_on, gap_kinds=kinds)


def _given_to_others(
    tx: ReadTransaction, routes: Mapping[str, Route], output: StepRow, own: set[str]
) -> list[MemoryUseRow]:
    """The uses of other versions by related runs: for each, the latest run's on the most direct route."""
    steps = [s for s in tx.having_any(StepRow, "run", routes) if run_history.age(s) < run_history.age(output)]
    by_id = {step.id: step for step in steps}
    uses = [use for use in run_history.given_in(tx, steps) if use.version not in own]

    def nearness(use: MemoryUseRow) -> tuple[object, ...]:
        return -ROUTES.index(routes[by_id[use.step].run]), run_history.age(by_id[use.step])

    nearest = {use.version: by_id[use.step].run for use in sorted(uses, key=nearness)}
    return [use for use in uses if by_id[use.step].run == nearest[use.version]]


def _approval(tx: ReadTransaction, version: str, use: StepRow) -> _Approval:
    """The approval under which a step was given a version. It may have been revoked, or given anew, since."""
    row = tx.get(VersionRow, version)
    for event in past.events_until(tx, row.memory, use.created_seq):
        approves = event.action == "memory.approved" or detail_of(event).get("approved")
        if approves and event.version == row.number:
            [then] = event_views(tx, [event])
            return _Approval(then.actor, then.at, then.reason)
    [now] = version_views(tx, [version])
    return (
        _Approval(now.decided_by, now.decided_at, now.reason) if now.decision == "approved" else _Approval()
    )


def _with_support(answer: Why) -> Why:
    """Add which memories support which sentences. It may run a model, so it is outside the transaction."""
    warnings = list(answer.warnings)
    memories, sentences = _compared(answer, answer.memories, warnings)
    passed_on = _compared(answer, answer.passed_on, warnings)[0] if answer.passed_on else []
    if len(sentences) == support.MAX_SENTENCES or len(answer.output.text or "") > support.MAX_OUTPUT:
        warnings.append("The output is long, so only its beginning was compared with the memories.")
    answer = replace(
        answer,
        memories=memories,
        passed_on=passed_on,
        sentences=sentences,
        warnings=[*dict.fromkeys(warnings)],
    )
    if not (sentences and (memories or passed_on)):
        return answer
    supported = sum(bool(supporting(answer, number)) for number in range(len(sentences)))
    share = f"Memory supports {supported} of the output's {counted(len(sentences), 'sentence')}."
    return replace(answer, label=f"{answer.label} {share}")


def _compared(
    answer: Why, given: list[Influence], warnings: list[str]
) -> tuple[list[Influence], list[Sentence]]:
    """Some memories with their support, strongest first, and the output's sentences."""
    said = answer.output.text or ""
    sources = [support.MemoryText(memory.text or "", memory.run_id) for memory in given]
    compare = partial(support.compare, without_citations(said), sources)
    claims, strengths = (EMBEDDER.attempt(compare, warnings) if sources else None) or compare()

    refs = [VersionRef(memory.id, memory.version) for memory in given]
    sentences, supports = [], defaultdict(list)
    for number, claim in enumerate(claims):
        (start, end), backings = claim.sentence, claim.backings
        sentences.append(
            Sentence(start, end, said[start:end], [refs[backing.source] for backing in backings])
        )
        for source, kind, _, in_output, in_memory in backings:
            supports[source].append(Support(number, kind, _spans(in_output), _spans(in_memory)))

    memories = [_completed(memory, supports[n], answer) for n, memory in enumerate(given)]
    best = max((e.score or 0.0 for memory in given for e in memory.evidence), default=0.0) or 1.0
    opposed = {source for claim in claims for source in claim.opposed}
    order = sorted(
        range(len(memories)),
        key=lambda n: _strength(memories[n], strengths[n], best, n in opposed),
        reverse=True,
    )
    return [memories[n] for n in order], sentences


def _completed(memory: Influence, supports: list[Support], answer: Why) -> Influence:
    found = [*memory.evidence, *([evidence.of_support(supports, answer.output.id)] if supports else [])]
    for removal in answer.test.changed if answer.test else ():
        if memory.ref in (removed.ref for removed in removal.memories):
            found.append(evidence.of_removal(removal, memory.ref, answer.output.id))
    return replace(memory, evidence=found, support=supports)


def _strength(memory: Influence, likeness: float, best_score: float, is_opposed: bool) -> tuple[float, ...]:
    """The sort key: a memory that changed the answer, then one cited, then seen in full, then most alike."""
    kinds = {found.kind for found in memory.evidence}
    effect, score = (
        max((found.score or 0.0 for found in memory.evidence if found.kind == kind), default=0.0)
        for kind in ("changed", "returned")
    )
    in_full = bool(kinds - {"loaded", "supports"})
    weighed = likeness * (1 + _RANK_WEIGHT * score / best_score)
    is_echoed = is_opposed or "supports" in kinds  # an answer that denies a memory may still come from it
    return effect, "cited" in kinds, in_full, is_echoed, weighed, "placed" in kinds, score


def _spans(ranges: Sequence[support.Range]) -> list[Span]:
    return [Span(start, end) for start, end in ranges]
