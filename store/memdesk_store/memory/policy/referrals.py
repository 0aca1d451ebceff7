"""Why a rule left a proposal to people."""

import json

from memdesk_store.storage.db.tables import EventRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction

UNREAD = "scope_unread"
"""In a `memory.referred` event: the rule would approve, but an older memory might have stopped it."""


def was_undecided(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether the rule that referred a version did so because the scope was not yet read."""
    if not version.referred_by or version.needs_two:
        return False
    about = EventRow.memory == version.memory, EventRow.version == version.number
    events = tx.where(EventRow, *about, EventRow.action == "memory.referred")
    return any(json.loads(event.detail or "{}").get("as") == UNREAD for event in events)
