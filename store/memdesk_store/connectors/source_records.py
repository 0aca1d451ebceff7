"""What a reader of another tool's files hands to the importer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.vocabulary import Layer, StepKind, UseKind
from memdesk_store.privacy.exports.format import Line
from memdesk_store.storage.records import Statement

Locator = tuple[object, ...]
"""What identifies a source's record from one import to the next. It never holds the text: see `by_shape`."""


def by_shape(text: str, *context: object) -> Locator:
    """Return the locator of a record that has no id: its context, and the length of its text.

    An erasure leaves its locators behind, and a hash of a short fact could be guessed. The length gives away
    no more than the ciphertext did, and still finds the record when its file is reordered.
    """
    return (*context, len(text))


@dataclass(frozen=True)
class SourceRun:
    """A run as another tool recorded it."""

    locator: Locator
    label: str
    agent: str
    subject: str | None = None
    project: str | None = None
    model: str | None = None
    agent_version: str | None = None
    parent: "SourceRun | None" = None
    started_at: datetime | None = None
    transcript: Path | None = None
    conversation: str | None = None


class Earlier(NamedTuple):
    """An earlier text of a memory, from its source's own history."""

    text: str
    at: datetime | None


class Former(NamedTuple):
    """A memory that a store of format 0001 may have made of a record's words, as it cut files otherwise."""

    locator: Locator
    text: str | None = None


@dataclass(frozen=True)
class SourceMemory(Statement):
    """A memory as another tool holds it."""

    locator: Locator
    path: Path
    line: int | None = None
    has_id: bool = True  # otherwise its locator is `by_shape`, and another text is another memory
    subject: str | None = None
    project: str | None = None
    layer: Layer = "long_term"
    created_at: datetime | None = None
    run: SourceRun | None = None
    details: dict[str, str] = field(default_factory=dict)  # with the source's own `id` or `key`, if any
    loaded_by_source: bool = False
    expires_at: datetime | None = None
    namespace: Sequence[str] = ()  # its labels, one of which may be the subject
    earlier: Sequence[Earlier] = ()  # oldest first
    formerly: Sequence[Former] = ()  # so that what was erased then does not come back
    agent: str | None = None  # its source keeps it for this agent, which binds it unless it has a subject
    unplaced: str | None = None  # why it may be narrower at its source, unless a subject or project is given
    doubt: str | None = None  # why its source may no longer use it

    def apart(self) -> "SourceMemory":
        """Return it with a locator of its own, for a text without an id that a second project has too."""
        locator = self.locator if self.has_id else by_shape(self.text, *self.locator[:-1], self.project)
        return replace(self, locator=locator)


@dataclass(frozen=True)
class SourceUse:
    """A step's use of a memory. `text` is the memory as it read then, where that is known."""

    locator: Locator
    how: UseKind
    text: str | None = None
    field: str = "text"  # or the detail that `text` is to be compared with
    has_id: bool = True
    exact: bool = True  # False where `text` is how it reads now, which may not be how it read then
    score: float | None = None
    memory_id: str | None = None  # set if the file is a copy that Memdesk wrote


@dataclass(frozen=True)
class SourceStep:
    """A step of another tool's transcript."""

    run: SourceRun
    mark: int  # grows along the transcript, so that a later import can take up where this one stopped
    kind: StepKind
    at: datetime | None = None
    text: str | None = None
    name: str | None = None
    uses: Sequence[SourceUse] = ()


@dataclass(frozen=True)
class PartialRun:
    """A part of a run whose parts arrive in any order, and perhaps twice.

    Its memories are about the run's subject, who may be named only in another piece. Each use in its steps
    has the locator and text of one of its memories, and each step's mark is a time.
    """

    run: SourceRun
    path: Path
    memories: Sequence[SourceMemory]
    steps: Sequence[SourceStep]
    ended_at: datetime | None  # set in the piece that ends the run


@dataclass(frozen=True)
class Deleted:
    """A record that its tool has deleted. It is reported, and its text is not stored."""

    locator: Locator
    path: Path
    id: str | None
    reason: str = "deleted"


@dataclass(frozen=True)
class Remark:
    """A message for whoever imports, about something that is not a failure."""

    message: str
    unless_subject: bool = False  # it does not apply to an import that is given a subject


@dataclass(frozen=True)
class Problem:
    """Why a file, or one record in it, could not be imported."""

    path: str
    line: int | None
    message: str

    @classmethod
    def of(cls, path: Path, error: Exception, line: int | None = None) -> "Problem":
        unreadable = isinstance(error, OSError) and f"Cannot read the file: {error.strerror or error}."
        return cls(str(path), line, unreadable or str(error))

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}" if self.line else f"{self.path}: {self.message}"


@dataclass(frozen=True)
class Exported:
    """A line of Memdesk's own export, which needs no translating."""

    path: Path
    number: int
    line: Line


SourceRecord = SourceMemory | SourceStep | PartialRun | Deleted | Remark | Exported | Problem
Progress = Callable[[int, int], None]
"""Called with the bytes read so far, and the bytes in all."""


@dataclass(frozen=True)
class Format:
    """An import format: how to recognise its files, and how to read their records."""

    name: str
    description: str
    recognises: Callable[[File], bool]
    read: Callable[[File, Progress], Iterator[SourceRecord]]
