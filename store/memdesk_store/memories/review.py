"""A person's decisions. Each belongs to one exact version."""

from collections.abc import Callable
from datetime import datetime

from memdesk_store import inputs, scopes, subjects
from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.errors import ConflictError, InputError, RefusedError
from memdesk_store.idempotency import Once
from memdesk_store.ids import Ref
from memdesk_store.keys.sealing import Content
from memdesk_store.log.events import Action
from memdesk_store.memories import versions
from memdesk_store.memories.present import memory_view, written_by
from memdesk_store.store import Caller
from memdesk_store.transaction import Writing
from memdesk_store.views import Memory
from memdesk_store.vocabulary import GATED_LAYERS, NOTE_LAYERS

_Change = Callable[[Writing, MemoryRow, int | None], tuple[VersionRow, Content | None]]
"""Given a memory and the version that the caller named: make the change; return its version and detail."""


def approve(
    caller: Caller, ref: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, None]:
        _check_pending(tx, memory, seen)
        if versions.has_expired(tx, memory):
            raise ConflictError(
                f"Memory {memory.id} expired while it waited. Reject it, or move its expiry first."
            )
        return versions.approve_pending(tx, memory), None

    return _decide(caller, "memory.approved", ref, change, reason, idempotency_key)


def reject(
    caller: Caller, ref: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, None]:
        _check_pending(tx, memory, seen)
        return versions.reject_pending(tx, memory), None

    return _decide(caller, "memory.rejected", ref, change, reason, idempotency_key)


def edit(
    caller: Caller,
    ref: str,
    text: str,
    *,
    approve: bool = False,
    state: str | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """An edit of an active memory is live at once. Any other waits for review, unless `approve` is set."""
    inputs.text(text, "memory")

    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, Content | None]:
        base = _check_current(tx, memory, seen)
        content = versions.readable(tx, base)
        if state not in (None, now := versions.state_of(tx, memory, base)):
            raise ConflictError(f"Memory {base.id} has become {now} since you read it, so nothing was done.")
        if text == content["text"]:
            raise InputError("The text is unchanged.")
        goes_live = approve or versions.state_of(tx, memory, base) == "active"
        # An imported description repeats the old text, which the edit may be there to remove.
        version = _rewrite(tx, memory, base, content | {"text": text, "details": None}, approve=goes_live)
        return version, {"approved": True} if version.decision == "approved" else None

    return _decide(caller, "memory.edited", ref, change, reason, idempotency_key, text, approve)


def rollback(
    caller: Caller,
    ref: str,
    *,
    to: int | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Make the text of an earlier approved version live again, as a new version."""

    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, Content]:
        if memory.pending is not None:
            raise ConflictError(f"Version {memory.pending} of {memory.id} waits for review. Decide it first.")
        _check_current(tx, memory, seen)
        target = _rollback_target(tx, memory, to)
        return _rewrite(tx, memory, target, versions.readable(tx, target), approve=True), {
            "to": target.number
        }

    return _decide(caller, "memory.rolled_back", ref, change, reason, idempotency_key, to)


def expire(
    caller: Caller,
    ref: str,
    *,
    at: datetime | str | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Stop recalling a memory now or at a time. A later time revives one that has expired."""

    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, None]:
        number = memory.live or memory.pending
        if number is None:
            raise ConflictError(f"Memory {memory.id} is {memory.state}, so there is nothing to expire.")
        if seen not in (None, memory.live, memory.pending):
            raise _changed(memory, number)
        moment = tx.now if at is None else inputs.moment(at, tx.now)
        # Stored as a state too, so that a clock which is set back cannot revive it.
        state = "expired" if moment <= tx.now else "active" if memory.live else "pending"
        tx.update(MemoryRow, memory.id, expires_at=moment, state=state)
        return versions.get(tx, memory, number), None

    return _decide(caller, "memory.expired", ref, change, reason, idempotency_key, at)


