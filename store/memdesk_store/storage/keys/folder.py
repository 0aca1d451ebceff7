"""The key store as a folder of small files.

identity.json    the format, the store's name, its signing key and the key of its look-up hashes
slots            32-byte keys, side by side; a destroyed one holds a tombstone
erasures.jsonl   one line for each erasure
receipts.jsonl   a sealed copy of each receipt
orders.jsonl     one line for each time that a standing order was given or ended
restores.jsonl   one line for each restore
backups.jsonl    one line for each time that the keys were copied
checkpoint       the newest checkpoint of the log
"""

import json
import os
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any

from typing_extensions import override

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.files import open_private, replace_private, sync, write_at
from memdesk_store.storage.keys.interface import (
    ErasureEntry,
    KeyStore,
    RestoreEntry,
    Slot,
    StandingOrder,
    StoreIdentity,
)
from memdesk_store.storage.keys.journal import Journal

FORMAT = 2
SLOT_BYTES = 32
TOMBSTONE = b"memdesk: this key was destroyed\n"
OPTIONAL_FILES = ("orders.jsonl", "restores.jsonl")  # a folder from a store of format 0001 has neither
# Written in this order, so a folder that has the last has them all.
FILES = (
    "slots",
    "erasures.jsonl",
    "receipts.jsonl",
    *OPTIONAL_FILES,
    "backups.jsonl",
    "checkpoint",
    "identity.json",
)

FIRST_BATCH, LARGEST_BATCH = 8, 256
_CHECKPOINT_BYTES = 512  # one disk sector, so overwriting it cannot tear
_BLOCK_BYTES = 256 * SLOT_BYTES
_HOLE = bytes(SLOT_BYTES)


