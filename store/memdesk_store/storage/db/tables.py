"""The schema.

Columns hold ids, fixed words, numbers, times and keyed hashes. Content goes into the table `sealed`, under
the id of the row that it belongs to; `storage.records` describes it.

A table whose rows can change has an entry in `changes`. Where such a table is also scanned, it has two
classes: a scan gives `MemoryColumns`, which can only be read, and a lookup gives `MemoryRow`, which its
transaction tracks and can update.

A row has a random `salt` if an erasure clears columns of it that could be guessed. The erasure replaces the
salt, so the digests that the log keeps of the row's earlier states confirm no guess.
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
    ModelFailure,
    ModelTask,
    Report,
    State,
    StepKind,
    UseKind,
)

# On SQLite only INTEGER makes a primary key the rowid; it is 64 bits wide there anyway.
_Big: Any = BigInteger().with_variant(Integer(), "sqlite")

# The conditions of partial indexes. A query uses such an index only if it spells the condition the same way.
IS_EXPORT = "action IN ('export.store', 'export.subject')"
# The events that health is measured by: what an agent or a reviewer did to a memory, and no plain import.
IS_MEASURED = "memory IS NOT NULL AND (run IS NOT NULL OR act IS NOT NULL OR action = 'memory.proposed')"
# The memories that may no longer be as their source has them.
MAY_DIFFER = (
    "locator IS NOT NULL AND "
    "(state IN ('rejected', 'superseded', 'expired') OR latest > 1 OR expires_at IS NOT NULL)"
)
# The versions that an import or a person wrote.
IS_NOT_AN_AGENTS = "(agent IS NULL OR author != agent)"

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


def _partial_index(name: str, *columns: Any, where: str, unique: bool = False) -> Index:
    """The migrations make it on both engines. Naming PostgreSQL here would load its dialect at each start."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where))


class Table(SQLModel):
    """The base of our tables."""

    # Not SQLModel's shared metadata: the application that imports us may have tables of its own.
    metadata = MetaData()
    # Rows are never validated, so the validators, which would slow every start, are never built.
    model_config = {"defer_build": True}


class Logged(Table):
    """A row that is written only together with an event, which records the row's digest."""

    id: str = Field(primary_key=True)
    # The event that wrote the row last. The transaction sets it.
    updated_seq: int = Field(default=0, sa_type=_Big, sa_column_kwargs=_stored("updated_seq"))


class Listed(Logged):
    """A row that callers find by an id prefix and page through. The transaction sets both columns."""

    tenant: str = ""
    created_seq: int = Field(default=0, sa_type=_Big, sa_column_kwargs=_stored("created_seq"))


class SealedColumns(Logged):
    """One encrypted record. It opens only while the keys in both of its slots exist."""

    tenant: str
    slot: int = Field(sa_type=_Big)
    owner_slot: int = Field(sa_type=_Big, index=True)
    wrap: bytes | None
    body: bytes | None
    erased: bool
    attached_to: str | None = None  # the record that this one was derived from, and is erased with
    # For an event's note: the keyed hash of the write's idempotency key. Here an erasure can clear it.
    idempotency_key: str | None = Field(default=None, sa_column_kwargs=_stored("idempotency_key"))
    salt: str | None = None


class SealedRow(SealedColumns, table=True):
    """A sealed record that its transaction tracks."""

    __tablename__ = "sealed"
    __table_args__ = (
        _partial_index("ix_sealed_attached_to", "attached_to", where="attached_to IS NOT NULL"),
        _partial_index("ix_sealed_once", "idempotency_key", where="once IS NOT NULL", unique=True),
    )


class OwnerRow(Listed, table=True):
    """A subject, or the project that owns records about nobody. Its key guards all that it owns."""

    __tablename__ = "owners"
    __table_args__ = (
        Index("ix_owners_order", "tenant", "created_seq"),
        _partial_index("ix_owners_merged_into", "merged_into", where="merged_into IS NOT NULL"),
    )

    slot: int = Field(sa_type=_Big)
    merged_into: str | None = None  # the subject whose erasure destroys this key too
    # Whether the hashes of this subject's scopes and keys depend on this key. Not so for format 0001's.
    keys_hashes: bool | None = None