def promote(
    caller: Caller, ref: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Propose a note as a long-term memory. It is copied under new keys, so the note can still expire."""

    def change(tx: Writing, memory: MemoryRow, seen: int | None) -> tuple[VersionRow, None]:
        if memory.layer not in NOTE_LAYERS:
            raise InputError(f"Only session and task notes can be promoted; {memory.id} is {memory.layer}.")
        note = _check_current(tx, memory, seen)
        content = versions.readable(tx, note)
        _check_may_remember(tx, memory)
        labels: scopes.Labels = {
            k: v for k, v in content["scope"].items() if k not in ("task", "conversation")
        }
        copy = {name: content.get(name) for name in ("text", "evidence")}
        draft = versions.Draft(copy, tx.actor(note.author), note.run, [note.id])
        return versions.create(tx, draft, layer="long_term", subject=memory.subject, labels=labels), None

    return _decide(caller, "memory.promoted", ref, change, reason, idempotency_key)


def _decide(
    caller: Caller,
    action: Action,
    ref: str,
    change: _Change,
    reason: str | None,
    key: str | None,
    *request: object,
) -> Memory:
    reason = inputs.remark(reason, "reason")
    prefix, seen = Ref.parse(ref)
    with caller.deciding() as tx:
        memory = tx.find(MemoryRow, prefix, "memory")
        once = Once.of(tx, key, action, memory.id, seen, *request)
        if earlier := once.earlier(tx):
            return written_by(tx, earlier)
        if memory.state == "erased":
            raise RefusedError(f"Memory {memory.id} has been erased.")
        if seen is not None:
            versions.get(tx, memory, seen)
        version, detail = change(tx, memory, seen)
        versions.log(tx, action, version, reason=reason, once=once, detail=detail)
        return memory_view(tx, version)


def _rewrite(
    tx: Writing, memory: MemoryRow, base: VersionRow, content: Content, *, approve: bool
) -> VersionRow:
    """A person's version. It keeps the run that its base came from, so that the trail leads back there."""
    version = versions.append(tx, memory, versions.Draft(content, tx.acting, base.run))
    return versions.approve_pending(tx, memory) if approve and memory.layer in GATED_LAYERS else version


def _check_pending(tx: Writing, memory: MemoryRow, seen: int | None) -> None:
    if memory.pending is None:
        version = versions.get(tx, memory, seen or memory.latest)
        state = (
            "a note, which needs no review"
            if version.decision == "unreviewed"
            else f"already {version.decision}"
        )
        raise ConflictError(f"Nothing to decide: {version.id} is {state}.")
    if seen not in (None, memory.pending):
        raise _changed(memory, memory.pending)
    if (
        seen is None
        and memory.pending > 1
        and versions.get(tx, memory, memory.pending - 1).decision == "replaced"
    ):
        raise _changed(memory, memory.pending)


def _check_current(tx: Writing, memory: MemoryRow, seen: int | None) -> VersionRow:
    """The version that a change builds on: the waiting one, if there is one."""
    current = memory.pending or versions.current_number(memory)
    if seen not in (None, current) or (seen is None and memory.pending and memory.live):
        raise _changed(memory, current)
    return versions.get(tx, memory, current)


def _check_may_remember(tx: Writing, memory: MemoryRow) -> None:
    if name := subjects.display_name(tx, memory.subject):
        subjects.check_may_write(tx, name, since=tx.seq)


def _changed(memory: MemoryRow, current: int) -> ConflictError:
    return ConflictError(
        f"Memory {memory.id} has changed, so nothing was done. "
        f"Read version {current}, then decide on {memory.id}@{current}."
    )


def _rollback_target(tx: Writing, memory: MemoryRow, to: int | None) -> VersionRow:
    def was_live(version: VersionRow) -> bool:
        return version.decision in ("approved", "unreviewed") and version.number != memory.live

    if to is not None:
        target = versions.get(tx, memory, inputs.count(to, "version"))
        if not was_live(target):
            problem = "is live already" if to == memory.live else "was never approved"
            raise InputError(f"Version {to} of {memory.id} {problem}.")
        return target
    for number in range(memory.latest, 0, -1):
        if was_live(earlier := versions.get(tx, memory, number)) and tx.unseal(earlier.id):
            return earlier
    raise InputError(f"Memory {memory.id} has no earlier approved version.")
