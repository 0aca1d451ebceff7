"""Which reviewer has which proposal open. It is advice: it decides nothing, and is not in the log.

Each reviewer has one small file, so that all processes on a machine see each other without the write lock.
"""

import json
from base64 import urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from memdesk_store.memory import browse
from memdesk_store.storage.host.files import replacing
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

LASTS = 30  # seconds after the last sign of life


@dataclass(frozen=True)
class Viewer:
    """Another reviewer, and the memory that they have open."""

    name: str
    memory_id: str


def others(caller: Caller) -> list[Viewer]:
    """List the other reviewers who have a memory open."""
    with caller.reading() as tx:
        own, cipher, found = _file(caller, tx), _cipher(tx), []
        for file in own.parent.glob("*") if own.parent.is_dir() else ():
            # A file that is too old, half written or another tenant's does not open.
            with suppress(OSError, InvalidToken):
                if file != own:
                    note = cipher.decrypt_at_time(file.read_bytes(), LASTS, int(tx.now.timestamp()))
                    found.append(Viewer(*json.loads(note)))
        return sorted(found, key=lambda viewer: viewer.name)


def look_at(caller: Caller, memory: str | None = None) -> list[Viewer]:
    """Say which memory the caller has open, or that they have none, and list the others.

    An auditor decides nothing, and so is never listed.
    """
    with caller.reading() as tx, suppress(OSError):  # advice is not worth an error
        own = _file(caller, tx)
        if memory is None:
            own.unlink(missing_ok=True)
        elif caller.access != "auditor":
            note = json.dumps([caller.actor.name, browse.find(tx, memory).id]).encode()
            own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(own, None, durable=False) as draft:
                draft.write_bytes(_cipher(tx).encrypt_at_time(note, int(tx.now.timestamp())))
    return others(caller)


def by_memory(viewers: list[Viewer]) -> dict[str, list[str]]:
    """Return the viewers' names under the id of the memory that they have open."""
    names: dict[str, list[str]] = {}
    for viewer in viewers:
        names.setdefault(viewer.memory_id, []).append(viewer.name)
    return names


def _file(caller: Caller, tx: ReadTransaction) -> Path:
    return caller.store.home.data / "reviewers" / tx.actor_id(caller.actor)


def _cipher(tx: ReadTransaction) -> Fernet:
    """No name is on disk in the clear."""
    return Fernet(urlsafe_b64encode(sha256(tx.lookup("presence").encode()).digest()))
