"""What a hook of Codex found, in the form in which it is sent to the store.

The store puts Codex's name before each place, so that a sender cannot name a locator of another tool.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, cast

from memdesk_store.connectors.claude_code_hooks.findings import MAX_TEXT, checked_mark, checked_time, path_of
from memdesk_store.connectors.importers.codex.rollouts import AGENT, thread
from memdesk_store.connectors.source_records import Locator, SourceMemory, SourceRun, SourceStep, SourceUse
from memdesk_store.core import inputs
from memdesk_store.core.vocabulary import Kind, StepKind
from memdesk_store.text.masking import masked

_DETAILS = ("title", "description", "type", "id", "section", "applies_to")

_How = Literal["read", "loaded", "cited"]


@dataclass(frozen=True)
class Thread:
    """A session of Codex, or a subagent's."""

    id: str
    rollout: str | None = None  # set for a thread that was reverted
    parent: str | None = None
    project: str | None = None
    model: str | None = None
    version: str | None = None
    started_at: datetime | None = None
    transcript: str | None = None

    @classmethod
    def of(cls, run: SourceRun) -> "Thread":
        return cls(
            run.label,
            next(map(str, run.locator[3:]), None),
            run.parent.label if run.parent else None,
            run.project,
            run.model,
            run.agent_version,
            run.started_at,
            str(run.transcript) if run.transcript else None,
        )

    def run(self) -> SourceRun:
        run = thread(inputs.name(self.id, "thread's id"))
        return replace(
            run,
            locator=(*run.locator, inputs.name(self.rollout, "rollout's id"))
            if self.rollout
            else run.locator,
            parent=Thread(self.parent).run() if self.parent else None,
            project=inputs.optional_name(self.project, "project"),
            model=self.model,
            agent_version=self.version,
            started_at=checked_time(self.started_at),
            transcript=path_of(self.transcript) if self.transcript else None,
        )


@dataclass(frozen=True)
class Place:
    """Where a memory stands in Codex's files."""

    parts: Sequence[str]
    length: int | None = None  # of a fact, which has no id

    @classmethod
    def of(cls, locator: Locator) -> "Place":
        parts = [part for part in locator[1:] if isinstance(part, str)]
        return cls(parts, locator[-1] if isinstance(locator[-1], int) else None)

    def locator(self) -> Locator:
        return (AGENT, *self.parts, *([] if self.length is None else [self.length]))


@dataclass(frozen=True)
class Remembered:
    """A memory: a fact, a note, a skill, or the record of a thread."""

    place: Place
    path: str
    text: str
    line: int | None = None
    project: str | None = None
    kind: Kind | None = None
    details: dict[str, str] = field(default_factory=dict)
    thread: Thread | None = None
    written_at: datetime | None = None

    @classmethod
    def of(cls, memory: SourceMemory) -> "Remembered":
        return cls(
            Place.of(memory.locator),
            str(memory.path),
            memory.text,
            memory.line,
            memory.project,
            memory.kind,
            memory.details,
            Thread.of(memory.run) if memory.run else None,
            memory.created_at,
        )

    def record(self) -> SourceMemory:
        return SourceMemory(
            self.text,
            self.place.locator(),
            path_of(self.path),
            None if self.line is None else inputs.count(self.line, "line"),
            has_id=self.place.length is None,
            project=inputs.optional_name(self.project, "project"),
            created_at=checked_time(self.written_at),
            run=self.thread.run() if self.thread else None,
            details={name: self.details[name] for name in _DETAILS if name in self.details},
            kind=self.kind,
            loaded_by_source=True,
        )


@dataclass(frozen=True)
class Met:
    """A step's use of a memory."""

    place: Place
    how: _How
    text: str | None = None
    exact: bool = True

    def use(self) -> SourceUse:
        has_id = self.place.length is None
        return SourceUse(self.place.locator(), self.how, self.text, has_id=has_id, exact=self.exact)


@dataclass(frozen=True)
class Happening:
    """A step of a rollout."""

    thread: Thread
    mark: int
    kind: StepKind
    at: datetime | None = None
    text: str | None = None
    name: str | None = None
    met: Sequence[Met] = ()

    @classmethod
    def of(cls, step: SourceStep) -> "Happening":
        met = [Met(Place.of(use.locator), cast(_How, use.how), use.text, use.exact) for use in step.uses]
        text = step.text and masked(step.text[:MAX_TEXT])
        return cls(Thread.of(step.run), step.mark, step.kind, step.at, text, step.name, met)

    def record(self) -> SourceStep:
        name, uses = inputs.optional_name(self.name, "step's name"), [each.use() for each in self.met]
        mark, at = checked_mark(self.mark), checked_time(self.at)
        return SourceStep(self.thread.run(), mark, self.kind, at, self.text, name, uses)
