"""What the shell offers after Tab. It gets ids and fixed words, and never stored text."""

import os
from collections.abc import Callable, Sequence

from memdesk_store.core.errors import MemdeskError

_OFFERED = 100


def words(choices: Sequence[str]) -> Callable[[], list[str]]:
    return lambda: list(choices)


def memories() -> list[str]:
    """The ids of pending memories and of the newest ones. Completing never creates a store."""
    from memdesk import Desk
    from memdesk_store.storage.host.home import Home

    try:
        if not (os.environ.get("MEMDESK_URL") or Home.locate().may_hold_a_store()):
            return []
        with Desk(read_only=True, timeout=2) as desk:
            waiting = {memory.id: memory.ref for memory in desk.inbox(limit=_OFFERED)}
            return [*waiting.values(), *(m.id for m in desk.list(limit=_OFFERED) if m.id not in waiting)]
    except MemdeskError:
        return []
