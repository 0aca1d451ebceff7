"""A PostgreSQL database as the place for a store's keys."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from memdesk_store import postgres
from memdesk_store.address import Address
from memdesk_store.keys import database_copies
from memdesk_store.keys.database import KeyDatabase
from memdesk_store.keys.interface import ErasureEntry


class DatabasePlace:
    def __init__(self, address: Address) -> None:
        self._address = address
        self.lock = postgres.AdvisoryLock(address)

    def exists(self) -> bool:
        return KeyDatabase.exists(self._address)

    def lists_erasures(self) -> bool:
        return self.exists()

    def prepare(self) -> None:
        """The database is its administrator's to make."""

    def create(self) -> None:
        with postgres.errors(self._address), self.lock.held() as connection:
            KeyDatabase.create(connection)

    def open(self) -> KeyDatabase:
        return KeyDatabase(self._address, self.lock)

    def name(self) -> str:
        with closing(self.open()) as keys:
            return keys.identity.name

    def copy_out(self, destination: Path) -> None:
        with closing(self.open()) as keys:
            database_copies.copy_out(keys, destination)

    def merge_in(self, copy: Path, later: Sequence[ErasureEntry], *, afresh: bool = False) -> None:
        """In one transaction, so that no half-filled database is ever taken for the keys."""
        is_new = afresh or not self.exists()
        with postgres.errors(self._address), self.lock.held() as connection, connection.transaction():
            if is_new:
                connection.execute("DROP TABLE IF EXISTS key_state, key_slots, key_journals")
                KeyDatabase.create(connection, (copy / "identity.json").read_bytes())
            with closing(self.open()) as keys:
                database_copies.merge_in(copy, keys, later)

    def close(self) -> None:
        self.lock.close()
