"""The key store as a PostgreSQL database, which several hosts can share.

PostgreSQL overwrites nothing: a destroyed key lingers in dead rows, the write-ahead log and backups. So
every key is wrapped under a master key, and `rotate` leaves all of those wrapped under one that can be
thrown away.
"""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import islice
from typing import Any

from typing_extensions import override

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError, StorageError
from memdesk_store.storage.host import postgres
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.keys.folder import (
    FIRST_BATCH,
    LARGEST_BATCH,
    SLOT_BYTES,
    new_identity,
    parse_identity,
    upgraded_identity,
)
from memdesk_store.storage.keys.interface import ErasureEntry, KeyStore, RestoreEntry, Slot, StandingOrder
from memdesk_store.storage.keys.master import MasterKeys

LEASE_SECONDS = 0.02
"""How long a process trusts the keys that it has fetched. `destroy` waits as long, so none outlasts it."""

_NEIGHBOURS = 64  # fetched with a key, as scans meet slots roughly in order
_MOST_CACHED = 100_000
_AT_ONCE = 5_000

# `epoch` changes whenever a slot does. A slot with no `wrapped` key is a tombstone.
_SCHEMA = """
    CREATE TABLE key_state (
        identity bytea NOT NULL, master text NOT NULL, size bigint NOT NULL, epoch uuid NOT NULL,
        checkpoint text
    );
    CREATE TABLE key_slots (number bigint PRIMARY KEY, wrapped bytea);
    CREATE TABLE key_journals (
        line bigint GENERATED ALWAYS AS IDENTITY, journal text, entry text NOT NULL,
        PRIMARY KEY (journal, line)
    );
"""
_EXISTS = "SELECT to_regclass('key_state') IS NOT NULL"
_FETCH = "SELECT epoch, number, wrapped FROM key_state LEFT JOIN key_slots ON number = ANY(%s::bigint[])"
_PUT = "INSERT INTO key_slots SELECT * FROM unnest(%s::bigint[], %b::bytea[])"


