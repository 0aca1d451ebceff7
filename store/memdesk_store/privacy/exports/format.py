"""The lines of a whole-store export, in the order in which they appear. A text of null was erased."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, create_model

from memdesk_store.core.ids import ALPHABET, LENGTH
from memdesk_store.core.vocabulary import (
    ActorKind,
    Decision,
    Layer,
    Report,
    ScopeLabel,
    State,
    StepKind,
    UseKind,
    Withheld,
)
from memdesk_store.storage.record_fields import exported_fields, from_stored
from memdesk_store.storage.records import MemoryContent, Record, RunContent, StepContent

NAME = "memdesk"
VERSION = 1

_RANDOM = f"[{ALPHABET}]{{{LENGTH - 1}}}"
RunId = Annotated[str, Field(pattern=f"^r{_RANDOM}$")]
StepId = Annotated[str, Field(pattern=f"^s{_RANDOM}$")]
MemoryId = Annotated[str, Field(pattern=f"^m{_RANDOM}$")]
HoldId = Annotated[str, Field(pattern=f"^h{_RANDOM}$")]
VersionId = Annotated[str, Field(pattern=f"^m{_RANDOM}@[1-9][0-9]{{0,8}}$")]
Score = Annotated[float, Field(allow_inf_nan=False)]
Locator = list[str | int | None]


_Line = TypeVar("_Line", bound=BaseModel)
_Record = TypeVar("_Record", bound=Record)


def _carrying(model: type[Record]) -> Callable[[type[_Line]], type[_Line]]:
    """Give a line every exported field of a sealed record, except those that it declares more strictly."""

    def extend(line: type[_Line]) -> type[_Line]:
        added: dict[str, Any] = {
            name: (hint | None, None)
            for name, hint in exported_fields(model).items()
            if name not in line.model_fields
        }
        return create_model(line.__name__, __base__=line, __module__=__name__, **added)

    return extend


def content_of(line: BaseModel, model: type[_Record]) -> _Record:
    """Return the sealed record that a line carries."""
    return from_stored(model, line.model_dump(include=set(exported_fields(model))))


def has_content(line: BaseModel, model: type[Record]) -> bool:
    """Return whether a line has a value in any field of its sealed record."""
    return any(getattr(line, name) is not None for name in exported_fields(model))


class Header(BaseModel):
    type: Literal["memdesk-export"] = "memdesk-export"
    format: int = VERSION
    exported_at: AwareDatetime


class SubjectLine(BaseModel):
    type: Literal["subject"] = "subject"
    names: Annotated[list[str], Field(min_length=1)]
    do_not_remember: bool


class OriginEntry(BaseModel):
    """Where an import found a memory or a transcript.

    It has no `on_disk`, so that an export cannot claim that a path is on this machine.
    """

    format: str
    root: str
    path: str
    line: int | None = None
    loaded: bool = False


@_carrying(RunContent)
class RunLine(BaseModel):
    type: Literal["run"] = "run"
    id: RunId
    erased: bool
    agent: str
    subject: str | None
    parent: RunId | None
    started_at: AwareDatetime
    ended_at: AwareDatetime | None
    memory: bool
    recorded: bool
    has_transcript: bool
    closed: bool
    quarantined: bool | None = None
    source: OriginEntry | None = None
    locator: Locator | None = None


class Person(BaseModel):
    kind: ActorKind
    name: str


@_carrying(MemoryContent)
class VersionEntry(BaseModel):
    author: Person
    run: RunId | None
    created_at: AwareDatetime
    decision: Decision
    decided_by: Person | None
    decided_at: AwareDatetime | None
    reason: str | None
    text: str | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    quarantined: bool | None = None
    needs_two: bool | None = None
    endorsed_by: Person | None = None
    referred_by: Person | None = None
    reported: Report | None = None
    source: OriginEntry | None = None
    locator: Locator | None = None


class MemoryLine(BaseModel):
    type: Literal["memory"] = "memory"
    id: MemoryId
    layer: Layer
    state: State
    subject: str | None
    scope: dict[ScopeLabel, str]
    live: int | None
    pending: int | None
    current: int
    expires_at: AwareDatetime | None
    checked_at: AwareDatetime
    pinned: bool | None = None
    snoozed_until: AwareDatetime | None = None
    versions: Annotated[list[VersionEntry], Field(min_length=1)]


class LineageLine(BaseModel):
    type: Literal["lineage"] = "lineage"
    child: VersionId
    parent: VersionId


class UseEntry(BaseModel):
    version: VersionId
    how: UseKind
    score: Score | None
    exact: bool
    stale: bool | None = None


@_carrying(StepContent)
class StepLine(BaseModel):
    type: Literal["step"] = "step"
    id: StepId
    erased: bool
    run: RunId
    kind: StepKind
    at: AwareDatetime
    mark: Annotated[int, Field(ge=0, lt=2**63)] | None
    memories: list[UseEntry]
    text: str | None = None
    scores: list[tuple[VersionId, Score, Score, Score, Score]] | None = (
        None  # words, nearby, meaning, reranker
    )
    ranks: list[tuple[VersionId, Withheld, int]] | None = None  # of the matches that a recall left out


class HoldLine(BaseModel):
    type: Literal["hold"] = "hold"
    id: HoldId
    kind: Literal["subject", "memory", "run"]
    target: str
    reason: str
    until: AwareDatetime | None


class Footer(BaseModel):
    """The last line. Without it, a file is known to be cut short."""

    type: Literal["end"] = "end"


Line = Header | SubjectLine | RunLine | MemoryLine | LineageLine | StepLine | HoldLine | Footer
LINE: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])
