"""Decisions that were undone after a sync had written them, and what their sources should hold again."""

from typing import NamedTuple

from memdesk_store.memory import versions
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import detail_of, is_import
from memdesk_store.storage.transaction import ReadTransaction

# Undoing a change to anything else, such as a pin, asks nothing of a source.
_WRITTEN_BACK = {"state", "live", "pending", "expires_at"}


class LastSync(NamedTuple):
    """The sync that last wrote a memory to its source, or took it out."""

    event: EventRow
    undone: list[EventRow]  # the earlier decisions that have been undone since

    @property
    def outcome(self) -> str:
        return str(detail_of(self.event).get("outcome"))


class Reversal(NamedTuple):
    """How to take back a sync that reworded a memory."""

    written: VersionRow
    wanted: VersionRow
    splits: bool  # its line in the index was joined to another's


def last_sync(tx: ReadTransaction, memory: MemoryRow) -> LastSync | None:
    """Return None if a memory was never synced, or its tool has changed it since."""
    events = {event.seq: event for event in tx.having(EventRow, "memory", memory.id)}
    exchanges = (seq for seq, e in events.items() if e.action == "memory.synced" or is_import(e))
    last = events.get(max(exchanges, default=-1))
    if last is None or is_import(last):
        return None
    undoings = (e for e in events.values() if e.action == "memory.undone" and e.seq > last.seq)
    undone = filter(None, (events.get(detail_of(event).get("undoes", -1)) for event in undoings))
    return LastSync(last, [event for event in undone if event.seq < last.seq and _is_written_back(event)])


def reversal(tx: ReadTransaction, memory: MemoryRow) -> Reversal | None:
    """Return what is called for if a memory was reworded in its source for a decision that is now undone."""
    last = last_sync(tx, memory) if memory.latest > 1 else None
    if not (last and last.undone and last.outcome == "rewritten" and (back := wanted(tx, memory))):
        return None
    written = versions.get(tx, memory, last.event.version or 0)
    if written.id == back.id:  # it was decided in the same way again
        return None
    if not tx.is_readable(written.id):  # it is the erasure that takes it out of the source
        return None
    undone = (versions.get(tx, memory, event.version or 0) for event in last.undone)
    was_joined = any(_is_joined(tx, version) for version in undone)
    return Reversal(written, back, was_joined and not _is_joined(tx, back))


def wanted(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    """Return the tool's own text if that waits for review, and otherwise the live one."""
    if memory.state not in ("active", "pending") or versions.has_expired(tx, memory):
        return None
    newer = (versions.get(tx, memory, n) for n in range(memory.pending or 0, memory.live or 0, -1))
    waiting = (row for row in newer if row.decision in ("pending", "replaced"))
    own = next((row for row in waiting if tx.actor(row.author).kind == "import"), None)
    version = own or (versions.get(tx, memory, memory.live) if memory.live else None)
    return version if version and tx.is_readable(version.id) and not version.quarantined else None


def _is_written_back(decision: EventRow) -> bool:
    return not _WRITTEN_BACK.isdisjoint(detail_of(decision).get("before", {}).get(decision.memory) or ())


def _is_joined(tx: ReadTransaction, version: VersionRow) -> bool:
    return tx.is_readable(version.id) and bool(versions.readable(tx, version).follows)
