"""What operations return. Each field is also a field of the JSON output.

A text is None once it has been erased.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import (
    ActorKind,
    Aspect,
    Decision,
    EvidenceSource,
    FlagField,
    FlagKind,
    Kind,
    Layer,
    Report,
    ScopeLabel,
    Sensitivity,
    State,
    TargetKind,
)


@dataclass(frozen=True)
class Actor:
    """Whoever an event names as having acted: a person, an agent, an import, a rule or the system."""

    kind: ActorKind
    name: str


@dataclass(frozen=True)
class TokenRestrictions:
    """Where an agent's token may work. An empty list sets no restriction."""

    agents: Sequence[str] = ()
    projects: Sequence[str] = ()
    subjects: Sequence[str] = ()  # as pseudonyms, so that an erasure leaves no id behind in a token


@dataclass(frozen=True)
class Source:
    """Where an imported memory came from."""

    format: str
    path: str
    line: int | None
    live: bool  # its own tool still loads it from there, whatever was decided here
    undated: bool = False  # the source gave no date, so the version's time is that of its import


@dataclass(frozen=True)
class Event:
    """One entry of the log."""

    seq: int
    at: datetime
    action: str
    actor: Actor
    reason: str | None
    run: str | None
    run_id: str | None
    step_id: str | None
    memory_id: str | None
    version: int | None
    subject: str | None
    detail: dict[str, Any]


@dataclass(frozen=True)
class VersionRef:
    id: str
    version: int

    @property
    def ref(self) -> str:
        """`ID@VERSION`, which makes a decision fail if the memory has changed since."""
        return version_id(self.id, self.version)


@dataclass(frozen=True)
class Span:
    """A stretch of a text, in code points."""

    start: int
    end: int


@dataclass(frozen=True)
class Flag:
    """A reason to look twice. It is an aid to a reviewer, and can be wrong."""

    kind: FlagKind
    reason: str
    span: Span | None = None
    field: FlagField = "text"  # what the span is in; a part is in `details`
    other: VersionRef | None = None  # what it repeats or contradicts
    replacement: str | None = None  # what the words in the span should probably be
    by_model: bool = False  # a model raised it, and not a rule about words


@dataclass(frozen=True)
class Change:
    """One piece of a word diff."""

    kind: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True)
class External:
    """Where an external fact is on record, and when it was last seen there."""

    system: str | None
    reference: str | None
    checked_at: datetime
    check_again: bool


@dataclass(frozen=True)
class SentBack:
    """Why a version that had been approved waits for review again."""

    by: Actor
    at: datetime
    label: str
    reason: str | None
    corrected: VersionRef | None  # the source whose correction sent it back


@dataclass(frozen=True)
class Proposal:
    """What the decision on a pending version needs, besides the version itself."""

    diff: list[Change]  # against the text that it replaces or contradicts
    against: VersionRef | None
    retraction: bool  # approving it takes the memory out of recall
    group: str  # shared by proposals that say the same
    wanted: int  # recalls that would have matched it
    snoozed_until: datetime | None
    referred_by: str | None  # the policy rule that sampled it, or that asks for two reviewers
    needs_two: bool
    endorsed_by: str | None
    undecided_by: str | None = None  # the rule that could not decide, as the scope was not yet read in full
    repeats: VersionRef | None = None  # the active memory into which it can be merged
    checked: bool = False  # a model has read it
    awaited_by: str | None = None  # the rule that will decide once a model has
    beyond_checks: str | None = None  # the part that a model's checks leave out, so that no rule trusts them
    absorbs: list[VersionRef] = field(default_factory=list)  # other memories, which approving it supersedes
    changed_parts: dict[Aspect, list[Change]] = field(default_factory=dict)  # against its own live version
    sent_back: SentBack | None = None
    relists: list[VersionRef] = field(default_factory=list)  # for a shorter index: those whose lines it has
    rewritten: bool = False  # a model wrote it in place of other texts, which counts as a flag in bulk
    obstacle: str | None = None  # why approving it would be refused: one of those texts has changed
    left_because: str | None = None  # why the rules in force leave it to a person


@dataclass(frozen=True)
class Memory(VersionRef):
    """A memory as one of its versions reads. `state` is that version's: an older one is `superseded`."""

    text: str | None
    state: State
    layer: Layer
    subject: str | None
    run: str | None
    run_id: str | None
    flags: list[Flag]
    kind: Kind | None
    owner: str | None  # who is responsible for it
    sensitivity: Sensitivity | None
    confidence: float | None
    evidence: str | None
    evidence_from: EvidenceSource | None
    supporting: list[Span]  # the words of the evidence that support the text
    scope: dict[ScopeLabel, str]
    key: str | None
    details: dict[str, str]  # an imported file's title, description and the like
    source: Source | None
    external: External | None
    author: Actor
    agent: str | None
    created_at: datetime
    expires_at: datetime | None
    pinned: bool
    reported: Report | None  # the latest report that it was wrong, or was confirmed
    live_version: int | None
    pending_version: int | None
    replaces: str | None  # for a pending edit, the text that stays live until it is decided
    proposal: Proposal | None
    corrected: str | None = field(default=None, kw_only=True)  # the text with its flags' replacements
    metadata: dict[str, Any] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Version(VersionRef):
    """One version in a memory's history, with the decision on it."""

    text: str | None
    evidence: str | None
    author: Actor
    run: str | None
    run_id: str | None
    created_at: datetime
    decision: Decision
    decided_by: Actor | None
    decided_at: datetime | None
    reason: str | None
    derived_from: list[VersionRef]
    changed_parts: dict[Aspect, list[Change]] = field(default_factory=dict)  # against the version before


@dataclass(frozen=True)
class MemoryHistory(Memory):
    versions: list[Version]
    total_versions: int
    events: list[Event]


@dataclass(frozen=True)
class Target:
    """What an erasure, a hold or a quarantine applies to."""

    kind: TargetKind
    id: str

    @classmethod
    def one_of(cls, **given: str | None) -> "Target":
        """Return the target for the one argument that is not None.

        Raises InputError unless there is just one.
        """
        kinds: tuple[TargetKind, ...] = ("subject", "memory", "version", "run", "project")
        targets = [cls(kind, value) for kind in kinds if (value := given.get(kind)) is not None]
        if len(targets) != 1:
            raise InputError(f"Name exactly one of: {', '.join(given)}.")
        return targets[0]


@dataclass(frozen=True)
class Hold:
    """A legal hold, which keeps its target from being erased."""

    id: str
    kind: Literal["subject", "memory", "run"]
    target: str | None
    reason: str | None
    until: datetime | None
    active: bool
