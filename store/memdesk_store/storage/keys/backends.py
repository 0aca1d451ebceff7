"""Key backends: the folder or the database that holds a store's keys, or will hold them.

The write lock is in the key backend too, so that two copies of the data cannot write at once.
"""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from typing_extensions import override

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.host.files import make_private_folder
from memdesk_store.storage.host.lock import ThreadQueue, WriteLock
from memdesk_store.storage.keys import copies
from memdesk_store.storage.keys.folder import KeyFolder, parse_identity, refuse_if_newer
from memdesk_store.storage.keys.interface import ErasureEntry, KeyStore


class Lock(Protocol):
    """The write lock, as every key backend offers it."""

    threads: ThreadQueue

    def held(self) -> AbstractContextManager[object]:
        """Hold the lock for a block. The thread that holds it may take it again."""


class KeyBackend(Protocol):
    """Makes, opens, copies and restores a key store. Callers hold `lock` to create, copy or merge keys."""

    @property
    def lock(self) -> Lock:
        """The store's write lock."""

    def exists(self) -> bool:
        """Whether a key store has been created here."""

    def lists_erasures(self) -> bool:
        """Whether the list of erasures is there, even if other parts are lost."""

    def prepare(self) -> None:
        """Make whatever must exist before the lock can be taken, such as the folder."""

    def create(self) -> None:
        """Make an empty key store with a new identity."""

    def open(self) -> KeyStore:
        """Open the key store, which must exist. The caller closes it."""

    def name(self) -> str | None:
        """The name of the store that these keys belong to, or None if too little is left to tell."""

    def copy_out(self, destination: Path) -> None:
        """Write a copy of the keys to `destination`, as a key folder."""

    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None:
        """Restore missing keys from the key folder `copy`, then destroy every key that an erasure names.

        `later` are erasures from a separate list, which the copy may be too old to know.
        """

    def close(self) -> None:
        """Close the lock's files or connection."""


def key_backend_at(keys: Path | Address) -> KeyBackend:
    """The key backend for a folder or a PostgreSQL address. Nothing is opened yet."""
    if isinstance(keys, Path):
        return FolderBackend(keys)
    from memdesk_store.storage.keys.database_backend import DatabaseBackend  # it needs the driver

    return DatabaseBackend(keys)


class FolderBackend(KeyBackend):
    """A folder on this host as the key backend."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = WriteLock(folder)

    @property
    @override
    def lock(self) -> WriteLock:
        return self._lock

    @override
    def exists(self) -> bool:
        return KeyFolder.exists(self._folder)

    @override
    def lists_erasures(self) -> bool:
        return (self._folder / "erasures.jsonl").exists()

    @override
    def prepare(self) -> None:
        make_private_folder(self._folder)

    @override
    def create(self) -> None:
        KeyFolder.create(self._folder)

    @override
    def open(self) -> KeyFolder:
        return KeyFolder(self._folder)

    @override
    def name(self) -> str | None:
        with suppress(FileNotFoundError):
            identity = (self._folder / "identity.json").read_bytes()
            refuse_if_newer(identity, self._folder)  # that is no damage
            with suppress(StorageError):
                return parse_identity(identity, self._folder).name
        with suppress(FileNotFoundError):
            if signed := re.search(
                "\n— (\\S+) ", (self._folder / "checkpoint").read_text("utf-8", "replace")
            ):
                return signed[1]
        return None

    @override
    def copy_out(self, destination: Path) -> None:
        copies.copy_out(self._folder, destination)

    @override
    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None:
        copies.merge_in(copy, self._folder, later)

    @override
    def close(self) -> None:
        self.lock.close()
