"""The schema.

Columns hold ids, fixed words, numbers, times and keyed hashes. Content goes into `sealed`, under the
id of the row that it belongs to.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Double, Index, Integer, MetaData, String, Text, text
from sqlmodel import Field, SQLModel

from memdesk_store.core.vocabulary import (
    Access,
    ActorKind,
    Decision,
    EvidenceSource,
    Kind,
    Layer,
    Report,
    State,
    StepKind,
    UseKind,
)

# On SQLite only INTEGER makes a primary key the rowid; it is 64 bits wide there anyway.
_Big: Any = BigInteger().with_variant(Integer(), "sqlite")

IS_EXPORT = "action IN ('export.store', 'export.subject')"
"""A query uses the partial index only if it spells its condition the same way."""

STORED_NAMES = {
    "created_seq": "born",
    "updated_seq": "written",
    "priority": "place",
    "review_action": "act",
    "idempotency_key": "once",
}
"""Columns that have another name in SQL. The log's hashes cover those names, so they can never change."""


def _stored(attribute: str) -> dict[str, str]:
    return {"key": attribute, "name": STORED_NAMES[attribute]}


def _index_of_some(name: str, *columns: Any, where: str, unique: bool = False) -> Index:
    """An index that costs nothing for the rows which it leaves out."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


class Table(SQLModel):
    # Not SQLModel's shared metadata: the application that imports us may have tables of its own.
    metadata = MetaData()


class Logged(Table):
    """A row that changes only with an event, which records the row's digest."""

    id: str = Field(primary_key=True)
    updated_seq: int = Field(
        sa_type=_Big, sa_column_kwargs=_stored("updated_seq")
    )  # the event that wrote it last


class Listed(Logged):
    """A row that callers find by an id prefix and page through, within their tenant."""

    tenant: str
    created_seq: int = Field(
        sa_type=_Big, sa_column_kwargs=_stored("created_seq")
    )  # the event that created it


class SealedRow(Logged, table=True):
    __tablename__ = "sealed"
    __table_args__ = (
        _index_of_some("ix_sealed_attached_to", "attached_to", where="attached_to IS NOT NULL"),
    )

    tenant: str
    slot: int = Field(sa_type=_Big)
    owner_slot: int = Field(sa_type=_Big, index=True)
    wrap: bytes | None
    body: bytes | None
    erased: bool
    attached_to: str | None  # the record that this one was derived from, and is erased with


class OwnerRow(Listed, table=True):
    """A subject, or the project that owns records about nobody. Its slot guards all that it owns."""

    __tablename__ = "owners"
    __table_args__ = (Index("ix_owners_order", "tenant", "created_seq"),)

    slot: int = Field(sa_type=_Big)


class NameRow(Logged, table=True):
    """One id or alias of a subject, under its pseudonym. The row outlasts an erasure; the name does not."""

    __tablename__ = "names"

    subject: str | None = Field(foreign_key="owners.id", index=True)
    created_seq: int = Field(sa_type=_Big, sa_column_kwargs=_stored("created_seq"))
    lookalike: str | None = Field(index=True)  # shared by names that differ only in case or punctuation
    do_not_remember: bool
    erased_by: int | None = Field(sa_type=_Big)  # the event that last erased this subject


class ActorRow(Logged, table=True):
    __tablename__ = "actors"

    kind: ActorKind = Field(sa_type=String)


class RunRow(Listed, table=True):
    __tablename__ = "runs"
    __table_args__ = (Index("ix_runs_order", "tenant", "started_at", "created_seq"),)

    label: str | None = Field(index=True)
    agent: str = Field(foreign_key="actors.id")
    writer: str = Field(foreign_key="actors.id")  # whose credential started or imported it
    owner: str = Field(foreign_key="owners.id")
    subject: str | None = Field(foreign_key="owners.id", index=True)
    parent: str | None = Field(foreign_key="runs.id", index=True)
    locator: str | None = Field(index=True)
    memory: bool
    recorded: bool
    started_at: datetime
    ended_at: datetime | None
    has_transcript: bool
    closed: bool  # by an erasure or by "do not remember": it may write no more
    quarantined: bool | None  # and so is whatever it writes from now on


class StepRow(Listed, table=True):
    __tablename__ = "steps"
    __table_args__ = (
        Index("ix_steps_kind", "run", "kind", "created_seq"),
        Index("ix_steps_order", "run", "created_seq"),
        Index("ix_steps_newest", "tenant", "kind", "at"),
    )

    run: str = Field(foreign_key="runs.id")
    kind: StepKind = Field(sa_type=String)
    at: datetime
    mark: int | None = Field(sa_type=_Big)  # its place in an imported transcript


class MemoryRow(Listed, table=True):
    __tablename__ = "memories"
    __table_args__ = (
        Index("ix_memories_locator", "locator", "created_seq"),
        Index("ix_memories_order", "tenant", "created_seq"),
        Index("ix_memories_inbox", "tenant", "waiting", "priority", "state", "expires_at"),
        _index_of_some(
            "ix_memories_notes",
            "tenant",
            "layer",
            "created_seq",
            where="layer = 'session' AND state != 'erased'",
        ),
        _index_of_some("ix_memories_pinned", "scope", where="pinned IS NOT NULL"),
        _index_of_some("ix_memories_twin_of", "twin_of", where="twin_of IS NOT NULL"),
        Index("ix_memories_scope", "scope", "updated_seq"),
        Index("ix_memories_subject", "subject", "updated_seq"),
        Index("ix_memories_shard", "shard", "updated_seq"),
    )

    layer: Layer = Field(sa_type=String)
    state: State = Field(sa_type=String)
    owner: str = Field(foreign_key="owners.id")
    subject: str | None = Field(foreign_key="owners.id")
    scope: str
    shard: str
    locator: str | None  # the caller's key, or its place in an import
    live: int | None  # the version that recall returns
    pending: int | None  # the version that waits for review
    current: int  # the version that stands for it: the live one, else the pending one, else the last that did
    latest: int
    expires_at: datetime | None
    checked_at: datetime  # when it was last written, approved or confirmed
    pinned: bool | None

    waiting: bool  # in the inbox: it has a pending version, and that is not quarantined
    waiting_since: int = Field(sa_type=_Big)  # the event that last put it there
    priority: int = Field(
        sa_type=_Big, sa_column_kwargs=_stored("priority")
    )  # orders the inbox; see `versions.settle`
    wanted: int  # how many recalls would have matched the pending version
    snoozed_until: datetime | None
    twin_of: str | None  # the first memory that said the same


