"""Which entries a run can read, and which version of each it sees."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations
from typing import Literal, NamedTuple

from sqlmodel import col

from memdesk_store.connectors.entries import paths
from memdesk_store.core.ids import version_id
from memdesk_store.memory import runs, scopes, versions
from memdesk_store.recall.packing import recallable_text
from memdesk_store.storage.db.tables import MemoryRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import Condition, ReadTransaction

EntryLayer = Literal["session", "task", "long_term"]
ENTRY_LAYERS: tuple[EntryLayer, ...] = ("session", "task", "long_term")


class VisibleEntry(NamedTuple):
    """The version of an entry that a run sees. A draft is its own conversation's pending version."""

    memory: MemoryRow
    version: VersionRow
    is_draft: bool


@dataclass
class Visibility:
    """A run's view of its project's entries: its subject's own, and with `shared` those about nobody too."""

    tx: ReadTransaction
    run: RunRow
    shared: bool
    _free: set[tuple[EntryLayer, str]] = field(default_factory=set, init=False)

    def home(self, layer: EntryLayer) -> scopes.Labels:
        """Return the scope of a new entry."""
        return scopes.choose(self._labels, layer, list(self._required))

    def look_up(self, keys: Iterable[tuple[EntryLayer, str]]) -> None:
        """Find out in one query which of these keys are free, so that `under_key` need not ask for those."""
        locators = {key: self._locators(*key) for key in keys}
        taken = {row.locator for row in self.tx.having_any(MemoryRow, "locator", chain(*locators.values()))}
        self._free = {key for key in locators if taken.isdisjoint(locators[key])}

    def under_key(self, layer: EntryLayer, path: str) -> list[MemoryRow]:
        """Return the memories under one key, from every scope that the run can read."""
        if (layer, path) in self._free:
            return []
        found = self.tx.having_any(MemoryRow, "locator", self._locators(layer, path))
        return [row for row in found if self._path(row)]

    def under_prefix(self, layer: EntryLayer | None, prefix: Sequence[str]) -> list[list[MemoryRow]]:
        """Return the memories in and below a namespace, grouped by key.

        Keys are sealed, so this opens every keyed memory in scope.
        """
        tx = self.tx
        keyed: list[Condition] = [
            col(MemoryRow.scope).in_(self._scopes),
            col(MemoryRow.locator).is_not(None),
            col(MemoryRow.layer).in_([layer] if layer else ENTRY_LAYERS),
            col(MemoryRow.state).in_(["active", "pending", "quarantined"]),
        ]
        rows = tx.where(MemoryRow, *keyed)
        tx.preload(SealedRow, (version_id(row.id, row.current) for row in rows))
        found: dict[tuple[str, str], list[MemoryRow]] = {}
        for row in rows:
            if (path := self._path(row)) and paths.split(path)[0][: len(prefix)] == list(prefix):
                found.setdefault((row.layer, path), []).append(row)
        tx.preload(VersionRow, (version_id(row.id, row.current) for same in found.values() for row in same))
        return list(found.values())

    def seen(self, rows: Sequence[MemoryRow]) -> VisibleEntry | None:
        """Return what the run reads among the memories under one key. It may be a draft that deletes."""
        return self._best([*filter(None, map(self.draft, rows)), *filter(None, map(self._live, rows))])

    def live(self, rows: Sequence[MemoryRow]) -> VisibleEntry | None:
        """Return what the run would read among the memories under one key if it had no draft."""
        return self._best(list(filter(None, map(self._live, rows))))

    def draft(self, memory: MemoryRow) -> VisibleEntry | None:
        """Return the pending version if this conversation wrote it, for the same subject and token."""
        tx, own = self.tx, self.run
        version = versions.get(tx, memory, memory.pending) if memory.pending else None
        if not (version and version.run and versions.state_of(tx, memory, version) == "pending"):
            return None
        writer = tx.get(RunRow, version.run)
        is_own = (
            tx.actor(version.author).kind == "agent"
            and (writer.writer, writer.agent, writer.subject) == (own.writer, own.agent, own.subject)
            and runs.labels(tx, writer)["conversation"] == self._labels["conversation"]
        )
        return VisibleEntry(memory, version, True) if is_own else None

    def _live(self, memory: MemoryRow) -> VisibleEntry | None:
        if memory.live and recallable_text(self.tx, version_id(memory.id, memory.live), [memory.scope]):
            return VisibleEntry(memory, versions.get(self.tx, memory, memory.live), False)
        return None

    def _best(self, found: list[VisibleEntry]) -> VisibleEntry | None:
        """Prefer the narrowest scope, then a draft to the live version, then the latest decision."""
        return max(
            found,
            key=lambda s: (len(self._scopes[s.memory.scope]), s.is_draft, s.version.decided_by or 0),
            default=None,
        )

    def _locators(self, layer: EntryLayer, path: str) -> list[str]:
        return [versions.key_locator(self.tx, layer, s.get("user"), s, path) for s in self._scopes.values()]

    def _path(self, memory: MemoryRow) -> str | None:
        content = self.tx.read(MemoryContent, version_id(memory.id, memory.current))
        return content.key if content and content.frame else None

    @cached_property
    def _labels(self) -> scopes.Labels:
        return {label: value for label, value in runs.labels(self.tx, self.run).items() if value}

    @cached_property
    def _required(self) -> scopes.Labels:
        wanted = ("project",) if self.shared else ("user", "project")
        return {label: value for label, value in self._labels.items() if label in wanted}

    @cached_property
    def _scopes(self) -> dict[str, scopes.Labels]:
        """The scopes that an entry can be in, by their ids."""
        if not self.run.memory or not (self.run.recorded or self.shared):
            return {}
        more = [pair for pair in self._labels.items() if pair[0] not in self._required]
        subsets = (some for size in range(len(more) + 1) for some in combinations(more, size))
        possible = (self._required | dict(some) for some in subsets)
        return {scopes.scope_id(self.tx, labels): labels for labels in possible}
