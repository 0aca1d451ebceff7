"""A person's decisions on one memory. Each belongs to one exact version."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from memdesk_store.core import inputs
from memdesk_store.core.display import local_time
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import KINDS, NOTE_LAYERS, REVIEWED_LAYERS
from memdesk_store.memory import checked_flags, lineage, parts, scopes, sealed, subjects, versions
from memdesk_store.memory.mappers import memory_view
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.review import merging, preconditions
from memdesk_store.review.actions import ReviewAction, acting
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Detail, ReadTransaction

_Change = Callable[[ReviewAction, MemoryRow, int | None], VersionRow]
"""Given a memory and the version that the caller named: make the change, log it, and return its version."""


def approve(
    caller: Caller,
    memory: str,
    *,
    scope: Sequence[str] | None = None,
    expires_at: datetime | str | None = None,
    supersedes: Sequence[str] = (),
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Make the pending version live. Where two reviewers are needed, the first only endorses it.

    `scope` binds it to more labels of its run, `expires_at` sets its expiry, and `supersedes` names memories
    that it replaces. Refuses a version that has changed, has expired or is in quarantine.
    """

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = review.tx
        version = preconditions.approvable(tx, row, seen)
        ends = None if expires_at is None else _future(tx, expires_at)
        superseded = merging.to_supersede(tx, row, inputs.several(supersedes))
        narrower = None if scope is None else merging.narrowed(tx, row, version, scope, ends)
        kept = narrower or row
        if ends:
            versions.update_memory(tx, kept, expires_at=ends)
        approved = review.approve(kept)
        if narrower:
            review.log(
                "memory.merged",
                versions.close_pending(tx, row, "merged", "superseded"),
                detail={"into": approved.id},
            )
        merging.supersede(review, superseded, approved)
        return approved

    return _decide(caller, memory, change, reason, idempotency_key, "approve", scope, expires_at, supersedes)


