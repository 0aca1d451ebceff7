"""Checking an exported log with nothing but a public key."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from memdesk_store.core.errors import VerificationError
from memdesk_store.storage.log.checkpoint import Checkpoint, PublicKey, as_saved, from_base64
from memdesk_store.storage.log.merkle import HASH_BYTES, Frontier, leaf_hash


@dataclass(frozen=True)
class CheckedLog:
    events: int
    hidden: int  # given by their hash alone, as other tenants' events are


def verify_log(lines: Iterable[str], key: str, *, checkpoint: str | None = None) -> int:
    """Check the lines that `memdesk log --format leaves` wrote. Returns the number of events.

    With a `checkpoint` that was kept earlier, also check that the log begins with the one it describes.
    """
    return check_log(lines, key, checkpoint=checkpoint).events


def check_log(lines: Iterable[str], key: str, *, checkpoint: str | None = None) -> CheckedLog:
    """Do what `verify_log` does, and also return how many events were given only by their hash."""
    public, frontier = PublicKey.parse(key), Frontier()
    kept = public.open(as_saved(checkpoint)) if checkpoint is not None else None
    head, hidden = None, 0
    for number, line in enumerate(lines, 1):
        try:
            match json.loads(line) if line.strip() else None:
                case None:
                    continue
                case {"leaf": str(leaf), **more} if head is None and not more:
                    frontier.append(leaf_hash(leaf.encode()))
                case {"hash": str(hashed), **more} if head is None and not more:
                    frontier.append(_hash(hashed))
                    hidden += 1
                case {"checkpoint": str(note), **more} if head is None and not more:
                    head = public.open(note)
                case _:
                    raise ValueError("expected a leaf, or one last checkpoint")
        except (ValueError, RecursionError) as error:
            raise VerificationError(f"Line {number} is not part of an exported log: {error}.") from None
        check_passes(frontier, kept)
    if head is None:
        raise VerificationError("The exported log does not end with a checkpoint, so it was cut short.")
    if (head.size, head.root) != (frontier.size, frontier.root()):
        raise VerificationError(f"These {frontier.size} events are not the {head.size} that were signed.")
    check_reaches(frontier, kept)
    return CheckedLog(frontier.size, hidden)


def _hash(written: str) -> bytes:
    hashed = from_base64(written)
    if len(hashed) != HASH_BYTES:
        raise ValueError(f"a hash has {HASH_BYTES} bytes")
    return hashed


def check_passes(frontier: Frontier, kept: Checkpoint | None) -> None:
    """Raise if the log has reached the kept checkpoint's size with another root. Call after each leaf."""
    if kept and frontier.size == kept.size and frontier.root() != kept.root:
        raise VerificationError(
            f"The log does not extend the checkpoint: its first {kept.size} events differ. "
            "It was rewritten, or restored from a backup that is older than the checkpoint."
        )


def check_reaches(frontier: Frontier, kept: Checkpoint | None) -> None:
    """Raise if the log is shorter than the kept checkpoint. Call after the last leaf."""
    if kept and frontier.size < kept.size:
        raise VerificationError(
            f"The log does not extend the checkpoint: it has {frontier.size} events, but had {kept.size}. "
            "It was cut short, or restored from a backup that is older than the checkpoint."
        )
