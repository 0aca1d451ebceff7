"""Opening a store: create it if it is new, bring its schema up to date, finish what a crash left."""

from contextlib import closing, suppress
from datetime import UTC

from memdesk_store.core.errors import StorageError, VerificationError
from memdesk_store.privacy.erasure.interruptions import finish_on_opening
from memdesk_store.service.maintenance import carry_over
from memdesk_store.storage import standing_orders
from memdesk_store.storage.caches import Caches
from memdesk_store.storage.db import engine
from memdesk_store.storage.host.files import make_private_folder, open_private
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys import folder
from memdesk_store.storage.keys.backends import KeyBackend, key_backend_at
from memdesk_store.storage.log.checkpoint import is_fence
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import (
    BEHIND,
    DEFAULT_TENANT,
    SYSTEM,
    Clock,
    Store,
    storage_errors,
    system_clock,
)
from memdesk_store.storage.transaction import ReadTransaction

MOVED = (
    "This store has moved to PostgreSQL, or is on its way there, so here it can only be read. Set "
    "MEMDESK_DATABASE_URL and MEMDESK_KEYS as for the move and, if it did not finish, run `memdesk migrate`."
)


def open_store(home: Home, clock: Clock = system_clock) -> Store:
    """Open the store in a home, creating it if there is none.

    Raises StorageError if only the data or only the keys are there, or if they do not belong together. A
    store whose data is older than its keys opens read-only, with a `warning`.
    """
    with storage_errors(home):
        with closing(key_backend_at(home.key_store)) as key_backend:
            if not (key_backend.exists() and (home.data_address or home.file.exists())):
                _create(home, key_backend)
        store = Store(home, clock)
        try:
            _prepare(store)
        except BaseException:
            store.close()
            raise
    return store


def check_apart(home: Home) -> None:
    """Refuse a set-up that keeps the data and the keys in the same PostgreSQL database."""
    if home.data_address and home.keys_address:
        from memdesk_store.storage.host import postgres  # it needs the driver

        postgres.check_apart(home.data_address, home.keys_address)


def _create(home: Home, key_backend: KeyBackend) -> None:
    """Create the keys and then the data, so that data without keys is never a half-created store."""
    check_apart(home)
    has_data = engine.has_data(home.database)
    if has_data and not key_backend.exists():
        raise StorageError(
            f"There is data in {home.database} but no keys in {home.key_store}, and nothing can be read "
            "without them. Put the keys back, or set MEMDESK_KEYS to where they are."
        )
    if home.data_address and not has_data and home.file.exists():
        raise _data_is_missing(home)
    key_backend.prepare()
    with key_backend.lock.held():
        if not key_backend.exists():
            key_backend.create()
        if not (home.data_address or home.file.exists()):
            with closing(key_backend.open()) as keys:
                if keys.newest_checkpoint():
                    raise _data_is_missing(home)
            make_private_folder(home.data)
            open_private(home.file).close()


def _prepare(store: Store) -> None:
    if not (engine.is_current(store.engine) and _checkpoint(store)):
        with store.locked():
            _initialise(store)
    _check_same_store(store, _checkpoint(store) or "")
    if store.keys.identity.format < folder.FORMAT:
        _upgrade_keys(store)
    with suppress(VerificationError):  # an altered store still opens, so that `verify` can say where
        if store.is_behind():
            store.warning = MOVED if is_fence(store.keys.newest_checkpoint()) else BEHIND
        else:
            finish_on_opening(store)


def _initialise(store: Store) -> None:
    with store.engine.connect() as connection:
        found = engine.revision(connection)
    if found is None:
        engine.migrate(store.engine)
    elif found != engine.REVISION:
        _upgrade(store)
    if _checkpoint(store) is None:
        if store.keys.newest_checkpoint():
            raise _data_is_missing(store.home)
        with store.writing(DEFAULT_TENANT, SYSTEM, new_origin=store.signer.public.name) as tx:
            tx.log("log.created", detail={"key": str(store.signer.public)})


def _upgrade(store: Store) -> None:
    """Bring an older format up to date, and give the keys the standing orders that it kept only in the data.

    The commit comes last, so that after a crash the next opening does all of it again.
    """
    with engine.transaction(store.engine, write=True) as connection:
        engine.upgrade(connection)
        if head := Tree(connection).head():
            _check_same_store(store, head.checkpoint)
        if head and head.slots <= store.keys.size():  # keys that are too old are refused once it is open
            tx = ReadTransaction(
                connection,
                store.keys,
                Caches(store.home.indexes),
                DEFAULT_TENANT,
                store.clock().astimezone(UTC),
            )
            with suppress(VerificationError, StorageError):  # an altered store still opens
                # If the keys already know of an order, this data is an older copy that was put back.
                standing_orders.add_missing(tx, is_behind=True)
        connection.commit()


def _upgrade_keys(store: Store) -> None:
    """Make the first release refuse the keys too, since its `restore` replaces data of any format.

    With a backup of the keys, it can still do so. The keys are then of its format again, and have standing
    orders that the data has lost.
    """
    with suppress(StorageError, VerificationError), store.locked():  # read-only or altered, it still opens
        carry_over.reinstate_everywhere(store)
        store.keys.upgrade()


def _check_same_store(store: Store, checkpoint: str) -> None:
    if f"— {store.signer.public.name} " not in checkpoint:
        raise StorageError(
            f"The keys in {store.home.key_store} are not those of the data in {store.home.database}."
        )


def _checkpoint(store: Store) -> str | None:
    with store.reading(DEFAULT_TENANT) as tx:
        head = Tree(tx.connection).head()
    return head.checkpoint if head else None


def _data_is_missing(home: Home) -> StorageError:
    if home.data_address and home.file.exists():
        return StorageError(
            f"{home.database} is empty, and there is a store in {home.data}. Move it there with "
            "`memdesk migrate`, or set MEMDESK_HOME to another folder for a new store."
        )
    return StorageError(
        f"The keys in {home.key_store} belong to a store, but its data is missing from {home.database}. "
        "Put the data back, or choose other places for a new store."
    )