def reject(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Reject the pending version. A version that was approved earlier stays live."""
    return _decide(caller, memory, turn_down, reason, idempotency_key, "reject")


def turn_down(review: ReviewAction, memory: MemoryRow, seen: int | None) -> VersionRow:
    """Reject the pending version within an action, and return it."""
    tx, version = review.tx, preconditions.pending(review.tx, memory, seen)
    if memory.live and sealed.is_retraction(tx, version.id):  # the agent's report did not hold up
        tx.update(versions.get(tx, memory, memory.live), reported=None)
    review.log("memory.rejected", versions.close_pending(tx, memory, "rejected", "rejected"))
    return version


def snooze(
    caller: Caller,
    memory: str,
    *,
    until: datetime | str = "1d",
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Keep a proposal out of the inbox for a while. It still counts as waiting."""
    return _decide(caller, memory, snoozing(until), reason, idempotency_key, "snooze", until)


def snoozing(until: datetime | str) -> _Change:
    """Return the change that snoozes a proposal until this time."""

    def change(review: ReviewAction, memory: MemoryRow, seen: int | None) -> VersionRow:
        version, ends = preconditions.pending(review.tx, memory, seen), _future(review.tx, until)
        versions.update_memory(review.tx, memory, snoozed_until=ends)
        review.log("memory.snoozed", version, detail={"until": ends})
        return version

    return change


def edit(
    caller: Caller,
    memory: str,
    text: str | None = None,
    *,
    description: str | None = None,
    hint: str | None = None,
    approve: bool = False,
    kind: str | None = None,
    state: str | None = None,
    chain: bool | Sequence[str] = False,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Write a new version of a memory. Of its text, description and hint, what is not given stays.

    An edit of an active memory is live at once. Any other waits for review, unless `approve` is set. With
    `state`, nothing is done unless the memory is still in that state. `chain` sends what was derived from the
    memory back to review or, as a list, exactly those versions of its chain.
    """
    change = editing(text, description, hint, approve=approve, kind=kind, state=state, chain=chain)
    given = () if description is None and hint is None else (description, hint)
    return _decide(
        caller, memory, change, reason, idempotency_key, "edit", text, approve, kind, chain, *given
    )


def editing(
    text: str | None,
    description: str | None,
    hint: str | None,
    *,
    approve: bool,
    kind: str | None = None,
    state: str | None = None,
    chain: bool | Sequence[str] = False,
) -> _Change:
    """Return the change that `edit` makes."""
    if text is not None:
        inputs.text(text, "memory")
    new_kind = inputs.optional_choice(kind, "kind", KINDS)

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = review.tx
        base = preconditions.current(tx, row, seen)
        content, now = versions.readable(tx, base), versions.state_of(tx, row, base)
        if state not in (None, now):
            raise ConflictError(f"Memory {base.id} has become {now} since you read it, so nothing was done.")
        worded = merging.reworded(content, text or content.text)
        edited = parts.edited(tx, base, worded, description, hint)
        if edited == worded and content.text in (text, worded.text) and kind in (None, content.kind):
            if approve and now == "pending" and not content.retraction:
                preconditions.approvable(tx, row, base.number)
                return review.approve(row)
            raise InputError("The text is unchanged.")
        edited = replace(edited, kind=new_kind or content.kind)
        derived = lineage.chain(tx, row, chain)
        version = _rewrite(review, "memory.edited", row, base, edited, goes_live=approve or now == "active")
        _reconsider(review, derived, base)
        return version

    return change


def rollback(
    caller: Caller,
    memory: str,
    *,
    to: int | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Make the text of an earlier approved version live again, as a new version.

    That ends an expiry that has passed.
    """

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        if row.pending is not None:
            raise ConflictError(f"Version {row.pending} of {row.id} waits for review. Decide it first.")
        preconditions.current(review.tx, row, seen)
        target = _rollback_target(review.tx, row, to)
        preconditions.check_released(target)
        content = versions.readable(review.tx, target)
        return _rewrite(
            review, "memory.rolled_back", row, target, content, goes_live=True, detail={"to": target.number}
        )

    return _decide(caller, memory, change, reason, idempotency_key, "rollback", to)


def expire(
    caller: Caller,
    memory: str,
    *,
    at: datetime | str | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Stop recalling a memory now, at a time or "never". A later time revives one that has expired."""

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        version, now = preconditions.in_use(review.tx, row, seen, "expire"), review.tx.now
        ends = now if at is None else None if at == "never" else inputs.moment(at, now)
        versions.update_memory(review.tx, row, expires_at=ends)
        review.log("memory.expired" if ends and ends <= now else "memory.expiry_set", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "expire", at)


def expiry_warning(at: str | None, now: datetime) -> str | None:
    """Return what to tell a person who has typed a time that has passed, before it is given to `expire`."""
    if at is None or at == "never" or (ends := inputs.moment(at, now)) > now:
        return None
    return f"{local_time(ends)} has passed, so the memory would expire at once."


def confirm(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Record that an active memory is still right, so that it is not listed as stale for a while."""

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        version = _active(review.tx, row, seen, "confirm")
        review.tx.update(version, reported="confirmed")
        versions.update_memory(review.tx, row, checked_at=review.tx.now)
        review.log("memory.confirmed", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "confirm")


def pin(
    caller: Caller,
    memory: str,
    *,
    on: bool = True,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Have every recall in the memory's scope return it, whatever the query."""

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = review.tx
        version = _active(tx, row, seen, "pin") if on else versions.get(tx, row, row.current)
        if on:
            preconditions.check_room_to_pin(tx, row)
        versions.update_memory(tx, row, pinned=on or None)
        review.log("memory.pinned" if on else "memory.unpinned", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "pin", on)


def promote(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Propose a note as a long-term memory. It is copied under new keys, so the note can still expire."""

    def change(review: ReviewAction, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = review.tx
        if row.layer not in NOTE_LAYERS:
            raise InputError(f"Only session and task notes can be promoted; {row.id} is {row.layer}.")
        preconditions.check_released(note := preconditions.current(tx, row, seen))
        content = versions.readable(tx, note)
        if name := subjects.display_name(tx, row.subject):
            subjects.check_may_write(tx, name, since=tx.seq)
        bound = scopes.current(tx, content.scope)
        labels: scopes.Labels = {k: v for k, v in bound.items() if k not in ("task", "conversation")}
        draft = versions.Draft(content.copied(), tx.actor(note.author), note.run, [note.id])
        version = versions.create(tx, draft, layer="long_term", subject=row.subject, labels=labels)
        review.log("memory.promoted", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "promote")


@gives_way
def _decide(
    caller: Caller, ref: str, change: _Change, reason: str | None, key: str | None, *request: object
) -> Memory:
    with acting(caller, reason) as review:
        memory, seen = preconditions.named(review.tx, ref)
        version = review.repeated(key, memory.id, seen, *request) or change(review, memory, seen)
        return memory_view(review.tx, version)


def _rewrite(
    review: ReviewAction,
    action: Action,
    memory: MemoryRow,
    base: VersionRow,
    content: MemoryContent,
    *,
    goes_live: bool,
    detail: Detail | None = None,
) -> VersionRow:
    """Add a person's version. It keeps its base's run, so that it can still be traced to that run."""
    version = versions.append(review.tx, memory, versions.Draft(content, review.tx.acting, base.run))
    checked_flags.carry_over(review.tx, base, version)
    if goes_live and memory.layer in REVIEWED_LAYERS:
        return review.approve(memory, action, detail)
    review.log(action, version, detail=detail)
    return version


def _reconsider(review: ReviewAction, derived: list[VersionRow], corrected: VersionRow) -> None:
    tx, why = review.tx, f"It was derived from {corrected.memory}, which was corrected."
    for version in derived:
        memory = tx.get(MemoryRow, version.memory)
        if versions.state_of(tx, memory, version) != "active":
            continue
        if memory.layer in REVIEWED_LAYERS:
            review.log(
                "memory.reopened", versions.reopen(tx, memory), detail={"corrected": corrected.id}, reason=why
            )
        else:
            versions.update_memory(tx, memory, expires_at=tx.now)
            review.log("memory.expired", version, reason=why)


def _active(tx: ReadTransaction, memory: MemoryRow, seen: int | None, verb: str) -> VersionRow:
    version = preconditions.in_use(tx, memory, seen, verb)
    if (state := versions.state_of(tx, memory, version)) != "active":
        raise ConflictError(f"Memory {memory.id} is {state}, and you can {verb} only an active one.")
    return version


def _future(tx: ReadTransaction, given: datetime | str) -> datetime:
    moment = inputs.moment(given, tx.now)
    if moment <= tx.now:
        raise InputError("That time has passed. Give one in the future, such as 30d.")
    return moment


def _rollback_target(tx: ReadTransaction, memory: MemoryRow, to: int | None) -> VersionRow:
    def was_live(version: VersionRow) -> bool:
        is_text = not sealed.is_retraction(tx, version.id)
        return version.decision in ("approved", "unreviewed") and version.number != memory.live and is_text

    if to is not None:
        target = versions.get(tx, memory, inputs.count(to, "version"))
        if not was_live(target):
            problem = "is live already" if to == memory.live else "was never approved"
            raise InputError(f"Version {to} of {memory.id} {problem}.")
        return target
    for number in range(memory.latest, 0, -1):
        if was_live(earlier := versions.get(tx, memory, number)) and tx.is_readable(earlier.id):
            return earlier
    raise InputError(f"Memory {memory.id} has no earlier approved version.")
