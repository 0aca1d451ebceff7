"""The card on which a memory is read and decided, in the inbox and on its own page."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memdesk_store.core.errors import MemdeskError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.views import Memory, MemoryHistory
from memdesk_store.memory import browse
from memdesk_store.storage.store import Caller
from memdesk_web import paging


@dataclass(frozen=True)
class Attempt:
    """An edit or decision in progress. After an error, it holds what the reviewer typed, to show again."""

    editing: bool = False
    error: MemdeskError | None = None
    draft: str | None = None
    typed: Mapping[str, str] = field(default_factory=dict)  # the form's other fields, by name


def current(caller: Caller, ref: str) -> MemoryHistory:
    """The version that the next decision would be about: the waiting one, if there is one."""
    memory = browse.show(caller, Ref.parse(ref).id, limit=paging.RECENT)
    waiting = memory.pending_version
    return browse.show(caller, version_id(memory.id, waiting), limit=paging.RECENT) if waiting else memory


def ending(memory: Memory) -> int | None:
    """When a memory's snooze or life ends, as a timestamp for the address of the page that says so."""
    moment = memory.proposal.snoozed_until if memory.proposal else memory.expires_at
    return int(moment.timestamp()) if moment else None
