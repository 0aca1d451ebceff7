"""Rotating the master key, which makes the key database's old pages, log and backups useless."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from memdesk_store.core.errors import InputError
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

if TYPE_CHECKING:
    from memdesk_store.storage.keys.database import KeyDatabase


@dataclass(frozen=True)
class Rotated:
    """The names of the new master key and of the one that it replaced."""

    master_key: str
    retired: str


def rotate(caller: Caller) -> Rotated:
    """Wrap the keys under the newest master key, and log that. Refuses keys that are in a folder."""
    caller.require()
    if caller.store.home.keys_address is None:
        raise InputError("Only keys in a database have a master key. These are in a folder.")
    keys = cast("KeyDatabase", caller.store.keys)
    with caller.administering() as tx:
        done = _unlogged(tx, keys)
        if done:
            tx.log("keys.rotated", detail=vars(done))
        if done is None or keys.has_a_newer_master():
            retired = keys.rotate()
            done = Rotated(keys.master_key(), retired)
            tx.log("keys.rotated", detail=vars(done))
    return done


def _unlogged(tx: ReadTransaction, keys: "KeyDatabase") -> Rotated | None:
    """Return the last rotation if the log lacks it: it was interrupted, or older data was restored."""
    events = tx.where(EventRow, EventRow.action == "keys.rotated")
    logged = {json.loads(str(event.detail))["retired"] for event in events}
    retired = keys.retired()
    return Rotated(keys.master_key(), retired[-1]) if retired and retired[-1] not in logged else None