class NameRow(Logged, table=True):
    """One id or alias of a subject, under its pseudonym. The row outlasts an erasure; the name does not."""

    __tablename__ = "names"

    subject: str | None = Field(default=None, foreign_key="owners.id", index=True)
    created_seq: int = Field(sa_type=_Big, sa_column_kwargs=_stored("created_seq"))
    # A keyed hash, shared by names that differ only in case or punctuation.
    lookalike: str | None = Field(default=None, index=True)
    do_not_remember: bool
    erased_by: int | None = Field(default=None, sa_type=_Big)  # the event that last erased this subject


class ActorRow(Logged, table=True):
    """A person, agent, import or rule that has done something. Its id is a keyed hash of its name."""

    __tablename__ = "actors"

    kind: ActorKind = Field(sa_type=String)


class RunColumns(Listed):
    """One execution of an agent."""

    label: str | None = Field(index=True)  # as a keyed hash
    agent: str = Field(foreign_key="actors.id")
    writer: str = Field(foreign_key="actors.id")  # whose credential started or imported it
    owner: str = Field(foreign_key="owners.id")
    subject: str | None = Field(foreign_key="owners.id", index=True)
    parent: str | None = Field(foreign_key="runs.id", index=True)
    locator: str | None = Field(index=True)  # a keyed hash of where an import found it
    memory: bool  # False where the run had memory off
    recorded: bool  # False where its subject is set to "do not remember", so that no words are kept
    started_at: datetime
    ended_at: datetime | None = None
    has_transcript: bool
    closed: bool  # by an erasure or by "do not remember": it may write no more
    quarantined: bool | None = None  # whatever it writes from now on is quarantined too
    salt: str | None = None


class RunRow(RunColumns, table=True):
    """A run that its transaction tracks."""

    __tablename__ = "runs"
    __table_args__ = (Index("ix_runs_order", "tenant", "started_at", "created_seq"),)


class StepRow(Listed, table=True):
    """One thing that a run heard, recalled, did, wrote or said."""

    __tablename__ = "steps"
    __table_args__ = (
        Index("ix_steps_kind", "run", "kind", "created_seq"),
        Index("ix_steps_order", "run", "created_seq"),
        Index("ix_steps_newest", "tenant", "kind", "at"),
    )

    run: str = Field(foreign_key="runs.id")
    kind: StepKind = Field(sa_type=String)
    at: datetime
    mark: int | None = Field(sa_type=_Big)  # its position in an imported transcript


class MemoryColumns(Listed):
    """A memory: which of its versions is live or waits for review, and who may recall it."""

    layer: Layer = Field(sa_type=String)
    state: State = Field(sa_type=String)
    owner: str = Field(foreign_key="owners.id")
    subject: str | None = Field(foreign_key="owners.id")
    scope: str  # a keyed hash; see `memory.scopes`
    shard: str  # the part of the reviewers' search index that holds it
    locator: str | None  # a keyed hash of the caller's key, or of where an import found it
    live: int | None  # the version that recall returns
    pending: int | None  # the version that waits for review
    current: int  # the live version, else the pending one, else the last that was either
    latest: int
    expires_at: datetime | None
    checked_at: datetime  # when it was last written, approved or confirmed
    pinned: bool | None = None

    waiting: bool  # in the inbox: it has a pending version, and that is not quarantined
    waiting_since: int = Field(sa_type=_Big)  # the event that last put it there
    # The inbox is in this order, lowest first; see `memory.versions.update_memory`.
    priority: int = Field(sa_type=_Big, sa_column_kwargs=_stored("priority"))
    wanted: int = 0  # how many recalls would have matched the pending version
    snoozed_until: datetime | None = None
    twin_of: str | None = None  # the first memory that said the same
    salt: str | None = None