class VersionRow(Logged, table=True):
    __tablename__ = "versions"

    memory: str = Field(foreign_key="memories.id", index=True)
    number: int
    author: str = Field(foreign_key="actors.id")
    run: str | None = Field(foreign_key="runs.id", index=True)
    agent: str | None = Field(foreign_key="actors.id")  # the run's
    created_at: datetime
    kind: Kind | None = Field(sa_type=String)
    evidence_from: EvidenceSource | None = Field(sa_type=String)
    confidence: float | None = Field(sa_type=Double)
    risk: int  # the weight of its flags
    scanned: str | None  # the attachment with its flags, if they are newer than those sealed with it

    decision: Decision = Field(sa_type=String)
    decided_by: int | None = Field(sa_type=_Big)  # the event
    referred_by: str | None = Field(foreign_key="actors.id")  # the rule that sent it to a person
    needs_two: bool | None
    endorsed_by: str | None = Field(foreign_key="actors.id")  # the first of the two
    quarantined: bool | None
    reported: Report | None = Field(sa_type=String)


class ReviewActionRow(Listed, table=True):
    """One thing that a reviewer did. It may have several events, and is undone as a whole."""

    __tablename__ = "acts"
    __table_args__ = (Index("ix_acts_order", "actor", "created_seq"),)

    actor: str = Field(foreign_key="actors.id")
    undone: bool


class PolicyRow(Listed, table=True):
    """A policy as it was applied. The newest is in force."""

    __tablename__ = "policies"
    __table_args__ = (Index("ix_policies_order", "tenant", "created_seq"),)


class LineageRow(Logged, table=True):
    """Says that a version was made from a version of another memory."""

    __tablename__ = "lineage"

    child: str = Field(foreign_key="versions.id", index=True)
    parent: str = Field(foreign_key="versions.id", index=True)


class MemoryUseRow(Logged, table=True):
    """Says that a step met a version. Steps hold memories only by this reference."""

    __tablename__ = "contacts"
    __table_args__ = (Index("ix_contacts_version", "version", "how", "updated_seq"),)

    step: str = Field(foreign_key="steps.id", index=True)
    version: str = Field(foreign_key="versions.id")
    how: UseKind = Field(sa_type=String)
    rank: int
    score: float | None = Field(sa_type=Double)
    exact: bool  # False where a transcript shows the memory with a text that no version has
    stale: bool | None  # an external fact that was returned marked "check again"


class ErasureRow(Listed, table=True):
    """A request to erase, from when it is received until its receipt is signed."""

    __tablename__ = "erasures"

    subject: str | None = Field(foreign_key="owners.id", index=True)
    pseudonyms: str  # of all the subject's names, separated by spaces
    plan: str | None = Field(sa_type=Text)  # ids, slots and hashes; set when it starts
    closed_by: int | None = Field(sa_type=_Big, index=True)  # the event that ended it


class HoldRow(Listed, table=True):
    """A legal hold, which keeps a subject, a memory or a run from being erased."""

    __tablename__ = "holds"

    target: str = Field(index=True)
    until: datetime | None
    released: bool


class TokenRow(Listed, table=True):
    """A credential for the server. Its name and its bounds are sealed."""

    __tablename__ = "tokens"

    digest: str  # of the secret, which is shown once and never stored
    role: Access = Field(sa_type=String)
    expires_at: datetime | None
    revoked: bool


class EventRow(Table, table=True):
    """A leaf of the log. Triggers refuse to update or delete one."""

    __tablename__ = "events"
    __table_args__ = (
        _index_of_some("ix_events_act", "review_action", where="act IS NOT NULL"),
        _index_of_some("ix_events_once", "idempotency_key", where="once IS NOT NULL", unique=True),
        _index_of_some("ix_events_exports", "tenant", "seq", where=IS_EXPORT),
    )

    seq: int = Field(sa_type=_Big, primary_key=True, sa_column_kwargs={"autoincrement": False})
    format: int
    tenant: str
    at: datetime
    action: str
    actor: str
    run: str | None = Field(index=True)
    step: str | None
    memory: str | None = Field(index=True)
    version: int | None
    subject: str | None = Field(index=True)
    review_action: str | None = Field(sa_column_kwargs=_stored("review_action"))
    idempotency_key: str | None = Field(
        sa_column_kwargs=_stored("idempotency_key")
    )  # the idempotency key, hashed
    detail: str | None = Field(sa_type=Text)  # JSON
    changes: str = Field(sa_type=Text)  # JSON: table, then row id, then the row's digests before and after
    nodes: bytes  # not part of the leaf: the hashes of the subtrees that end here


class HeadRow(Table, table=True):
    """The single row that holds the log's current checkpoint."""

    __tablename__ = "head"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    checkpoint: str
    slots: int = Field(sa_type=_Big)  # how many the key store had
