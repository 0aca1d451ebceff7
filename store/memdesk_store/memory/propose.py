"""An agent's writes: notes, which are live at once, and proposals, which wait for review."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from types import EllipsisType
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError, RefusedError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import NOTE_LAYERS, REVIEWED_LAYERS, Layer
from memdesk_store.memory import (
    apply_policy,
    json_values,
    restrictions,
    runs,
    scopes,
    screening,
    similarity,
    subjects,
    versions,
)
from memdesk_store.memory.mappers import agents_view, version_of
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import MemoryContent, Statement
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

# A retry must have the same fingerprint after an upgrade. Format 0001 spelled out these fields even as null.
_ALWAYS_FINGERPRINTED = dict.fromkeys(
    ["evidence", "evidence_from", "key", "kind", "owner", "sensitivity", "confidence"]
)


@dataclass(frozen=True)
class NewNote:
    """A note as an agent gives it."""

    text: str
    _: KW_ONLY
    layer: str | None = None
    evidence: str | None = None
    key: str | None = None  # a later write with the same key is a new version of the same memory
    derived_from: Sequence[str] = ()
    expires_at: datetime | str | None = None
    metadata: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class NewMemory(Statement, NewNote):
    """A proposal as an agent gives it."""

    subject: str | EllipsisType | None = ...  # the run's, unless given; None is nobody
    scope: Sequence[str] | None = None
    replaces: str | None = None  # the id of a memory of which this is a new version

    def content(self) -> MemoryContent:
        """Return what is to be sealed. Raises InputError for a value that a caller may not give."""
        if self.subject is not ...:
            inputs.optional_name(self.subject, "subject")
        if self.replaces is not None and (self.key, self.scope, self.subject) != (None, None, ...):
            raise InputError("A replacement keeps its memory's key, scope and subject, so leave those out.")
        return replace(self.as_content().checked(), key=inputs.optional_name(self.key, "key"))


def note(caller: Caller, run: str, new: NewNote, idempotency_key: str | None = None) -> Memory:
    """Keep a note for the run's conversation or task. It can be recalled at once."""
    layer = inputs.choice(new.layer or "session", "note's layer", NOTE_LAYERS)
    with runs.recording(caller, run) as (tx, row):
        return agents_view(tx, write(tx, row, NewMemory(**vars(new)), layer, idempotency_key))


@gives_way
def propose(caller: Caller, run: str, new: NewMemory, idempotency_key: str | None = None) -> Memory:
    """Propose a long-term memory or an external fact. No run recalls it until it is approved."""
    layer = inputs.choice(new.layer or "long_term", "proposal's layer", REVIEWED_LAYERS)
    content = new.content()
    with runs.reading(caller, run) as (reading, row):
        prepare(reading, row, new, layer, content)
    with runs.recording(caller, run) as (tx, row):
        tx.analyses = reading.analyses
        version = write(tx, row, new, layer, idempotency_key, content)
        similarity.keep_up(tx)
        return agents_view(tx, version)


def prepare(tx: ReadTransaction, run: RunRow, new: NewMemory, layer: Layer, content: MemoryContent) -> None:
    """Screen a proposal ahead of its write, in its likely scope. Refusing it is left to the write."""
    offered = runs.labels(tx, run)
    if new.subject is not ...:
        offered["user"] = subjects.find(tx, new.subject) if new.subject else None
    with suppress(InputError):
        scoped = replace(content, scope=scopes.choose(offered, layer, new.scope))
        screening.prepare(tx, layer, scoped, run.id, new.expires_at is not None)


def write(
    tx: WriteTransaction,
    run: RunRow,
    new: NewMemory,
    layer: Layer,
    idempotency_key: str | None,
    content: MemoryContent | None = None,
) -> VersionRow:
    """Store a run's note or proposal, as a new memory or a new version, and return the version.

    `content` is for a caller that has `new.content()` already, or has added to it.
    """
    content = content or new.content()
    check_may_write(run)
    name = subjects.display_name(tx, run.subject) if new.subject is ... else new.subject
    fields = _ALWAYS_FINGERPRINTED | {
        field: value for field, value in to_stored(content).items() if field != "scope"
    }
    idempotency = IdempotencyKey.of(tx, idempotency_key, layer, name, fields, new.replaces)
    alike = ((layer, other, fields, new.replaces) for other in _other_names(tx, name))
    if earlier := idempotency.earlier(tx, alike):
        return version_of(tx, earlier)

    # Checked first, so that no later error reveals another subject's records.
    restrictions.check_name(tx, tx.restrictions, name)
    if name is not None:
        subjects.check_may_write(tx, name, since=run.created_seq)
    subject = subjects.ensure(tx, name) if name else None
    labels = scopes.choose(runs.labels(tx, run) | {"user": subject}, layer, new.scope)
    restrictions.check_scope(tx.restrictions, labels)
    locator = versions.key_locator(tx, layer, subject, labels, new.key) if new.key else None
    target = _replaced(tx, run, new.replaces, layer) if new.replaces is not None else keyed(tx, locator)
    expires_at = _expiry(tx, new, layer, target)

    if target and (before := tx.read(MemoryContent, version_id(target.id, target.current))):
        json_values.check_edit(before, new.text)
        content = content.following(before)
    draft = versions.Draft(content, tx.acting, run.id, parents(tx, new.derived_from))
    if target is None:
        version = versions.create(
            tx, draft, layer=layer, subject=subject, labels=labels, locator=locator, expires_at=expires_at
        )
    else:
        version = versions.append(tx, target, draft)
        if expires_at:
            versions.update_memory(tx, target, expires_at=expires_at)
    submit(tx, run, version, idempotency)
    return version


