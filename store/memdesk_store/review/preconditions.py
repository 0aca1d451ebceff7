"""What must hold before a reviewer's decision: that the version is still the one that they saw."""

from collections.abc import Collection

from memdesk_store.core import labels
from memdesk_store.core.errors import ConflictError, RefusedError
from memdesk_store.core.ids import Ref
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import absorbing, browse, screening, sealed, sending_back, versions
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def named(tx: ReadTransaction, ref: str) -> tuple[MemoryRow, int | None]:
    """Return a memory, and the number of the version that the caller saw. Refuses an erased memory."""
    memory, seen = browse.find(tx, ref), Ref.parse(ref).version
    if memory.state == "erased":
        raise RefusedError(f"Memory {memory.id} has been erased.")
    if seen is not None:
        versions.get(tx, memory, seen)
    return memory, seen


def pending(tx: ReadTransaction, memory: MemoryRow, seen: int | None) -> VersionRow:
    """Return the pending version.

    Raises ConflictError if there is none, or if it is not the one `seen`. A caller who names no version is
    refused if the pending one has replaced another, which they may have read instead.
    """
    if memory.pending is None:
        version = versions.get(tx, memory, seen or memory.latest)
        is_note = version.decision == "unreviewed"
        state = "a note, which needs no review" if is_note else f"already {version.decision}"
        state += _by(tx, version.decided_by)
        raise ConflictError(f"Nothing to decide: {version.id} is {state}.")
    earlier = (versions.get(tx, memory, number).decision for number in range(memory.pending - 1, 0, -1))
    was_replaced = next((decision for decision in earlier if decision != "undone"), None) == "replaced"
    if seen != memory.pending and (seen is not None or was_replaced):
        raise changed(tx, memory, memory.pending)
    return versions.get(tx, memory, memory.pending)


def approvable(tx: WriteTransaction, memory: MemoryRow, seen: int | None) -> VersionRow:
    """Return the pending version. Refuses one that has expired, is in quarantine or the caller endorsed."""
    version = pending(tx, memory, seen)
    if versions.has_expired(tx, memory):
        raise ConflictError(
            f"Memory {memory.id} expired while it waited. Reject it, or move its expiry first."
        )
    check_released(version)
    if version.endorsed_by == tx.actor_id(tx.acting):
        raise RefusedError(f"Memory {version.id} needs two reviewers, and you were the first.")
    return version


def check_released(version: VersionRow) -> None:
    """Refuse a version that is in quarantine."""
    if version.quarantined:
        raise ConflictError(f"Memory {version.id} is in quarantine. Release it first.")


def current(tx: ReadTransaction, memory: MemoryRow, seen: int | None) -> VersionRow:
    """Return the version that a change builds on: the pending one, if there is one.

    Raises ConflictError if the caller saw another, or named none while there is both a live and a pending
    one.
    """
    number = memory.pending or memory.current
    if seen not in (None, number) or (seen is None and memory.pending and memory.live):
        raise changed(tx, memory, number)
    return versions.get(tx, memory, number)


def in_use(tx: ReadTransaction, memory: MemoryRow, seen: int | None, verb: str) -> VersionRow:
    """Return the live version, or else the pending one. Raises ConflictError if there is neither."""
    if not (memory.live or memory.pending):
        raise ConflictError(f"Memory {memory.id} is {memory.state}, so there is nothing to {verb}.")
    if seen not in (None, memory.live, memory.pending):
        raise changed(tx, memory, memory.current)
    return versions.get(tx, memory, memory.current)


def changed(tx: ReadTransaction, memory: MemoryRow, number: int) -> ConflictError:
    """Return the error for a decision on a version that is no longer the current one."""
    author = tx.actor(versions.get(tx, memory, number).author).name
    return ConflictError(
        f"Memory {memory.id} has changed, so nothing was done. "
        f"Read version {number}, by {author}, then decide on {memory.id}@{number}."
    )


def check_room_to_pin(tx: ReadTransaction, memory: MemoryRow) -> None:
    """Refuse one more pin in a scope that has all that it may."""
    if not versions.may_pin(tx, memory):
        raise ConflictError(
            f"This scope has {versions.MOST_PINS} pinned memories, which is the limit. Unpin one first."
        )


def check_unflagged(tx: ReadTransaction, version: VersionRow, besides: Collection[FlagKind] = ()) -> None:
    """Refuse what a decision on many approves only when asked to.

    That is what is flagged or sent back, a retraction, and a model's rewriting of other texts.
    """
    kinds = dict.fromkeys(flag.kind for flag in screening.flags_of(tx, version) if flag.kind not in besides)
    doubts = (
        ["retraction"] if sealed.is_retraction(tx, version.id) else list(map(labels.FLAG.__getitem__, kinds))
    )
    if sent_back := sending_back.of(tx, version):
        raise RefusedError(
            f"{sent_back.label} That counts as a flag, and flagged proposals were not included."
        )
    if doubts:
        raise RefusedError(f"It is flagged ({', '.join(doubts)}), and flagged proposals were not included.")
    if absorbing.is_models(tx, version):
        raise RefusedError(
            "The model wrote it in place of other texts. That counts as a flag, and flagged proposals were "
            "not included."
        )


def _by(tx: ReadTransaction, seq: int | None) -> str:
    events = tx.having(EventRow, "seq", seq) if seq else []
    return f" by {tx.actor(events[0].actor).name}" if events else ""
