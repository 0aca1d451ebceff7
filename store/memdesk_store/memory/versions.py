"""How a memory gains a version and changes state.

Every write of a memory goes through this module, so this is where the promise is kept that a long-term text
waits for review. `approval` is the one way past that. The functions here write rows; the caller then calls
`log`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypedDict, Unpack

from sqlmodel import col

from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import NotFoundError, RefusedError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.views import Actor, Flag
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, Decision, EvidenceSource, Kind, Layer, State
from memdesk_store.memory import scopes, screening, sealed
from memdesk_store.memory.policy import facts
from memdesk_store.storage.db.changes import MemoryChanges
from memdesk_store.storage.db.tables import LineageRow, MemoryColumns, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.records import EarlierDecision, EventNote, MemoryContent
from memdesk_store.storage.transaction import Detail, ReadTransaction, WriteTransaction

MOST_WANTED = 20
MOST_PINS = 5  # in one scope
_EVENTS = 2**40  # more than any log will have


@dataclass(frozen=True)
class Draft:
    """A version before it is stored."""

    content: MemoryContent
    author: Actor
    run: str | None = None
    parents: Sequence[str] = ()  # the versions that it was derived from
    created_at: datetime | None = None
    overtakes: Sequence[Flag] = ()  # for a later version, the decisions that approving it would undo


class MemoryState(TypedDict):
    """How an event left a memory. Each event carries it, so the log can tell any past state."""

    state: State
    live: int | None
    pending: int | None
    current: int
    expires_at: str | None


class Placement(TypedDict):
    """The columns that say whose a memory is and who may recall it."""

    owner: str
    subject: str | None
    scope: str
    shard: str


class FilterColumns(TypedDict):
    """The columns that repeat a version's fixed words and numbers, so that lists can filter by them."""

    run: str | None
    agent: str | None
    kind: Kind | None
    evidence_from: EvidenceSource | None
    confidence: float | None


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
    """Add a memory, and return its first version. A note is live at once; any other waits for review."""
    memory_id, is_reviewed = tx.new_id("m"), layer in REVIEWED_LAYERS
    content = replace(draft.content, scope=labels)
    found = screening.screen(
        tx, memory_id, layer, content, draft.run, draft.author, expires_at, draft.parents
    )
    quarantined = draft.author.kind != "person" and is_quarantined(tx, draft.run)
    memory = tx.insert(
        MemoryRow,
        id=memory_id,
        layer=layer,
        **placement(tx, memory_id, subject, labels),
        state="quarantined" if quarantined else "pending" if is_reviewed else "active",
        live=None if is_reviewed else 1,
        pending=1 if is_reviewed else None,
        current=1,
        latest=1,
        locator=locator,
        expires_at=expires_at,
        checked_at=tx.now,
        waiting=is_reviewed and not quarantined,
        waiting_since=tx.seq,
        priority=_priority(found.risk, tx.seq),
        twin_of=found.twin_of,
    )
    return _insert_version(tx, memory, 1, draft, content, found, quarantined=quarantined)


def append(tx: WriteTransaction, memory: MemoryRow, draft: Draft) -> VersionRow:
    """Add a version, and return it. Unless it is a note's, it waits, and the live one stays live."""
    number, content = memory.latest + 1, replace(draft.content, scope=labels_of(tx, memory))
    found = screening.screen(
        tx, memory.id, memory.layer, content, draft.run, draft.author, memory.expires_at, draft.parents
    )
    # Until somebody decides, each text that takes the place of such a version would undo the same.
    inherited = screening.overtaken(tx, get(tx, memory, memory.pending)) if memory.pending else []
    if undone := list(dict.fromkeys([*inherited, *draft.overtakes])):
        found = screening.weighed([*found.flags, *undone], found.twin_of)
    # Neither rewriting a memory nor rejecting it first is a way around two reviewers, or out of quarantine.
    earlier = [get(tx, memory, n) for n in (memory.live, memory.pending) if n]
    needs_two = any(row.needs_two for row in (*earlier, get(tx, memory, memory.latest)))
    singled_out = any(row.quarantined and not is_quarantined(tx, row.run) for row in earlier)
    quarantined = draft.author.kind != "person" and (singled_out or is_quarantined(tx, draft.run))
    version = _insert_version(
        tx, memory, number, draft, content, found, needs_two=needs_two, quarantined=quarantined
    )

    changes = MemoryChanges(latest=number)
    if has_expired(tx, memory):
        changes.update({"expires_at": None, "live": None})
    if memory.layer not in REVIEWED_LAYERS:
        changes.update({"live": number, "checked_at": tx.now})
    else:
        if memory.pending is not None:
            decide_pending(tx, memory, "replaced")
        if not memory.waiting:
            changes.update({"waiting_since": tx.seq, "wanted": 0})
        changes.update({"pending": number, "twin_of": found.twin_of, "snoozed_until": None})
    update_memory(tx, memory, **changes)
    return version


