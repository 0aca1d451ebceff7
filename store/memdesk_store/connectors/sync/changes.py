"""Setting what a source holds against what has been decided here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from memdesk_store.connectors.parsing.lines import tidy
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.ids import version_id
from memdesk_store.memory import sealed, versions
from memdesk_store.privacy.erasure.job import vacated_places
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction

Cause = Literal["edited", "rejected", "expired", "erased"]

_REWRITTEN = "It may have been rewritten since its memory was imported. Check it by hand."
_SAME_LENGTH = (
    "This is either an erased memory or another entry of the same length. Remove it by hand or, to keep it, "
    "make it longer or shorter."
)


@dataclass(frozen=True)
class Change:
    record: SourceMemory
    locator: str
    cause: Cause
    text: str | None = None  # what the source is to say; None is nothing
    version: str | None = None  # the version that was decided on, unless it is erased
    wordings: frozenset[str] = frozenset()  # all that the memory has said
    doubt: str | None = None  # why it must be left to a person


class Erased:
    """The places of erased memories that one source has not been cleared of yet.

    Nothing of their words is left to compare. A record is taken for an erased one when it stands in such a
    place, is no memory here, and has no more rivals than were erased from there. Its file must have held the
    erased words at the erasure, and not have changed since.
    """

    def __init__(self, tx: ReadTransaction, root: str) -> None:
        entries = [entry for entry in tx.keys.erasures() if entry.tenant == tx.tenant and entry.locators]
        self.entries = [entry for entry in entries if not _is_marked(tx, entry.id, root)]
        self._vacated = {
            (entry.id, place) for entry in self.entries for place in vacated_places(tx, entry.id)
        }
        self._by_place = defaultdict(list)
        for entry in self.entries:
            for locator, count in Counter(entry.locators).items():
                self._by_place[locator].append((entry, count))
        self._found: dict[str, dict[str, Change]] = defaultdict(dict)

    def open_at(self, tx: ReadTransaction, locator: str) -> list[tuple[str, datetime, int]]:
        """Each erasure's id, its time, and how many it took from the place."""
        here = self._by_place.get(locator, ())
        return [(entry.id, entry.at, count) for entry, count in here if not _is_marked(tx, entry.id, locator)]

    def suspect(self, change: Change) -> None:
        self._found[change.locator].setdefault(change.record.text, change)

    def changes(self, tx: ReadTransaction) -> Iterator[Change]:
        for locator, suspects in self._found.items():
            erasures = self.open_at(tx, locator)
            times = [at for _, at, _ in erasures]
            has_competitor = len(suspects) > sum(count for _, _, count in erasures) or any(
                (erasure, locator) in self._vacated for erasure, _, _ in erasures
            )
            for change in suspects.values():
                if change.record.has_id:
                    doubt = _REWRITTEN if has_competitor or _written(change.record) > max(times) else None
                else:
                    doubt = _SAME_LENGTH if has_competitor or _written(change.record) > min(times) else None
                yield replace(change, doubt=doubt)


def mark(tx: ReadTransaction, erasure: str, place: str) -> str:
    """The key of the event that says that an erasure has reached a place, or all of a source."""
    return tx.lookup("erased at source", erasure, place)


def decided(tx: ReadTransaction, records: Iterable[SourceMemory], erased: Erased) -> Iterator[Change]:
    """The changes that living memories call for. What may be an erased one is left with `erased`."""
    for record in records:
        locator = tx.lookup("source", *record.locator)
        memories = sorted(tx.having(MemoryRow, "locator", locator), key=lambda memory: -memory.created_seq)
        wordings = [(memory, _wordings(tx, memory)) for memory in memories]
        memory, said = next(((m, said) for m, said in wordings if tidy(record.text) in said), (None, {}))
        if memory:
            if (verdict := _verdict(tx, memory, said[tidy(record.text)], record)) is not None:
                cause, text, version = verdict
                yield Change(record, locator, cause, text, version, frozenset(said))
        elif erased.open_at(tx, locator):
            # Where only a version was erased, or words were redacted, the rest of the memory lives on.
            left = [_approved_text(tx, m) or _own_text(tx, m) for m in memories]
            survivor = next(filter(None, left), None) if record.has_id else None
            erased.suspect(Change(record, locator, "erased", survivor))


def _verdict(
    tx: ReadTransaction, memory: MemoryRow, held: VersionRow, record: SourceMemory
) -> tuple[Cause, str | None, str] | None:
    """`held` is the version that the source has. What nobody has decided on stays as it is."""
    approved = _approved_text(tx, memory)
    if held.decision == "lapsed" or (record.expires_at and record.expires_at <= tx.now):
        return None
    if versions.has_expired(tx, memory):
        is_unreviewed = memory.live is None and versions.get(tx, memory, memory.latest).decision == "lapsed"
        return None if is_unreviewed else ("expired", None, held.id)
    if held.number == memory.pending:
        return None
    if approved and memory.live:
        cause: Cause = "rejected" if held.decision == "rejected" else "edited"
        return (
            None
            if tidy(approved) == tidy(record.text)
            else (cause, approved, version_id(memory.id, memory.live))
        )
    return ("rejected", None, held.id) if "rejected" in (memory.state, held.decision) else None


def _own_text(tx: ReadTransaction, memory: MemoryRow) -> str | None:
    """What came from the source itself and still waits. No agent's unapproved words may be written there."""
    version = versions.get(tx, memory, memory.current)
    is_own = tx.actor(version.author).kind == "import" and versions.state_of(tx, memory, version) == "pending"
    return sealed.memory_text(tx, version.id) if is_own else None


def _approved_text(tx: ReadTransaction, memory: MemoryRow) -> str | None:
    is_active = memory.live and memory.state == "active"
    text: str | None = sealed.memory_text(tx, version_id(memory.id, memory.live or 0)) if is_active else None
    return text


def _wordings(tx: ReadTransaction, memory: MemoryRow) -> dict[str, VersionRow]:
    """Each text that the memory has had, with the newest version to have it."""
    rows = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)
    return {tidy(text): row for row in rows if (text := sealed.memory_text(tx, row.id))}


def _written(record: SourceMemory) -> datetime:
    if not record.has_id or record.path.suffix.lower() == ".md":
        return datetime.fromtimestamp(record.path.stat().st_mtime, UTC)
    return record.created_at or datetime.min.replace(tzinfo=UTC)


def _is_marked(tx: ReadTransaction, erasure: str, place: str) -> bool:
    return bool(tx.having(EventRow, "idempotency_key", mark(tx, erasure, place)))
