"""Finding the memory that an earlier import made of a record."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from memdesk_store.connectors.intake.job import Scratch
from memdesk_store.memory import rewordings, sealed, subjects
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import BATCH, batches, table_of
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

_FEW = 10  # memories at one locator, which are read together with those at others
_columns = table_of(MemoryRow).c
_CREATED_SINCE = Prepared(
    sa.select(table_of(MemoryRow))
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
        self._at: dict[str, list[str]] = {}  # the ids of the memories at each locator that was looked up

    def preload(self, with_ids: Collection[str], without_ids: Collection[str]) -> None:
        """Look up the locators of a batch's records together, so that finding each costs no query."""
        tx = self._tx
        for locator in self._crowded(without_ids):
            self._catch_up(locator)
        sparse = set(without_ids) - self._caught_up
        whole = {*with_ids, *sparse}
        self._at |= {locator: [] for locator in whole}
        found = sorted(tx.having_any(MemoryRow, "locator", whole), key=lambda memory: memory.created_seq)
        for memory in found:
            self._at[str(memory.locator)].append(memory.id)
        self._index([memory for memory in found if memory.locator in sparse and self._is_unseen(memory)])
        self._caught_up |= sparse

    def has_read(self, locator: str) -> bool:
        """Return whether `at` can answer without a query."""
        return locator in self._at

    def at(self, locator: str) -> list[MemoryRow]:
        """Return the memories at a locator that is not crowded, whomever they are about."""
        if locator not in self._at:
            self.preload([locator], [])
        memories = [self._tx.get(MemoryRow, memory) for memory in self._at[locator]]
        return [memory for memory in memories if memory.locator == locator]

    def find(self, locator: str, name: str | None, text: str | None) -> MemoryRow | None:
        """Return the memory at a locator about the subject `name`.

        For a record with no id, give its `text`.
        """
        found = self.find_id(locator, name, text)
        memory = self._tx.get(MemoryRow, found) if found else None
        return memory if memory and memory.locator else None

    def find_id(self, locator: str, name: str | None, text: str | None) -> str | None:
        """Return the id of that memory, or of one that has since been replaced or erased."""
        tx = self._tx
        if text is not None:
            self._catch_up(locator)
        elif not self.at(locator):
            return None
        subject = subjects.find(tx, name) if name else None
        if name and not subject:
            return None
        if text is None:
            return next((m.id for m in self.at(locator) if m.subject == subject), None)
        memory_id: str | None = self._scratch.get("memory", locator, subject, text)
        if memory_id is None and self._format in rewordings.FORMATS:
            self._index_rewordings()
            memory_id = self._scratch.get("reworded", locator, subject, tidy(text))
        return memory_id

    def add(self, memory: MemoryRow, text: str | None) -> None:
        """Index a memory that was just made. For one of a record with no id, give its `text`."""
        if memory.locator in self._at:
            self._at[memory.locator].append(memory.id)
        if text is not None:
            self._scratch.set("memory", memory.locator, memory.subject, text, to=memory.id)
            self._scratch.set("seen", memory.locator, to=memory.created_seq)

    def _crowded(self, locators: Collection[str]) -> list[str]:
        """Those of the locators that have too many memories to read them all for each batch."""
        crowded = [locator for locator in locators if self._scratch.get("crowded", locator)]
        several = sa.select(_columns.locator).group_by(_columns.locator).having(sa.func.count() > _FEW)
        for some in batches(set(locators).difference(crowded)):
            for locator in self._tx.connection.scalars(several.where(_columns.locator.in_(some))):
                self._scratch.set("crowded", locator, to=1)
                crowded.append(locator)
        return crowded

    def _is_unseen(self, memory: MemoryRow) -> bool:
        return memory.created_seq > (self._scratch.get("seen", memory.locator) or -1)

    def _index_rewordings(self) -> None:
        if self._scratch.is_new("rewordings"):
            for memory, locator, text in rewordings.of_format(self._tx, self._format):
                self._scratch.set("reworded", locator, memory.subject, text, to=memory.id)

    def _catch_up(self, locator: str) -> None:
        if locator in self._caught_up:
            return
        self._caught_up.add(locator)
        tx, seen = self._tx, self._scratch.get("seen", locator) or -1
        while fresh := tx.query(MemoryRow, _CREATED_SINCE, locator=locator, seen=seen):
            self._index(fresh)
            seen = fresh[-1].created_seq
            if len(fresh) < BATCH:
                break
            tx.forget()

    def _index(self, memories: Sequence[MemoryColumns]) -> None:
        """Index memories, oldest first. Each version counts, since sync writes edits into the source."""
        self._tx.preload(
            SealedRow, (version for memory in memories for version in sealed.version_ids(memory))
        )
        for memory in memories:
            for place, version in enumerate(sealed.version_ids(memory)):
                if text := sealed.memory_text(self._tx, version):
                    wording = tidy(text) if place else text
                    self._scratch.set("memory", memory.locator, memory.subject, wording, to=memory.id)
            self._scratch.set("seen", memory.locator, to=memory.created_seq)


def imported_versions(tx: ReadTransaction, memory: MemoryRow) -> list[VersionRow]:
    """Return the versions that imports wrote, oldest first.

    A reviewer's edits are left out, so that a source is compared with what it said last time.
    """
    ids = sealed.version_ids(memory)
    tx.preload(VersionRow, ids)
    rows = [tx.get(VersionRow, version) for version in ids]
    return [version for version in rows if tx.actor(version.author).kind == "import"]
