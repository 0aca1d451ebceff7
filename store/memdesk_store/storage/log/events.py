"""How an event becomes a leaf, and how it pins the rows that it wrote."""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, Literal, get_args

from sqlmodel import col

from memdesk_store.core.canonical import canonical, timestamp
from memdesk_store.storage.db.tables import STORED_NAMES, EventRow, Logged, Table
from memdesk_store.storage.log.checkpoint import to_base64

FORMAT = 1

Action = Literal[
    "log.created",
    "log.restored",
    "log.migrated",
    "run.started",
    "run.imported",
    "run.resumed",
    "run.ended",
    "run.quarantined",
    "run.released",
    "run.message",
    "run.tool_call",
    "run.recall",
    "run.write",
    "run.output",
    "run.replayed",
    "run.tested",
    "run.extracted",
    "run.message_skipped",
    "memory.noted",
    "memory.proposed",
    "memory.imported",
    "memory.promoted",
    "memory.approved",
    "memory.rejected",
    "memory.edited",
    "memory.rolled_back",
    "memory.expired",
    "memory.expiry_set",
    "memory.endorsed",
    "memory.referred",
    "memory.reopened",
    "memory.merged",
    "memory.superseded",
    "memory.snoozed",
    "memory.lapsed",
    "memory.withdrawn",
    "memory.quarantined",
    "memory.released",
    "memory.pinned",
    "memory.unpinned",
    "memory.confirmed",
    "memory.reported",
    "memory.scanned",
    "memory.checked",
    "memory.embedded",
    "memory.undone",
    "memory.synced",
    "memory.unmatched",
    "model.requested",
    "model.asked",
    "source.added",
    "source.erased",
    "source.moved",
    "policy.applied",
    "policy.revoked",
    "channel.added",
    "channel.removed",
    "token.created",
    "token.revoked",
    "token.signed_out",
    "subject.imported",
    "subject.aliased",
    "subject.unaliased",
    "subject.merged",
    "subject.do_not_remember",
    "subject.remember",
    "hold.placed",
    "hold.released",
    "export.subject",
    "export.store",
    "backup.data",
    "backup.keys",
    "keys.rotated",
    "erasure.requested",
    "erasure.withdrawn",
    "erasure.started",
    "erasure.destroyed",
    "erasure.completed",
]
ACTIONS: tuple[Action, ...] = get_args(Action)

_ON_ARRIVAL = '"imported":true'
APPROVED_ON_ARRIVAL = (col(EventRow.action) == "memory.approved") & col(EventRow.detail).contains(_ON_ARRIVAL)
"""The condition for the events that are imports under another action. See `is_import`."""

# Left out of a sealed record's digest, so that it can move under other keys without a new history.
_KEY_COLUMNS = frozenset({"slot", "owner_slot", "wrap"})
_UNHASHED_COLUMNS = frozenset({"nodes"})
_JSON_COLUMNS = frozenset({"detail", "changes"})


def detail_of(event: EventRow) -> dict[str, Any]:
    """Return an event's public details, or only `damaged` if they no longer decode."""
    with suppress(ValueError, TypeError):
        if isinstance(detail := json.loads(event.detail or "{}"), dict):
            return detail
    return {"damaged": True}


def is_import(event: EventRow) -> bool:
    """Return whether an import wrote a version. For one approved on arrival, the event is the approval."""
    return event.action == "memory.imported" or (
        event.action == "memory.approved" and _ON_ARRIVAL in (event.detail or "")
    )


def leaf_of(event: EventRow, parsed: Mapping[str, object] | None = None) -> bytes:
    """Return the bytes of an event that the Merkle tree hashes.

    A writer passes `parsed`, the values of the JSON columns, which saves parsing what it has just written.
    """
    fields = _as_stored(event, _UNHASHED_COLUMNS)
    for name in fields.keys() & _JSON_COLUMNS:
        fields[name] = parsed[name] if parsed else json.loads(fields[name])
    return canonical(fields | {"at": timestamp(event.at)})


def row_digest(row: Logged) -> str:
    """Return the hash by which an event pins a row.

    Empty columns are left out, so adding a column to a table leaves its old digests valid.
    """
    columns = _as_stored(row, _KEY_COLUMNS if hasattr(row, "wrap") else frozenset())
    return to_base64(sha256(canonical(columns)).digest())


def new_salt() -> str:
    """Return a random value for a row's `salt` column, without which its digest cannot be computed."""
    return secrets.token_urlsafe(16)


def _as_stored(row: Table, left_out: frozenset[str]) -> dict[str, Any]:
    """The columns that have a value, under their names in SQL."""
    columns = {name: value for name, value in vars(row).items() if value is not None and name not in left_out}
    for name in STORED_NAMES.keys() & columns.keys():
        columns[STORED_NAMES[name]] = columns.pop(name)
    return columns
