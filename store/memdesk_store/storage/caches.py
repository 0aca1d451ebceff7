"""What is kept in memory: by a transaction while it lasts, and by a process between operations.

All of it can be read or built again from the store.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memdesk_store.storage.db.tables import ActorRow, Logged, NameRow, OwnerRow, RunRow, StepRow, TokenRow
from memdesk_store.storage.index_cache import IndexCache
from memdesk_store.storage.log.merkle import Frontier
from memdesk_store.storage.records import Move, NameContent, Record
from memdesk_store.text.flags import similarity_index
from memdesk_store.text.search_index import SearchIndex

MOST_INDEXES = 2_000  # of each kind
_MOST_ROWS, _MOST_HASHES = 200, 10_000  # that one write leaves to the next
_LASTING = (ActorRow, NameRow, OwnerRow, RunRow, TokenRow)


@dataclass
class Hashes:
    """Keyed hashes, by what they are of. They stay true, but that may be a name, so an erasure drops them."""

    lookups: dict[str, str] = field(default_factory=dict)
    visible: dict[tuple[str, ...], list[str]] = field(default_factory=dict)  # see `scopes.visible_to`

    def clear(self) -> None:
        """Forget them all."""
        self.lookups.clear()
        self.visible.clear()


@dataclass
class TransactionCache:
    """What one transaction has read or worked out."""

    rows: defaultdict[type[Logged], dict[str, Logged]] = field(default_factory=lambda: defaultdict(dict))
    records: dict[str, Record | None] = field(default_factory=dict)  # by id; None if it is erased
    hashes: Hashes = field(default_factory=Hashes)
    owners: dict[str, str] = field(default_factory=dict)  # the hash of each one's key
    policies: dict[str, str] = field(default_factory=dict)  # the text of the one in force, by tenant
    moves: dict[str, list[Move]] = field(default_factory=dict)  # of folders, by tenant
    steps: dict[str, list[StepRow]] = field(default_factory=dict)  # in order, by run

    def lasting(self) -> "TransactionCache":
        """Return a copy with the runs, subjects, actors, tokens and policy, and without any memory's text."""
        left = TransactionCache(hashes=self.hashes if len(self.hashes.lookups) <= _MOST_HASHES else Hashes())
        if sum(len(self.rows[table]) for table in _LASTING) <= _MOST_ROWS:
            left.rows.update((table, self.rows[table].copy()) for table in _LASTING)
            runs = left.rows[RunRow]
            left.records = {i: r for i, r in self.records.items() if i in runs or type(r) is NameContent}
            left.owners, left.policies, left.moves = self.owners, self.policies, self.moves
        return left

    def copy(self) -> "TransactionCache":
        """Return a cache that starts with the same. It shares the hashes, which any thread may add to."""
        parts = {name: part.copy() for name, part in vars(self).items() if name != "hashes"}
        parts["rows"].update({table: rows.copy() for table, rows in parts["rows"].items()})
        return TransactionCache(**parts, hashes=self.hashes)


class LastWrite(NamedTuple):
    """What a write leaves for the process's next one, which uses it only if the log has not moved since."""

    log: Frontier
    cache: TransactionCache


@dataclass
class ScopeTexts:
    """The texts of one scope, for finding those that a new one repeats or contradicts."""

    index: "similarity_index.SimilarityIndex" = field(
        default_factory=lambda: similarity_index.SimilarityIndex()
    )
    versions: dict[str, list[str]] = field(default_factory=dict)  # those that are indexed, by memory
    position: int = -1  # the last event that the index reflects
    newest: int = -1  # the event of its newest row, which a write may have indexed before logging that
    unread: int | None = None  # memories that were last written up to this event are not in it yet

    @property
    def weight(self) -> int:
        """How many memories it has."""
        return len(self.versions)

    def start_afresh(self, unread: int | None = None) -> None:
        """Empty it."""
        vars(self).update(vars(ScopeTexts(unread=unread)))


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
    indexes: IndexCache[SearchIndex] = field(  # for recall
        default_factory=lambda: IndexCache(SearchIndex, most=MOST_INDEXES, most_weight=200_000)
    )
    # For the reviewers' search. Apart, so that it holds up no recall; and larger, as it needs them all.
    shards: IndexCache[SearchIndex] = field(
        default_factory=lambda: IndexCache(SearchIndex, most=MOST_INDEXES, most_weight=2_000_000)
    )
    # Threads share this dictionary, so it is replaced and never changed.
    scans: dict[Hashable, MentionScan] = field(default_factory=dict)
    # Likewise. By model, the vector of each passage that the last search for paraphrases compared.
    passage_vectors: dict[str, dict[str, bytes]] = field(default_factory=dict)

    scope_texts: IndexCache[ScopeTexts] = field(
        default_factory=lambda: IndexCache(ScopeTexts, most=MOST_INDEXES, most_weight=150_000)
    )
    last_write: LastWrite | None = None

    def forget_from(self, seq: int) -> None:
        """Forget whatever reflects this event or a later one, which a failed write never logged."""
        self.indexes.discard(lambda index: index.position >= seq)
        self.shards.discard(lambda index: index.position >= seq)
        self.scope_texts.discard(lambda texts: max(texts.position, texts.newest) >= seq)
        self.scans = {}
        self.last_write = None

    def clear(self) -> None:
        """Forget everything, as after a restore."""
        self.indexes.clear()
        self.shards.clear()
        self.scans = {}
        self.passage_vectors = {}
        self.last_write = None
        self.scope_texts.clear()
