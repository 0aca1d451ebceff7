"""Where a store's keys are, or are to be. The write lock is there too, so two copies of the data share it."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.host.files import make_private_folder
from memdesk_store.storage.host.lock import WriteLock
from memdesk_store.storage.keys import copies
from memdesk_store.storage.keys.folder import KeyFolder, read_identity
from memdesk_store.storage.keys.interface import ErasureEntry, KeyStore


class Lock(Protocol):
    def held(self) -> AbstractContextManager[object]: ...


class KeyBackend(Protocol):
    """Callers hold the lock to create, copy or merge keys."""

    @property
    def lock(self) -> Lock: ...

    def exists(self) -> bool: ...

    def lists_erasures(self) -> bool:
        """Whether the list of erasures is there, even if other parts are lost."""

    def prepare(self) -> None:
        """Make what the lock needs."""

    def create(self) -> None: ...

    def open(self) -> KeyStore: ...

    def name(self) -> str | None:
        """The store's, if enough is left to tell."""

    def copy_out(self, destination: Path) -> None: ...

    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None: ...

    def close(self) -> None: ...


def key_backend_at(keys: Path | Address) -> KeyBackend:
    if isinstance(keys, Path):
        return FolderBackend(keys)
    from memdesk_store.storage.keys.database_backend import DatabaseBackend  # it needs the driver

    return DatabaseBackend(keys)


class FolderBackend:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.lock = WriteLock(folder)

    def exists(self) -> bool:
        return KeyFolder.exists(self._folder)

    def lists_erasures(self) -> bool:
        return (self._folder / "erasures.jsonl").exists()

    def prepare(self) -> None:
        make_private_folder(self._folder)

    def create(self) -> None:
        KeyFolder.create(self._folder)

    def open(self) -> KeyFolder:
        return KeyFolder(self._folder)

    def name(self) -> str | None:
        with suppress(FileNotFoundError, StorageError):
            return read_identity(self._folder).name
        with suppress(FileNotFoundError):
            if signed := re.search(
                "\n— (\\S+) ", (self._folder / "checkpoint").read_text("utf-8", "replace")
            ):
                return signed[1]
        return None

    def copy_out(self, destination: Path) -> None:
        copies.copy_out(self._folder, destination)

    def merge_in(self, copy: Path, later: Sequence[ErasureEntry]) -> None:
        copies.merge_in(copy, self._folder, later)

    def close(self) -> None:
        self.lock.close()
