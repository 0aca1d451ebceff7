"""Moving a store from its folders to PostgreSQL. Rows are copied as they are, so receipts stay valid."""

from contextlib import closing
from dataclasses import dataclass, replace

from memdesk_store.core.errors import InputError, StorageError, VerificationError
from memdesk_store.service.maintenance.backup import Location
from memdesk_store.service.opening import check_apart, open_store
from memdesk_store.storage.db import copies, engine
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.host.home import Home, absolute
from memdesk_store.storage.keys.backends import key_backend_at
from memdesk_store.storage.log.checkpoint import fence_at
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import DEFAULT_TENANT, Caller, Store, storage_errors
from memdesk_store.tracing.audit.verify import verify


@dataclass(frozen=True)
class Migrated:
    """Where the store is now, and where its old files remain."""

    events: int
    database: str
    keys: str
    old_data: str
    old_keys: str | None  # set if the keys moved too; this old copy can undo later erasures


def migrate(home: Home, *, keys: Location = None, actor: str | None = None) -> Migrated:
    """Move a store to PostgreSQL: copy it, make the old one read-only, then open the new one.

    If it is interrupted at any point, it can be run again. Refuses a database that another store uses.
    """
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
        if source.keys.newest_checkpoint() != _fence(source, home):
            _copy(Caller.person(source, actor), home)
            source.keys.keep_checkpoint(_fence(source, home), durably=True)
        with closing(Store(home, sharing=None if home.keys_address else source.key_backend)) as target:
            events = _take_over(Caller.person(target, actor), source)
    old_keys = str(old.keys) if home.keys_address else None
    return Migrated(events, str(home.database), str(home.key_store), str(old.data), old_keys)


def _copy(caller: Caller, home: Home) -> None:
    source = caller.store
    _check_vacant(home, source)
    if source.warning:
        raise StorageError(source.warning)
    verify(caller)
    if home.keys_address:
        _copy_keys(caller, home, home.keys_address)
    copies.replace(home.database, source.home.file, None)
    with closing(Store(replace(home, keys_address=None), sharing=source.key_backend)) as copy:
        verify(replace(caller, store=copy))


def _take_over(caller: Caller, source: Store) -> int:
    """Make the new store writable, and return the size of its log.

    Its keys lose the fence. Keys that stay behind as a copy keep it, so the old store remains read-only.
    """
    target, public, last = caller.store, source.signer.public, source.signer.public.open(_checkpoint(source))
    with target.locked():
        if target.keys.newest_checkpoint() != _fence(source, target.home):
            raise _in_use(target.home.database)
        with target.reading(DEFAULT_TENANT) as tx:
            head = public.open(Tree(tx.connection).note())
            Tree(tx.connection).check_extends(last, head)
        if head == last:  # otherwise an interrupted attempt has logged the move already
            with target.writing(caller.tenant, caller.actor, new_origin=last.origin) as writing:
                writing.log("log.migrated")
        target.keys.keep_checkpoint(_checkpoint(target), durably=True)
        return public.open(_checkpoint(target)).size


def _check_vacant(home: Home, source: Store) -> None:
    """Refuse a destination that holds anything but an earlier state of this store's own log.

    That is what an interrupted migration leaves, and it may be replaced.
    """
    found: dict[object, str | None] = {}
    if engine.has_data(home.database):
        with engine.connected(home.database) as server, server.connect() as connection:
            found[home.database] = Tree(connection).note()
    with closing(key_backend_at(home.key_store)) as key_backend:
        if home.keys_address and key_backend.exists():
            with closing(key_backend.open()) as keys:
                found[home.keys_address] = keys.newest_checkpoint()
    public = source.signer.public
    for where, note in found.items():
        try:
            with source.reading(DEFAULT_TENANT) as tx:
                Tree(tx.connection).check_extends(public.open(note or ""), public.open(_checkpoint(source)))
        except VerificationError:
            raise _in_use(where) from None


def _in_use(where: object) -> InputError:
    return InputError(f"{where} is in use by a store already. Nothing was moved.")


def _copy_keys(caller: Caller, home: Home, address: Address) -> None:
    from memdesk_store.storage.keys.database_backend import DatabaseBackend  # it needs the driver
    from memdesk_store.storage.keys.master import MasterKeys

    MasterKeys()  # refuse before anything is logged
    with caller.administering() as tx:  # the folder stays behind as a copy, which receipts must list
        tx.keys.add_backup(tx.now)
        tx.log("backup.keys")
    with closing(DatabaseBackend(address)) as key_backend:
        key_backend.replace_with(home.keys, _fence(caller.store, home))


def _fence(source: Store, home: Home) -> str:
    """Return the fence: a checkpoint that, once kept with the keys, makes the old store read-only.

    It names the destination, so that a move which got this far cannot be finished in another database.
    """
    return fence_at(source.signer, _checkpoint(source), f"{home.data_address} {home.keys_address}")


def _checkpoint(store: Store) -> str:
    with store.reading(DEFAULT_TENANT) as tx:
        return Tree(tx.connection).note()
