"""Merging two subjects who are one person.

The other subject's names, memories, runs, holds and requests pass to the one that is kept. Nothing is sealed
again, because earlier copies of the data would still open under the old keys. The other's key goes on
guarding its records, and is marked so that the kept subject's erasure destroys it too.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

from memdesk_store.core.canonical import canonical
from memdesk_store.core.display import counted
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Hold, Memory
from memdesk_store.memory import scopes, subjects, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.privacy import holds, opt_outs, subject_list
from memdesk_store.privacy.erasure import requests
from memdesk_store.privacy.erasure.views import OpenRequest
from memdesk_store.privacy.subject_list import Subject
from memdesk_store.recall import indexes
from memdesk_store.storage.db.tables import ErasureRow, HoldRow, MemoryRow, OwnerRow, RunRow, SealedRow
from memdesk_store.storage.records import EventNote, MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class SubjectMerge:
    """What a merge of two subjects will do, or has done."""

    keep: Subject  # each as they were before the merge
    other: Subject
    names: list[str]  # the id and the aliases of the merged subject
    unkeyed: list[Memory]  # these lose their key to a newer memory of the other subject, and stay otherwise
    holds: list[Hold]  # on either subject; each then covers the records of both
    request: OpenRequest | None  # the erasure request that stays open
    closed_request: OpenRequest | None  # if both had one, the one that is due later
    do_not_remember: bool
    confirm: str


class _Hashes(NamedTuple):
    """A memory's keyed hashes under the kept subject."""

    scope: str
    key: str | None  # its locator, if a caller's key finds it


@dataclass(frozen=True)
class _Plan:
    shown: SubjectMerge
    hashes: dict[str, _Hashes]  # by id, for the other subject's memories that are not erased


def preview(caller: Caller, keep: str, other: str) -> SubjectMerge:
    """Return what merging the subject `other` into `keep` would do."""
    with caller.reading() as tx:
        return _plan(tx, *_two_subjects(tx, keep, other)).shown


def merge(caller: Caller, keep: str, other: str, *, confirm: str | None = None) -> SubjectMerge:
    """Merge the subject `other` into `keep`, for good. With `confirm`, only as that preview showed it."""
    with caller.administering() as tx:
        plan = _plan(tx, *_two_subjects(tx, keep, other))
        if confirm is not None and confirm != plan.shown.confirm:
            raise ConflictError(
                "The records have changed since the preview, so nothing was merged. Preview again."
            )
        _apply(tx, plan)
        return plan.shown


def merge_again(tx: WriteTransaction, keep: str, other: str) -> None:
    """Repeat a merge, by internal ids, in restored data that has the two as separate subjects."""
    if keep != other:
        _apply(tx, _plan(tx, keep, other))


def effects(shown: SubjectMerge) -> list[str]:
    """Return what a merge does, in the sentences that every front end shows."""
    moved = f"{counted(shown.other.memories, 'memory', 'memories')} and {counted(shown.other.runs, 'run')}"
    said = [
        f"The records of {shown.other.subject} ({moved}) pass to {shown.keep.subject}.",
        "A run, a token or an erasure for any of their ids reaches the records of both.",
    ]
    if shown.unkeyed:
        said.append(
            "Both have a memory under the same key, which then leads to the newer one. "
            f"Kept without a key: {counted(len(shown.unkeyed), 'memory', 'memories')}."
        )
    said += [f"Legal hold {hold.id} covers the records of both." for hold in shown.holds]
    if shown.request:
        said.append(f"Erasure request {shown.request.id} stays open, and covers the records of both.")
    if shown.closed_request:
        said.append(f"Erasure request {shown.closed_request.id}, which is due later, is closed as a repeat.")
    if shown.do_not_remember:
        said.append("'Do not remember' holds for all of their ids.")
    return said


def _two_subjects(tx: ReadTransaction, keep: str, other: str) -> tuple[str, str]:
    found = subjects.require(tx, keep), subjects.require(tx, other)
    if found[0] == found[1]:
        raise ConflictError(f"{keep!r} and {other!r} are already one subject.")
    return found


