"""What is sealed: one model for each kind of record.

The types say what is content. An erasure searches and redacts every `Content` field, and a plain `str` counts
as content too, so that no field can be forgotten. A string that can hold none of a person's words is typed
`Opaque`. A `Literal`, a number or a flag holds no words at all.

A record is stored as a JSON object with these field names, so a name never changes, and a new field needs a
default. `record_fields` does the reading, the writing and the searching for every model.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from enum import Enum
from typing import Annotated, Any, Literal, Self

from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12

from memdesk_store.core import inputs
from memdesk_store.core.views import Actor, Flag, TokenRestrictions
from memdesk_store.core.vocabulary import (
    EVIDENCE_SOURCES,
    KINDS,
    SENSITIVITIES,
    TAGS,
    EvidenceSource,
    Kind,
    ScopeLabel,
    Sensitivity,
    Withheld,
)
from memdesk_store.storage.record_fields import Content, Json, NotContent, NotExported, Opaque, RepeatsContent

Locator = Annotated[Sequence[object], RepeatsContent()]
"""Tells an imported record from all others in its source, by its path and its ids there."""


@dataclass(frozen=True)
class Record:
    """The base of everything that is sealed."""


@dataclass(frozen=True)
class Statement:
    """What a writer says in a memory.

    A field that is added here can be proposed over HTTP and set by an importer, and is sealed, copied,
    exported, imported again, searched for mentions and erased with no further change.
    """

    text: Content
    _: KW_ONLY
    evidence: Content | None = None
    evidence_from: EvidenceSource | None = None
    kind: Kind | None = None
    owner: Content | None = None  # the person or team that answers for it
    sensitivity: Sensitivity | None = None
    confidence: float | None = None
    metadata: Json | None = None

    def checked(self) -> Self:
        """Return the statement as it is stored. Raises InputError for a value that a caller may not give."""
        return replace(
            self,
            text=inputs.text(self.text, "memory"),
            evidence=inputs.remark(self.evidence, "evidence"),
            evidence_from=inputs.optional_choice(self.evidence_from, "evidence's source", EVIDENCE_SOURCES),
            kind=inputs.optional_choice(self.kind, "kind", KINDS),
            owner=inputs.optional_name(self.owner, "owner"),
            sensitivity=inputs.optional_choice(self.sensitivity, "sensitivity", SENSITIVITIES),
            confidence=None if self.confidence is None else inputs.share(self.confidence, "confidence"),
            metadata=None if self.metadata is None else inputs.json_object(self.metadata, "metadata"),
        )

    def as_content(self, **more: Any) -> "MemoryContent":
        """Return content for a new version: `more`, and the fields of `Statement` but not a subclass's."""
        return MemoryContent(**{name: getattr(self, name) for name in _STATED}, **more)


_STATED = [each.name for each in fields(Statement)]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where an import found a memory or a transcript."""

    format: Opaque
    root: Content  # the file or folder that was imported
    path: Content  # the file within it
    line: int | None = None
    loaded: bool = False  # the tool that wrote the file goes on loading it
    on_disk: bool = False  # the paths are this machine's, not the name of an upload
    beside: Content | None = None  # another file of that tool in which an erasure must look for copies


@dataclass(frozen=True, kw_only=True)
class MemoryContent(Statement, Record):
    """One version of a memory."""

    system: Content | None = None  # for an external fact: its system of record,
    reference: Content | None = None  # and its id there
    retraction: Literal[True] | None = None  # approving this version takes the memory out of recall
    is_json: Literal[True] | None = None  # the text is a task's state
    frame: Opaque | None = None  # how the text becomes a program's value again; see `memory.json_values`
    key: Content | None = None
    details: dict[str, Content] | None = None  # an imported record's title, description and the like
    source: Origin | None = None
    locator: Locator | None = None
    # For an extracted fact: its evidence shows it only together with what the agent had asked.
    is_reply: Annotated[Literal[True] | None, NotExported()] = None
    # For a model's merge: the live versions whose place it takes if it is approved, its own memory's first.
    absorbs: Annotated[list[str] | None, NotContent(), NotExported()] = None
    # For a shorter index, which is no memory: its text is the new lines of the versions in `absorbs`.
    is_index: Annotated[Literal[True] | None, NotExported()] = None
    # For a version that a shorter index wrote: the memory whose line in the index it is to share.
    follows: Annotated[str | None, NotContent(), NotExported()] = None
    # The store works out these two. The scope's "user" is a subject's internal id.
    scope: Annotated[dict[ScopeLabel, Content], NotContent("user"), NotExported()] = field(
        default_factory=dict
    )
    flags: Annotated[list[Flag] | None, NotContent(), NotExported()] = None

    @property
    def tags(self) -> dict[str, str]:
        """The details that are among `TAGS`."""
        return {name: value for name, value in (self.details or {}).items() if name in TAGS}

    def copied(self) -> "MemoryContent":
        """Return what a promoted or narrowed copy keeps: the statement, its tags and its system of record."""
        return replace(
            self.as_content(), system=self.system, reference=self.reference, details=self.tags or None
        )

    def following(self, earlier: "MemoryContent") -> "MemoryContent":
        """Return this content as the next version of `earlier`: the same entry, fact and kind of memory.

        It keeps the earlier metadata and tags, unless it has its own.
        """
        return replace(
            self,
            key=self.key or earlier.key,
            frame=self.frame or earlier.frame,
            system=self.system or earlier.system,
            reference=self.reference or earlier.reference,
            kind=self.kind or earlier.kind,
            metadata=earlier.metadata if self.metadata is None else self.metadata,
            details=self.details or earlier.tags or None,
        )


@dataclass(frozen=True, kw_only=True)
class RunLabels:
    """The words that describe a run, as its agent gave them."""

    label: Content | None = None
    project: Content | None = None
    task: Content | None = None
    conversation: Content | None = None
    model: Content | None = None
    agent_version: Content | None = None

    def labels(self) -> dict[str, Any]:
        """Return the fields of `RunLabels` by name, and none of a subclass's."""
        return {each.name: getattr(self, each.name) for each in fields(RunLabels)}