def update_memory(
    tx: WriteTransaction,
    memory: MemoryRow,
    otherwise: State | None = None,
    /,
    **changes: Unpack[MemoryChanges],
) -> None:
    """Change a memory's columns, and those that follow from them: its state, and its priority in the inbox.

    `otherwise` is the state that the memory takes if no version is left live or pending.
    """
    live, pending = (
        tx.get(VersionRow, version_id(memory.id, number)) if number else None
        for number in (changes.get("live", memory.live), changes.get("pending", memory.pending))
    )
    shown, expires_at = live or pending, changes.get("expires_at", memory.expires_at)
    # Expiry is stored as a state too, so that a clock which is set back cannot revive the memory.
    was_expired = memory.state == "expired" and "expires_at" not in changes
    if not shown:
        state = otherwise or memory.state
    elif was_expired or (expires_at and expires_at <= tx.now):
        state = "expired"
    elif shown.quarantined:
        state = "quarantined"
    else:
        state = "active" if live else "pending"
    comes_back = state == "active" and (memory.state != "active" or has_expired(tx, memory))
    if comes_back and changes.get("pinned", memory.pinned) and not may_pin(tx, memory):
        changes["pinned"] = None  # its place was taken while it was out of recall
    if shown:
        changes["current"] = shown.number
    priority = memory.priority
    if pending:
        urgency = pending.risk + changes.get("wanted", memory.wanted)
        priority = _priority(urgency, changes.get("waiting_since", memory.waiting_since))
    waiting = bool(pending and not pending.quarantined)
    tx.update(memory, **changes, state=state, waiting=waiting, priority=priority)


def may_pin(tx: ReadTransaction, memory: MemoryRow) -> bool:
    """Return whether the memory's scope has room for it among the active memories that are pinned."""
    pinned = tx.where(MemoryRow, MemoryRow.scope == memory.scope, col(MemoryRow.pinned).is_not(None))
    others = [row for row in pinned if row.id != memory.id and row.state == "active"]
    return sum(not has_expired(tx, row) for row in others) < MOST_PINS


def decide_pending(tx: WriteTransaction, memory: MemoryRow, decision: Decision) -> VersionRow:
    """Record a decision on the pending version, and return that. The caller then updates the memory."""
    assert memory.pending is not None
    version = get(tx, memory, memory.pending)
    tx.update(version, decision=decision, decided_by=tx.seq)
    return version


def close_pending(tx: WriteTransaction, memory: MemoryRow, decision: Decision, state: State) -> VersionRow:
    """Take the pending version out of the inbox without approving it, and return it.

    A live version stays live. If there is none, the memory takes `state`.
    """
    version = decide_pending(tx, memory, decision)
    update_memory(tx, memory, state, pending=None)
    return version


def reopen(tx: WriteTransaction, memory: MemoryRow, *, back_to: int | None = None) -> VersionRow:
    """Take the live version out of recall, and return it. The version `back_to` becomes live in its place.

    It goes into the inbox, unless a newer text waits there.
    """
    assert memory.live is not None
    version = get(tx, memory, memory.live)
    if memory.pending and not sealed.is_retraction(tx, version_id(memory.id, memory.pending)):
        tx.update(version, decision="replaced", decided_by=tx.seq)
        update_memory(tx, memory, live=back_to)
        return version
    if memory.pending:
        decide_pending(tx, memory, "replaced")
    tx.update(version, decision="pending", decided_by=None, endorsed_by=None)
    update_memory(tx, memory, live=back_to, pending=version.number, waiting_since=tx.seq, snoozed_until=None)
    return version


def note_wanted(tx: WriteTransaction, memory: MemoryRow) -> None:
    """Raise a proposal in the inbox, because an agent's recall would have matched it."""
    if memory.waiting and memory.wanted < MOST_WANTED:
        update_memory(tx, memory, wanted=memory.wanted + 1)


def log(
    tx: WriteTransaction,
    action: Action,
    version: VersionRow,
    *,
    detail: Detail | None = None,
    reason: str | None = None,
    idempotency: IdempotencyKey = NO_KEY,
    earlier_decision: EarlierDecision | None = None,
    run: str | None = None,
    step: str | None = None,
    review_action: str | None = None,
) -> None:
    """Log a change to a memory, with the state that it left. `run` defaults to the version's own."""
    memory = tx.get(MemoryRow, version.memory)
    tx.log(
        action,
        note=EventNote(reason=reason, request=idempotency.request, earlier_decision=earlier_decision),
        owner=memory.owner,
        detail={"after": state_now(memory), **(detail or {})},
        run=run or version.run,
        step=step,
        memory=memory.id,
        version=version.number,
        subject=memory.subject,
        review_action=review_action,
        idempotency_key=idempotency.key,
    )


def state_now(memory: MemoryColumns) -> MemoryState:
    """Return a memory's state in the form that events carry."""
    return MemoryState(
        state=memory.state,
        live=memory.live,
        pending=memory.pending,
        current=memory.current,
        expires_at=timestamp(memory.expires_at) if memory.expires_at else None,
    )


