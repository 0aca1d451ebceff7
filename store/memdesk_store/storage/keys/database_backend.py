"""A PostgreSQL database as the place for a store's keys."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from memdesk_store.storage.host import postgres
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.keys import database_copies
from memdesk_store.storage.keys.database import KeyDatabase
from memdesk_store.storage.keys.interface import ErasureEntry


class DatabaseBackend:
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

    def name(self) -> str | None:
        if not self.exists():
            return None
        with closing(self.open()) as keys:
            return keys.identity.name

    def copy_out(self, destination: Path) -> None:
        with closing(self.open()) as keys:
            database_copies.copy_out(keys, destination)

    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None:
        with self._filling(copy, afresh=not self.exists()) as keys:
            database_copies.merge_in(copy, keys, later)

    def replace_with(self, copy: Path, checkpoint: str) -> None:
        with self._filling(copy, afresh=True) as keys:
            database_copies.merge_in(copy, keys, [])
            keys.keep_checkpoint(checkpoint, durably=True)

    def close(self) -> None:
        self.lock.close()

    @contextmanager
    def _filling(self, copy: Path, *, afresh: bool) -> Iterator[KeyDatabase]:
        """In one transaction, so that no half-filled database is ever taken for the keys."""
        with postgres.errors(self._address), self.lock.held() as connection, connection.transaction():
            if afresh:
                connection.execute("DROP TABLE IF EXISTS key_state, key_slots, key_journals")
                KeyDatabase.create(connection, (copy / "identity.json").read_bytes())
            with closing(self.open()) as keys:
                yield keys
