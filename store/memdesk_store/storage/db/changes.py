"""The columns that an update may change, by table. The rows of any other table are written once."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypedDict

from memdesk_store.core.vocabulary import Decision, Report, State
from memdesk_store.storage.db.tables import (
    ErasureRow,
    HoldRow,
    Logged,
    MemoryRow,
    MemoryUseRow,
    NameRow,
    OwnerRow,
    ReviewActionRow,
    RunRow,
    SealedRow,
    TokenRow,
    VersionRow,
)


class SealedChanges(TypedDict, total=False):
    """An erasure hides a record and drops its ciphertext. A redaction seals it anew."""

    slot: int
    owner_slot: int
    wrap: bytes | None
    body: bytes | None
    erased: bool
    idempotency_key: None
    salt: None


class NameChanges(TypedDict, total=False):
    """A name is attached to a subject, opts out, or is cut off by an erasure."""

    subject: str | None
    created_seq: int
    lookalike: str | None
    do_not_remember: bool
    erased_by: int


class RunChanges(TypedDict, total=False):
    """A run ends, is closed or quarantined, or is completed by a later part of its trace."""

    label: None
    owner: str
    subject: str
    locator: None
    started_at: datetime
    ended_at: datetime | None
    has_transcript: bool
    closed: bool
    salt: str
    quarantined: bool | None


class MemoryChanges(TypedDict, total=False):
    """What an operation may ask `update_memory` to change."""

    owner: str
    subject: str
    scope: str
    locator: str | None
    salt: str
    live: int | None
    pending: int | None
    current: int
    latest: int
    expires_at: datetime | None
    checked_at: datetime
    pinned: bool | None
    waiting_since: int
    wanted: int
    snoozed_until: datetime | None
    twin_of: str | None


class MemoryRowChanges(MemoryChanges, total=False):
    """With the columns that `update_memory` derives from the others."""

    state: State
    waiting: bool
    priority: int


class VersionChanges(TypedDict, total=False):
    """A version is decided on, flagged or reported. An erasure clears what describes its text."""

    kind: None
    evidence_from: None
    confidence: None
    risk: int
    scanned: str | None
    checked: str | None
    awaited_by: str | None
    decision: Decision
    decided_by: int | None
    referred_by: str | None
    needs_two: bool | None
    endorsed_by: str | None
    quarantined: bool | None
    reported: Report | None
    salt: str


class ErasureChanges(TypedDict, total=False):
    """An erasure starts, is closed, or passes to the subject that its own was merged into."""

    subject: str
    pseudonyms: str
    plan: str
    closed_by: int


_CHANGEABLE: dict[type[Logged], frozenset[str]] = {
    SealedRow: SealedChanges.__optional_keys__,
    NameRow: NameChanges.__optional_keys__,
    RunRow: RunChanges.__optional_keys__,
    MemoryRow: MemoryRowChanges.__optional_keys__,
    VersionRow: VersionChanges.__optional_keys__,
    ErasureRow: ErasureChanges.__optional_keys__,
    MemoryUseRow: frozenset({"version"}),
    ReviewActionRow: frozenset({"undone"}),
    HoldRow: frozenset({"released", "target"}),
    OwnerRow: frozenset({"merged_into"}),
    TokenRow: frozenset({"revoked"}),
}


def check(model: type[Logged], changes: Mapping[str, object]) -> None:
    """Raise TypeError unless an update of this table may make these changes."""
    if model not in _CHANGEABLE:
        raise TypeError(f"A {model.__name__} is never updated.")
    if wrong := changes.keys() - _CHANGEABLE[model]:
        raise TypeError(f"A {model.__name__} has no column {min(wrong)!r} that can be updated.")
