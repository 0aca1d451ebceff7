"""Restoring: put data or keys back, repeat the erasures made since, and give the log a new origin."""

import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DBAPIError
from sqlmodel import col

from memdesk_store.core.errors import InputError, MemdeskError, RefusedError, StorageError
from memdesk_store.privacy.erasure import hashes, hiding
from memdesk_store.privacy.erasure.interruptions import finish_interrupted
from memdesk_store.service.maintenance import carry_over, vetting
from memdesk_store.service.maintenance.backup import Location
from memdesk_store.service.opening import check_apart
from memdesk_store.storage import standing_orders
from memdesk_store.storage.db import copies as databases
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.tables import ErasureRow, NameRow, SealedRow
from memdesk_store.storage.host.files import make_private_folder
from memdesk_store.storage.host.home import DATABASE, Home, absolute
from memdesk_store.storage.keys import copies
from memdesk_store.storage.keys.backends import KeyBackend, key_backend_at
from memdesk_store.storage.keys.folder import KeyFolder, read_identity
from memdesk_store.storage.keys.interface import RestoreEntry
from memdesk_store.storage.log.checkpoint import is_fence
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import Caller, Clock, Store, storage_errors, system_clock
from memdesk_store.storage.transaction import WriteTransaction

# What missing or damaged data raises. Such data is what a restore is for, so it must not stop one.
_DAMAGE = (MemdeskError, sqlite3.Error, DBAPIError, ValueError, TypeError)


@dataclass(frozen=True)
class Restored:
    """What a restore did."""

    events: int
    erased_again: int  # records that had been erased after the backup was made
    origin: str
    set_aside: str | None  # the database that was replaced


def restore(
    home: Home,
    data: Location = None,
    *,
    keys: Location = None,
    erasures: Location = None,
    assume_no_erasures: bool = False,
    actor: str | None = None,
    clock: Clock = system_clock,
) -> Restored:
    """Put a backup of the data, of the keys or of both in place. What was erased since stays erased.

    With neither `data` nor `keys`, accept data that was put back by other means. Refuses data that is
    damaged, is of another store or another history, or is newer than the keys. If the live keys are gone,
    restoring keys needs a list of `erasures`, or `assume_no_erasures`.
    """
    with storage_errors(home), closing(key_backend_at(home.key_store)) as key_backend:
        check_apart(home)
        database = None if data is None else _database_in(absolute(data))
        if keys is None and not key_backend.exists():
            raise StorageError(f"There are no keys in {home.key_store}. Restore them too, with --keys.")
        if keys is None and erasures is not None:
            raise InputError("A list of erasures goes with a backup of the keys.")
        if database is None and not engine.has_data(home.database):
            raise StorageError(f"There is no data in {home.database}. Name a backup of it.")
        if keys is not None:
            _restore_keys(home, key_backend, absolute(keys), erasures, assume_no_erasures)
        with closing(Store(home, clock)) as store:
            with store.locked():
                if keys is not None:
                    _take_newer_checkpoint(store, absolute(keys))
                set_aside, are_listed = None, not assume_no_erasures
                if database:
                    set_aside = _restore_data(store, database, erasures_are_listed=are_listed)
                else:
                    _accept_data(store, with_keys=keys is not None, erasures_are_listed=are_listed)
                store.keys.upgrade()  # a backup of them may be of an older format
                erased, origin, events = _catch_up(Caller.person(store, actor))
            finish_interrupted(store)
    return Restored(events, erased, origin, str(set_aside) if set_aside else None)


def _database_in(path: Path) -> Path:
    for candidate in (path, path / DATABASE, path / "data" / DATABASE):
        if candidate.is_file():
            return candidate
    raise InputError(f"There is no backup of the data at {path}.")


def _restore_keys(
    home: Home, key_backend: KeyBackend, copy: Path, erasures: Location, assume_no_erasures: bool
) -> None:
    if not KeyFolder.exists(copy):
        raise InputError(f"There is no backup of the keys at {copy}.")
    name = read_identity(copy).name
    if key_backend.name() not in (name, None):
        raise InputError(
            f"The keys in {copy} are not those of the store in {home.key_store}. Restore into an empty home."
        )
    if not (key_backend.lists_erasures() or erasures or assume_no_erasures):
        raise RefusedError(
            "The live keys are gone, and with them the record of what was erased after this backup, which "
            "would come back. Give the newest list with --erasures FILE, or pass --assume-no-erasures."
        )
    later = copies.read_erasure_list(absolute(erasures), name) if erasures else []
    key_backend.prepare()
    with key_backend.lock.held():
        key_backend.merge_in(copy, later)


