"""Legal holds, and "do not remember": the standing orders that erasure and writing obey."""

from datetime import datetime
from typing import Literal

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.core.ids import new_id
from memdesk_store.core.views import Hold, Target
from memdesk_store.memory import runs, subjects, versions
from memdesk_store.storage.db.tables import HoldRow, MemoryRow, RunRow
from memdesk_store.storage.records import EventNote, HoldReason
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import EventLinks, ReadTransaction, WriteTransaction

_KINDS: dict[str, Literal["subject", "memory", "run"]] = {"p": "subject", "m": "memory", "r": "run"}


def place(caller: Caller, target: Target, reason: str, until: datetime | str | None = None) -> Hold:
    inputs.name(reason, "reason")
    with caller.administering() as tx:
        ends = None if until is None else inputs.moment(until, tx.now)
        if ends and ends <= tx.now:
            raise InputError("The hold would have ended already. Give a time in the future.")
        return view(tx, add(tx, new_id("h"), resolve(tx, target), reason, ends))


def add(tx: WriteTransaction, hold_id: str, held: str, reason: str, until: datetime | None) -> HoldRow:
    owner, about = _about(tx, held)
    hold = tx.insert(HoldRow, id=hold_id, target=held, until=until)
    tx.seal(hold.id, HoldReason(reason), owner)
    tx.log(
        "hold.placed",
        detail={"hold": hold.id, "until": until},
        note=EventNote(reason=reason),
        owner=owner,
        **about,
    )
    return hold


def release(caller: Caller, hold: str, reason: str | None = None) -> Hold:
    """End a hold. What it kept stays until it is erased again."""
    note = EventNote(reason=inputs.remark(reason, "reason"))
    with caller.administering() as tx:
        row = tx.find(HoldRow, hold, "hold")
        if not _is_active(tx, row):
            raise ConflictError(f"Hold {row.id} has already ended.")
        owner, about = _about(tx, row.target)
        tx.update(row, released=True)
        tx.log("hold.released", detail={"hold": row.id}, note=note, owner=owner, **about)
        return view(tx, row)


def listing(caller: Caller) -> list[Hold]:
    with caller.reading() as tx:
        return [view(tx, hold) for hold in active(tx)]


def active(tx: ReadTransaction) -> list[HoldRow]:
    return [
        hold
        for hold in tx.where(HoldRow, HoldRow.tenant == tx.tenant, order=[HoldRow.created_seq])
        if _is_active(tx, hold)
    ]


def view(tx: ReadTransaction, hold: HoldRow) -> Hold:
    kind = _KINDS[hold.target[0]]
    target = subjects.display_name(tx, hold.target) if kind == "subject" else hold.target
    return Hold(hold.id, kind, target, reason_of(tx, hold), hold.until, _is_active(tx, hold))


def reason_of(tx: ReadTransaction, hold: HoldRow) -> str | None:
    """Return why a hold was placed, or None if that was erased with its target."""
    record = tx.read(HoldReason, hold.id)
    return record.reason if record else None


def _is_active(tx: ReadTransaction, hold: HoldRow) -> bool:
    return not hold.released and (hold.until is None or hold.until > tx.now)


def resolve(tx: ReadTransaction, target: Target) -> str:
    inputs.choice(target.kind, "kind of target", list(_KINDS.values()))
    if target.kind == "subject":
        return subjects.require(tx, target.id)
    if target.kind == "run":
        run = runs.find(tx, target.id)
        held, erased = run.id, not tx.is_readable(run.id)
    else:
        memory = tx.get(MemoryRow, versions.resolve(tx, target.id).memory)
        held, erased = memory.id, memory.state == "erased"
    if erased:
        raise ConflictError(f"The {target.kind} {held} has already been erased.")
    return held


def _about(tx: ReadTransaction, held: str) -> tuple[str, EventLinks]:
    """The owner of a held thing, and how an event refers to it."""
    kind = _KINDS[held[0]]
    if kind == "subject":
        return held, {"subject": held}
    row = tx.get(MemoryRow, held) if kind == "memory" else tx.get(RunRow, held)
    return row.owner, EventLinks(memory=held, subject=row.subject) if kind == "memory" else EventLinks(
        run=held, subject=row.subject
    )
