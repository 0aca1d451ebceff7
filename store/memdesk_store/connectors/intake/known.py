"""Finding the memory that an earlier import made of a record."""

import sqlalchemy as sa

from memdesk_store.connectors.intake.job import Scratch
from memdesk_store.core.ids import version_id
from memdesk_store.memory import rewordings, sealed, subjects
from memdesk_store.storage.db.rows import BATCH, table_of
from memdesk_store.storage.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

_columns = table_of(MemoryRow).c
_CREATED_SINCE = (
    sa.select(_columns.id, _columns.subject, _columns.created_seq, _columns.latest)
    .where(_columns.locator == sa.bindparam("locator"), _columns.created_seq > sa.bindparam("seen"))
    .order_by(_columns.created_seq)
    .limit(BATCH)
)


class Known:
    """Finds imported memories by locator and text.

    The store keeps no hash of a text, so each import builds its own index, and adds to it the memories that
    other imports create meanwhile.
    """

    def __init__(self, tx: ReadTransaction, scratch: Scratch, format: str) -> None:
        self._tx, self._scratch, self._format = tx, scratch, format
        self._caught_up: set[str] = set()

    def find(self, locator: str, name: str | None, text: str | None) -> MemoryRow | None:
        """Return the memory at a locator about the subject `name`.

        For a record with no id, give its `text`.
        """
        tx = self._tx
        subject = subjects.find(tx, name) if name else None
        if text is not None:
            self._catch_up(locator)
        if name and not subject:
            return None
        if text is None:
            return next((m for m in tx.having(MemoryRow, "locator", locator) if m.subject == subject), None)
        memory_id = self._scratch.get("memory", locator, subject, text)
        if memory_id is None and self._format in rewordings.FORMATS:
            self._index_rewordings()
            memory_id = self._scratch.get("reworded", locator, subject, tidy(text))
        memory = tx.get(MemoryRow, memory_id) if memory_id else None
        return memory if memory and memory.locator else None

    def add(self, memory: MemoryRow, text: str) -> None:
        """Index the memory that was just made of a record with no id."""
        self._scratch.set("memory", memory.locator, memory.subject, text, to=memory.id)
        self._scratch.set("seen", memory.locator, to=memory.created_seq)

    def _index_rewordings(self) -> None:
        if self._scratch.is_new("rewordings"):
            for memory, locator, text in rewordings.of_format(self._tx, self._format):
                self._scratch.set("reworded", locator, memory.subject, text, to=memory.id)

    def _catch_up(self, locator: str) -> None:
        if locator in self._caught_up:
            return
        self._caught_up.add(locator)
        tx, seen = self._tx, self._scratch.get("seen", locator) or -1
        while fresh := tx.connection.execute(_CREATED_SINCE, {"locator": locator, "seen": seen}).all():
            # Every version, because write-back puts a reviewer's wording into the source.
            stored = [(row, version_id(row.id, n + 1)) for row in fresh for n in range(row.latest)]
            tx.preload(SealedRow, (version for _, version in stored))
            for row, version in stored:
                if text := sealed.memory_text(tx, version):
                    wording = text if version == version_id(row.id, 1) else tidy(text)
                    self._scratch.set("memory", locator, row.subject, wording, to=row.id)
            seen = fresh[-1].created_seq
            self._scratch.set("seen", locator, to=seen)
            if len(fresh) < BATCH:
                break
            tx.forget()


def imported_versions(tx: ReadTransaction, memory: MemoryRow) -> list[VersionRow]:
    """Return the versions that imports wrote, oldest first.

    A reviewer's edits are left out, so that a source is compared with what it said last time.
    """
    rows = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)
    return [version for version in rows if tx.actor(version.author).kind == "import"]