@dataclass(frozen=True, kw_only=True)
class RunContent(RunLabels, Record):
    """A run's labels and, if it was imported, where its transcript is."""

    source: Origin | None = None
    locator: Locator | None = None


def source_of(record: Record | None) -> Origin | None:
    """Return where a record was imported from, if it is an imported version or run."""
    return record.source if isinstance(record, MemoryContent | RunContent) else None


@dataclass(frozen=True, kw_only=True)
class StepContent(Record):
    """A message, a tool call, a recall's query or an output."""

    text: Content | None = None
    name: Content | None = None  # a message's role, a tool's name or the kind of recall
    limit: int | None = None
    budget: int | None = None
    filters: Json | None = None
    # For a message: what the memories that the model finds in it are to have,
    metadata: Json | None = None
    tags: dict[str, Content] | None = None
    verbatim: Literal[True] | None = None  # or that it was proposed as it is, and is not for the model
    # For each version that a recall returned: the parts of its score (words, nearby, meaning, reranker).
    scores: list[tuple[Opaque, float, float, float, float]] | None = None
    # For each match that it left out: why, and its rank.
    ranks: list[tuple[Opaque, Withheld, int]] | None = None


@dataclass(frozen=True)
class EarlierDecision:
    """Who decided on a version in the store that it was exported from."""

    decided_by: Actor
    decided_at: Opaque | None


@dataclass(frozen=True, kw_only=True)
class EventNote(Record):
    """The part of an event that may not be public."""

    reason: Content | None = None
    request: Opaque | None = None  # the fingerprint of a write that came with an idempotency key
    earlier_decision: EarlierDecision | None = None


@dataclass(frozen=True)
class NameContent(Record):
    """A subject's id or alias, or an actor's name."""

    name: Content


@dataclass(frozen=True)
class HoldReason(Record):
    """Why a legal hold was placed."""

    reason: Content


@dataclass(frozen=True, kw_only=True)
class RequestContent(Record):
    """An erasure request as it was received."""

    reference: Content | None = None
    ground: Content | None = None
    received: Opaque
    due: Opaque
    authorised_by: Content | None = None


@dataclass(frozen=True)
class Move:
    """A memory folder's change of place, and the change of name that its project had with it."""

    seq: int  # of the event that logged it
    old: Content
    new: Content
    root: Content  # the import that found it in the new place
    old_project: Content | None = None
    new_project: Content | None = None


@dataclass(frozen=True, kw_only=True)
class ImportRoot(Record):
    """A file or folder that was imported, with the options that sync needs to import it again."""

    path: Content | None = None  # None where sync cannot write there, or the path names the subject
    format: Opaque
    subject: Opaque | None = None  # as a pseudonym
    project: Content | None = None
    namespace: Content | None = None
    repo: Content | None = None  # that its memories are checked against
    move: Move | None = None  # a record of a move has only this and the format


@dataclass(frozen=True)
class TokenContent(Record):
    """A token's name, and the agents, projects and subjects that it is restricted to."""

    name: Content
    bounds: TokenRestrictions


@dataclass(frozen=True)
class PolicyContent(Record):
    """A policy's TOML."""

    text: Content


@dataclass(frozen=True)
class ChannelContent(Record):
    """A channel for notifications."""

    name: Content
    url: Annotated[str, NotContent()]  # a credential: an erasure's preview would show it, if it were searched
    service: Opaque
    digest: Opaque  # a length of time, or "never"