class KeyDatabase(KeyStore):
    """An open key database. It writes through the connection that holds `lock`."""

    def __init__(self, address: Address, lock: postgres.AdvisoryLock) -> None:
        self._address = address
        self._lock = lock
        self._masters = MasterKeys()
        self._reading = threading.RLock()
        self._reader: postgres.Connection | None = None
        self._wrapped: dict[int, bytes | None] = {}
        self._epoch: object = None
        self._trusted_until = 0.0
        self._journals: dict[str, tuple[int, list[Any]]] = {}
        self._spare: Iterator[Slot] = iter(())
        self._spare_from: postgres.Connection | None = None
        self._batch = FIRST_BATCH
        try:
            self.identity = parse_identity(self.stored_identity(), address)
        except BaseException:
            self.close()
            raise

    @staticmethod
    def exists(address: Address) -> bool:
        """Whether the database has the key store's tables."""
        return bool(postgres.ask(address, _EXISTS)[0])

    @staticmethod
    def create(connection: postgres.Connection, identity: bytes | None = None) -> None:
        """Make the tables, with a new identity unless the content of an `identity.json` is given."""
        masters = MasterKeys()
        master = masters.newest()
        with connection.transaction():
            connection.execute(_SCHEMA)
            connection.execute(
                "INSERT INTO key_state VALUES (%s, %s, 0, gen_random_uuid())",
                [masters.wrap(master, "identity", identity or new_identity()), master],
            )

    def stored_identity(self) -> bytes:
        """The identity, unwrapped, as a key folder's `identity.json` would hold it."""
        return self._masters.unwrap("identity", self._state("identity"))

    @override
    def master_key(self) -> str:
        return str(self._state("master"))

    @override
    def upgrade(self) -> None:
        with self.changing() as connection:
            upgraded = upgraded_identity(self.stored_identity())
            wrapped = self._masters.wrap(self.master_key(), "identity", upgraded)
            connection.execute("UPDATE key_state SET identity = %s", [wrapped])
        self.identity = parse_identity(upgraded, self._address)

    @override
    def fresh(self) -> Slot:
        with self._lock.held() as connection:
            # Slots from an earlier connection may be unknown to a standby that has since taken over.
            slot = next(self._spare, None) if connection is self._spare_from else None
            if slot is None:
                self._spare, self._spare_from = iter(self._append_batch()), connection
                slot = next(self._spare)
        return slot

    def _append_batch(self) -> list[Slot]:
        with self.changing() as connection:
            grow = "UPDATE key_state SET size = size + %s RETURNING size"
            [(size,)] = connection.execute(grow, [self._batch])
            slots = [Slot(n, secrets.token_bytes(SLOT_BYTES)) for n in range(size - self._batch, size)]
            self.put(slots)
        self._batch = min(self._batch * 2, LARGEST_BATCH)
        return slots

    def put(self, slots: Iterable[tuple[int, bytes | None]]) -> None:
        """Fill the slots that are missing. None makes a tombstone, and replaces any key."""
        conflict = "ON CONFLICT (number) DO UPDATE SET wrapped = NULL WHERE excluded.wrapped IS NULL"
        with self.changing() as connection:
            master, remaining = self.master_key(), iter(slots)
            while batch := dict(islice(remaining, _AT_ONCE)):
                wrapped = [key and self._masters.wrap(master, number, key) for number, key in batch.items()]
                connection.execute(f"{_PUT} {conflict}", [list(batch), wrapped])
                connection.execute("UPDATE key_state SET size = greatest(size, %s)", [max(batch) + 1])

    @override
    def key(self, slot: int) -> bytes | None:
        with self._reading:
            if slot not in self._wrapped or time.monotonic() >= self._trusted_until:
                self._fetch([slot] if slot in self._wrapped else range(slot, slot + _NEIGHBOURS))
            if slot not in self._wrapped:
                raise StorageError(
                    f"Key {slot} is missing from {self._address}. The database is damaged, "
                    "or older than the data. Put the newest copy of the keys back."
                )
            wrapped = self._wrapped[slot]
        return None if wrapped is None else self._masters.unwrap(slot, wrapped)

    @override
    def many(self, slots: Sequence[int]) -> Iterator[bytes | None]:
        for start in range(0, len(slots), _AT_ONCE):
            self.preload(batch := slots[start : start + _AT_ONCE])
            yield from map(self.key, batch)

    @override
    def preload(self, slots: Iterable[int]) -> None:
        with self._reading:
            if missing := [slot for slot in set(slots) if slot >= 0 and slot not in self._wrapped]:
                self._fetch(missing)

    def _fetch(self, slots: Iterable[int]) -> None:
        asked_at = time.monotonic()
        found = self._ask(_FETCH, [list(slots)])
        if found[0][0] != self._epoch or len(self._wrapped) > _MOST_CACHED:
            self._epoch, self._wrapped = found[0][0], {}
        self._wrapped.update((number, wrapped) for _, number, wrapped in found if number is not None)
        self._trusted_until = asked_at + LEASE_SECONDS

    @override
    def size(self) -> int:
        return int(self._state("size"))

    @override
    def destroy(self, slots: Iterable[int]) -> None:
        with self.changing() as connection:
            self.put((slot, None) for slot in slots if slot >= 0)
            connection.execute("UPDATE key_state SET epoch = gen_random_uuid()")
        time.sleep(LEASE_SECONDS * 1.1)  # hosts' clocks run at slightly different rates

    def rotate(self) -> str:
        """Wrap everything under the newest master key, in one transaction. Returns the retired one."""
        new = self._masters.newest()
        with self.changing() as connection:
            old = self.master_key()
            if new == old or new in self.retired():
                raise InputError(
                    f"The last master key, {new}, has been used already. Add a new one after the current one."
                )
            for batch in self._stored_slots():
                numbers = [number for number, wrapped in batch if wrapped]
                keys = [self._masters.wrap(new, n, self._masters.unwrap(n, w)) for n, w in batch if w]
                connection.execute(
                    f"{_PUT} ON CONFLICT (number) DO UPDATE SET wrapped = excluded.wrapped", [numbers, keys]
                )
            connection.execute(
                "UPDATE key_state SET identity = %s, master = %s, epoch = gen_random_uuid()",
                [self._masters.wrap(new, "identity", self.stored_identity()), new],
            )
            self.append("retired", old)
        return old

    def has_a_newer_master(self) -> bool:
        """Whether the last master key in the settings is not yet the one in use."""
        return self._masters.newest() != self.master_key()

    def retired(self) -> list[str]:
        """The master keys that were once in use, oldest first."""
        return self.journal("retired", str)

    def slots(self) -> Iterator[tuple[int, bytes | None]]:
        """Each slot number in order, with its unwrapped key or None for a tombstone."""
        for batch in self._stored_slots():
            yield from ((number, key and self._masters.unwrap(number, key)) for number, key in batch)

    def _stored_slots(self) -> Iterator[list[tuple[Any, ...]]]:
        page = f"SELECT number, wrapped FROM key_slots WHERE number > %s ORDER BY number LIMIT {_AT_ONCE}"
        last = -1
        while batch := self._ask(page, [last]):
            yield batch
            last = batch[-1][0]

    @override
    def erasures(self) -> list[ErasureEntry]:
        return self.journal("erasures", ErasureEntry.parse)

    @override
    def add_erasure(self, entry: ErasureEntry) -> None:
        self.append("erasures", vars(entry))

    @override
    def receipts(self) -> list[dict[str, Any]]:
        return self.journal("receipts", dict)

    @override
    def add_receipt(self, receipt: dict[str, Any]) -> None:
        self.append("receipts", receipt)

    @override
    def orders(self) -> list[StandingOrder]:
        return self.journal("orders", StandingOrder.parse)

    @override
    def add_orders(self, orders: Sequence[StandingOrder]) -> None:
        self.append("orders", *map(vars, orders))

    @override
    def restores(self) -> list[RestoreEntry]:
        return self.journal("restores", RestoreEntry.parse)

    @override
    def add_restore(self, entry: RestoreEntry) -> None:
        self.append("restores", vars(entry))

    @override
    def backups(self) -> list[datetime]:
        return self.journal("backups", datetime.fromisoformat)

    @override
    def add_backup(self, at: datetime) -> None:
        self.append("backups", at)

    def journal(self, name: str, parse: Callable[[Any], Any]) -> list[Any]:
        """Every entry of the named journal, oldest first. `parse` is given each entry's JSON value."""
        last, entries = self._journals.get(name, (0, []))
        since = "SELECT line, entry FROM key_journals WHERE journal = %s AND line > %s ORDER BY line"
        if added := self._ask(since, [name, last]):
            entries = entries + [parse(json.loads(entry)) for _, entry in added]
            self._journals[name] = added[-1][0], entries
        return entries

    def append(self, journal: str, *entries: object) -> None:
        """Durably add entries to the named journal."""
        with self.changing() as connection:
            add = "INSERT INTO key_journals (journal, entry) VALUES (%s, %s)"
            for entry in entries:
                connection.execute(add, [journal, canonical(entry).decode()])

    @override
    def newest_checkpoint(self) -> str | None:
        return self._state("checkpoint") or None

    @override
    def keep_checkpoint(self, note: str, *, durably: bool = False) -> None:
        lazily = "" if durably else "RETURNING set_config('synchronous_commit', 'off', true)"
        with postgres.errors(self._address), self._lock.held() as connection:
            connection.execute(f"UPDATE key_state SET checkpoint = %s {lazily}", [note])

    @contextmanager
    def changing(self) -> Iterator[postgres.Connection]:
        """A durable transaction on the connection that holds the write lock."""
        with postgres.errors(self._address), self._lock.held() as connection, connection.transaction():
            yield connection

    @override
    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.close()
            self._reader, self._wrapped = None, {}

    def _state(self, column: str) -> Any:
        found = self._ask(f"SELECT {column} FROM key_state")
        if len(found) != 1:
            raise StorageError(f"The keys in {self._address} are damaged. Put a copy of the keys back.")
        return found[0][0]

    def _ask(self, query: str, values: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        with postgres.errors(self._address):
            if self._lock.is_mine:  # a query on the lock's connection also proves that it is still held
                with self._lock.held() as connection:
                    return connection.execute(query, values).fetchall()
            with self._reading:
                if self._reader:
                    if not postgres.is_read_only(self._reader):  # a standby may still have destroyed keys
                        with suppress(postgres.Error):  # the server may have restarted since
                            return self._reader.execute(query, values).fetchall()
                    self._reader.close()
                self._reader = postgres.connect(self._address)
                return self._reader.execute(query, values).fetchall()
