"""Moving a store from its folders to PostgreSQL. Rows are copied as they are, so receipts stay valid."""

from contextlib import closing
from dataclasses import dataclass, replace

from memdesk_store.address import Address
from memdesk_store.audit.verify import verify
from memdesk_store.db import copies, engine
from memdesk_store.errors import InputError, VerificationError
from memdesk_store.home import Home, absolute
from memdesk_store.keys.places import place_of
from memdesk_store.log.tree import Tree
from memdesk_store.maintenance.backup import Location
from memdesk_store.opening import check_apart, open_store
from memdesk_store.store import DEFAULT_TENANT, Caller, Store, storage_errors


@dataclass(frozen=True)
class Migrated:
    events: int
    database: str
    keys: str
    old_data: str
    old_keys: str | None  # if the keys moved too; this copy can undo later erasures


def migrate(home: Home, *, keys: Location = None, actor: str | None = None) -> Migrated:
    """Until the last step the old store stays in force, so one that was interrupted can be run again."""
    if home.data_address is None:
        raise InputError("Set MEMDESK_DATABASE_URL to the PostgreSQL database that the store is to move to.")
    if keys and not home.keys_address:
        raise InputError("--keys is for moving the keys too. Set MEMDESK_KEYS to their new database.")
    old = Home(home.data, absolute(keys) if keys else home.keys)
    if not old.file.exists():
        raise InputError(f"There is no store in {old.data}. Set MEMDESK_HOME to the one that is to move.")
    home = replace(home, keys=old.keys)
    with closing(open_store(old)) as source, source.locked(), storage_errors(home):
        check_apart(home)
        _check_vacant(home, source)
        verify(Caller.person(source, actor))
        if home.keys_address:
            _copy_keys(Caller.person(source, actor), home.keys_address)
        copies.replace(home.database, old.file, None)
        with closing(Store(home, sharing=None if home.keys_address else source.place)) as target:
            caller = Caller.person(target, actor)
            events = verify(caller).events
            with caller.administering() as tx:
                tx.log("log.migrated")
            # The old data is now behind its keys, so no process writes to it again.
            source.keys.keep_checkpoint(_note(target), durably=True)
    old_keys = str(old.keys) if home.keys_address else None
    return Migrated(events + 1, str(home.database), str(home.key_store), str(old.data), old_keys)


def _check_vacant(home: Home, source: Store) -> None:
    """Only what an interrupted migration left may be replaced: an earlier state of this very log."""
    found: dict[object, str | None] = {}
    if engine.has_data(home.database):
        with engine.connected(home.database) as server, server.connect() as connection:
            found[home.database] = Tree(connection).note()
    with closing(place_of(home.key_store)) as place:
        if home.keys_address and place.exists():
            with closing(place.open()) as keys:
                found[home.keys_address] = keys.newest_checkpoint()
    public = source.signer.public
    for where, note in found.items():
        try:
            with source.reading(DEFAULT_TENANT) as tx:
                Tree(tx.connection).check_extends(public.open(note or ""), public.open(_note(source)))
        except VerificationError:
            raise InputError(f"{where} is in use by a store already. Nothing was moved.") from None


def _copy_keys(caller: Caller, address: Address) -> None:
    from memdesk_store.keys.database_place import DatabasePlace  # it needs the driver
    from memdesk_store.keys.master import MasterKeys

    MasterKeys()  # refuse before anything is logged
    with caller.administering() as tx:  # the folder stays behind as a copy, which receipts must list
        tx.keys.add_backup(tx.now)
        tx.log("backup.keys")
    with closing(DatabasePlace(address)) as place:
        place.merge_in(caller.store.home.keys, [], afresh=True)


def _note(store: Store) -> str:
    with store.reading(DEFAULT_TENANT) as tx:
        return Tree(tx.connection).note()
