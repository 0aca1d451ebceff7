"""An agent's writes: notes, which are live at once, and proposals, which wait for review."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from types import EllipsisType

from memdesk_store import inputs, runs, scopes, subjects
from memdesk_store.db.tables import MemoryRow, RunRow
from memdesk_store.errors import InputError, RefusedError
from memdesk_store.idempotency import Once
from memdesk_store.ids import Ref
from memdesk_store.memories import versions
from memdesk_store.memories.present import memory_view, written_by
from memdesk_store.store import Caller
from memdesk_store.transaction import Writing
from memdesk_store.views import Memory
from memdesk_store.vocabulary import GATED_LAYERS, NOTE_LAYERS, Layer

SESSION_LIFE = timedelta(hours=24)


@dataclass(frozen=True)
class NewMemory:
    text: str
    layer: str
    evidence: str | None = None
    subject: str | EllipsisType | None = ...  # the run's, unless given; None is nobody
    scope: Sequence[str] | None = None
    key: str | None = None
    replaces: str | None = None
    derived_from: Sequence[str] = ()
    expires_at: datetime | str | None = None

    def __post_init__(self) -> None:
        inputs.text(self.text, "memory")
        inputs.remark(self.evidence, "evidence")
        inputs.optional_name(self.key, "key")
        if self.subject is not ...:
            inputs.optional_name(self.subject, "subject")
        if self.replaces is not None and (self.key, self.scope, self.subject) != (None, None, ...):
            raise InputError("A replacement keeps its memory's key, scope and subject, so leave those out.")


def note(caller: Caller, run_id: str, new: NewMemory, idempotency_key: str | None = None) -> Memory:
    return _write(caller, run_id, new, inputs.choice(new.layer, "note's layer", NOTE_LAYERS), idempotency_key)


def propose(caller: Caller, run_id: str, new: NewMemory, idempotency_key: str | None = None) -> Memory:
    return _write(
        caller, run_id, new, inputs.choice(new.layer, "proposal's layer", GATED_LAYERS), idempotency_key
    )


def _write(caller: Caller, run_id: str, new: NewMemory, layer: Layer, idempotency_key: str | None) -> Memory:
    with caller.writing() as tx:
        run = runs.open_run(tx, run_id)
        if not run.recorded:
            raise RefusedError("The run's subject is set to 'do not remember', so nothing was saved.")
        if not run.memory:
            raise RefusedError(f"Run {run.id} has memory off, so nothing was saved.")
        name = subjects.display_name(tx, run.subject) if new.subject is ... else new.subject
        once = Once.of(tx, idempotency_key, layer, name, new.text, new.evidence, new.key, new.replaces)
        if earlier := once.earlier(tx):
            return written_by(tx, earlier)

        if name is not None:
            subjects.check_may_write(tx, name, since=run.born)
        subject = subjects.ensure(tx, name) if name else None
        labels = scopes.choose(runs.labels(tx, run) | {"user": subject}, layer, new.scope)
        locator = versions.key_locator(tx, layer, subject, labels, new.key) if new.key else None
        target = _replaced(tx, run, new.replaces, layer) if new.replaces is not None else _keyed(tx, locator)
        expires_at = _expiry(tx, new, layer, target)

        key = new.key or (tx.field(versions.get(tx, target, target.latest).id, "key") if target else None)
        content = {"text": new.text, "evidence": inputs.remark(new.evidence, "evidence"), "key": key}
        draft = versions.Draft(content, caller.actor, run.id, _parents(tx, new.derived_from))
        if target is None:
            version = versions.create(
                tx, draft, layer=layer, subject=subject, labels=labels, locator=locator, expires_at=expires_at
            )
        else:
            version = versions.append(tx, target, draft)
            if expires_at and layer in NOTE_LAYERS:
                tx.update(MemoryRow, target.id, expires_at=expires_at)

        step = runs.add_step(tx, run, "write", met=[runs.Met(version.id, "wrote")])
        versions.log(
            tx,
            "memory.proposed" if layer in GATED_LAYERS else "memory.noted",
            version,
            once=once,
            step=step.id,
        )
        return memory_view(tx, version)


def _keyed(tx: Writing, locator: str | None) -> MemoryRow | None:
    return next(iter(tx.having(MemoryRow, "locator", locator)), None) if locator else None


def _replaced(tx: Writing, run: RunRow, ref: str, layer: Layer) -> MemoryRow:
    memory = tx.find(MemoryRow, Ref.parse(ref).id, "memory")
    if memory.scope not in scopes.reach(tx, runs.labels(tx, run)):
        raise RefusedError(f"Memory {memory.id} is outside this run's scope.")
    if memory.layer != layer:
        raise InputError(f"Memory {memory.id} is in the {memory.layer} layer, not {layer}.")
    if name := subjects.display_name(tx, memory.subject):
        subjects.check_may_write(tx, name, since=run.born)
    return memory


def _parents(tx: Writing, refs: Sequence[str]) -> list[str]:
    parents = [versions.resolve(tx, ref) for ref in inputs.several(refs)]
    for parent in parents:
        versions.readable(tx, parent)
    return [parent.id for parent in parents]


def _expiry(tx: Writing, new: NewMemory, layer: Layer, target: MemoryRow | None) -> datetime | None:
    if new.expires_at is None:
        return tx.now + SESSION_LIFE if layer == "session" else None
    expires_at = inputs.moment(new.expires_at, tx.now)
    if target and layer in GATED_LAYERS:
        raise InputError(f"Memory {target.id} exists, and only a reviewer can change when it expires.")
    return expires_at
