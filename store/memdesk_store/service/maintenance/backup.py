"""Backups. The data and the keys go to separate folders, because neither reveals anything alone."""

import os
from dataclasses import dataclass
from pathlib import Path

from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure.interruptions import finish_interrupted
from memdesk_store.storage.db import copies as databases
from memdesk_store.storage.host.files import make_private_folder, replace_private
from memdesk_store.storage.host.home import DATABASE, Home, absolute
from memdesk_store.storage.keys import copies
from memdesk_store.storage.store import Caller, storage_errors

Location = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Backup:
    """Where each part of a backup was written. None is a part that was not asked for."""

    data: str | None
    keys: str | None
    erasures: str | None


def back_up(
    caller: Caller, data: Location = None, *, keys: Location = None, erasures: Location = None
) -> Backup:
    """Copy the data, the keys or the list of erasures to the paths given.

    Writers carry on while the data is copied. The keys are copied after the data, so that they can decrypt
    all of it. Refuses a folder that is in use or inside the store, and keys that would lie with the data.
    """
    caller.require()
    store = caller.store
    data_to, keys_to, list_to = (None if path is None else absolute(path) for path in (data, keys, erasures))
    if not (data_to or keys_to or list_to):
        raise InputError(
            "Name a folder for the data, a folder for the keys, or a file for the list of erasures."
        )
    _check_destinations(store.home, data_to, keys_to, list_to)

    if data_to:
        with storage_errors(store.home):
            make_private_folder(data_to)
            databases.copy(store.home.database, data_to / DATABASE)
        with caller.administering() as tx:
            tx.log("backup.data")
        store.keep_orders()
        store.keep_checkpoint()  # so that no crash leaves the keys older than this backup
    if keys_to:
        with storage_errors(store.home):
            make_private_folder(keys_to)
        with store.locked():
            finish_interrupted(store)  # or the copy would have keys that are about to be destroyed
            store.keep_orders()
            with caller.administering() as tx:  # logged first, so that receipts list every copy of the keys
                store.keys.add_backup(tx.now)
                tx.log("backup.keys")
            store.key_backend.copy_out(keys_to)
    if list_to:
        with storage_errors(store.home):
            make_private_folder(list_to.parent)
            replace_private(list_to, copies.erasure_list(store.keys))
    return Backup(*(str(path) if path else None for path in (data_to, keys_to, list_to)))


def _check_destinations(home: Home, data: Path | None, keys: Path | None, erasures: Path | None) -> None:
    for path in filter(None, (data, keys, erasures)):
        if _is_within(path, home.data) or _is_within(path, home.keys):
            raise InputError(f"{path} is inside the store. Back up to somewhere else.")
    if data and keys and (_is_within(data, keys) or _is_within(keys, data)):
        raise InputError(
            "Keep the keys apart from the data: together they can be read, and can undo an erasure."
        )
    for folder in filter(None, (data, keys)):
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise InputError(f"{folder} is in use. Back up to a new or empty folder.")
    if erasures and (erasures.is_dir() or erasures in (data, keys)):
        raise InputError(f"{erasures} is a folder. Name a file for the list of erasures.")


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
