"""How a memory gains a version and changes state. Every write goes through here, so the gate does too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import NotFoundError, RefusedError
from memdesk_store.core.ids import Ref, new_id, version_id
from memdesk_store.core.views import Actor
from memdesk_store.core.vocabulary import GATED_LAYERS, Decision, Layer, State
from memdesk_store.memory import competing_proposals, scopes, screening
from memdesk_store.memory.policy import facts
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

MOST_WANTED = 20
_EVENTS = 2**40  # more than any log will have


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
    current: int
    expires_at: str | None


def create(
    tx: WriteTransaction,
    draft: Draft,
    *,
    layer: Layer,
    subject: str | None,
    labels: scopes.Labels,
    locator: str | None = None,
    expires_at: datetime | None = None,
) -> VersionRow:
    memory_id, gated = new_id("m"), layer in GATED_LAYERS
    found = screening.screen(
        tx, memory_id, layer, labels, draft.content, draft.run, draft.author, expires_at, draft.parents
    )
    held = draft.author.kind != "person" and is_quarantined(tx, draft.run)
    memory = tx.insert(
        MemoryRow,
        memory_id,
        layer=layer,
        **placement(tx, memory_id, subject, labels),
        **{"pending" if gated else "live": 1},
        state="quarantined" if held else "pending" if gated else "active",
        current=1,
        latest=1,
        locator=locator,
        expires_at=expires_at,
        checked_at=tx.now,
        waiting=gated and not held,
        waiting_since=tx.seq,
        priority=_priority(found.risk, tx.seq),
        wanted=0,
        twin_of=found.twin_of,
    )
    return _store(tx, memory, 1, draft, labels, found, quarantined=held or None)


def placement(
    tx: WriteTransaction, memory_id: str, subject: str | None, labels: scopes.Labels
) -> dict[str, str | None]:
    """The columns that say whose a memory is and who may recall it."""
    return {
        "owner": subject or tx.project_owner(labels.get("project")),
        "subject": subject,
        "scope": scopes.scope_id(tx, labels),
        "shard": (subject or memory_id)[1],  # by subject, so that an erasure disturbs one shard of the search
    }


def key_locator(
    tx: ReadTransaction, layer: Layer, subject: str | None, labels: scopes.Labels, key: str
) -> str:
    return tx.lookup("key", layer, subject, labels, key)


def append(tx: WriteTransaction, memory: MemoryRow, draft: Draft) -> VersionRow:
    """Add a version. In a gated layer it waits for review, and the approved one stays live."""
    labels, number, lapsed = labels_of(tx, memory), memory.latest + 1, has_expired(tx, memory)
    found = screening.screen(
        tx,
        memory.id,
        memory.layer,
        labels,
        draft.content,
        draft.run,
        draft.author,
        memory.expires_at,
        draft.parents,
    )
    # Neither rewriting a memory nor rejecting it first is a way around two reviewers, or out of quarantine.
    earlier = [get(tx, memory, n) for n in (memory.live, memory.pending) if n]
    needs_two = any(row.needs_two for row in (*earlier, get(tx, memory, memory.latest))) or None
    singled_out = any(row.quarantined and not is_quarantined(tx, row.run) for row in earlier)
    held = (draft.author.kind != "person" and (singled_out or is_quarantined(tx, draft.run))) or None
    version = _store(tx, memory, number, draft, labels, found, needs_two=needs_two, quarantined=held)

    changes: dict[str, Any] = {"latest": number} | ({"expires_at": None, "live": None} if lapsed else {})
    if memory.layer not in GATED_LAYERS:
        changes |= {"live": number, "checked_at": tx.now}
    else:
        if memory.pending is not None:
            _decide(tx, memory.id, memory.pending, "replaced")
        if not memory.waiting:
            changes |= {"waiting_since": tx.seq, "wanted": 0}
        changes |= {"pending": number, "twin_of": found.twin_of, "snoozed_until": None}
    update_memory(tx, memory, **changes)
    return version


def update_memory(
    tx: WriteTransaction, memory: MemoryRow, otherwise: State | None = None, **changes: Any
) -> None:
    """Change a memory, and with it all that follows: its state, and its place in the inbox.

    `otherwise` is the state that it takes if no version is left live or pending.
    """
    after = vars(memory) | changes
    live, pending = (
        after[name] and tx.get(VersionRow, version_id(memory.id, after[name])) for name in ("live", "pending")
    )
    shown = live or pending
    # Expiry is stored as a state too, so that a clock which is set back cannot revive the memory.
    was_expired = memory.state == "expired" and "expires_at" not in changes
    if not shown:
        state = otherwise or memory.state
    elif was_expired or (after["expires_at"] and after["expires_at"] <= tx.now):
        state = "expired"
    elif shown.quarantined:
        state = "quarantined"
    else:
        state = "active" if live else "pending"
    derived = {
        "state": state,
        "current": shown.number if shown else after["current"],
        "waiting": bool(pending and not pending.quarantined),
        "priority": _priority(pending.risk + after["wanted"], after["waiting_since"])
        if pending
        else memory.priority,
    }
    tx.update(MemoryRow, memory.id, **changes | derived)


def approve_pending(tx: WriteTransaction, memory: MemoryRow) -> VersionRow:
    assert memory.pending is not None
    version = _decide(tx, memory.id, memory.pending, "approved")
    if tx.field(version.id, "retraction"):
        update_memory(tx, memory, "expired", live=None, pending=None, expires_at=tx.now)
    else:
        update_memory(tx, memory, live=version.number, pending=None, checked_at=tx.now)
    return version


def supersede_competitors(tx: WriteTransaction, memory: MemoryRow) -> Iterator[VersionRow]:
    """Call this after an approval. Yields each version that is live no more, for the caller to log."""
    for competitor in competing_proposals.of(tx, memory):
        if competitor.live:
            version = get(tx, competitor, competitor.live)
            update_memory(tx, competitor, "superseded", live=None, pinned=None)
            yield version


def approve_on_import(tx: WriteTransaction, memory: MemoryRow) -> None:
    if memory.waiting and not has_expired(tx, memory) and not get(tx, memory, memory.pending or 0).needs_two:
        log(tx, "memory.approved", approve_pending(tx, memory), detail={"on_import": True})


def close_pending(tx: WriteTransaction, memory: MemoryRow, decision: Decision, state: State) -> VersionRow:
    """Take the pending version out of the inbox without approving it. A live one stays live."""
    assert memory.pending is not None
    version = _decide(tx, memory.id, memory.pending, decision)
    update_memory(tx, memory, state, pending=None)
    return version


def reopen(tx: WriteTransaction, memory: MemoryRow, *, back_to: int | None = None) -> VersionRow:
    """Take the live version out of recall and put it into the inbox, unless a newer one waits there."""
    assert memory.live is not None
    version = get(tx, memory, memory.live)
    if memory.pending and not tx.field(version_id(memory.id, memory.pending), "retraction"):
        _decide(tx, memory.id, version.number, "replaced")
        update_memory(tx, memory, live=back_to)
        return version
    if memory.pending:
        _decide(tx, memory.id, memory.pending, "replaced")
    tx.update(VersionRow, version.id, decision="pending", decided_by=None, endorsed_by=None)
    update_memory(tx, memory, live=back_to, pending=version.number, waiting_since=tx.seq, snoozed_until=None)
    return version


def note_wanted(tx: WriteTransaction, memory: MemoryRow) -> None:
    """An agent was looking for the pending version, which therefore rises in the inbox."""
    if memory.waiting and memory.wanted < MOST_WANTED:
        update_memory(tx, memory, wanted=memory.wanted + 1)


def log(
    tx: WriteTransaction,
    action: Action,
    version: VersionRow,
    *,
    reason: str | None = None,
    idempotency: IdempotencyKey = NO_KEY,
    detail: Content | None = None,
    earlier_decision: Content | None = None,
    **about: str | None,
) -> None:
    """Log a change to a memory. Unless `about` has another, the event names the version's own run."""
    memory = tx.get(MemoryRow, version.memory)
    tx.log(
        action,
        note={"reason": reason, "request": idempotency.request, "earlier_decision": earlier_decision},
        owner=memory.owner,
        detail={"after": standing(memory), **(detail or {})},
        memory=memory.id,
        version=version.number,
        subject=memory.subject,
        idempotency_key=idempotency.key,
        **{"run": version.run} | about,
    )