@dataclass(frozen=True)
class NewerFlags(Record):
    """The flags that a later scan gave a version. They replace those that it was written with."""

    flags: Annotated[list[Flag], NotContent()]
    cites: list[Content] | None = None  # those of their reasons that have a repository's or a folder's words


@dataclass(frozen=True)
class Embedding(Record):
    """A version's vector, in base64."""

    vector: Opaque


@dataclass(frozen=True, kw_only=True)
class RemovalResult(Record):
    """The outcome of a removal test on an output. It is a `RemovalTest` with its versions by id."""

    calls: int
    budget: int
    complete: bool
    noise: float
    reproduced: float
    changed: list[tuple[list[Opaque], float]]
    unchanged: list[Opaque]
    untested: list[Opaque]


class ReceiptCount(TypedDict):
    """How many records of one kind an erasure found, erased and left."""

    found: int
    erased: int
    remaining: int


class Kept(TypedDict):
    """Something that an erasure left readable, and why."""

    id: str
    kind: str
    why: Literal["hold", "decision", "undecided"]
    reason: str | None
    until: str | None


class Check(TypedDict):
    """One test that an erasure made of its own work."""

    name: str
    tested: int
    passed: int


@dataclass(frozen=True, kw_only=True)
class ReceiptBody(Record):
    """The signed part of a receipt. Until its erasure has finished, it lacks the two fields with defaults."""

    format: int
    id: Opaque
    status: Literal["complete", "partial", "failed"]
    cause: Opaque
    target: Annotated[dict[str, str], NotContent()]
    request: Annotated[dict[str, Content | None], NotContent("received", "due")]
    erased_by: Content
    started_at: Opaque
    completed_at: Opaque = ""
    counts: Annotated[dict[str, ReceiptCount], NotContent()]
    redacted: int
    keys_destroyed: int
    kept: Annotated[list[Kept], NotContent("id", "kind", "why", "until")]
    checks: Annotated[list[Check], NotContent()]
    recipients: Annotated[dict[str, list[Content]], NotContent("exports", "sources")]
    copies: dict[str, list[Content]]
    key_backups: list[Opaque]
    guarantee: Annotated[dict[str, str | None], NotContent()] = field(default_factory=dict)
    suppression: Annotated[dict[str, Any], NotContent()]
    not_covered: list[Opaque]


class RecordKind(Enum):
    """The kinds of sealed record. The value is how an id of that kind begins."""

    VERSION = "m"
    RUN = "r"
    STEP = "s"
    NOTE = "n"
    SUBJECT_NAME = "p"
    HOLD = "h"
    REQUEST = "x"
    IMPORT_ROOT = "o"
    TOKEN = "k"
    POLICY = "y"
    CHANNEL = "w"
    FLAGS = "t.flags"
    EMBEDDING = "t.vector"
    REMOVAL_RESULT = "t.removal"
    RECEIPT = "x."  # its request's id and a suffix, as in `x4k9m.receipt`
    ACTOR_NAME = ""  # its id is a hash in hexadecimal

    @staticmethod
    def of(record_id: str) -> "RecordKind":
        """Return the kind of the record that has this id."""
        if record_id[0] == "t":
            return next(kind for kind in ATTACHMENTS if record_id.startswith(kind.value))
        if record_id[0] == "x" and "." in record_id:
            return RecordKind.RECEIPT
        return _BY_LETTER.get(record_id[0], RecordKind.ACTOR_NAME)


_BY_LETTER = {kind.value: kind for kind in RecordKind}

ATTACHMENTS = (RecordKind.FLAGS, RecordKind.EMBEDDING, RecordKind.REMOVAL_RESULT)
"""The kinds that are derived from another record, and erased with it."""

MODELS: dict[RecordKind, type[Record]] = {
    RecordKind.VERSION: MemoryContent,
    RecordKind.RUN: RunContent,
    RecordKind.STEP: StepContent,
    RecordKind.NOTE: EventNote,
    RecordKind.SUBJECT_NAME: NameContent,
    RecordKind.HOLD: HoldReason,
    RecordKind.REQUEST: RequestContent,
    RecordKind.IMPORT_ROOT: ImportRoot,
    RecordKind.TOKEN: TokenContent,
    RecordKind.POLICY: PolicyContent,
    RecordKind.CHANNEL: ChannelContent,
    RecordKind.FLAGS: NewerFlags,
    RecordKind.EMBEDDING: Embedding,
    RecordKind.REMOVAL_RESULT: RemovalResult,
    RecordKind.RECEIPT: ReceiptBody,
    RecordKind.ACTOR_NAME: NameContent,
}
