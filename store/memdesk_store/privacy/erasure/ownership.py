"""Sealed records as erasure sees them: what each one is, and whose."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.transaction import ReadTransaction

KINDS_BY_LETTER = {
    "m": "version",
    "s": "step",
    "r": "run",
    "n": "note",
    "p": "name",
    "h": "hold",
    "x": "request",
    "t": "attachment",
    "o": "root",
}


class Ownership(NamedTuple):
    kind: str
    subject: str | None = None
    memory: str | None = None
    run: str | None = None


def kind_of(record_id: str) -> str | None:
    """None for an actor's name, whose id is a hash."""
    return KINDS_BY_LETTER.get(record_id[0])


def of(tx: ReadTransaction, record_id: str) -> Ownership:
    match kind_of(record_id):
        case "version":
            memory = tx.get(MemoryRow, tx.get(VersionRow, record_id).memory)
            return Ownership("version", memory.subject, memory=memory.id)
        case "step":
            step = tx.get(StepRow, record_id)
            return Ownership(step.kind, tx.get(RunRow, step.run).subject, run=step.run)
        case "run":
            return Ownership("run", tx.get(RunRow, record_id).subject, run=record_id)
        case "note":
            [event] = tx.having(EventRow, "seq", int(record_id[1:]))
            return Ownership("note", event.subject, event.memory, None if event.memory else event.run)
        case "attachment":
            return of(tx, str(tx.get(SealedRow, record_id).attached_to))._replace(kind="attachment")
        case "name":
            return Ownership("name", record_id.partition(".")[0])
        case other:
            return Ownership(str(other))


def read(tx: ReadTransaction, record: SealedRow) -> Content | None:
    """A damaged record must not stand in the way of an erasure, so it reads as None."""
    try:
        return None if record.erased else tx.open(record)
    except StorageError:
        return None


_NOT_WORDS = frozenset(  # our own values
    {"request", "user", "format", "frame", "kind", "decided_at", "evidence_from", "sensitivity"}
)


def texts_in(content: Content) -> Iterator[str]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from texts_in(value)
        elif isinstance(value, str) and name not in _NOT_WORDS:
            yield value


def with_texts(content: Content, change: Callable[[str], str]) -> Content:
    def changed(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return with_texts(value, change)
        return change(value) if isinstance(value, str) and name not in _NOT_WORDS else value

    return {name: changed(name, value) for name, value in content.items()}
