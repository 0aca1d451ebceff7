"""Rotating the master key, which makes the key database's old pages, log and backups useless."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from memdesk_store.db.tables import EventRow
from memdesk_store.errors import InputError
from memdesk_store.store import Caller

if TYPE_CHECKING:
    from memdesk_store.keys.database import KeyDatabase


@dataclass(frozen=True)
class Rotated:
    master_key: str
    retired: str


def rotate(caller: Caller) -> Rotated:
    caller.require()
    if caller.store.home.keys_address is None:
        raise InputError("Only keys in a database have a master key. These are in a folder.")
    keys = cast("KeyDatabase", caller.store.keys)
    with caller.administering() as tx:
        logged = tx.where(EventRow, EventRow.action == "keys.rotated")
        retired = next(iter(keys.retired()[-1:]), None)
        # Otherwise the last rotation was interrupted before its event, and that is all that is left to do.
        if retired is None or any(f'"retired":"{retired}"' in str(event.detail) for event in logged):
            retired = keys.rotate()
        done = Rotated(keys.master_key(), retired)
        tx.log("keys.rotated", detail=vars(done))
    return done
