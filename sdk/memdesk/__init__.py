"""Review, audit and provably erase what AI agents remember.

The names in `__all__` are Memdesk's whole Python interface. The `memdesk_*` packages are internal.
"""

from typing import TYPE_CHECKING

from memdesk_store.core.errors import (
    ConflictError,
    InputError,
    MemdeskError,
    NotFoundError,
    RefusedError,
    StorageError,
    VerificationError,
)
from memdesk_store.core.lazy import export_on_use

if TYPE_CHECKING:
    from memdesk._async import AsyncDesk, AsyncRun
    from memdesk._desk import Desk
    from memdesk._run import Run
    from memdesk_store.core.views import Event, Memory, MemoryHistory
    from memdesk_store.privacy.erasure.verifier import verify_receipt
    from memdesk_store.privacy.erasure.views import Preview, Receipt, Request
    from memdesk_store.recall.views import Hit, Recall
    from memdesk_store.text.models import ModelWarning
    from memdesk_store.tracing.audit.offline import verify_log
    from memdesk_store.tracing.replay.agents import Replay
    from memdesk_store.tracing.views import Impact, RunSummary, RunTrace, Step, Why

export_on_use(
    __name__,
    {
        "memdesk._async": ("AsyncDesk", "AsyncRun"),
        "memdesk._desk": ("Desk",),
        "memdesk._run": ("Run",),
        "memdesk_store.core.views": ("Event", "Memory", "MemoryHistory"),
        "memdesk_store.privacy.erasure.verifier": ("verify_receipt",),
        "memdesk_store.privacy.erasure.views": ("Preview", "Receipt", "Request"),
        "memdesk_store.recall.views": ("Hit", "Recall"),
        "memdesk_store.text.models": ("ModelWarning",),
        "memdesk_store.tracing.audit.offline": ("verify_log",),
        "memdesk_store.tracing.replay.agents": ("Replay",),
        "memdesk_store.tracing.views": ("Impact", "RunSummary", "RunTrace", "Step", "Why"),
    },
)
del TYPE_CHECKING, export_on_use

__all__ = [
    "AsyncDesk",
    "AsyncRun",
    "ConflictError",
    "Desk",
    "Event",
    "Hit",
    "Impact",
    "InputError",
    "MemdeskError",
    "Memory",
    "MemoryHistory",
    "ModelWarning",
    "NotFoundError",
    "Preview",
    "Recall",
    "Receipt",
    "RefusedError",
    "Replay",
    "Request",
    "Run",
    "RunSummary",
    "RunTrace",
    "Step",
    "StorageError",
    "VerificationError",
    "Why",
    "verify_log",
    "verify_receipt",
]
