"""Copying a key database to a key folder and back. A backup is a folder, wherever the live keys are."""

import json
from collections.abc import Sequence
from pathlib import Path

from memdesk_store.core.canonical import canonical
from memdesk_store.storage.host.files import make_private_folder, replace_private
from memdesk_store.storage.keys.copies import check_mergeable, lines, read_file, stored_slots
from memdesk_store.storage.keys.database import KeyDatabase
from memdesk_store.storage.keys.folder import FILES, SLOT_BYTES, TOMBSTONE
from memdesk_store.storage.keys.interface import ErasureEntry


def copy_out(live: KeyDatabase, destination: Path) -> None:
    """Write the keys to `destination` as a key folder, no longer wrapped under the master key."""
    slots = bytearray(live.size() * SLOT_BYTES)
    for number, key in live.slots():
        slots[number * SLOT_BYTES : (number + 1) * SLOT_BYTES] = key or TOMBSTONE
    contents = {f"{name}.jsonl": lines(entries) for name, entries in _journals(live).items()} | {
        "slots": bytes(slots),
        "checkpoint": (live.newest_checkpoint() or "").encode(),
        "identity.json": live.stored_identity(),
    }
    make_private_folder(destination)
    for name in FILES:
        replace_private(destination / name, contents[name])


def merge_in(copy: Path, live: KeyDatabase, later: Sequence[ErasureEntry]) -> None:
    """Restore missing keys from the key folder `copy`, then destroy every key that an erasure names."""
    with live.changing() as connection:
        check_mergeable(copy, live.slots(), live.erasures(), later)
        live.put(stored_slots(copy / "slots"))
        size = (copy / "slots").stat().st_size // SLOT_BYTES
        connection.execute("UPDATE key_state SET size = greatest(size, %s)", [size])
        for name, known in _journals(live).items():
            offered = read_file(copy, f"{name}.jsonl").split(b"\n")[:-1]
            if name == "erasures":
                offered += [canonical(vars(entry)) for entry in later]
            seen = set(known)
            for line in dict.fromkeys(offered):
                if line not in seen:
                    live.append(name, json.loads(line))
        live.destroy(slot for entry in live.erasures() for slot in entry.slots)
        note = (copy / "checkpoint").read_bytes().rstrip(b"\0").decode(errors="replace")
        live.keep_checkpoint(live.newest_checkpoint() or note, durably=True)


def _journals(keys: KeyDatabase) -> dict[str, list[bytes]]:
    return {
        "erasures": [canonical(vars(entry)) for entry in keys.erasures()],
        "receipts": [canonical(receipt) for receipt in keys.receipts()],
        "orders": [canonical(vars(order)) for order in keys.orders()],
        "restores": [canonical(vars(entry)) for entry in keys.restores()],
        "backups": [canonical(moment) for moment in keys.backups()],
    }
