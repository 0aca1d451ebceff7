"""What is kept in memory: by a transaction while it lasts, and by a process between operations.

All of it can be read or built again from the store.
"""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from memdesk_store.storage.db.tables import ActorRow, Logged, NameRow, OwnerRow, RunRow, StepRow
from memdesk_store.storage.log.merkle import Frontier
from memdesk_store.storage.records import Move, NameContent, Record, RunContent
from memdesk_store.text.flags import similarity_index
from memdesk_store.text.search_index import SearchIndexCache

RowKey = tuple[type[Logged], str]
"""A row's table and id."""

_MOST_KEPT = 200  # rows and hashes; a write that read more is no ordinary one, and leaves nothing


@dataclass
class TransactionCache:
    """What one transaction has read or worked out."""

    rows: dict[RowKey, Logged] = field(default_factory=dict)
    records: dict[str, Record | None] = field(default_factory=dict)  # by id; None if it is erased
    hashes: dict[str, str] = field(default_factory=dict)  # the results of `lookup`
    policies: dict[str, str] = field(default_factory=dict)  # the text of the one in force, by tenant
    steps: dict[str, list[StepRow]] = field(default_factory=dict)  # in order, by run
    moves: dict[str, list[Move]] = field(default_factory=dict)  # of folders, by tenant


@dataclass(frozen=True)
class WriteCache:
    """What a write leaves for the process's next one, which uses it only if the log has not moved since."""

    log: Frontier  # as that write left it
    cache: TransactionCache

    @classmethod
    def after(cls, log: Frontier, used: TransactionCache) -> "WriteCache | None":
        """Keep the run, subject, actor and policy. A memory's text is never kept, but unsealed afresh."""
        if len(used.rows) + len(used.hashes) >= _MOST_KEPT:
            return None
        rows = {key: row for key, row in used.rows.items() if key[0] in (ActorRow, NameRow, OwnerRow, RunRow)}
        records: dict[str, Record | None] = {
            record_id: record
            for record_id, record in used.records.items()
            if isinstance(record, NameContent)
            or (isinstance(record, RunContent) and (RunRow, record_id) in rows)
        }
        return cls(log, TransactionCache(rows, records, used.hashes, used.policies))


@dataclass
class ScopeTexts:
    """The texts of one scope, for finding those that a new one repeats or contradicts."""

    index: "similarity_index.SimilarityIndex" = field(
        default_factory=lambda: similarity_index.SimilarityIndex()
    )
    versions: dict[str, list[str]] = field(default_factory=dict)  # those that are indexed, by memory
    position: int = -1  # the last event that the index reflects
    unread: int | None = None  # memories that were last written up to this event are not in it yet


@dataclass
class MentionScan:
    """Where an erasure's search found something, so that the same search need not read every record again."""

    position: int  # the last event that the search covered
    records: list[str] = field(default_factory=list)
    # The paths of imports, each with one record that came from there.
    roots: dict[str, str] = field(default_factory=dict)


@dataclass
class Caches:
    """What a process keeps of one store."""

    folder: Path  # where large search indexes are kept between processes, sealed
    indexes: SearchIndexCache = field(default_factory=SearchIndexCache)  # for recall
    # For the reviewers' search. Apart, so that it holds up no recall; and larger, as it needs them all.
    shards: SearchIndexCache = field(default_factory=lambda: SearchIndexCache(most=2_000_000))
    # Threads share this dictionary, so it is replaced and never changed.
    scans: dict[Hashable, MentionScan] = field(default_factory=dict)
    # Likewise. By model, the vector of each passage that the last search for paraphrases compared.
    passage_vectors: dict[str, dict[str, bytes]] = field(default_factory=dict)

    # These are used only under the write lock.
    last_write: WriteCache | None = None
    scope_texts: OrderedDict[str, ScopeTexts] = field(default_factory=OrderedDict)  # least recent first
    scope_text_count: int = 0  # the memories in them all

    def forget_from(self, seq: int) -> None:
        """Forget whatever reflects this event or a later one, which a failed write never logged."""
        self.clear()

    def clear(self) -> None:
        """Forget everything, as after a restore."""
        self.indexes.clear()
        self.shards.clear()
        self.scans = {}
        self.passage_vectors = {}
        self.last_write = None
        self.scope_texts.clear()
        self.scope_text_count = 0
