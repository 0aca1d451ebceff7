"""How long the wordings of an erased memory were, so that sync can tell that its tool had changed it.

A record with an id keeps its locator whatever it says. Without this, text that was never imported would be
taken for the erased text, and overwritten.
"""

from collections.abc import Collection

from memdesk_store.memory import rewordings
from memdesk_store.privacy.erasure import ownership
from memdesk_store.storage.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy


def mark(tx: ReadTransaction, locator: str, part: str, wording: str) -> str:
    """Return a keyed hash of a wording's place and length. It confirms no guess at the words."""
    return tx.lookup("erased length", locator, part, len(tidy(wording)))


def of_records(tx: ReadTransaction, record_ids: Collection[str]) -> list[str]:
    """Return the marks of each text, description and index line that these versions' memories have had."""
    in_sources = (v for v in tx.having_any(VersionRow, "id", record_ids) if rewordings.is_in_source(tx, v))
    marks = set[str]()
    for version in tx.having_any(VersionRow, "memory", {version.memory for version in in_sources}):
        locator, record = tx.get(MemoryRow, version.memory).locator, tx.get(SealedRow, version.id)
        if locator and not record.erased and isinstance(content := ownership.read(tx, record), MemoryContent):
            said = (content.details or {}) | {"text": content.text}
            marks.update(mark(tx, locator, p, said[p]) for p in ("text", "description", "index") if p in said)
    return sorted(marks)
