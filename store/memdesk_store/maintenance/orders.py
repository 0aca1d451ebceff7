"""Carrying legal holds and "do not remember" across a restore, which would otherwise lift the newer ones."""

import sqlite3
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import col

from memdesk_store import holds, subjects
from memdesk_store.db import copies as databases
from memdesk_store.db.tables import EventRow, HoldRow, MemoryRow, NameRow, SealedRow
from memdesk_store.errors import MemdeskError
from memdesk_store.store import DEFAULT_TENANT, Store
from memdesk_store.transaction import Reading, Writing


@dataclass(frozen=True)
class _Hold:
    id: str
    target: str
    reason: str
    until: datetime | None


@dataclass
class Orders:
    holds: list[_Hold] = field(default_factory=list)
    not_remembered: list[str] = field(default_factory=list)  # pseudonyms


def in_force(store: Store) -> dict[str, Orders]:
    """By tenant. Data that is missing or damaged yields none, and must not stop its own replacement."""
    found: dict[str, Orders] = defaultdict(Orders)
    with suppress(sqlite3.Error, MemdeskError):
        if not store.home.data_address:
            databases.read_head(store.home.file)
        with store.reading(DEFAULT_TENANT) as tx:
            for name in tx.where(NameRow, col(NameRow.do_not_remember).is_(True)):
                [event] = tx.having(EventRow, "seq", name.written)  # a pseudonym does not tell its tenant
                found[event.tenant].not_remembered.append(name.id)
            for hold in tx.where(HoldRow, col(HoldRow.released).is_(False), order=[HoldRow.born]):
                if (hold.until is None or hold.until > tx.now) and (reason := tx.field(hold.id, "reason")):
                    found[hold.tenant].holds.append(_Hold(hold.id, hold.target, reason, hold.until))
    return found


def reinstate(tx: Writing, orders: Orders) -> None:
    for pseudonym in orders.not_remembered:
        name = tx.maybe(NameRow, pseudonym)
        if not (name and name.do_not_remember):
            name = name or tx.insert(NameRow, pseudonym, born=tx.seq, do_not_remember=True)
            names = subjects.name_rows(tx, name.subject) if name.subject else [name]
            holds.mark_do_not_remember(tx, names, on=True)
    for hold in orders.holds:
        if tx.maybe(HoldRow, hold.id) is None and _exists(tx, hold.target):
            holds.add(tx, hold.id, hold.target, hold.reason, hold.until)


def _exists(tx: Reading, target: str) -> bool:
    if memory := tx.maybe(MemoryRow, target):
        return memory.state != "erased"
    record = tx.maybe(SealedRow, target)
    return record is not None and not record.erased
