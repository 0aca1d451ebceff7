"""A checkpoint that stops all writing while a store moves.

It has the log's size and root under an origin of its own. No data continues it, so keys that hold it as
their newest checkpoint refuse every write, in every process.
"""

from dataclasses import replace
from hashlib import sha256

from memdesk_store.log.checkpoint import Signer

_MARK = "/moving-"


def fence_at(signer: Signer, note: str, destination: str) -> str:
    origin = f"{signer.public.name}{_MARK}{sha256(destination.encode()).hexdigest()[:16]}"
    return signer.sign(replace(signer.public.open(note), origin=origin))


def is_fence(note: str | None) -> bool:
    return _MARK in (note or "").partition("\n")[0]
