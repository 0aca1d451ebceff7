"""Checking data before a restore accepts it: it is whole, has this store's history, and opens."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sqlmodel import col

from memdesk_store.core.errors import InputError, MemdeskError, StorageError, VerificationError
from memdesk_store.storage.db import copies as databases
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import SealedRow
from memdesk_store.storage.host.files import make_private_folder
from memdesk_store.storage.log.checkpoint import Checkpoint
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.records import Record
from memdesk_store.storage.store import DEFAULT_TENANT, Store
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.audit.row_check import check_rows
from memdesk_store.tracing.audit.verify import check_tree


@contextmanager
def vetted(store: Store, backup: Path, *, erasures_are_listed: bool) -> Iterator[Path]:
    """Yield a copy of a backup, in today's format, that has passed every check. Raises InputError if not."""
    try:
        note, slots = databases.read_head(backup)
        store.signer.public.open(note)
    except (sqlite3.Error, VerificationError, ValueError) as error:
        raise InputError(f"{backup} is not a whole backup of this store: {error}") from error
    if slots > store.keys.size():
        raise _newer_than_the_keys(backup)
    home = replace(store.home, data=store.home.data / "restoring", data_address=None)
    shutil.rmtree(home.data, ignore_errors=True)  # what a killed restore left
    try:
        make_private_folder(home.data)
        databases.copy(backup, home.file)
        with closing(Store(home, store.clock, sharing=store.key_backend)) as copy:
            if not engine.is_current(copy.engine):
                engine.migrate(copy.engine)
            check(store, copy, backup, erasures_are_listed=erasures_are_listed)
        yield home.file
    finally:
        shutil.rmtree(home.data, ignore_errors=True)


def check(store: Store, offered: Store, source: object, *, erasures_are_listed: bool) -> None:
    """Raise InputError, which names `source`, unless the data of `offered` may become that of `store`."""
    with offered.reading(DEFAULT_TENANT) as tx:
        try:
            head = store.signer.public.open(Tree(tx.connection).note())
            _check_history(store, head, source)
            check_tree(tx, head)
            check_rows(tx, opening=False)
        except VerificationError as error:
            raise InputError(f"{source} is damaged, so nothing was restored. {error}") from error
        if record := _unopened(tx, erasures_are_listed=erasures_are_listed):
            raise InputError(
                f"{source} is damaged, or from a copy of the store that has keys of its own: record {record} "
                "does not open with these keys. Nothing was restored."
            )


def opened(store: Store, note: str | None) -> Checkpoint | None:
    """Return the checkpoint in a note, or None if there is none that this store signed."""
    with suppress(VerificationError):
        return store.signer.public.open(note or "")
    return None


def _check_history(store: Store, head: Checkpoint, source: object) -> None:
    """A copy of a store signs with the same key, so a signature does not show whose history this is."""
    restores = store.keys.restores()
    notes = [*(entry.previous for entry in restores), store.keys.newest_checkpoint()]
    ends = {end.origin: end for note in notes if (end := opened(store, note))}
    if end := ends.get(head.origin):
        if head.size > end.size:
            raise _newer_than_the_keys(source)
        is_ours = _root_at(store, head.size, end) in (head.root, None)
    else:  # the keys know every origin, unless the first restore was made by a version that listed none
        is_ours = store.signer.public.name not in ends or any(e.origin == head.origin for e in restores)
    if not is_ours:
        raise InputError(
            f"{source} has a history that these keys never saw. It is from a copy of the store that went its "
            "own way, or is newer than the keys. Nothing was restored."
        )


def _root_at(store: Store, size: int, end: Checkpoint) -> bytes | None:
    """The root that the log which ends in `end` had at this size, or None if the live data cannot show it."""
    if size == end.size:
        return end.root
    with suppress(MemdeskError, ValueError, TypeError), store.reading(DEFAULT_TENANT) as tx:
        tree = Tree(tx.connection)
        earlier = Checkpoint(end.origin, size, tree.frontier(size).root())
        tree.check_extends(earlier, end)
        return earlier.root
    return None


def _unopened(tx: ReadTransaction, *, erasures_are_listed: bool) -> str | None:
    """The id of the first record that neither opens nor was erased."""
    erased = {slot for entry in tx.keys.erasures() for slot in entry.slots}
    for batch in batches(tx.stream(SealedRow, col(SealedRow.erased).is_(False))):
        tx.keys.preload(slot for record in batch for slot in (record.slot, record.owner_slot))
        for record in batch:
            try:
                is_lost = tx.open(Record, record) is None and not erased & {record.slot, record.owner_slot}
            except StorageError:
                tx.keys.size()  # raises if it is the key store that has failed
                return record.id
            if is_lost and erasures_are_listed:
                return record.id
    return None


def _newer_than_the_keys(source: object) -> InputError:
    return InputError(
        f"{source} is newer than the keys, or from a copy of the store that went its own way. Nothing was "
        "restored. Restore an older backup, or newer keys."
    )
