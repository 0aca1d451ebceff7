"""Restoring: put data or keys back, repeat the erasures made since, and give the log a new origin."""

import secrets
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import col

from memdesk_store.core.errors import InputError, RefusedError, StorageError, VerificationError
from memdesk_store.privacy.erasure import hiding
from memdesk_store.privacy.erasure.job import finish_interrupted
from memdesk_store.service.maintenance import carry_over
from memdesk_store.service.maintenance.backup import Location
from memdesk_store.service.opening import check_apart
from memdesk_store.storage.db import copies as databases
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.tables import ErasureRow, SealedRow
from memdesk_store.storage.host.files import make_private_folder
from memdesk_store.storage.host.home import DATABASE, Home, absolute
from memdesk_store.storage.keys import copies
from memdesk_store.storage.keys.backends import KeyBackend, key_backend_at
from memdesk_store.storage.keys.folder import KeyFolder, read_identity
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import Caller, Clock, Store, storage_errors, system_clock
from memdesk_store.storage.transaction import WriteTransaction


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

    With neither `data` nor `keys`, accept data that was put back by other means. Refuses another store's
    backup, and data that is newer than the keys. If the live keys are gone, restoring keys needs a list of
    `erasures`, or `assume_no_erasures`.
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
                carried = carry_over.in_force(store)
                set_aside = _restore_data(store, database) if database else None
                if not engine.is_current(store.engine):
                    engine.migrate(store.engine)
                if not (database or keys or store.is_behind()):
                    raise InputError("There is nothing to restore: the data is as new as its keys.")
                erased, origin, events = _catch_up(Caller.person(store, actor), carried)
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


def _restore_data(store: Store, backup: Path) -> Path | None:
    home = store.home
    if not home.data_address and home.file.exists() and backup.samefile(home.file):
        raise InputError("That is the store's own database. Leave the path out to take it up as it is.")
    try:
        note, slots = databases.read_head(backup)
        store.signer.public.open(note)
    except (sqlite3.Error, VerificationError) as error:
        raise InputError(f"{backup} is not a whole backup of this store: {error}") from error
    if slots > store.keys.size():
        raise InputError(
            f"{backup} is newer than the keys, which cannot read all of it. Restore an older one."
        )
    make_private_folder(home.data)
    name = f"replaced-{store.clock():%Y%m%d-%H%M%S-%f}.db"
    aside = home.data / name if engine.has_data(home.database) else None
    databases.replace(home.database, backup, aside)
    return aside


def _catch_up(caller: Caller, carried: dict[str, carry_over.CarriedOver]) -> tuple[int, str, int]:
    """Repeat the erasures, reinstate holds and opt-outs, and log the restore under a new origin.

    One transaction covers all tenants, so that the store takes no write until every one is done. Returns how
    many records were erased again, the origin, and the size of the log.
    """
    store = caller.store
    origin = f"{store.signer.public.name}/{secrets.token_hex(4)}"
    for entry in store.keys.erasures():
        store.keys.destroy(entry.slots)  # in case that erasure was interrupted
    with store.writing(caller.tenant, caller.actor, new_origin=origin) as tx:
        keyless: dict[str, list[str]] = defaultdict(list)
        for record in tx.stream(SealedRow, col(SealedRow.erased).is_(False)):
            if not tx.has_keys(record):
                keyless[record.tenant].append(record.id)
        detail = {
            "origin": origin,
            "previous": store.keys.newest_checkpoint(),
            "from": Tree(tx.connection).note(),
        }
        erasing = (entry.tenant for entry in tx.keys.erasures())
        for tenant in sorted({caller.tenant, *keyless, *erasing, *carried}):
            tx.tenant = tenant
            _erase_again(tx, keyless[tenant])
            tx.log("log.restored", detail=detail | {"erased_again": len(keyless[tenant])})
            carry_over.reinstate(tx, carried.get(tenant, carry_over.CarriedOver()))
        events = tx.seq
    # Durably, because losing this checkpoint in a crash would leave the store read-only again.
    with store.reading(caller.tenant) as reading:
        store.keys.keep_checkpoint(Tree(reading.connection).note(), durably=True)
    return sum(map(len, keyless.values())), origin, events


def _erase_again(tx: WriteTransaction, record_ids: list[str]) -> None:
    hiding.hide(tx, record_ids)
    hiding.drop_ciphertext(tx, record_ids)
    for entry in tx.keys.erasures():
        known = tx.maybe(ErasureRow, entry.id)
        if entry.tenant == tx.tenant and (known is None or (known.plan is None and known.closed_by is None)):
            erasure = known or tx.insert(ErasureRow, id=entry.id)
            tx.update(erasure, pseudonyms=" ".join(entry.pseudonyms), closed_by=tx.seq)
            hiding.cut_off(tx, entry.pseudonyms)
