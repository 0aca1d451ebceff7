"""The `expiration_date` tag, by which a writer proposes when a memory is to expire.

It takes effect when its version is approved. An expiry that a reviewer has set stays as it is.
"""

from contextlib import suppress
from datetime import UTC, date, datetime, time

from memdesk_store.core.ids import version_id
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction


def is_the_writers(tx: ReadTransaction, memory: MemoryRow) -> bool:
    """Return whether a memory expires as its live version's tag says, or has neither an expiry nor a tag."""
    return memory.expires_at == (_end(tx, version_id(memory.id, memory.live)) if memory.live else None)


def once_approved(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> datetime | None:
    """Return when a memory expires if this version becomes live."""
    return _end(tx, version.id) if is_the_writers(tx, memory) else memory.expires_at


def _end(tx: ReadTransaction, version: str) -> datetime | None:
    content = tx.read(MemoryContent, version)
    if content and (day := content.tags.get("expiration_date")):
        with suppress(ValueError):
            return datetime.combine(date.fromisoformat(day), time(23, 59, 59), UTC)
    return None