def _take_newer_checkpoint(store: Store, copy: Path) -> None:
    """Merged keys know all that the newer of the two knew, so they take that one's checkpoint."""
    with closing(KeyFolder(copy)) as folder:
        note = folder.newest_checkpoint()
    own, offered = vetting.opened(store, store.keys.newest_checkpoint()), vetting.opened(store, note)
    if not (note and own and offered):
        return
    ended = {end.origin for entry in store.keys.restores() if (end := vetting.opened(store, entry.previous))}
    is_a_later_origin = own.origin in ended and offered.origin not in ended and not is_fence(note)
    if offered.size > own.size if offered.origin == own.origin else is_a_later_origin:
        store.keys.keep_checkpoint(note, durably=True)


def _restore_data(store: Store, backup: Path, *, erasures_are_listed: bool) -> Path | None:
    home = store.home
    if not home.data_address and home.file.exists() and backup.samefile(home.file):
        raise InputError("That is the store's own database. Leave the path out to take it up as it is.")
    with suppress(*_DAMAGE):
        if not store.is_behind():  # a crash may have left the keys with an earlier checkpoint
            store.keep_checkpoint()
    make_private_folder(home.data)
    with vetting.vetted(store, backup, erasures_are_listed=erasures_are_listed) as copy:
        name = f"replaced-{store.clock():%Y%m%d-%H%M%S-%f}.db"
        aside = home.data / name if engine.has_data(home.database) else None
        if aside:
            _salvage(store)
        databases.replace(home.database, copy, aside)
    return aside


def _salvage(store: Store) -> None:
    """Give the key store what only the data that is about to be replaced still has."""
    with suppress(*_DAMAGE):
        if not store.home.data_address:
            databases.read_head(store.home.file)
        if not engine.is_current(store.engine):
            engine.migrate(store.engine)
        store.keep_orders()
        finish_interrupted(store)
    store.engine.dispose()  # a damaged file is moved aside, and no connection may follow it there


def _accept_data(store: Store, *, with_keys: bool, erasures_are_listed: bool) -> None:
    """Go on with the data that is in place. Damage to it does not stop the keys from being mended."""
    if not engine.is_current(store.engine):
        engine.migrate(store.engine)
    if not with_keys:
        if not store.is_behind():
            raise InputError("There is nothing to restore: the data is as new as its keys.")
        vetting.check(store, store, store.home.database, erasures_are_listed=erasures_are_listed)
    store.keep_orders()


def _catch_up(caller: Caller) -> tuple[int, str, int]:
    """Repeat the erasures, reinstate the standing orders, and log the restore under a new origin.

    One transaction covers all tenants, so that the store takes no write until every one is done. Returns how
    many records were erased again, the origin, and the size of the log.
    """
    store = caller.store
    origin = f"{store.signer.public.name}/{secrets.token_hex(4)}"
    for entry in store.keys.erasures():
        store.keys.destroy(entry.slots)  # in case that erasure was interrupted
    orders, previous = standing_orders.latest(store.keys), store.keys.newest_checkpoint()
    store.keys.add_restore(RestoreEntry(origin, previous))
    with store.writing(caller.tenant, caller.actor, new_origin=origin) as tx:
        keyless: dict[str, list[str]] = defaultdict(list)
        for record in tx.stream(SealedRow, col(SealedRow.erased).is_(False)):
            if not tx.has_keys(record):
                keyless[record.tenant].append(record.id)
        detail = {"origin": origin, "previous": previous, "from": Tree(tx.connection).note()}
        erasing = (entry.tenant for entry in tx.keys.erasures())
        for tenant in sorted({caller.tenant, *keyless, *erasing, *(order.tenant for order in orders)}):
            tx.tenant = tenant
            _erase_again(tx, keyless[tenant])
            tx.log("log.restored", detail=detail | {"erased_again": len(keyless[tenant])})
            carry_over.reinstate(tx, orders)
        events = tx.seq
    store.keep_checkpoint()  # losing it in a crash would leave the store read-only again
    return sum(map(len, keyless.values())), origin, events


def _erase_again(tx: WriteTransaction, record_ids: list[str]) -> None:
    hiding.hide(tx, record_ids)
    hiding.drop_ciphertext(tx, record_ids)
    hashes.clear(tx, record_ids)
    for entry in tx.keys.erasures():
        known = tx.maybe(ErasureRow, entry.id)
        if entry.tenant == tx.tenant and (known is None or (known.plan is None and known.closed_by is None)):
            erasure = known or tx.insert(
                ErasureRow, id=entry.id, subject=_still_on_record(tx, entry.pseudonyms)
            )
            tx.update(erasure, pseudonyms=" ".join(entry.pseudonyms), closed_by=tx.seq)
            hiding.cut_off(tx, entry.pseudonyms)


def _still_on_record(tx: WriteTransaction, pseudonyms: Sequence[str]) -> str | None:
    """The subject of an erasure, if a hold left it partial, so that their request keeps its receipt."""
    found = (name.subject for name in tx.having_any(NameRow, "id", pseudonyms))
    return next((subject for subject in found if subject and tx.is_readable(subject)), None)
