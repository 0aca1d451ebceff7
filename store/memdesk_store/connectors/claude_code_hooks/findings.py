"""What a hook found, in the form in which it is sent to the store.

A hook sends the parts of the importer's records, and the store rebuilds them. So a hook and an import arrive
at the same locators, and a sender cannot name a locator of another tool.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, cast

from memdesk_store.connectors.importers.claude_code.memory_files import INDEX, OUR_TOPIC
from memdesk_store.connectors.importers.claude_code.transcripts import (
    AGENT,
    fact_locator,
    file_locator,
    line_by_line,
    session,
)
from memdesk_store.connectors.parsing.fields import kind_of
from memdesk_store.connectors.source_records import Locator, SourceMemory, SourceRun, SourceStep, SourceUse
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.text.masking import masked

_MAX_PATH = 4_096
MAX_TEXT = inputs.MAX_STEP // 2  # so that one step fits into a request, in any script
_DETAILS = ("title", "description", "type", "index", "section")

_How = Literal["read", "wrote", "loaded"]


@dataclass(frozen=True)
class Session:
    """A Claude Code session, or a subagent within one."""

    id: str
    subagent: str | None = None
    parent: str | None = None
    model: str | None = None
    version: str | None = None
    started_at: datetime | None = None
    transcript: str | None = None

    @classmethod
    def of(cls, run: SourceRun) -> "Session":
        return cls(
            run.label,
            run.agent.partition("/")[2] or None,
            run.parent.label if run.parent else None,
            run.model,
            run.agent_version,
            run.started_at,
            str(run.transcript) if run.transcript else None,
        )

    def run(self) -> SourceRun:
        return replace(
            session(inputs.name(self.id, "session's id")),
            agent=inputs.name(f"{AGENT}/{self.subagent}", "subagent") if self.subagent else AGENT,
            parent=Session(self.parent).run() if self.parent else None,
            model=self.model,
            agent_version=self.version,
            started_at=checked_time(self.started_at),
            transcript=path_of(self.transcript) if self.transcript else None,
        )


@dataclass(frozen=True)
class Written:
    """A memory: a topic file, or a fact that appears only in the index."""

    folder: str
    file: str
    text: str
    line: int | None = None
    details: dict[str, str] = field(default_factory=dict)
    session: Session | None = None
    written_at: datetime | None = None

    @classmethod
    def of(cls, memory: SourceMemory) -> "Written":
        writer = Session.of(memory.run) if memory.run else None
        return cls(
            *_folder_and_file(memory.locator),
            memory.text,
            memory.line,
            memory.details,
            writer,
            memory.created_at,
        )

    def record(self) -> SourceMemory:
        return SourceMemory(
            self.text,
            _locator(self.folder, self.file, self.text),
            path_of(self.folder) / path_of(self.file),
            None if self.line is None else inputs.count(self.line, "line"),
            has_id=self.file != INDEX,
            created_at=checked_time(self.written_at),
            run=self.session.run() if self.session else None,
            details={name: self.details[name] for name in _DETAILS if name in self.details},
            kind=kind_of(self.details.get("type")),
            loaded_by_source=True,
            formerly=line_by_line(path_of(self.folder), self.text) if self.file == INDEX else (),
        )


@dataclass(frozen=True)
class Seen:
    """A step's use of a memory file."""

    folder: str
    file: str
    how: _How  # "loaded" is a topic's line in the index
    text: str | None = None

    @classmethod
    def of(cls, use: SourceUse) -> "Seen":
        return cls(*_folder_and_file(use.locator), cast(_How, use.how), use.text)

    def use(self) -> SourceUse:
        locator = _locator(self.folder, self.file, self.text or "")
        field = "index" if self.how == "loaded" else "text"
        copy = OUR_TOPIC.fullmatch(self.file) if self.how != "wrote" else None
        original = copy[1] if copy else None
        return SourceUse(locator, self.how, self.text, field, has_id=self.file != INDEX, memory_id=original)


@dataclass(frozen=True)
class Moment:
    """A step of a transcript."""

    session: Session
    mark: int
    kind: StepKind
    at: datetime | None = None
    text: str | None = None
    name: str | None = None
    seen: Sequence[Seen] = ()

    @classmethod
    def of(cls, step: SourceStep) -> "Moment":
        text, seen = step.text and masked(step.text[:MAX_TEXT]), [Seen.of(each) for each in step.uses]
        return cls(Session.of(step.run), step.mark, step.kind, step.at, text, step.name, seen)

    def record(self) -> SourceStep:
        name, uses = inputs.optional_name(self.name, "step's name"), [s.use() for s in self.seen]
        return SourceStep(
            self.session.run(),
            checked_mark(self.mark),
            self.kind,
            checked_time(self.at),
            self.text,
            name,
            uses,
        )


def path_of(given: str) -> Path:
    """Return a path that a hook sent. Refuses one that is blank or too long."""
    return Path(inputs.text(given, "path", _MAX_PATH))


def _folder_and_file(locator: Locator) -> tuple[str, str]:
    return str(locator[1]), str(locator[2])


def _locator(folder: str, file: str, text: str) -> Locator:
    return fact_locator(path_of(folder), text) if file == INDEX else file_locator(path_of(folder), file)


def checked_mark(given: int) -> int:
    if not 0 <= given < 2**63:
        raise InputError("A step's mark must be a whole number from 0 to 2**63 - 1.")
    return given


def checked_time(given: datetime | None) -> datetime | None:
    try:
        return given and inputs.moment(given, datetime.now(UTC))
    except OverflowError:
        raise InputError("A time is out of range.") from None