def standing(memory: MemoryRow) -> Standing:
    expires_at = timestamp(memory.expires_at) if memory.expires_at else None
    return Standing(
        state=memory.state,
        live=memory.live,
        pending=memory.pending,
        current=memory.current,
        expires_at=expires_at,
    )


def get(tx: ReadTransaction, memory: MemoryRow, number: int) -> VersionRow:
    if not 1 <= number <= memory.latest:
        raise NotFoundError(f"Memory {memory.id} has no version {number}; its newest is {memory.latest}.")
    return tx.get(VersionRow, version_id(memory.id, number))


def resolve(tx: ReadTransaction, ref: str) -> VersionRow:
    """The version that `ID@VERSION` names, or the current one for a bare id."""
    prefix, number = Ref.parse(ref)
    memory = tx.find(MemoryRow, prefix, "memory")
    return get(tx, memory, memory.current if number is None else number)


def readable(tx: ReadTransaction, version: VersionRow) -> Content:
    content = tx.unseal(version.id)
    if content is None:
        raise RefusedError(f"Memory {version.id} has been erased.")
    return content


def labels_of(tx: ReadTransaction, memory: MemoryRow) -> scopes.Labels:
    for number in range(memory.latest, 0, -1):
        if content := tx.unseal(version_id(memory.id, number)):
            labels: scopes.Labels = content["scope"]
            return labels
    raise RefusedError(f"Memory {memory.id} has been erased.")


