"""A person's decisions on one memory. Each belongs to one exact version."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlmodel import col

from memdesk_store import inputs, scopes, subjects
from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.errors import ConflictError, InputError
from memdesk_store.keys.sealing import Content
from memdesk_store.log.events import Action
from memdesk_store.memories import filters, lineage, versions
from memdesk_store.memories.present import memory_view
from memdesk_store.review import combining, gate
from memdesk_store.review.acts import Act, acting
from memdesk_store.store import Caller
from memdesk_store.transaction import Condition, Reading
from memdesk_store.views import Memory
from memdesk_store.vocabulary import GATED_LAYERS, KINDS, NOTE_LAYERS

MOST_PINS = 5

_Change = Callable[[Act, MemoryRow, int | None], VersionRow]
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
    """Make the pending version live: for fewer runs, until a time, or in place of other memories."""

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = act.tx
        version = gate.approvable(tx, row, seen)
        ends = None if expires_at is None else _future(tx, expires_at)
        outdone = combining.to_supersede(tx, row, inputs.several(supersedes))
        narrower = None if scope is None else combining.narrowed(tx, row, version, scope, ends)
        kept = narrower or row
        if ends:
            versions.settle(tx, kept, expires_at=ends)
        approved = gate.grant(act, kept)
        if narrower:
            act.log(
                "memory.merged",
                versions.close_pending(tx, row, "merged", "superseded"),
                {"into": approved.id},
            )
        combining.supersede(act, outdone, approved)
        return approved

    return _decide(caller, memory, change, reason, idempotency_key, "approve", scope, expires_at, supersedes)


def reject(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Turn down the pending version. An approved one stays live."""
    return _decide(caller, memory, turn_down, reason, idempotency_key, "reject")


def turn_down(act: Act, memory: MemoryRow, seen: int | None) -> VersionRow:
    tx, version = act.tx, gate.pending(act.tx, memory, seen)
    if memory.live and tx.field(version.id, "retraction"):  # the agent's report did not hold up
        tx.update(VersionRow, versions.get(tx, memory, memory.live).id, reported=None)
    act.log("memory.rejected", versions.close_pending(tx, memory, "rejected", "rejected"))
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
    def change(act: Act, memory: MemoryRow, seen: int | None) -> VersionRow:
        version, ends = gate.pending(act.tx, memory, seen), _future(act.tx, until)
        versions.settle(act.tx, memory, snoozed_until=ends)
        act.log("memory.snoozed", version, {"until": ends})
        return version

    return change


def edit(
    caller: Caller,
    memory: str,
    text: str,
    *,
    approve: bool = False,
    kind: str | None = None,
    state: str | None = None,
    chain: bool = False,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """An edit of an active memory is live at once. Any other waits for review, unless `approve` is set.

    With `state`, nothing is done unless the memory is still in it. `chain` sends what was derived from
    the memory back to review.
    """
    inputs.text(text, "memory")
    inputs.optional_choice(kind, "kind", KINDS)

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = act.tx
        base = gate.current(tx, row, seen)
        content, now = versions.readable(tx, base), versions.state_of(tx, row, base)
        if state not in (None, now):
            raise ConflictError(f"Memory {base.id} has become {now} since you read it, so nothing was done.")
        if text == content["text"] and kind in (None, content.get("kind")):
            raise InputError("The text is unchanged.")
        edited = combining.reworded(content, text) | {"kind": kind or content.get("kind")}
        version = _rewrite(act, "memory.edited", row, base, edited, goes_live=approve or now == "active")
        if chain:
            _reconsider(act, lineage.chain(tx, row), f"It was derived from {row.id}, which was corrected.")
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "edit", text, approve, kind, chain)