class KeyFolder(KeyStore):
    """An open key folder. It can be read even where its files are read-only."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.identity = read_identity(folder)
        self._seeking = threading.Lock()
        self._slots = _open(folder / "slots")
        self._checkpoint = _open(folder / "checkpoint")
        self._erasures = Journal(folder / "erasures.jsonl", ErasureEntry.parse)
        self._receipts: Journal[dict[str, Any]] = Journal(folder / "receipts.jsonl", dict)
        self._orders = Journal(folder / "orders.jsonl", StandingOrder.parse, optional=True)
        self._restores = Journal(folder / "restores.jsonl", RestoreEntry.parse, optional=True)
        self._backups = Journal(folder / "backups.jsonl", datetime.fromisoformat)
        self._spare: Iterator[Slot] = iter(())
        self._batch = FIRST_BATCH
        self._synced = 0  # how many slots are known to be on the disk

    @staticmethod
    def exists(folder: Path) -> bool:
        """Whether the folder holds a whole key store."""
        return (folder / "identity.json").exists()

    @staticmethod
    def create(folder: Path) -> None:
        """Make an empty key store with a new identity, in a folder that exists and holds no keys."""
        if (folder / "slots").exists() and (folder / "slots").stat().st_size:
            raise StorageError(
                f"The keys in {folder} are incomplete, as after a restore that was interrupted. "
                "Run `memdesk restore` with a backup of them."
            )
        for name in FILES[:-1]:
            open_private(folder / name).close()
        replace_private(folder / "identity.json", new_identity())

    @override
    def upgrade(self) -> None:
        with open_private(self._folder / "identity.json") as file:  # in place, so that it keeps its owner
            write_at(file, 0, upgraded_identity(file.read()))
            sync(file.fileno())
        self.identity = read_identity(self._folder)

    @override
    def fresh(self) -> Slot:
        slot = next(self._spare, None)
        if slot is None:
            self._spare = iter(self._append_batch())
            slot = next(self._spare)
        return slot

    def _append_batch(self) -> list[Slot]:
        """Slots belong to the process that appended them, so none is handed out twice."""
        first = self.size()
        keys = [secrets.token_bytes(SLOT_BYTES) for _ in range(self._batch)]
        self._write(self._slots, first * SLOT_BYTES, b"".join(keys))
        sync(self._slots.fileno())
        self._synced = first + len(keys)
        self._batch = min(self._batch * 2, LARGEST_BATCH)
        return [Slot(number, key) for number, key in enumerate(keys, first)]

    @override
    def key(self, slot: int) -> bytes | None:
        # Never cached: another process may have destroyed it a moment ago.
        return self._checked(slot, self._read(self._slots, slot * SLOT_BYTES, SLOT_BYTES))

    @override
    def many(self, slots: Sequence[int]) -> Iterator[bytes | None]:
        first, block = 0, b""
        for slot in slots:
            at = (slot - first) * SLOT_BYTES
            if not 0 <= at < len(block):
                first, at, block = slot, 0, self._read(self._slots, slot * SLOT_BYTES, _BLOCK_BYTES)
            yield self._checked(slot, block[at : at + SLOT_BYTES])

    def _checked(self, slot: int, key: bytes) -> bytes | None:
        if len(key) < SLOT_BYTES or key == _HOLE:
            raise StorageError(
                f"Key {slot} is missing from {self._folder / 'slots'}. The file is damaged, "
                "or older than the data. Put the newest copy of the keys back."
            )
        return None if key == TOMBSTONE else key

    @override
    def preload(self, slots: Iterable[int]) -> None:
        """Nothing: reading a key from the file is already cheap."""

    @override
    def master_key(self) -> None:
        return None

    @override
    def size(self) -> int:
        size = os.fstat(self._slots.fileno()).st_size // SLOT_BYTES
        if size != self._synced and self._slots.writable():
            sync(self._slots.fileno())  # a writer may have died before it did, and a commit records the size
            self._synced = size
        return size

    @override
    def destroy(self, slots: Iterable[int]) -> None:
        for slot in slots:
            self._write(self._slots, slot * SLOT_BYTES, TOMBSTONE)
        sync(self._slots.fileno())

    @override
    def erasures(self) -> list[ErasureEntry]:
        return self._erasures.read()

    @override
    def add_erasure(self, entry: ErasureEntry) -> None:
        self._erasures.append(vars(entry))

    @override
    def receipts(self) -> list[dict[str, Any]]:
        return self._receipts.read()

    @override
    def add_receipt(self, receipt: dict[str, Any]) -> None:
        self._receipts.append(receipt)

    @override
    def orders(self) -> list[StandingOrder]:
        return self._orders.read()

    @override
    def add_orders(self, orders: Sequence[StandingOrder]) -> None:
        self._orders.append(*map(vars, orders))

    @override
    def restores(self) -> list[RestoreEntry]:
        return self._restores.read()

    @override
    def add_restore(self, entry: RestoreEntry) -> None:
        self._restores.append(vars(entry))

    @override
    def backups(self) -> list[datetime]:
        return self._backups.read()

    @override
    def add_backup(self, at: datetime) -> None:
        self._backups.append(at)

    @override
    def newest_checkpoint(self) -> str | None:
        return (
            self._read(self._checkpoint, 0, _CHECKPOINT_BYTES).rstrip(b"\0").decode(errors="replace") or None
        )

    @override
    def keep_checkpoint(self, note: str, *, durably: bool = False) -> None:
        self._write(self._checkpoint, 0, note.encode().ljust(_CHECKPOINT_BYTES, b"\0"))
        if durably:
            sync(self._checkpoint.fileno())

    @override
    def close(self) -> None:
        self._slots.close()
        self._checkpoint.close()

    def _read(self, file: FileIO, offset: int, length: int) -> bytes:
        with self._seeking:
            file.seek(offset)
            return file.read(length)

    def _write(self, file: FileIO, offset: int, data: bytes) -> None:
        if not file.writable():
            raise StorageError(f"{file.name} is read-only, so nothing was saved.")
        with self._seeking:
            write_at(file, offset, data)


def _open(path: Path) -> FileIO:
    return FileIO(path, "r+" if os.access(path, os.W_OK) else "r")


def new_identity() -> bytes:
    """The content of `identity.json` for a new store: a random name and two random keys."""
    keys = {name: secrets.token_bytes(32) for name in ("signing_key", "lookup_key")}
    return canonical({"format": FORMAT, "name": f"memdesk/{secrets.token_hex(8)}", **keys})


def upgraded_identity(data: bytes) -> bytes:
    """The content of an `identity.json`, in today's format. One byte differs, so writing it cannot tear."""
    return data.replace(b'"format":1,', b'"format":%d,' % FORMAT, 1)


def read_identity(folder: Path) -> StoreIdentity:
    """The identity in a key folder. Raises `StorageError` if it is damaged."""
    path = folder / "identity.json"
    return parse_identity(path.read_bytes(), path)


def parse_identity(data: bytes, source: object) -> StoreIdentity:
    """Read the content of an `identity.json`. `source` is named in the error if it cannot be used."""
    refuse_if_newer(data, source)
    try:
        stored = json.loads(data)
        keys = bytes.fromhex(stored["signing_key"]), bytes.fromhex(stored["lookup_key"])
        return StoreIdentity(stored["name"], *keys, int(stored["format"]))
    except (ValueError, TypeError, KeyError) as error:
        raise StorageError(f"{source} is damaged. Put a copy of the keys back.") from error


def refuse_if_newer(data: bytes, source: object) -> None:
    """Raise `StorageError` if the content of an `identity.json` says that it has a later format."""
    with suppress(ValueError, TypeError, KeyError):
        if json.loads(data)["format"] > FORMAT:
            raise StorageError(f"The keys in {source} were made by a newer Memdesk. Upgrade to open them.")
