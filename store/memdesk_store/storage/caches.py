"""What a process keeps in memory between operations. All of it can be built again from the store."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from memdesk_store.text.flags.similarity_index import SimilarityIndex
from memdesk_store.text.search_index import SearchIndexCache


@dataclass
class ScopeTexts:
    """The texts of one scope, for comparing a new one with."""

    index: SimilarityIndex = field(default_factory=SimilarityIndex)
    versions: dict[str, list[str]] = field(default_factory=dict)  # those that are indexed, by memory
    position: int = -1  # the last event that it reflects
    unread: int | None = None  # memories that were last written up to this event are not in it yet


@dataclass
class Scan:
    """Where a search for mentions need look again, for as long as the needles are the same."""

    position: int
    records: list[str] = field(default_factory=list)
    roots: dict[str, str] = field(
        default_factory=dict
    )  # the paths of imports, each with a record that has it


class Context(NamedTuple):
    """What the last write had looked up: its run, subject, actor and policy."""

    head: str  # the checkpoint that it left
    rows: dict[Any, Any]
    opened: dict[str, Any]
    hashes: dict[str, str]
    remembered: dict[tuple[str, str], Any]


@dataclass
class Caches:
    folder: Path  # where large shelves are kept between processes, sealed
    context: Context | None = None  # under the write lock
    indexes: SearchIndexCache = field(default_factory=SearchIndexCache)
    # Apart, so that a search holds up no recall; and kept whole, since each search needs them all.
    shards: SearchIndexCache = field(default_factory=lambda: SearchIndexCache(most=2_000_000))
    scope_texts: OrderedDict[str, ScopeTexts] = field(default_factory=OrderedDict)  # under the write lock
    neighbours: int = 0  # the memories in them all
    scans: dict[Hashable, Scan] = field(default_factory=dict)  # replaced, never changed: threads share it

    def clear(self) -> None:
        self.context = None
        self.indexes.clear()
        self.shards.clear()
        self.scope_texts.clear()
        self.neighbours = 0
        self.scans = {}