def has_expired(tx: ReadTransaction, memory: MemoryRow) -> bool:
    """True from the moment of expiry: no sweep has to run first."""
    return memory.state == "expired" or (memory.expires_at is not None and memory.expires_at <= tx.now)


def state_of(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> State:
    if memory.state == "erased" or tx.unseal(version.id) is None:
        return "erased"
    if version.decision == "rejected":
        return "rejected"
    if version.number not in (memory.live, memory.pending):
        is_last = version.number >= memory.current and not (memory.live or memory.pending)
        return "expired" if is_last and memory.state == "expired" else "superseded"
    if has_expired(tx, memory):
        return "expired"
    if version.quarantined:
        return "quarantined"
    return "pending" if version.number == memory.pending else memory.state


def is_quarantined(tx: ReadTransaction, run: str | None) -> bool:
    """A run that a quarantined one starts is in quarantine too."""
    while run and not tx.get(RunRow, run).quarantined:
        run = tx.get(RunRow, run).parent
    return bool(run)


def described(tx: ReadTransaction, content: Content, run: str | None) -> dict[str, Any]:
    """The columns that repeat a version's fixed words and numbers, so that lists can filter by them."""
    agent = tx.get(RunRow, run).agent if run else None
    return {"run": run, "agent": agent} | {n: content.get(n) for n in ("kind", "evidence_from", "confidence")}


def _store(
    tx: WriteTransaction,
    memory: MemoryRow,
    number: int,
    draft: Draft,
    labels: scopes.Labels,
    found: screening.Screened,
    **columns: bool | None,
) -> VersionRow:
    version = tx.insert(
        VersionRow,
        version_id(memory.id, number),
        memory=memory.id,
        number=number,
        author=tx.enrol(draft.author),
        created_at=draft.created_at or tx.now,
        decision="pending" if memory.layer in GATED_LAYERS else "unreviewed",
        risk=found.risk,
        **described(tx, draft.content, draft.run),
        **columns,
    )
    tx.seal(version.id, draft.content | {"scope": labels, "flags": found.stored or None}, memory.owner)
    for parent in dict.fromkeys(draft.parents):
        tx.insert(LineageRow, f"{version.id}<{parent}", child=version.id, parent=parent)
    if memory.layer in GATED_LAYERS and tx.acting.kind != "agent":  # an agent's goes before all the rules
        facts.demand_two(tx, version)
    return version


def _decide(tx: WriteTransaction, memory_id: str, number: int, decision: Decision) -> VersionRow:
    return tx.update(VersionRow, version_id(memory_id, number), decision=decision, decided_by=tx.seq)


def _priority(urgency: int, since: int) -> int:
    """One number for "the most urgent first, then the oldest", so that one index serves the inbox."""
    return since - urgency * _EVENTS


def first_of_next_urgency(priority: int) -> int:
    """The place in the inbox at which the proposals that are less urgent than this one begin."""
    return (priority // _EVENTS + 1) * _EVENTS
