"""How a memory gains a version. Every write goes through here, so the review gate does too."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from memdesk_store import scopes
from memdesk_store.canonical import timestamp
from memdesk_store.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.errors import NotFoundError, RefusedError
from memdesk_store.idempotency import NO_KEY, Once
from memdesk_store.ids import Ref, new_id, version_id
from memdesk_store.keys.sealing import Content
from memdesk_store.log.events import Action
from memdesk_store.transaction import Reading, Writing
from memdesk_store.views import Actor
from memdesk_store.vocabulary import GATED_LAYERS, Decision, Layer, State


@dataclass(frozen=True)
class Draft:
    """A version before it is stored."""

    content: Content
    author: Actor
    run: str | None = None
    parents: Sequence[str] = ()
    created_at: datetime | None = None


class Standing(TypedDict):
    """How an event left a memory. It is in the log, which can therefore tell any past state."""

    state: State
    live: int | None
    pending: int | None
    latest: int
    expires_at: str | None


def create(
    tx: Writing,
    draft: Draft,
    *,
    layer: Layer,
    subject: str | None,
    labels: scopes.Labels,
    locator: str | None = None,
    expires_at: datetime | None = None,
) -> VersionRow:
    memory_id = new_id("m")
    gated = layer in GATED_LAYERS
    memory = tx.insert(
        MemoryRow,
        memory_id,
        layer=layer,
        **placement(tx, memory_id, subject, labels),
        locator=locator,
        latest=1,
        expires_at=expires_at,
        **{"state": "pending", "pending": 1, "waiting_since": tx.seq}
        if gated
        else {"state": "active", "live": 1},
    )
    return _store(tx, memory, draft, labels)


def placement(
    tx: Writing, memory_id: str, subject: str | None, labels: scopes.Labels
) -> dict[str, str | None]:
    """The columns that say whose a memory is and who may recall it."""
    return {
        "owner": subject or tx.project_owner(labels.get("project")),
        "subject": subject,
        "scope": scopes.scope_id(tx, labels),
        "shard": (subject or memory_id)[1],  # by subject, so that an erasure disturbs one shard of the search
    }


def key_locator(tx: Reading, layer: Layer, subject: str | None, labels: scopes.Labels, key: str) -> str:
    return tx.lookup("key", layer, subject, labels, key)


def append(tx: Writing, memory: MemoryRow, draft: Draft) -> VersionRow:
    """Add a version. In a gated layer it waits for review, and the approved one stays live."""
    labels, number = labels_of(tx, memory), memory.latest + 1
    changes: dict[str, Any] = {"latest": number}
    if memory.layer not in GATED_LAYERS:
        changes |= _going_live(tx, memory, number)
    else:
        if memory.pending is not None:
            _decide(tx, memory, "replaced")
        changes |= {"pending": number, "waiting_since": memory.waiting_since or tx.seq}
        if memory.live is None or has_expired(tx, memory):
            changes |= {"state": "pending", "live": None, "expires_at": _unless_passed(tx, memory.expires_at)}
    tx.update(MemoryRow, memory.id, **changes)
    return _store(tx, memory, draft, labels)


def approve_pending(tx: Writing, memory: MemoryRow) -> VersionRow:
    version = _decide(tx, memory, "approved")
    tx.update(
        MemoryRow, memory.id, pending=None, waiting_since=None, **_going_live(tx, memory, version.number)
    )
    return version


def approve_on_import(tx: Writing, memory: MemoryRow) -> None:
    if not has_expired(tx, memory):
        log(tx, "memory.approved", approve_pending(tx, memory), detail={"on_import": True})


def reject_pending(tx: Writing, memory: MemoryRow) -> VersionRow:
    version = _decide(tx, memory, "rejected")
    state = "rejected" if memory.live is None else memory.state
    tx.update(MemoryRow, memory.id, pending=None, waiting_since=None, state=state)
    return version


def log(
    tx: Writing,
    action: Action,
    version: VersionRow,
    *,
    reason: str | None = None,
    once: Once = NO_KEY,
    step: str | None = None,
    detail: Content | None = None,
    earlier_decision: Content | None = None,
) -> None:
    """Log a change to a memory. The event names the run that the version came from."""
    memory = tx.get(MemoryRow, version.memory)
    tx.log(
        action,
        memory=memory.id,
        version=version.number,
        subject=memory.subject,
        run=version.run,
        step=step,
        once=once.key,
        note={"reason": reason, "request": once.request, "earlier_decision": earlier_decision},
        owner=memory.owner,
        detail={"after": standing(memory), **(detail or {})},
    )


def standing(memory: MemoryRow) -> Standing:
    expires_at = timestamp(memory.expires_at) if memory.expires_at else None
    return Standing(
        state=memory.state,
        live=memory.live,
        pending=memory.pending,
        latest=memory.latest,
        expires_at=expires_at,
    )


def get(tx: Reading, memory: MemoryRow, number: int) -> VersionRow:
    if not 1 <= number <= memory.latest:
        raise NotFoundError(f"Memory {memory.id} has no version {number}; its newest is {memory.latest}.")
    return tx.get(VersionRow, version_id(memory.id, number))


def current_number(memory: MemoryRow) -> int:
    """The version that stands for the memory: the live one, else the newest."""
    return memory.live or memory.latest


def resolve(tx: Reading, ref: str) -> VersionRow:
    """The version that `ID@VERSION` names, or the current one for a bare id."""
    prefix, number = Ref.parse(ref)
    memory = tx.find(MemoryRow, prefix, "memory")
    return get(tx, memory, current_number(memory) if number is None else number)


def readable(tx: Reading, version: VersionRow) -> Content:
    content = tx.unseal(version.id)
    if content is None:
        raise RefusedError(f"Memory {version.id} has been erased.")
    return content


def labels_of(tx: Reading, memory: MemoryRow) -> scopes.Labels:
    for number in range(memory.latest, 0, -1):
        if content := tx.unseal(version_id(memory.id, number)):
            labels: scopes.Labels = content["scope"]
            return labels
    raise RefusedError(f"Memory {memory.id} has been erased.")


def has_expired(tx: Reading, memory: MemoryRow) -> bool:
    """True from the moment of expiry: no sweep has to run first."""
    return memory.state == "expired" or (memory.expires_at is not None and memory.expires_at <= tx.now)


def state_of(tx: Reading, memory: MemoryRow, version: VersionRow) -> State:
    if memory.state == "erased" or tx.unseal(version.id) is None:
        return "erased"
    if version.decision == "rejected":
        return "rejected"
    if version.number not in (memory.live, memory.pending):
        return "superseded"
    if has_expired(tx, memory):
        return "expired"
    return "pending" if version.number == memory.pending else memory.state


def _store(tx: Writing, memory: MemoryRow, draft: Draft, labels: scopes.Labels) -> VersionRow:
    version = tx.insert(
        VersionRow,
        version_id(memory.id, memory.latest),
        memory=memory.id,
        number=memory.latest,
        author=tx.enrol(draft.author),
        run=draft.run,
        created_at=draft.created_at or tx.now,
        decision="pending" if memory.layer in GATED_LAYERS else "unreviewed",
    )
    tx.seal(version.id, draft.content | {"scope": labels}, memory.owner)
    for parent in dict.fromkeys(draft.parents):
        tx.insert(LineageRow, f"{version.id}<{parent}", child=version.id, parent=parent)
    return version


def _decide(tx: Writing, memory: MemoryRow, decision: Decision) -> VersionRow:
    assert memory.pending is not None
    return tx.update(VersionRow, version_id(memory.id, memory.pending), decision=decision, decided_by=tx.seq)


def _going_live(tx: Writing, memory: MemoryRow, number: int) -> dict[str, Any]:
    return {"state": "active", "live": number, "expires_at": _unless_passed(tx, memory.expires_at)}


def _unless_passed(tx: Reading, expires_at: datetime | None) -> datetime | None:
    return expires_at if expires_at and expires_at > tx.now else None
