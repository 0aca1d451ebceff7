"""Copying a key folder out, and merging a copy back in. A key that either has destroyed stays destroyed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError
from memdesk_store.storage.host.files import make_private_folder, overwrite_private, replace_private
from memdesk_store.storage.keys.folder import FILES, OPTIONAL_FILES, SLOT_BYTES, TOMBSTONE
from memdesk_store.storage.keys.interface import ErasureEntry, KeyStore
from memdesk_store.storage.keys.journal import Journal

MISSING = bytes(SLOT_BYTES)
_UNITED = ("receipts.jsonl", "backups.jsonl", *OPTIONAL_FILES)


def copy_out(live: Path, destination: Path) -> None:
    """Copy the key folder `live` to `destination`. The caller holds the write lock."""
    make_private_folder(destination)
    for name in FILES:
        replace_private(destination / name, read_file(live, name))


def read_file(folder: Path, name: str) -> bytes:
    """The content of one of a key folder's files. An optional file that is missing is empty."""
    return _bytes(folder / name) if name in OPTIONAL_FILES else (folder / name).read_bytes()


def erasure_list(keys: KeyStore) -> bytes:
    """The list of erasures as JSON, which a restore needs if the live keys are lost. It has no secret."""
    return canonical({"store": keys.identity.name, "erasures": [vars(entry) for entry in keys.erasures()]})


def read_erasure_list(path: Path, store: str) -> list[ErasureEntry]:
    """Read a file that `erasure_list` gave. Raises `InputError` if it is not the list of this `store`."""
    try:
        listed = json.loads(path.read_bytes())
        owner, entries = listed["store"], [ErasureEntry.parse(entry) for entry in listed["erasures"]]
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is not a list of erasures from `memdesk backup --erasures`.") from None
    if owner != store:
        raise InputError(f"{path} lists the erasures of another store.")
    return entries


def merge_in(copy: Path, live: Path, later: Sequence[ErasureEntry]) -> None:
    """Restore missing keys from the key folder `copy`, then destroy every key that an erasure names."""
    folders = (live, copy)
    known = [entry for folder in folders for entry in _journal(folder / "erasures.jsonl")]
    check_mergeable(copy, stored_slots(live / "slots"), _journal(live / "erasures.jsonl"), later)
    # The live entries stay where they are, so that a crash while the list is rewritten loses none.
    erasures = {entry.id: entry for entry in (*known, *later)}.values()
    slots = [
        _better(*pair) for pair in zip_longest(*(_slots(f / "slots") for f in folders), fillvalue=MISSING)
    ]
    for slot in (slot for entry in erasures for slot in entry.slots):
        slots += [TOMBSTONE] * (slot + 1 - len(slots))  # numbers that the lost keys had used stay used
        slots[slot] = TOMBSTONE
    merged = {
        "slots": b"".join(slots),
        "erasures.jsonl": lines(canonical(vars(entry)) for entry in erasures),
        **{name: _union(live / name, copy / name) for name in _UNITED},
        "checkpoint": _bytes(live / "checkpoint") or _bytes(copy / "checkpoint"),
        "identity.json": _bytes(copy / "identity.json"),
    }
    for name in FILES:
        if (live / name).exists():
            overwrite_private(live / name, merged[name])
        else:
            replace_private(live / name, merged[name])


def check_mergeable(
    copy: Path,
    live: Iterable[tuple[int, bytes | None]],
    known: Sequence[ErasureEntry],
    later: Sequence[ErasureEntry],
) -> None:
    """Raise `InputError` if the live keys and the copy have different keys under one slot number.

    After a restore, new keys reuse the numbers of those that were lost. A newer copy or list of erasures
    means other keys by these numbers, and merging it would destroy the wrong ones.
    """
    copied, applied = _bytes(copy / "slots"), {entry.id for entry in known}
    doomed = {slot for entry in later if entry.id not in applied for slot in entry.slots}
    for number, key in live:
        theirs = copied[number * SLOT_BYTES : (number + 1) * SLOT_BYTES]
        clashes = theirs not in (key, TOMBSTONE, MISSING) if len(theirs) == SLOT_BYTES else number in doomed
        if key and clashes:
            raise InputError(
                f"Key {number} of the live keys is not the one that this backup means. It is damaged, or was "
                "made after an earlier restore. Nothing was changed; restore into an empty place instead."
            )


def stored_slots(path: Path) -> Iterator[tuple[int, bytes | None]]:
    """Each slot number in a `slots` file, with its key or None for a tombstone. Missing keys are left out."""
    for number, key in enumerate(_slots(path)):
        if key != MISSING:
            yield number, None if key == TOMBSTONE else key


def _better(live: bytes, copied: bytes) -> bytes:
    return TOMBSTONE if TOMBSTONE in (live, copied) else copied if live == MISSING else live


def _slots(path: Path) -> Iterator[bytes]:
    data = _bytes(path)
    return (data[start : start + SLOT_BYTES] for start in range(0, len(data) - SLOT_BYTES + 1, SLOT_BYTES))


def _journal(path: Path) -> list[ErasureEntry]:
    return Journal(path, ErasureEntry.parse).read() if path.exists() else []


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def _union(*journals: Path) -> bytes:
    return lines(dict.fromkeys(line for path in journals for line in _bytes(path).split(b"\n")[:-1]))


def lines(entries: Iterable[bytes]) -> bytes:
    """The entries as the content of a journal file, one on each line."""
    return b"".join(line + b"\n" for line in entries)