class MemoryRow(MemoryColumns, table=True):
    """A memory that its transaction tracks. Change it with `memory.versions.update_memory`."""

    __tablename__ = "memories"
    __table_args__ = (
        Index("ix_memories_locator", "locator", "created_seq"),
        Index("ix_memories_order", "tenant", "created_seq"),
        Index("ix_memories_inbox", "tenant", "waiting", "priority", "state", "expires_at"),
        _partial_index(
            "ix_memories_notes",
            "tenant",
            "layer",
            "created_seq",
            where="layer = 'session' AND state != 'erased'",
        ),
        _partial_index("ix_memories_pinned", "scope", where="pinned IS NOT NULL"),
        _partial_index("ix_memories_twin_of", "twin_of", where="twin_of IS NOT NULL"),
        _partial_index("ix_memories_differing", "tenant", where=MAY_DIFFER),
        Index("ix_memories_scope", "scope", "updated_seq"),
        Index("ix_memories_subject", "subject", "updated_seq"),
        Index("ix_memories_shard", "shard", "updated_seq"),
    )


class VersionColumns(Logged):
    """One text of a memory, and the decision on it. Its id is `MEMORY@NUMBER`."""

    memory: str = Field(foreign_key="memories.id", index=True)
    number: int
    author: str = Field(foreign_key="actors.id")
    run: str | None = Field(foreign_key="runs.id", index=True)
    agent: str | None = Field(foreign_key="actors.id")  # the agent of that run
    created_at: datetime
    kind: Kind | None = Field(sa_type=String)
    evidence_from: EvidenceSource | None = Field(sa_type=String)
    confidence: float | None = Field(sa_type=Double)
    risk: int  # the weight of its flags
    scanned: str | None = None  # the attachment with its flags, if they are newer than those sealed with it
    checked: str | None = None  # the attachment with a model's flags, once one has read it
    # The rule that will decide once a model has read it.
    awaited_by: str | None = None

    decision: Decision = Field(sa_type=String)
    decided_by: int | None = Field(default=None, sa_type=_Big)  # the event of the decision
    # The rule that sent it to a person.
    referred_by: str | None = Field(default=None, foreign_key="actors.id")
    needs_two: bool | None = None  # two reviewers must approve it
    endorsed_by: str | None = Field(default=None, foreign_key="actors.id")  # the first of the two
    quarantined: bool | None = None
    reported: Report | None = Field(default=None, sa_type=String)
    salt: str | None = None


class VersionRow(VersionColumns, table=True):
    """A version that its transaction tracks."""

    __tablename__ = "versions"
    __table_args__ = (_partial_index("ix_versions_author", "author", where=IS_NOT_AN_AGENTS),)


class ReviewActionRow(Listed, table=True):
    """One thing that a reviewer did. It may have several events, and is undone as a whole."""

    __tablename__ = "acts"
    __table_args__ = (Index("ix_acts_order", "actor", "created_seq"),)

    actor: str = Field(foreign_key="actors.id")
    undone: bool = False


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
    """Says that a step was given, was denied, cited or wrote a version. No step holds a memory's text."""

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

    subject: str | None = Field(default=None, foreign_key="owners.id", index=True)
    pseudonyms: str = ""  # of all the subject's names, separated by spaces
    plan: str | None = Field(default=None, sa_type=Text)  # ids, slots and hashes; set when it starts
    closed_by: int | None = Field(default=None, sa_type=_Big, index=True)  # the event that ended it


class HoldRow(Listed, table=True):
    """A legal hold, which keeps a subject, a memory or a run from being erased."""

    __tablename__ = "holds"

    target: str = Field(index=True)
    until: datetime | None
    released: bool = False


class TokenRow(Listed, table=True):
    """A credential for the server. Its name and its restrictions are sealed."""

    __tablename__ = "tokens"

    digest: str  # of the secret, which is shown once and never stored
    role: Access = Field(sa_type=String)
    expires_at: datetime | None
    revoked: bool = False


