"""Carrying legal holds and "do not remember" across a restore, which would otherwise lift the newer ones."""

import sqlite3
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import col

from memdesk_store.core.errors import MemdeskError
from memdesk_store.memory import subjects
from memdesk_store.privacy import holds, opt_outs
from memdesk_store.storage.db import copies as databases
from memdesk_store.storage.db.tables import EventRow, HoldRow, MemoryRow, NameRow, SealedRow
from memdesk_store.storage.store import DEFAULT_TENANT, Store
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class _Hold:
    id: str
    target: str
    reason: str
    until: datetime | None


@dataclass
class CarriedOver:
    """One tenant's legal holds and opt-outs, read before a restore replaces the data."""

    holds: list[_Hold] = field(default_factory=list)
    not_remembered: list[str] = field(default_factory=list)  # pseudonyms


def in_force(store: Store) -> dict[str, CarriedOver]:
    """Return the current holds and opt-outs, by tenant.

    Missing or damaged data gives none and raises nothing, because such data is what a restore is for.
    """
    found: dict[str, CarriedOver] = defaultdict(CarriedOver)
    with suppress(sqlite3.Error, MemdeskError):
        if not store.home.data_address:
            databases.read_head(store.home.file)
        with store.reading(DEFAULT_TENANT) as tx:
            for name in tx.where(NameRow, col(NameRow.do_not_remember).is_(True)):
                [event] = tx.having(EventRow, "seq", name.updated_seq)  # a pseudonym does not tell its tenant
                found[event.tenant].not_remembered.append(name.id)
            for hold in tx.where(HoldRow, col(HoldRow.released).is_(False), order=[HoldRow.created_seq]):
                if (hold.until is None or hold.until > tx.now) and (reason := holds.reason_of(tx, hold)):
                    found[hold.tenant].holds.append(_Hold(hold.id, hold.target, reason, hold.until))
    return found


def reinstate(tx: WriteTransaction, carried: CarriedOver) -> None:
    """Add the holds and opt-outs that the restored data lacks. A hold whose target is gone is skipped."""
    for pseudonym in carried.not_remembered:
        name = tx.maybe(NameRow, pseudonym)
        if not (name and name.do_not_remember):
            name = name or tx.insert(NameRow, id=pseudonym, created_seq=tx.seq, do_not_remember=True)
            names = subjects.name_rows(tx, name.subject) if name.subject else [name]
            opt_outs.mark_do_not_remember(tx, names, on=True)
    for hold in carried.holds:
        if tx.maybe(HoldRow, hold.id) is None and _exists(tx, hold.target):
            holds.add(tx, hold.id, hold.target, hold.reason, hold.until)


def _exists(tx: ReadTransaction, target: str) -> bool:
    if memory := tx.maybe(MemoryRow, target):
        return memory.state != "erased"
    record = tx.maybe(SealedRow, target)
    return record is not None and not record.erased
