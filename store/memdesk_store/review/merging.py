"""Decisions that involve more than one memory: merging, superseding and narrowing."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError, RefusedError
from memdesk_store.core.views import Flag, Memory
from memdesk_store.core.vocabulary import REPEAT_FLAGS, REVIEWED_LAYERS
from memdesk_store.memory import (
    competing_proposals,
    json_values,
    parts,
    relisting,
    runs,
    scopes,
    sealed,
    subjects,
    versions,
)
from memdesk_store.memory.mappers import memory_view
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.review import preconditions
from memdesk_store.review.actions import ReviewAction, acting
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.flags.likeness import compare

MOST_AT_ONCE = 10_000


@gives_way
def merge(
    caller: Caller,
    memories: Sequence[str],
    *,
    text: str | None = None,
    include_flagged: bool = True,
    dry_run: bool = False,
    reason: str | None = None,
) -> Memory:
    """Keep and approve the first memory, with `text` if that is given, and supersede the others.

    If the first only repeats a live memory, that one is kept instead. Refuses notes, retractions, and
    memories that differ in layer, subject or scope. Without `include_flagged`, it approves no text with a
    flag other than those for a repeat. A dry run changes nothing, and returns the memory that would be kept.
    """
    if text is not None:
        inputs.text(text, "memory")
    if dry_run:
        with caller.reading() as reading:
            return memory_view(reading, _plan(reading, memories, text, include_flagged)[0])
    with acting(caller, reason) as review:
        tx = review.tx
        version, *others = _plan(tx, memories, text, include_flagged)
        kept = tx.get(MemoryRow, version.memory)
        content = versions.readable(tx, version)
        if text is not None and text != content.text:
            edited = reworded(content, text)
            version = versions.append(
                tx, kept, versions.Draft(edited, tx.acting, version.run, [o.id for o in others])
            )
            if any(other.needs_two for other in others):
                tx.update(version, needs_two=True)
            review.approve(kept, "memory.edited")
        elif version.number == kept.pending:
            preconditions.approvable(tx, kept, kept.pending)
            review.approve(kept)

        for other in others:
            memory = tx.get(MemoryRow, other.memory)
            if other.number == memory.pending:
                review.log(
                    "memory.merged",
                    versions.close_pending(tx, memory, "merged", "superseded"),
                    detail={"into": version.id},
                )
            elif memory.live:  # otherwise it was a competing proposal, which the approval has superseded
                supersede(review, [memory], version)
        return memory_view(tx, version)


def would_keep(merge: Callable[..., Memory], refs: Sequence[str]) -> Memory | None:
    """Return the memory that a merge would keep, or None if it would be refused, and so is not to be offered.

    `merge` is the operation as a console reaches it, here or through a server.
    """
    with suppress(MemdeskError):
        return merge(refs, dry_run=True)
    return None


def warnings(kept: Memory) -> list[Flag]:
    """Return the flags of a text that a merge would make live, less those to which a merge is the answer."""
    return [flag for flag in kept.flags if kept.proposal and flag.kind not in REPEAT_FLAGS]


def _plan(
    tx: ReadTransaction, refs: Sequence[str], text: str | None, include_flagged: bool
) -> list[VersionRow]:
    """The version that a merge keeps, and then those whose place it takes."""
    named = (preconditions.named(tx, ref) for ref in several(refs))
    found = {memory.id: (memory, seen) for memory, seen in named}
    if len(found) < 2:
        raise InputError("Name at least two memories to merge. The first is kept.")
    (first, seen), *rest = found.values()
    # A live version can be kept while an edit of it goes on waiting.
    stays = text is None and seen is not None and seen == first.live
    version = versions.get(tx, first, first.current) if stays else preconditions.current(tx, first, seen)
    chosen = [version, *(preconditions.current(tx, memory, number) for memory, number in rest)]
    for each in chosen:
        _check_mergeable(tx, first, each)
    content = versions.readable(tx, version)
    if text not in (None, content.text) or version.number != first.pending:
        return chosen
    if not first.live and (live := _live_twin(tx, first, content.text, besides=found)):
        return [live, *chosen]
    if not include_flagged:
        preconditions.check_unflagged(tx, version, besides=REPEAT_FLAGS)
    return chosen


def _live_twin(
    tx: ReadTransaction, memory: MemoryRow, text: str, besides: Collection[str]
) -> VersionRow | None:
    """An active version that says the same as a proposal, for the same runs."""
    first = memory.twin_of or memory.id
    for twin in (tx.get(MemoryRow, first), *tx.having(MemoryRow, "twin_of", first)):
        if twin.live and twin.id not in besides and scopes.are_alike(twin, memory):
            version = versions.get(tx, twin, twin.live)
            if versions.state_of(tx, twin, version) == "active":
                likeness = compare(text, versions.readable(tx, version).text)
                if likeness and likeness.relation != "contradicts":
                    return version
    return None


def several(refs: Sequence[str]) -> Sequence[str]:
    """Return the ids as a list. Refuses more than one decision may cover."""
    refs = inputs.several(refs)
    if len(refs) > MOST_AT_ONCE:
        raise InputError(f"That is {len(refs):,} memories; the limit for one decision is {MOST_AT_ONCE:,}.")
    return refs


def to_supersede(tx: ReadTransaction, memory: MemoryRow, refs: Sequence[str]) -> list[MemoryRow]:
    """Return the memories that approving `memory` is to supersede, besides its competing proposals.

    Refuses the memory itself, and an external fact unless `memory` is one too.
    """
    found = {
        other.id: (other, seen) for ref in several(refs) for other, seen in [preconditions.named(tx, ref)]
    }
    for other, seen in found.values():
        preconditions.in_use(tx, other, seen, "supersede")
        if other.id == memory.id:
            raise InputError(
                "An edit takes the place of its own memory's live version anyway. Just approve it."
            )
        if other.layer == "external" != memory.layer:
            raise RefusedError(
                f"{other.id} is an external fact, which only its system of record can overrule."
            )
    competing = [competitor.id for competitor in competing_proposals.of(tx, memory) if competitor.live]
    return [other for other, _ in found.values() if other.id not in competing]


def supersede(review: ReviewAction, memories: list[MemoryRow], by: VersionRow) -> None:
    """Mark memories as superseded by an approved version.

    A live memory's pending edit goes on waiting. A memory that has only a pending version leaves the inbox.
    """
    if memories and by.decision != "approved":
        raise _needs_two(by)
    for memory in memories:
        if not (memory.live or memory.pending):  # the approval itself has superseded it
            continue
        version = versions.get(review.tx, memory, memory.current)
        if memory.live:
            versions.update_memory(review.tx, memory, "superseded", live=None, pinned=None)
        else:
            versions.close_pending(review.tx, memory, "merged", "superseded")
        review.log("memory.superseded", version, detail={"by": by.id})


def narrowed(
    tx: WriteTransaction,
    memory: MemoryRow,
    version: VersionRow,
    add: Sequence[str],
    expires_at: datetime | None,
) -> MemoryRow | None:
    """Return a pending copy that is bound to more of its run's labels, or None if that adds no label.

    It has to be a copy: it may now be about a person, and so belong under that person's key.
    """
    content = versions.readable(tx, version)
    offered = runs.labels(tx, tx.get(RunRow, version.run)) if version.run else {}
    offered["user"] = memory.subject or offered.get("user")
    bound = scopes.current(tx, content.scope)
    labels = scopes.choose(offered | bound, memory.layer, [*bound, *inputs.several(add)])
    if labels == bound:
        return None
    if content.retraction:
        raise InputError("A retraction has no scope of its own to narrow.")
    if content.is_index:
        raise InputError("A shorter index has no scope of its own to narrow.")
    subject = labels.get("user", memory.subject)
    if subject and (name := subjects.display_name(tx, subject)):
        subjects.check_may_write(tx, name, since=tx.seq)
    elif subject:
        raise RefusedError("The person whom that run served has been erased, so the memory cannot be theirs.")
    key = content.key if content.frame else None  # an entry's copy keeps the key, and so overrides it
    draft = versions.Draft(
        replace(content.copied(), key=key, frame=content.frame), tx.acting, version.run, [version.id]
    )
    copy = versions.create(
        tx,
        draft,
        layer=memory.layer,
        subject=subject,
        labels=labels,
        locator=versions.key_locator(tx, memory.layer, subject, labels, key) if key else None,
        expires_at=expires_at or memory.expires_at,
    )
    tx.update(copy, needs_two=version.needs_two or copy.needs_two, endorsed_by=version.endorsed_by)
    return tx.get(MemoryRow, copy.memory)


def reworded(content: MemoryContent, text: str) -> MemoryContent:
    """Return the content of a version in which a person has replaced the text."""
    json_values.check_edit(content, text)
    return replace(
        content,
        text=parts.fitted(content, text),
        evidence=None if content.retraction else content.evidence,
        retraction=None,
        confidence=None,
        follows=None,
        details=parts.only(content),
    )


def _check_mergeable(tx: ReadTransaction, kept: MemoryRow, version: VersionRow) -> None:
    memory = tx.get(MemoryRow, version.memory)
    if (state := versions.state_of(tx, memory, version)) not in ("active", "pending"):
        raise ConflictError(f"Memory {version.id} is {state}, so nothing was merged.")
    if memory.layer not in REVIEWED_LAYERS or sealed.is_retraction(tx, version.id):
        raise InputError(f"{version.id} is a note or a retraction, and those are not merged.")
    if relisting.sources(tx, memory):
        raise InputError(f"{version.id} is a shorter index, which is approved or rejected by itself.")
    if not scopes.are_alike(memory, kept):
        raise InputError(
            f"{memory.id} and {kept.id} differ in layer, subject or scope, so they cannot be merged."
        )


def _needs_two(version: VersionRow) -> RefusedError:
    return RefusedError(
        f"Memory {version.id} needs two reviewers, so nothing was done. "
        "Approve it alone; the second reviewer can have it take another's place."
    )
