"""Consolidation, with an eye on the folders whose index is too long to load."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from memdesk_store.advice import consolidation
from memdesk_store.advice.consolidation import Consolidation
from memdesk_store.connectors.folders import index, stored
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


def consolidate(caller: Caller, memories: Sequence[str] = (), *, subject: str | None = None) -> Consolidation:
    """Have the model propose one text in place of the named memories, or of each group that overlaps or is
    long.

    Each memory of a folder takes a line of its index, so under an overfull one less overlap is enough.
    """
    caller.require("reviewer")
    with caller.reading() as tx:
        crowded = set() if memories else set(_crowded(tx))
    return consolidation.consolidate(caller, memories, subject=subject, crowded=crowded)


def _crowded(tx: ReadTransaction) -> Iterator[str]:
    for folder in stored.folders(tx, [stored.CLAUDE_CODE]):
        with suppress(InputError, OSError):  # the folder's own page says that its index cannot be read
            if index.health(folder.path).past_limit:
                yield from (version for memory in folder.memories for version in memory.in_use)
