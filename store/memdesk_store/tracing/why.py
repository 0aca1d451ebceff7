"""From an output to the memories that its run had been given, and to the runs that wrote those."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from memdesk_store.core.display import counted
from memdesk_store.core.views import Actor, Span, VersionRef
from memdesk_store.core.vocabulary import SHOWN, WITHHELD
from memdesk_store.memory import past, run_history
from memdesk_store.memory.browse import version_views
from memdesk_store.memory.lineage import echoed_output
from memdesk_store.memory.mappers import event_views, memory_views
from memdesk_store.storage.db.tables import RunRow, StepRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import support
from memdesk_store.text.models import EMBEDDER
from memdesk_store.text.prompt import without_citations
from memdesk_store.tracing import evidence, outputs, removal_tests
from memdesk_store.tracing.browse_runs import step_views
from memdesk_store.tracing.views import Evidence, Influence, Sentence, StepMemory, Support, Why

_RANK_WEIGHT = 0.5  # how much the best-scored memory of a recall is favoured over one with no score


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
        recorded = replace(
            _recorded(tx, step), others=step_views(tx, others), warnings=[doubt] if doubt else []
        )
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
    found: dict[str, list[Evidence]] = defaultdict(list)
    for use in uses:
        found[use.version].append(evidence.of_use(tx, use))
    last_used = {use.version: tx.get(StepRow, use.step) for use in uses if run_history.is_given(use)}
    approvals = {version: _approval(tx, version, last_used.get(version, output)) for version in found}
    memories = [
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
        )
        for memory in memory_views(tx, list(found))
    ]
    withheld_uses = {c.version: c for c in all_uses if c.how in WITHHELD and c.version not in found}
    withheld = [
        StepMemory(m.id, m.version, m.text, m.state, withheld_uses[m.ref].how, withheld_uses[m.ref].score)
        for m in memory_views(tx, list(withheld_uses))
    ]
    gaps = list(evidence.gaps(tx, run, steps, uses))
    verdict: Literal["memory", "no_memory", "incomplete"]
    if memories:
        verdict, label = "memory", f"{counted(len(memories), 'memory', 'memories')} reached the run."
    elif gaps:
        verdict, label = "incomplete", "The trace is incomplete, so it cannot show whether memory was used."
    else:
        cause = "none reached the run before this output" if run.memory else "the run had memory off"
        verdict, label = "no_memory", f"No memory was used: {cause}."
    [shown] = step_views(tx, [output])
    return Why(shown, memories, verdict, label, gaps, [], withheld, removal_tests.newest(tx, output), [], [])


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
    said, warnings = answer.output.text or "", list(answer.warnings)
    sources = [support.MemoryText(memory.text or "", memory.run_id) for memory in answer.memories]
    compare = partial(support.compare, without_citations(said), sources)
    claims, strengths = (EMBEDDER.attempt(compare, warnings) if sources else None) or compare()
    if len(claims) == support.MAX_SENTENCES or len(said) > support.MAX_OUTPUT:
        warnings.append("The output is long, so only its beginning was compared with the memories.")

    refs = [VersionRef(memory.id, memory.version) for memory in answer.memories]
    sentences, supports = [], defaultdict(list)
    for number, ((start, end), backings) in enumerate(claims):
        sentences.append(
            Sentence(start, end, said[start:end], [refs[backing.source] for backing in backings])
        )
        for source, kind, _, in_output, in_memory in backings:
            supports[source].append(Support(number, kind, _spans(in_output), _spans(in_memory)))

    memories = [_completed(memory, supports[n], answer) for n, memory in enumerate(answer.memories)]
    best = max((e.score or 0.0 for memory in answer.memories for e in memory.evidence), default=0.0) or 1.0
    order = sorted(
        range(len(memories)), key=lambda n: _strength(memories[n], strengths[n], best), reverse=True
    )
    label = answer.label
    if memories and sentences:
        supported = sum(bool(sentence.memories) for sentence in sentences)
        label += f" Memory supports {supported} of the output's {counted(len(sentences), 'sentence')}."
    return replace(
        answer, memories=[memories[n] for n in order], sentences=sentences, label=label, warnings=warnings
    )


def _completed(memory: Influence, supports: list[Support], answer: Why) -> Influence:
    found = [*memory.evidence, *([evidence.of_support(supports, answer.output.id)] if supports else [])]
    for removal in answer.test.changed if answer.test else ():
        if memory.ref in (removed.ref for removed in removal.memories):
            found.append(evidence.of_removal(removal, memory.ref, answer.output.id))
    return replace(memory, evidence=found, support=supports)


def _strength(memory: Influence, likeness: float, best_score: float) -> tuple[float, ...]:
    """The sort key: a memory that changed the answer, then one cited, then seen in full, then most alike."""
    kinds = {found.kind for found in memory.evidence}
    effect, score = (
        max((found.score or 0.0 for found in memory.evidence if found.kind == kind), default=0.0)
        for kind in ("changed", "returned")
    )
    in_full = bool(kinds - {"loaded", "supports"})
    weighed = likeness * (1 + _RANK_WEIGHT * score / best_score)
    return effect, "cited" in kinds, in_full, "supports" in kinds, weighed, "placed" in kinds, score


def _spans(ranges: Sequence[support.Range]) -> list[Span]:
    return [Span(start, end) for start, end in ranges]
