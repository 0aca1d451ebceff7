"""A PostgreSQL database as the key backend."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from typing_extensions import override

from memdesk_store.storage.host import postgres
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.keys import database_copies
from memdesk_store.storage.keys.backends import KeyBackend
from memdesk_store.storage.keys.database import KeyDatabase
from memdesk_store.storage.keys.interface import ErasureEntry


class DatabaseBackend(KeyBackend):
    """The key backend that several hosts can share."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._lock = postgres.AdvisoryLock(address)

    @property
    @override
    def lock(self) -> postgres.AdvisoryLock:
        return self._lock

    @override
    def exists(self) -> bool:
        return KeyDatabase.exists(self._address)

    @override
    def lists_erasures(self) -> bool:
        return self.exists()

    @override
    def prepare(self) -> None:
        """Nothing: an administrator creates the database."""

    @override
    def create(self) -> None:
        with postgres.errors(self._address), self.lock.held() as connection:
            KeyDatabase.create(connection)

    @override
    def open(self) -> KeyDatabase:
        return KeyDatabase(self._address, self.lock)

    @override
    def name(self) -> str | None:
        if not self.exists():
            return None
        with closing(self.open()) as keys:
            return keys.identity.name

    @override
    def copy_out(self, destination: Path) -> None:
        with closing(self.open()) as keys:
            database_copies.copy_out(keys, destination)

    @override
    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None:
        with self._filling(copy, afresh=not self.exists()) as keys:
            database_copies.merge_in(copy, keys, later)

    def replace_with(self, copy: Path, checkpoint: str) -> None:
        """Discard any keys here, and load the key folder `copy` with `checkpoint` as its newest."""
        with self._filling(copy, afresh=True) as keys:
            database_copies.merge_in(copy, keys, [])
            keys.keep_checkpoint(checkpoint, durably=True)

    @override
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