def rollback(
    caller: Caller,
    memory: str,
    *,
    to: int | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Make the text of an earlier approved version live again, as a new version."""

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        if row.pending is not None:
            raise ConflictError(f"Version {row.pending} of {row.id} waits for review. Decide it first.")
        gate.current(act.tx, row, seen)
        target = _rollback_target(act.tx, row, to)
        gate.check_released(target)
        content = versions.readable(act.tx, target)
        return _rewrite(
            act, "memory.rolled_back", row, target, content, goes_live=True, detail={"to": target.number}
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

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        version, now = gate.in_use(act.tx, row, seen, "expire"), act.tx.now
        ends = now if at is None else None if at == "never" else inputs.moment(at, now)
        versions.settle(act.tx, row, expires_at=ends)
        act.log("memory.expired", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "expire", at)


def confirm(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Say that an active memory is still right, so that it is not offered for expiry for a while."""

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        version = _active(act.tx, row, seen, "confirm")
        act.tx.update(VersionRow, version.id, reported="confirmed")
        versions.settle(act.tx, row, checked_at=act.tx.now)
        act.log("memory.confirmed", version)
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

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = act.tx
        version = _active(tx, row, seen, "pin") if on else versions.get(tx, row, row.current)
        others: list[Condition] = [
            MemoryRow.scope == row.scope,
            col(MemoryRow.pinned).is_not(None),
            MemoryRow.id != row.id,
        ]
        if on and tx.count(MemoryRow, *others, filters.in_state(tx, "active")) >= MOST_PINS:
            raise ConflictError(
                f"This scope has {MOST_PINS} pinned memories, which is the limit. Unpin one first."
            )
        versions.settle(tx, row, pinned=on or None)
        act.log("memory.pinned" if on else "memory.unpinned", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "pin", on)


def promote(
    caller: Caller, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
) -> Memory:
    """Propose a note as a long-term memory. It is copied under new keys, so the note can still expire."""

    def change(act: Act, row: MemoryRow, seen: int | None) -> VersionRow:
        tx = act.tx
        if row.layer not in NOTE_LAYERS:
            raise InputError(f"Only session and task notes can be promoted; {row.id} is {row.layer}.")
        gate.check_released(note := gate.current(tx, row, seen))
        content = versions.readable(tx, note)
        if name := subjects.display_name(tx, row.subject):
            subjects.check_may_write(tx, name, since=tx.seq)
        labels: scopes.Labels = {
            k: v for k, v in content["scope"].items() if k not in ("task", "conversation")
        }
        draft = versions.Draft(combining.claim_of(content), tx.actor(note.author), note.run, [note.id])
        version = versions.create(tx, draft, layer="long_term", subject=row.subject, labels=labels)
        act.log("memory.promoted", version)
        return version

    return _decide(caller, memory, change, reason, idempotency_key, "promote")


def _decide(
    caller: Caller, ref: str, change: _Change, reason: str | None, key: str | None, *request: object
) -> Memory:
    with acting(caller, reason) as act:
        memory, seen = gate.named(act.tx, ref)
        version = act.repeated(key, memory.id, seen, *request) or change(act, memory, seen)
        return memory_view(act.tx, version)


def _rewrite(
    act: Act,
    action: Action,
    memory: MemoryRow,
    base: VersionRow,
    content: Content,
    *,
    goes_live: bool,
    detail: Content | None = None,
) -> VersionRow:
    """A person's version. It keeps the run that its base came from, so that the trail leads back there."""
    version = versions.append(act.tx, memory, versions.Draft(content, act.tx.acting, base.run))
    if goes_live and memory.layer in GATED_LAYERS:
        return gate.grant(act, memory, action, detail)
    act.log(action, version, detail)
    return version


def _reconsider(act: Act, derived: list[VersionRow], why: str) -> None:
    tx = act.tx
    for version in derived:
        memory = tx.get(MemoryRow, version.memory)
        if versions.state_of(tx, memory, version) != "active":
            continue
        if memory.layer in GATED_LAYERS:
            act.log("memory.reopened", versions.reopen(tx, memory), reason=why)
        else:
            versions.settle(tx, memory, expires_at=tx.now)
            act.log("memory.expired", version, reason=why)


def _active(tx: Reading, memory: MemoryRow, seen: int | None, verb: str) -> VersionRow:
    version = gate.in_use(tx, memory, seen, verb)
    if (state := versions.state_of(tx, memory, version)) != "active":
        raise ConflictError(f"Memory {memory.id} is {state}, and you can {verb} only an active one.")
    return version


def _future(tx: Reading, given: datetime | str) -> datetime:
    moment = inputs.moment(given, tx.now)
    if moment <= tx.now:
        raise InputError("That time has passed. Give one in the future, such as 30d.")
    return moment


def _rollback_target(tx: Reading, memory: MemoryRow, to: int | None) -> VersionRow:
    def was_live(version: VersionRow) -> bool:
        is_text = not tx.field(version.id, "retraction")
        return version.decision in ("approved", "unreviewed") and version.number != memory.live and is_text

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