def submit(tx: WriteTransaction, run: RunRow, version: VersionRow, idempotency: IdempotencyKey) -> None:
    """Record a new version as a step of its run, and put it before the policy."""
    step = runs.add_step(tx, run, "write", uses=[runs.MemoryUse(version.id, "wrote")])
    is_reviewed = version.decision == "pending"
    versions.log(
        tx,
        "memory.proposed" if is_reviewed else "memory.noted",
        version,
        idempotency=idempotency,
        step=step.id,
    )
    if is_reviewed:
        apply_policy.decide(tx, version)


def check_may_write(run: RunRow) -> None:
    """Refuse a run that has memory off, or whose subject has opted out."""
    if not run.recorded:
        raise RefusedError("The run's subject is set to 'do not remember', so nothing was saved.")
    if not run.memory:
        raise RefusedError(f"Run {run.id} has memory off, so nothing was saved.")


def keyed(tx: ReadTransaction, locator: str | None) -> MemoryRow | None:
    """Return the memory that a key's locator leads to, if there is one."""
    found = tx.having(MemoryRow, "locator", locator) if locator else []
    # An export of merged subjects can bring several.
    return max(found, key=lambda row: (row.live is not None, row.checked_at), default=None)


def writable_memory(tx: ReadTransaction, run: RunRow, ref: str) -> MemoryRow:
    """Return a memory by its id. Refuses one that this run may not write to."""
    memory = _in_scope(tx, run, ref)
    if name := subjects.display_name(tx, memory.subject):
        subjects.check_may_write(tx, name, since=run.created_seq)
    return memory


def default_expiry(tx: ReadTransaction, layer: Layer) -> datetime | None:
    """Return when a new memory expires by the policy. Only session notes do."""
    life = in_force(tx).retention.session if layer == "session" else None
    return tx.now + life if life else None


def _other_names(tx: ReadTransaction, name: str | None) -> Iterator[str]:
    """Yield all names of this name's subject: a write may be repeated after a merge, under another."""
    if name and (subject := subjects.find(tx, name)):
        yield from subjects.names(tx, subject)


def _replaced(tx: WriteTransaction, run: RunRow, ref: str, layer: Layer) -> MemoryRow:
    memory = writable_memory(tx, run, ref)
    if memory.layer != layer:
        raise InputError(f"Memory {memory.id} is in the {memory.layer} layer, not {layer}.")
    return memory


def parents(tx: WriteTransaction, refs: Sequence[str]) -> list[str]:
    """Return the ids of the versions that a write declares as its sources.

    A program on the store's machine may name any memory; a token's holder only those in its run's scope.
    """
    for ref in inputs.several(refs) if tx.confined_to else ():
        _in_scope(tx, tx.get(RunRow, str(tx.confined_to)), ref)
    found = [versions.resolve(tx, ref) for ref in inputs.several(refs)]
    for parent in found:
        versions.readable(tx, parent)
    return [parent.id for parent in found]


def _in_scope(tx: ReadTransaction, run: RunRow, ref: str) -> MemoryRow:
    """Return a memory in the run's scope. The errors name no id that the caller did not give."""
    found = tx.starting_with(MemoryRow, Ref.parse(ref).id, "memory")
    if len(found) != 1:
        raise NotFoundError(f"No memory has the id {ref!r}" + ("; give more of it." if found else "."))
    if found[0].scope not in (*scopes.visible_to(tx, runs.labels(tx, run)), scopes.ERASED):
        raise RefusedError(f"Memory {ref} is outside this run's scope.")
    return found[0]


def _expiry(tx: WriteTransaction, new: NewMemory, layer: Layer, target: MemoryRow | None) -> datetime | None:
    if new.expires_at is None:
        return default_expiry(tx, layer)
    expires_at = inputs.moment(new.expires_at, tx.now)
    if target and layer in REVIEWED_LAYERS:
        raise InputError(f"Memory {target.id} exists, and only a reviewer can change when it expires.")
    return min(expires_at, default_expiry(tx, layer) or expires_at)
