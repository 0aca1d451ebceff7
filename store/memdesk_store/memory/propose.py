"""An agent's writes: notes, which are live at once, and proposals, which wait for review."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from types import EllipsisType

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError, RefusedError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import (
    EVIDENCE_SOURCES,
    GATED_LAYERS,
    KINDS,
    NOTE_LAYERS,
    SENSITIVITIES,
    Layer,
)
from memdesk_store.memory import apply_policy, json_values, restrictions, runs, scopes, subjects, versions
from memdesk_store.memory.mappers import agents_view, version_of
from memdesk_store.memory.policy.current import in_force
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class NewMemory:
    text: str
    layer: str | None = None
    evidence: str | None = None
    subject: str | EllipsisType | None = ...  # the run's, unless given; None is nobody
    scope: Sequence[str] | None = None
    key: str | None = None
    replaces: str | None = None
    derived_from: Sequence[str] = ()
    expires_at: datetime | str | None = None
    kind: str | None = None
    owner: str | None = None
    sensitivity: str | None = None
    confidence: float | None = None
    evidence_from: str | None = None

    def content(self) -> Content:
        """What is sealed of it, checked."""
        if self.subject is not ...:
            inputs.optional_name(self.subject, "subject")
        if self.replaces is not None and (self.key, self.scope, self.subject) != (None, None, ...):
            raise InputError("A replacement keeps its memory's key, scope and subject, so leave those out.")
        return {
            "text": inputs.text(self.text, "memory"),
            "evidence": inputs.remark(self.evidence, "evidence"),
            "evidence_from": inputs.optional_choice(
                self.evidence_from, "evidence's source", EVIDENCE_SOURCES
            ),
            "key": inputs.optional_name(self.key, "key"),
            "kind": inputs.optional_choice(self.kind, "kind", KINDS),
            "owner": inputs.optional_name(self.owner, "owner"),
            "sensitivity": inputs.optional_choice(self.sensitivity, "sensitivity", SENSITIVITIES),
            "confidence": None if self.confidence is None else inputs.share(self.confidence, "confidence"),
        }


def note(caller: Caller, run: str, new: NewMemory, idempotency_key: str | None = None) -> Memory:
    layer = inputs.choice(new.layer or "session", "note's layer", NOTE_LAYERS)
    with runs.recording(caller, run) as (tx, row):
        return agents_view(tx, write(tx, row, new, layer, idempotency_key))


def propose(caller: Caller, run: str, new: NewMemory, idempotency_key: str | None = None) -> Memory:
    layer = inputs.choice(new.layer or "long_term", "proposal's layer", GATED_LAYERS)
    with runs.recording(caller, run) as (tx, row):
        return agents_view(tx, write(tx, row, new, layer, idempotency_key))


def write(
    tx: WriteTransaction,
    run: RunRow,
    new: NewMemory,
    layer: Layer,
    idempotency_key: str | None,
    **more: object,
) -> VersionRow:
    """`more` is sealed along with the memory's own fields."""
    content = new.content() | more
    check_may_write(run)
    name = subjects.display_name(tx, run.subject) if new.subject is ... else new.subject
    idempotency = IdempotencyKey.of(tx, idempotency_key, layer, name, content, new.replaces)
    if earlier := idempotency.earlier(tx):
        return version_of(tx, earlier)

    restrictions.check_name(
        tx, tx.restrictions, name
    )  # first, so that no later error tells of someone else's records
    if name is not None:
        subjects.check_may_write(tx, name, since=run.created_seq)
    subject = subjects.ensure(tx, name) if name else None
    labels = scopes.choose(runs.labels(tx, run) | {"user": subject}, layer, new.scope)
    restrictions.check_scope(tx.restrictions, labels)
    locator = versions.key_locator(tx, layer, subject, labels, new.key) if new.key else None
    target = _replaced(tx, run, new.replaces, layer) if new.replaces is not None else keyed(tx, locator)
    expires_at = _expiry(tx, new, layer, target)

    if target:  # it stays the same entry of its key or system of record
        before = tx.unseal(versions.get(tx, target, target.current).id) or {}
        json_values.check_edit(before, new.text)
        kept = ("key", "frame", "system", "reference", "kind")
        content |= {name: before.get(name) for name in kept if not content.get(name)}
    content = {field: value for field, value in content.items() if value is not None}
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
    step = runs.add_step(tx, run, "write", met=[runs.MemoryUse(version.id, "wrote")])
    gated = version.decision == "pending"
    versions.log(
        tx, "memory.proposed" if gated else "memory.noted", version, idempotency=idempotency, step=step.id
    )
    if gated:
        apply_policy.decide(tx, version)


def check_may_write(run: RunRow) -> None:
    if not run.recorded:
        raise RefusedError("The run's subject is set to 'do not remember', so nothing was saved.")
    if not run.memory:
        raise RefusedError(f"Run {run.id} has memory off, so nothing was saved.")


def keyed(tx: ReadTransaction, locator: str | None) -> MemoryRow | None:
    return next(iter(tx.having(MemoryRow, "locator", locator)), None) if locator else None


def writable_memory(tx: ReadTransaction, run: RunRow, ref: str) -> MemoryRow:
    """A memory that this run may write to."""
    memory = _in_scope(tx, run, ref)
    if name := subjects.display_name(tx, memory.subject):
        subjects.check_may_write(tx, name, since=run.created_seq)
    return memory


def default_expiry(tx: ReadTransaction, layer: Layer) -> datetime | None:
    life = in_force(tx).retention.session if layer == "session" else None
    return tx.now + life if life else None


def _replaced(tx: WriteTransaction, run: RunRow, ref: str, layer: Layer) -> MemoryRow:
    memory = writable_memory(tx, run, ref)
    if memory.layer != layer:
        raise InputError(f"Memory {memory.id} is in the {memory.layer} layer, not {layer}.")
    return memory


def parents(tx: WriteTransaction, refs: Sequence[str]) -> list[str]:
    """A program on the store's machine may derive from anything; a token's holder from its run's scope."""
    for ref in inputs.several(refs) if tx.confined_to else ():
        _in_scope(tx, tx.get(RunRow, str(tx.confined_to)), ref)
    found = [versions.resolve(tx, ref) for ref in inputs.several(refs)]
    for parent in found:
        versions.readable(tx, parent)
    return [parent.id for parent in found]


def _in_scope(tx: ReadTransaction, run: RunRow, ref: str) -> MemoryRow:
    """The errors name no id that the caller did not give."""
    found = tx.starting_with(MemoryRow, Ref.parse(ref).id, "memory")
    if len(found) != 1:
        raise NotFoundError(f"No memory has the id {ref!r}" + ("; give more of it." if found else "."))
    if found[0].scope not in scopes.visible_to(tx, runs.labels(tx, run)):
        raise RefusedError(f"Memory {ref} is outside this run's scope.")
    return found[0]


def _expiry(tx: WriteTransaction, new: NewMemory, layer: Layer, target: MemoryRow | None) -> datetime | None:
    if new.expires_at is None:
        return default_expiry(tx, layer)
    expires_at = inputs.moment(new.expires_at, tx.now)
    if target and layer in GATED_LAYERS:
        raise InputError(f"Memory {target.id} exists, and only a reviewer can change when it expires.")
    return min(expires_at, default_expiry(tx, layer) or expires_at)
