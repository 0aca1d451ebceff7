"""Checking an exported log with nothing but a public key."""

import json
from collections.abc import Iterable

from memdesk_store.errors import VerificationError
from memdesk_store.log.checkpoint import Checkpoint, PublicKey, as_saved, from_base64
from memdesk_store.log.merkle import Frontier, leaf_hash


def verify_log(lines: Iterable[str], key: str, *, checkpoint: str | None = None) -> int:
    """Check the lines that `memdesk log --format leaves` wrote. Returns the number of events.

    With a `checkpoint` that was kept earlier, also check that the log begins with the one it describes.
    """
    public, frontier = PublicKey.parse(key), Frontier()
    kept = public.open(as_saved(checkpoint)) if checkpoint is not None else None
    head = None
    for number, line in enumerate(lines, 1):
        try:
            match json.loads(line) if line.strip() else None:
                case None:
                    continue
                case {"leaf": str(leaf)} if head is None:
                    frontier.append(leaf_hash(leaf.encode()))
                case {"hash": str(hashed)} if head is None:
                    frontier.append(from_base64(hashed))
                case {"checkpoint": str(note)} if head is None:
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
    return frontier.size


def check_passes(frontier: Frontier, kept: Checkpoint | None) -> None:
    """Call after each leaf."""
    if kept and frontier.size == kept.size and frontier.root() != kept.root:
        raise VerificationError(
            f"The log does not extend the checkpoint: its first {kept.size} events differ. "
            "It was rewritten, or restored from a backup that is older than the checkpoint."
        )


def check_reaches(frontier: Frontier, kept: Checkpoint | None) -> None:
    """Call after the last leaf."""
    if kept and frontier.size < kept.size:
        raise VerificationError(
            f"The log does not extend the checkpoint: it has {frontier.size} events, but had {kept.size}. "
            "It was cut short, or restored from a backup that is older than the checkpoint."
        )