def _plan(tx: ReadTransaction, keep: str, other: str) -> _Plan:
    both = [keep, other]
    memories = [row for row in tx.having_any(MemoryRow, "subject", both) if row.state != "erased"]
    tx.preload(SealedRow, (version_id(row.id, row.latest) for row in memories))
    hashes = {row.id: _hashes(tx, row, keep) for row in memories if row.subject == other}
    unkeyed = _losing_their_keys(tx, memories, hashes)
    names = [row for subject in both for row in subjects.name_rows(tx, subject)]
    held = [hold for hold in holds.active(tx) if hold.target in both]
    waiting = [requests.view(tx, row) for subject in both if (row := requests.open_for(tx, subject))]
    waiting.sort(key=lambda request: request.due)
    do_not_remember = any(row.do_not_remember for row in names)
    touched = [
        *(version_id(row.id, row.latest) for row in memories),
        *(row.id for row in (*tx.having_any(RunRow, "subject", both), *names, *held)),
    ]
    facts = [both, sorted(touched), unkeyed, [request.id for request in waiting], do_not_remember]
    shown = SubjectMerge(
        keep=subject_list.summary(tx, keep),
        other=subject_list.summary(tx, other),
        names=[*subjects.names(tx, keep), *subjects.names(tx, other)],
        unkeyed=memory_views(tx, unkeyed),
        holds=[holds.view(tx, hold) for hold in held],
        request=waiting[0] if waiting else None,
        closed_request=waiting[1] if len(waiting) > 1 else None,
        do_not_remember=do_not_remember,
        confirm=sha256(canonical(facts)).hexdigest()[:16],
    )
    return _Plan(shown, hashes)


def _hashes(tx: ReadTransaction, memory: MemoryRow, keep: str) -> _Hashes:
    old = versions.labels_of(tx, memory)
    new: scopes.Labels = old | {"user": keep} if "user" in old else old
    contents = (tx.read(MemoryContent, version_id(memory.id, n)) for n in range(memory.latest, 0, -1))
    for key in (content.key for content in contents if content and content.key) if memory.locator else ():
        # An imported memory's locator says where it was found, and stays as it is.
        if memory.locator == versions.key_locator(tx, memory.layer, memory.subject, old, key):
            return _Hashes(scopes.scope_id(tx, new), versions.key_locator(tx, memory.layer, keep, new, key))
    return _Hashes(scopes.scope_id(tx, new), None)


def _losing_their_keys(
    tx: ReadTransaction, memories: list[MemoryRow], hashes: dict[str, _Hashes]
) -> list[str]:
    """Return the current versions of the memories whose key the other subject uses too, and more recently."""

    def claim(row: MemoryRow) -> tuple[bool, bool, object]:
        is_current = not versions.has_expired(tx, row)
        return is_current and bool(row.live), is_current and bool(row.pending), row.checked_at

    by_key: dict[str, list[MemoryRow]] = defaultdict(list)
    for row in memories:
        if key := hashes[row.id].key if row.id in hashes else row.locator:
            by_key[key].append(row)
    return sorted(
        version_id(row.id, row.current)
        for sharing in by_key.values()
        for newest in [max(sharing, key=claim)]
        for row in sharing
        if row.subject != newest.subject
    )


def _apply(tx: WriteTransaction, plan: _Plan) -> None:
    shown = plan.shown
    keep, other = shown.keep.id, shown.other.id
    _move_memories(tx, plan)
    for run in tx.having(RunRow, "subject", other):
        tx.update(run, subject=keep, owner=keep)
    for hold in tx.having(HoldRow, "target", other):
        tx.update(hold, target=keep)
    for erasure in tx.having(ErasureRow, "subject", other):
        tx.update(erasure, subject=keep)
    for name in subjects.names(tx, other):
        subjects.attach(tx, keep, name)
    for identity in subjects.identities(tx, other):
        tx.update(tx.get(OwnerRow, identity), merged_into=keep)
    tx.log("subject.merged", subject=keep, detail={"other": other})

    if shown.do_not_remember:
        opt_outs.mark_do_not_remember(tx, subjects.name_rows(tx, keep), on=True)
    if shown.request and shown.closed_request:
        reference = f" ({shown.closed_request.reference})" if shown.closed_request.reference else ""
        reason = f"This request{reference} repeats request {shown.request.id}: the subjects were merged."
        requests.close(tx, tx.get(ErasureRow, shown.closed_request.id), EventNote(reason=reason))


def _move_memories(tx: WriteTransaction, plan: _Plan) -> None:
    """Each keeps its shard, so that no index of the reviewers' search is left with a stale copy."""
    keep, memories = plan.shown.keep.id, tx.having(MemoryRow, "subject", plan.shown.other.id)
    # No query asks for the other subject's indexes again, so no erasure would find them.
    for snapshot in indexes.snapshots_with(tx, memories):
        with suppress(OSError):  # it dies with the keys in any case
            snapshot.unlink()
    tx.caches.clear()
    for memory in memories:
        scope, key = plan.hashes.get(memory.id, (memory.scope, None))
        tx.update(memory, subject=keep, owner=keep, scope=scope, locator=key or memory.locator)
    for unkeyed in plan.shown.unkeyed:
        tx.update(tx.get(MemoryRow, unkeyed.id), locator=None)
