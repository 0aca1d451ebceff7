"""Comparing what a source holds with what has been decided here, to find what must be written back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, rewordings, sealed, versions
from memdesk_store.privacy.erasure.finishing import vacated_locators
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

SyncCause = Literal["edited", "rejected", "expired", "erased"]

_REWRITTEN = "It may have been rewritten since its memory was imported. Check it by hand."
_SAME_LENGTH = (
    "This is either an erased memory or another entry of the same length. Remove it by hand or, to keep it, "
    "make it longer or shorter."
)


@dataclass(frozen=True)
class SourceChange:
    """One record of a source that is to be rewritten or removed."""

    record: SourceMemory
    locator: str
    cause: SyncCause
    text: str | None = None  # the record's new text; None removes it
    version: str | None = None  # the version that was decided on, unless it is erased
    wordings: frozenset[str] = frozenset()  # every text that the memory has had
    doubt: str | None = None  # if set, why the change must be left to a person
    is_made: bool = False  # the source has the new text already, but the store has no record of that
    # Files from which other erased memories are still to be removed. Their modification times must stay, or
    # after an interruption they would look as if their tool had changed them since the erasure.
    keeping_time: frozenset[Path] = frozenset()


class Erased:
    """The locators of erased memories that have not been removed from one source yet.

    The erased text is gone, so it cannot be compared. A record is taken for an erased memory if it has such a
    locator, matches no memory here, and no more records share the locator than were erased from it. Its file
    must also have held the erased text at the time of the erasure, and not have changed since.
    """

    def __init__(self, tx: ReadTransaction, root: str) -> None:
        entries = [entry for entry in tx.keys.erasures() if entry.tenant == tx.tenant and entry.locators]
        self.entries = [entry for entry in entries if not _is_marked(tx, entry.id, root)]
        self._vacated = {
            (entry.id, locator) for entry in self.entries for locator in vacated_locators(tx, entry.id)
        }
        self._by_locator = defaultdict(list)
        for entry in self.entries:
            for locator, count in Counter(entry.locators).items():
                self._by_locator[locator].append((entry, count))
        self._found: dict[str, dict[str, SourceChange]] = defaultdict(dict)

    def open_at(self, tx: ReadTransaction, locator: str) -> list[tuple[str, datetime, int]]:
        """Return the erasures still to be applied at a locator: id, time, and number of memories erased."""
        here = self._by_locator.get(locator, ())
        return [(entry.id, entry.at, count) for entry, count in here if not _is_marked(tx, entry.id, locator)]

    def suspect(self, change: SourceChange) -> None:
        """Note a record that may be an erased memory."""
        self._found[change.locator].setdefault(change.record.text, change)

    def changes(self, tx: ReadTransaction) -> Iterator[SourceChange]:
        """Yield a change for each suspect, with a `doubt` where the record may be some other memory."""
        for locator, suspects in self._found.items():
            erasures = self.open_at(tx, locator)
            times = [at for _, at, _ in erasures]
            has_competitor = len(suspects) > sum(count for _, _, count in erasures) or any(
                (erasure, locator) in self._vacated for erasure, _, _ in erasures
            )
            for change in suspects.values():
                if change.record.has_id:
                    doubt = _REWRITTEN if has_competitor or _written_at(change.record) > max(times) else None
                else:
                    doubt = (
                        _SAME_LENGTH if has_competitor or _written_at(change.record) > min(times) else None
                    )
                yield replace(change, doubt=doubt)


def mark(tx: ReadTransaction, erasure: str, target: str) -> str:
    """Return the idempotency key of the event that says that an erasure was applied at a source.

    `target` is one locator or, for the whole source, its path.
    """
    return tx.lookup("erased at source", erasure, target)


class Reworded:
    """Finds a memory whose passage was reworded by a sync that did not get as far as recording it."""

    def __init__(self, format: str) -> None:
        self._format = format
        self._ids: dict[tuple[str, str], str] | None = None

    def at(self, tx: ReadTransaction, locator: str, text: str) -> MemoryRow | None:
        """Return the memory that would have this locator with this text. The first call reads them all."""
        if self._ids is None:
            self._ids = {(r.locator, r.text): r.memory.id for r in rewordings.of_format(tx, self._format)}
        memory_id = self._ids.get((locator, text))
        return tx.get(MemoryRow, memory_id) if memory_id else None


def decided(
    tx: ReadTransaction, records: Iterable[SourceMemory], erased: Erased, reworded: Reworded
) -> Iterator[SourceChange]:
    """Yield the changes that decisions call for. Records that may have been erased are noted in `erased`."""
    for record in records:
        locator = moves.locator_hash(tx, record.locator)
        memories = sorted(tx.having(MemoryRow, "locator", locator), key=lambda memory: -memory.created_seq)
        wordings = [(memory, _wordings(tx, memory)) for memory in memories]
        memory, texts = next(((m, texts) for m, texts in wordings if tidy(record.text) in texts), (None, {}))
        if not (memory or record.has_id) and (memory := reworded.at(tx, locator, tidy(record.text))):
            texts = _wordings(tx, memory)
        if memory and (in_source := texts.get(tidy(record.text))):
            if (verdict := _verdict(tx, memory, in_source, record)) is not None:
                cause, text, version = verdict
                yield SourceChange(record, locator, cause, text, version, frozenset(texts))
            elif memory.locator != locator and in_source.number == memory.live:
                yield SourceChange(record, locator, "edited", record.text, in_source.id, is_made=True)
        elif erased.open_at(tx, locator):
            # Where only a version was erased, or words were redacted, the rest of the memory lives on.
            left = [_approved_text(tx, m) or _own_text(tx, m) for m in memories]
            survivor = next(filter(None, left), None) if record.has_id else None
            erased.suspect(SourceChange(record, locator, "erased", survivor))


def _verdict(
    tx: ReadTransaction, memory: MemoryRow, in_source: VersionRow, record: SourceMemory
) -> tuple[SyncCause, str | None, str] | None:
    """Return the cause, the new text and the version for a change, or None if the record is to stay.

    `in_source` is the version that the source has. A record that nobody has decided on stays.
    """
    approved = _approved_text(tx, memory)
    if in_source.decision == "lapsed" or (record.expires_at and record.expires_at <= tx.now):
        return None
    if versions.has_expired(tx, memory):
        is_unreviewed = memory.live is None and versions.get(tx, memory, memory.latest).decision == "lapsed"
        return None if is_unreviewed else ("expired", None, in_source.id)
    if in_source.number == memory.pending:
        return None
    if approved and memory.live:
        cause: SyncCause = "rejected" if in_source.decision == "rejected" else "edited"
        return (
            None
            if tidy(approved) == tidy(record.text)
            else (cause, approved, version_id(memory.id, memory.live))
        )
    return ("rejected", None, in_source.id) if "rejected" in (memory.state, in_source.decision) else None


def _own_text(tx: ReadTransaction, memory: MemoryRow) -> str | None:
    """The text of a pending version that was imported. An agent's unapproved text is never written back."""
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


def _written_at(record: SourceMemory) -> datetime:
    if not record.has_id or record.path.suffix.lower() == ".md":
        return datetime.fromtimestamp(record.path.stat().st_mtime, UTC)
    return record.created_at or datetime.min.replace(tzinfo=UTC)


def _is_marked(tx: ReadTransaction, erasure: str, target: str) -> bool:
    return bool(tx.having(EventRow, "idempotency_key", mark(tx, erasure, target)))
