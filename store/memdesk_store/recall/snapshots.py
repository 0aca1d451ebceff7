"""Large indexes, sealed on disk so that the next process need not build them again.

A snapshot's key is derived from the keys of all the texts in it. Erasing any one of them therefore makes it
unreadable, in every copy and on every host, with no list to keep and no lock to take. It is only a cache:
one that is missing, damaged or out of date is built again.
"""

import os
import sqlite3
import struct
from array import array
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from memdesk_store.core.errors import MemdeskError
from memdesk_store.storage.host.files import make_private_folder, replace_private
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import search_index

LEAST_CHANGES = 256  # fewer memories than this are indexed too quickly to be worth a snapshot
_LEAST_SHARE = 0.02  # the share of a large index that must have changed
# The log's position and the number of slots. Then come the slots and the ciphertext.
_HEADER = struct.Struct("<QQ")
_UNUSABLE = (OSError, MemdeskError, struct.error, sqlite3.Error, ValueError, OverflowError)


def find(tx: ReadTransaction, name: str) -> Path | None:
    """Return the path of an index's snapshot, or None if it has none."""
    path = tx.caches.folder / name
    return path if os.access(path, os.F_OK) else None


def read(tx: ReadTransaction, name: str, format: str) -> tuple[bytes, int] | None:
    """Return what a snapshot holds and the position of the log that it was made at, if it is usable."""
    if path := find(tx, name):
        with suppress(*_UNUSABLE):
            data, slots = memoryview(path.read_bytes()), array("q")
            position, count = _HEADER.unpack_from(data)
            end = _HEADER.size + count * slots.itemsize
            slots.frombytes(data[_HEADER.size : end])
            if position <= tx.position() and (
                plain := sealing.unseal_jointly(
                    tx.keys, slots, data[end:], _binding(tx, name, format, position)
                )
            ):
                return plain, position
    return None


def write(
    tx: ReadTransaction, name: str, format: str, position: int, plain: bytes, slots: Iterable[int]
) -> None:
    """Save what derives from the records that have these keys. A failure is ignored."""
    with suppress(*_UNUSABLE):
        ordered, binding = array("q", sorted(slots)), _binding(tx, name, format, position)
        if sealed := sealing.seal_jointly(tx.keys, ordered, plain, binding):
            make_private_folder(tx.caches.folder)
            header = _HEADER.pack(position, len(ordered))
            replace_private(tx.caches.folder / name, header + ordered.tobytes() + sealed)


def load(tx: ReadTransaction, name: str, index: search_index.SearchIndex) -> None:
    """Fill an index from its snapshot, if there is a usable one."""
    if saved := read(tx, name, search_index.FORMAT):
        with suppress(*_UNUSABLE):
            index.deserialize(*saved)


def save_if_worth_it(tx: ReadTransaction, name: str, index: search_index.SearchIndex) -> None:
    """Write an index's snapshot if enough has changed since the last. A failure is ignored."""
    if index.unsaved < max(LEAST_CHANGES, index.documents * _LEAST_SHARE):
        return
    index.unsaved = 0
    with suppress(*_UNUSABLE):
        write(tx, name, search_index.FORMAT, index.position, index.serialize(), index.slots())


def _binding(tx: ReadTransaction, name: str, format: str, position: int) -> bytes:
    """What a snapshot is sealed to: its format, its name and its position in the log.

    The hash of the event there is included, because a rollback or a restore gives its number to another.
    """
    tree = Tree(tx.connection)
    return f"{format} {name} {tree.origin()} {position} ".encode() + tree.node_at(position, 0)
