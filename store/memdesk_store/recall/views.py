"""What recall returns. Each field is also a field of the JSON output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, overload

from memdesk_store.core.views import External, Memory, VersionRef
from memdesk_store.core.vocabulary import Layer, Withheld

Depth = Literal["text", "evidence", "trace"]

WhyNotKind = Literal[
    "returned",  # it was given after all
    "memory_off",
    "no_recall",
    "not_yet_written",
    "out_of_scope",
    "pending",
    "rejected",
    "quarantined",
    "superseded",
    "expired",
    "erased",
    "overridden",
    "over_budget",
    "below_limit",
    "no_match",
    "unknown",
    "filtered",
]


@dataclass(frozen=True)
class Score:
    """The parts of a score, which add up to it."""

    words: float
    nearby: float  # words of the query that only its neighbours from the same run have
    meaning: float
    reranker: float
    matched: list[str]  # the words of the query that it has
    label: str


@dataclass(frozen=True)
class Hit(VersionRef):
    text: str  # in an index, its opening words
    score: float
    layer: Layer
    external: External | None
    pinned: bool
    tokens: int  # of the whole text, estimated
    parts: Score
    metadata: dict[str, Any] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class WithheldMatch(VersionRef):
    reason: Withheld


@dataclass(frozen=True)
class Recall(Sequence[Hit]):
    """A sequence of the hits: external facts, then pins, then the best matches."""

    id: str
    run_id: str
    hits: list[Hit]
    withheld: list[WithheldMatch]
    warnings: list[str]

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)


@dataclass(frozen=True)
class Summary:
    """How many memories a run could recall. It holds none of their text."""

    memories: int
    pinned: int
    layers: dict[str, int]
    kinds: dict[str, int]
    newest: datetime | None
    purpose: str | None = None  # what the policy says that this project's and this agent's memory is for


@dataclass(frozen=True)
class Said:
    role: str  # a message's role, "assistant" for an output, or "tool"
    text: str


@dataclass(frozen=True)
class Expansion(VersionRef):
    text: str
    evidence: str | None
    trace: list[Said]  # what led up to it, in the run that wrote it
    omitted: str | None  # why less is given than was asked for


@dataclass(frozen=True)
class Reason:
    """Why a recall did not return a memory."""

    kind: WhyNotKind
    label: str
    version: int | None = None
    rank: int | None = None  # among the matches
    step_id: str | None = None
    query: str | None = None
    step_label: str | None = None  # what kind of step that is, and why it has no query if it should have one
    memory_id: str | None = None  # whose version it is: before an approval with limits, the proposal's
    text: str | None = None  # of that version


@dataclass(frozen=True)
class WhyNot:
    memory: Memory  # in the version that the last recall met, if there was one; its state is today's
    run: str | None
    run_id: str
    reasons: list[Reason]  # for each of the run's recalls, in order


@dataclass(frozen=True)
class LeftOut:
    memory: Memory
    reason: Reason
    parts: Score | None  # None where it was not ranked with the others


@dataclass(frozen=True)
class Rehearsal:
    """What a recall would return now."""

    hits: list[Hit]
    prompt: str
    tokens: int
    left_out: list[LeftOut]
    warnings: list[str]