def get(tx: ReadTransaction, memory: MemoryColumns, number: int) -> VersionRow:
    """Return a memory's version by its number. Raises NotFoundError if it has no such version."""
    if not 1 <= number <= memory.latest:
        raise NotFoundError(f"Memory {memory.id} has no version {number}; its newest is {memory.latest}.")
    return tx.get(VersionRow, version_id(memory.id, number))


def resolve(tx: ReadTransaction, ref: str) -> VersionRow:
    """Return the version that `ID@VERSION` names, or the current one for a bare id."""
    prefix, number = Ref.parse(ref)
    memory = tx.find(MemoryRow, prefix, "memory")
    return get(tx, memory, memory.current if number is None else number)


def readable(tx: ReadTransaction, version: VersionRow) -> MemoryContent:
    """Return a version's content. Raises RefusedError if it has been erased."""
    content = tx.read(MemoryContent, version.id)
    if content is None:
        raise RefusedError(f"Memory {version.id} has been erased.")
    return content


def labels_of(tx: ReadTransaction, memory: MemoryRow) -> scopes.Labels:
    """Return a memory's scope, from its newest readable version. Raises RefusedError if there is none."""
    for number in range(memory.latest, 0, -1):
        if content := tx.read(MemoryContent, version_id(memory.id, number)):
            return scopes.current(tx, content.scope)
    raise RefusedError(f"Memory {memory.id} has been erased.")


def has_expired(tx: ReadTransaction, memory: MemoryRow) -> bool:
    """Return True from the moment of expiry: no sweep has to run first."""
    return memory.state == "expired" or (memory.expires_at is not None and memory.expires_at <= tx.now)


def state_of(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> State:
    """Return the state of one version, which need not be its memory's: an older one is superseded."""
    if memory.state == "erased" or not tx.is_readable(version.id):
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
    """Return whether a run is in quarantine, or was started at any remove by one that is."""
    while run and not tx.get(RunRow, run).quarantined:
        run = tx.get(RunRow, run).parent
    return bool(run)


def placement(tx: WriteTransaction, memory_id: str, subject: str | None, labels: scopes.Labels) -> Placement:
    """Return a new memory's owner, subject, scope and shard."""
    return Placement(
        owner=subject or tx.project_owner(labels.get("project")),
        subject=subject,
        scope=scopes.scope_id(tx, labels),
        shard=(subject or memory_id)[1],  # by subject, so that an erasure disturbs one shard of the search
    )


def filter_columns(tx: ReadTransaction, content: MemoryContent | None, run: str | None) -> FilterColumns:
    """Return what lists filter a new version by. `content` is None for one that arrives erased."""
    return FilterColumns(
        run=run,
        agent=tx.get(RunRow, run).agent if run else None,
        kind=content.kind if content else None,
        evidence_from=content.evidence_from if content else None,
        confidence=content.confidence if content else None,
    )


def key_locator(
    tx: ReadTransaction, layer: Layer, subject: str | None, labels: scopes.Labels, key: str
) -> str:
    """Return the keyed hash by which a caller's key finds its memory within a layer, subject and scope."""
    return tx.lookup_for(subject, "key", layer, subject, labels, key)


def first_of_next_urgency(priority: int) -> int:
    """Return the lowest priority that a less urgent proposal than this one can have."""
    return (priority // _EVENTS + 1) * _EVENTS


def _priority(urgency: int, since: int) -> int:
    """One number for "the most urgent first, then the oldest", so that one index serves the inbox."""
    return since - urgency * _EVENTS


def _insert_version(
    tx: WriteTransaction,
    memory: MemoryRow,
    number: int,
    draft: Draft,
    content: MemoryContent,
    found: screening.Screened,
    *,
    needs_two: bool = False,
    quarantined: bool,
) -> VersionRow:
    version = tx.insert(
        VersionRow,
        id=version_id(memory.id, number),
        memory=memory.id,
        number=number,
        author=tx.enrol(draft.author),
        created_at=draft.created_at or tx.now,
        decision="pending" if memory.layer in REVIEWED_LAYERS else "unreviewed",
        risk=found.risk,
        needs_two=needs_two or None,
        quarantined=quarantined or None,
        **filter_columns(tx, content, draft.run),
    )
    if found.flags or content.flags:  # an edit's draft comes with the flags of the text that it replaces
        content = replace(content, flags=found.flags or None)
    tx.seal(version.id, content, memory.owner)
    for parent in dict.fromkeys(draft.parents):
        tx.insert(LineageRow, id=f"{version.id}<{parent}", child=version.id, parent=parent)
    # `apply_policy` will try every rule on an agent's proposal. To a version that a person or an import
    # wrote, only the rules that ask for two reviewers apply.
    if memory.layer in REVIEWED_LAYERS and tx.acting.kind != "agent":
        facts.demand_two(tx, version)
    return version
