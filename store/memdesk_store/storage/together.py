"""Several of an agent's operations in one commit."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import WriteTransaction


@dataclass(frozen=True, kw_only=True)
class Together(Caller):
    """A caller whose writes all go into one open transaction."""

    tx: WriteTransaction

    def writing(self, *, shared: bool = False) -> AbstractContextManager[WriteTransaction]:
        """Join the open write, which commits when its own block ends."""
        return nullcontext(self.tx)


@contextmanager
def recording_together(caller: Caller) -> Iterator[Together]:
    """Yield a caller whose operations are all committed at the end of the block, or none of them.

    The block holds the write lock, so call no model in it. Catch no error in it either: an operation that
    fails may have written a part of its work.
    """
    with caller.recording() as tx:
        yield Together(**vars(caller), tx=tx)
