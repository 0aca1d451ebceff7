"""What the tracing operations return. Each field is also a field of the JSON output.

A text is None once it has been erased. A `label` says in plain words what the fields beside it mean.
"""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from typing import Any, Literal

from memdesk_store.core.display import counted
from memdesk_store.core.views import Actor, Change, Memory, Source, Span, VersionRef
from memdesk_store.core.vocabulary import Route, Shown, State, StepKind, UseKind
from memdesk_store.recall.views import Reason, Score

EvidenceKind = Shown | Literal["supports", "changed"]
EdgeKind = Literal["wrote", "edited", "derived", "repeated", "given", "said", "loop"]
Tie = Literal["cited", "supported", "given"]  # between an output and a memory; the closest comes first


@dataclass(frozen=True)
class StepMemory(VersionRef):
    text: str | None
    state: State
    how: UseKind
    score: float | None


@dataclass(frozen=True)
class Step:
    id: str
    kind: StepKind
    at: datetime
    text: str | None  # a message, a tool's input, a query or an output
    name: str | None  # a message's role or a tool's name
    erased: bool
    run: str | None
    run_id: str
    memories: list[StepMemory]
    limit: int | None  # a recall's, as is the budget
    budget: int | None
    filters: dict[str, Any] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class RunSummary:
    id: str
    label: str | None
    agent: str
    subject: str | None
    project: str | None
    task: str | None
    conversation: str | None
    model: str | None
    agent_version: str | None
    parent_id: str | None
    memory: bool  # False where the run had memory off
    recorded: bool  # False where its subject is set to "do not remember"
    started_at: datetime
    ended_at: datetime | None
    quarantined: bool
    has_transcript: bool  # False where an import names the run but its transcript is gone
    erased: bool
    first_message: str | None  # the start of the user's first
    recalls: int
    writes: int
    flagged_writes: int
    failures: int  # how often it ended in an error; a run can be carried on after one


@dataclass(frozen=True)
class RunTrace(RunSummary):
    steps: list[Step]
    total_steps: int  # of the whole run, not of this page
    wrote: list[Memory]
    total_wrote: int
    children: list[RunSummary]


@dataclass(frozen=True)
class Evidence:
    """One thing that is known of a memory and an output. Only "changed" speaks of a cause."""

    kind: EvidenceKind
    label: str
    step_id: str
    query: str | None = None
    rank: int | None = None
    score: float | None = None
    parts: Score | None = None
    exact: bool = True  # False where the run saw the memory with a text that no stored version has


@dataclass(frozen=True)
class Support:
    """Where a memory says what one sentence of the output says."""

    sentence: int  # an index into `Why.sentences`
    kind: Literal["words", "paraphrase"]
    in_output: list[Span]
    in_memory: list[Span]


@dataclass(frozen=True)
class Sentence(Span):
    text: str
    memories: list[VersionRef]  # those that support it, strongest first; none where it is unsupported


@dataclass(frozen=True)
class Influence(VersionRef):
    """A memory as it read at the time, the run that wrote it, and what ties it to the output."""

    text: str | None
    run: str | None
    run_id: str | None
    evidence: list[Evidence]
    support: list[Support]
    state: State
    subject: str | None
    author: Actor
    source: Source | None
    echoes: str | None  # the agent's own earlier output that it repeats
    approved_by: Actor | None  # a person, a rule or an import; None for a note, or if nobody has approved it
    approved_at: datetime | None  # after the output, where the run read a draft or its tool's own file
    approval_reason: str | None
    route: Route = field(default="same_run", kw_only=True)
    given_in: str | None = field(default=None, kw_only=True)  # the related run's id, for any other route


@dataclass(frozen=True)
class Removal:
    memories: list[VersionRef]  # several where any one of them is enough to keep the answer
    effect: float  # how much of the answer changed, from 0 to 1
    answer: str | None = None  # what was said without them; it is shown once, and never stored


@dataclass(frozen=True)
class RemovalTest:
    calls: int
    budget: int
    complete: bool  # False where the budget ran out
    noise: float  # how much replays with every memory differed from one another, from 0 to 1
    reproduced: float  # how like the recorded output they were, from 0 to 1
    changed: list[Removal]  # largest effect first
    unchanged: list[VersionRef]
    untested: list[VersionRef]


@dataclass(frozen=True)
class Tested(RemovalTest):
    at: datetime
    by: Actor
    label: str


GapKind = Literal["not_kept", "no_transcript", "imported", "erased", "inexact", "cited_only", "related_runs"]


@dataclass(frozen=True)
class Why:
    output: Step
    memories: list[Influence]  # strongest first
    verdict: Literal["memory", "no_memory", "incomplete"]
    label: str
    gaps: list[str]  # what the trace does not show
    sentences: list[Sentence]
    withheld: list[StepMemory]  # matches that the run's recalls had held back
    test: Tested | None  # the newest removal test
    others: list[Step]  # older outputs that have the same words, or other subjects' under the same label
    warnings: list[str]
    passed_on: list[Influence] = field(default_factory=list, kw_only=True)  # given only to related runs
    gap_kinds: list[GapKind] = field(default_factory=list, kw_only=True)  # one for each of `gaps`


