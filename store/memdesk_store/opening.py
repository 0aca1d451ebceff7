"""Opening a store: create it if it is new, bring its schema up to date, finish what a crash left."""

from contextlib import closing, suppress

from memdesk_store.db import engine
from memdesk_store.erasure.job import finish_interrupted
from memdesk_store.errors import StorageError, VerificationError
from memdesk_store.files import make_private_folder, open_private
from memdesk_store.home import Home
from memdesk_store.keys.folder import KeyFolder
from memdesk_store.lock import WriteLock
from memdesk_store.log.tree import Tree
from memdesk_store.store import BEHIND, DEFAULT_TENANT, SYSTEM, Clock, Store, storage_errors, system_clock


def open_store(home: Home, clock: Clock = system_clock) -> Store:
    with storage_errors(home):
        if not home.database.exists():
            _create_files(home)
        elif not KeyFolder.exists(home.keys):
            raise StorageError(
                f"There is data in {home.data} but no keys in {home.keys}, and nothing can be read "
                "without them. Put the keys back, or set MEMDESK_KEYS to where they are."
            )
        store = Store(home, clock)
        try:
            _prepare(store)
        except BaseException:
            store.close()
            raise
    return store


def _create_files(home: Home) -> None:
    """Keys come first, so data without keys is never a creation in progress."""
    make_private_folder(home.keys)
    with closing(WriteLock(home.keys)) as lock, lock.held():
        if not KeyFolder.exists(home.keys):
            KeyFolder.create(home.keys)
        if not home.database.exists():
            with closing(KeyFolder(home.keys)) as keys:
                if keys.newest_checkpoint():
                    raise _data_is_missing(home)
            make_private_folder(home.data)
            open_private(home.database).close()


def _prepare(store: Store) -> None:
    if not (engine.is_current(store.engine) and _checkpoint(store)):
        with store.locked():
            _initialise(store)
    if f"— {store.signer.public.name} " not in (_checkpoint(store) or ""):
        raise StorageError(f"The keys in {store.home.keys} are not those of the data in {store.home.data}.")
    with suppress(VerificationError):  # an altered store still opens, so that `verify` can say where
        if store.is_behind():
            store.warning = BEHIND
        else:
            finish_interrupted(store)


def _initialise(store: Store) -> None:
    if not engine.is_current(store.engine):
        engine.migrate(store.engine)
    if _checkpoint(store) is None:
        if store.keys.newest_checkpoint():
            raise _data_is_missing(store.home)
        with store.writing(DEFAULT_TENANT, SYSTEM, new_origin=store.signer.public.name) as tx:
            tx.log("log.created", detail={"key": str(store.signer.public)})


def _checkpoint(store: Store) -> str | None:
    with store.reading(DEFAULT_TENANT) as tx:
        head = Tree(tx.connection).head()
    return head.checkpoint if head else None


def _data_is_missing(home: Home) -> StorageError:
    return StorageError(
        f"The keys in {home.keys} belong to a store, but its data is missing from {home.data}. "
        "Put the data back, or choose other folders for a new store."
    )