class ChannelRow(Table, table=True):
    """Where notifications go, and how far they have got. Its name and its URL are sealed.

    Adding and removing one is logged. Deliveries are not, since they must go on when the log takes no more.
    """

    __tablename__ = "channels"

    id: str = Field(primary_key=True)
    tenant: str
    added_at: datetime
    turn: int = Field(default=0, sa_type=_Big)  # grows with each step of a delivery, which one server makes
    busy_until: datetime | None = None  # a server is sending, or has died at it
    seen: int = Field(sa_type=_Big)  # the last event that it needs no more notice of
    told: str = ""  # the ids of the lasting troubles that it was told of, separated by spaces
    sent_at: datetime | None = None
    digest_at: datetime | None = None
    unverified_at: datetime | None = None  # when a verification last failed
    failures: int = 0  # in a row
    failure: str | None = None  # the last of them, in our own words
    retry_at: datetime | None = None


class DisclosureRow(Logged, table=True):
    """Says that a record's text was sent to a model, for receipts to list."""

    __tablename__ = "disclosures"

    record: str = Field(index=True)
    recipient: str = Field(foreign_key="actors.id")


class ModelJobRow(Table, table=True):
    """A model's work on a run or a version, whose id it has. What is sent and what comes of it is logged."""

    __tablename__ = "model_jobs"
    __table_args__ = (Index("ix_model_jobs_order", "tenant", "place"),)

    id: str = Field(primary_key=True)
    tenant: str
    task: ModelTask = Field(sa_type=String)
    place: int | None = Field(sa_type=_Big)  # in the queue, lowest first; None once a run is read to its end
    turn: int = 0  # grows with each claim. Only the last claimant may store a result
    busy_until: datetime | None = None  # a process is at it, or has died at it
    tries: int = 0  # that failed in a row, where the text may be to blame
    retry_at: datetime | None = None
    steps_read: int = 0
    characters_read: int = 0  # of the step after those
    # Both are JSON lists of places in the run; see `advice.skipping`.
    singly: str | None = Field(default=None, sa_type=Text)
    skipped: str | None = Field(default=None, sa_type=Text)


class ModelDayRow(Table, table=True):
    """What a tenant has asked of models on one day, in UTC."""

    __tablename__ = "model_days"

    id: str = Field(primary_key=True)  # the tenant, a slash and the date
    calls: int = 0
    failures: int = 0
    input_tokens: int = Field(default=0, sa_type=_Big)
    output_tokens: int = Field(default=0, sa_type=_Big)
    failure: ModelFailure | None = Field(default=None, sa_type=String)  # of the last call
    stopped_at: int | None = None  # the cap that last kept a job from starting


class EventRow(Table, table=True):
    """A leaf of the log. Triggers refuse to update or delete one."""

    __tablename__ = "events"
    __table_args__ = (
        _partial_index("ix_events_act", "review_action", where="act IS NOT NULL"),
        _partial_index("ix_events_once", "idempotency_key", where="once IS NOT NULL", unique=True),
        _partial_index("ix_events_exports", "tenant", "seq", where=IS_EXPORT),
        _partial_index("ix_events_measured", "tenant", "seq", where=IS_MEASURED),
    )

    seq: int = Field(sa_type=_Big, primary_key=True, sa_column_kwargs={"autoincrement": False})
    format: int
    tenant: str
    at: datetime
    action: str
    actor: str
    run: str | None = Field(default=None, index=True)
    step: str | None = None
    memory: str | None = Field(default=None, index=True)
    version: int | None = None
    subject: str | None = Field(default=None, index=True)
    review_action: str | None = Field(default=None, sa_column_kwargs=_stored("review_action"))
    # A keyed hash that marks what sync has done. Format 0001 kept callers' idempotency keys here too.
    idempotency_key: str | None = Field(default=None, sa_column_kwargs=_stored("idempotency_key"))
    detail: str | None = Field(sa_type=Text)  # JSON
    changes: str = Field(sa_type=Text)  # JSON: table, then row id, then the row's digests before and after
    nodes: bytes = b""  # not part of the leaf: the hashes of the subtrees that end here


class HeadRow(Table, table=True):
    """The single row that holds the log's current checkpoint."""

    __tablename__ = "log_head"  # in any format, it can be read as `head`

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    checkpoint: str
    slots: int = Field(sa_type=_Big)  # how many slots the key store had when it was signed