def within_reach(answer: Why) -> list[Influence]:
    """Return a run's own memories and its related runs'. Those with a tie to the output come first."""
    ties = {"changed", "cited", "supports"}
    return sorted(
        (*answer.memories, *answer.passed_on), key=lambda m: ties.isdisjoint(e.kind for e in m.evidence)
    )


def supporting(answer: Why, sentence: int) -> list[VersionRef]:
    """Return the memories that support a sentence, with those that may have been passed on."""
    passed_on = (m for m in answer.passed_on if any(each.sentence == sentence for each in m.support))
    return [*answer.sentences[sentence].memories, *passed_on]


def other_gaps(answer: Why) -> list[str]:
    """Return the gaps that `passed_on` does not already show."""
    return [gap for gap, kind in zip_longest(answer.gaps, answer.gap_kinds) if kind != "related_runs"]


@dataclass(frozen=True)
class AffectedOutput:
    id: str
    run: str | None
    run_id: str
    subject: str | None
    at: datetime
    text: str | None
    via: list[VersionRef]
    cited: bool
    supported: bool  # one of `via` says what a sentence of it says
    route: Route  # which run was given the version that it is most closely tied to
    given_in: str  # the id of that run
    erased: bool


@dataclass(frozen=True)
class AffectedPerson:
    """A subject, or a ticket without one, with the output of theirs that is most closely tied to a memory."""

    subject: str | None
    tie: Tie
    question: str | None
    answer: str | None
    erased: bool  # otherwise an answer that is None was never recorded
    memory: VersionRef
    route: Route
    run: str | None  # the ticket: for a child run's output, that of the run which started it
    run_id: str
    output: str
    at: datetime
    outputs: int  # how many of theirs the memory reached


@dataclass(frozen=True)
class Loop:
    """An agent's own output that came back as a memory."""

    output: str
    run_id: str
    memory: VersionRef
    recalled: int  # by how many runs since


@dataclass(frozen=True)
class Impact:
    memory: Memory
    outputs: list[AffectedOutput]  # oldest first
    derived: list[Memory]  # the chain: declared by their writers, or written in much the same words
    inferred: list[str]  # the ids of those in `derived` that no writer declared
    alongside: list[Memory]  # written by runs that had been given it, in other words; not followed
    loops: list[Loop]
    subjects: list[str]  # of all the outputs and derived memories, not only this page's
    total_outputs: int
    capped: bool  # it was given more often than a call with a limit follows, so there may be more of each
    people: list[AffectedPerson]  # likeliest first; of all the outputs, not only this page's
    in_use: list[Memory]  # the versions of `derived` that are active or pending
    versions: list[int] = field(default_factory=list, kw_only=True)  # the numbers of those that are covered
    other_people: int = field(default=0, kw_only=True)  # not in `people`, but reached by another version


def covered(found: Impact) -> str:
    """Return which versions a report covers, as in "versions 1 and 2"."""
    first, *rest = found.versions
    return f"versions {first} {'to' if rest[1:] else 'and'} {rest[-1]}" if rest else f"version {first}"


def left_out(found: Impact) -> str | None:
    """Return a sentence on the people who got only other versions, if there are any."""
    more = "at least " * found.capped + counted(found.other_people, "more person", "more people")
    return f"This covers only {covered(found)}: {more} got other versions." if found.other_people else None


@dataclass(frozen=True)
class Node:
    id: str  # a version's, a run's or an output's
    kind: Literal["memory", "run", "output", "group"]  # a group stands for runs, and only if asked for
    label: str | None  # its first words, or what a group holds; empty where no words were recorded
    depth: int  # a column to draw it in: 0 for the memory, below 0 for what it came from
    state: State | None = None


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    kind: EdgeKind


@dataclass(frozen=True)
class Lineage:
    nodes: list[Node]
    edges: list[Edge]
    omitted: int  # nodes past the limit; at least so many, for a memory that was given over 2,000 times


@dataclass(frozen=True)
class Seen(VersionRef):
    text: str | None


@dataclass(frozen=True)
class Rewording:
    """The word diff between two versions."""

    old: int
    new: int
    diff: list[Change]


@dataclass(frozen=True)
class Side:
    """How one run fared with a memory."""

    given: bool
    text: str | None  # as that run was last given it
    reason: Reason
    versions: list[Seen]  # every one that it was given, in order


@dataclass(frozen=True)
class Difference:
    id: str
    kind: Literal["only_first", "only_second", "other_version", "same"]
    first: Side
    second: Side
    rewordings: list[Rewording]  # from each version that either run was given to the next


@dataclass(frozen=True)
class Comparison:
    first: RunSummary
    second: RunSummary
    memories: list[Difference]  # those that differ come first
