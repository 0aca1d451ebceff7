"""Comparing what a source holds with what has been decided here, to find what must be written back."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.intake.comparing import agrees, covers
from memdesk_store.connectors.intake.overtaking import last_in_source
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.connectors.sync import undone
from memdesk_store.connectors.sync.passages import Place
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import Part
from memdesk_store.memory import moves, parts, rewordings, sealed, versions
from memdesk_store.privacy.erasure import lengths
from memdesk_store.privacy.erasure.finishing import work_of
from memdesk_store.storage.db.tables import EventRow, LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.memory_index import links_in, opening, with_hint
from memdesk_store.text.whitespace import tidy

SyncCause = Literal["edited", "rejected", "expired", "erased", "merged", "relinked", "undone"]

_WRITTEN_PARTS: tuple[Part, ...] = ("description", "index")
_CHANGED = "It has changed since it was last synced, and may still hold erased words. "
_CHANGED_FILE = _CHANGED + (
    "To keep it, take out any such words and rename the file: it then comes for review. Otherwise delete it. "
    "Make its line in the index follow, if it has one."
)
_CHANGED_RECORD = _CHANGED + "Delete it and, to keep the rest, store that under a new id."
_SAME_LENGTH = (
    "This is either an erased memory or another entry of the same length. Remove it by hand or, to keep it, "
    "make it longer or shorter."
)


@dataclass(frozen=True)
class SourceChange:
    """One record of a source that is to be rewritten, removed or put back."""

    record: SourceMemory
    locator: str
    cause: SyncCause
    text: str | None = None  # the record's new text; None removes it
    version: str | None = None  # the version that was decided on, unless it is erased
    wordings: frozenset[str] = frozenset()  # every text that the memory has had
    doubt: str | None = None  # if set, why the change must be left to a person
    is_made: bool = False  # the source has the new text already, but the store has no record of that
    parts: Mapping[Part, str] = field(default_factory=dict)  # a new description or index line; "" removes it
    follows: str | None = None  # the topic file whose line in the index this one is to share
    splits: bool = False  # its line in the index is to be its own again
    back_to: Place | None = None  # if set, a sync removed the record from there, and it is to be put back


class Linking(NamedTuple):
    """A record in a memory folder that has links, and the memory that it is."""

    record: SourceMemory
    locator: str
    memory: str


class Erased:
    """The locators of erased memories that have not been removed from one source yet.

    The erased text is gone, so it cannot be compared. A record is taken for an erased memory if it has such a
    locator, matches no memory here, and no more records share the locator than were erased from it. Its file
    must also have held the erased text at the time of the erasure, and not have changed since. A record with
    an id must be as long as a wording that its memory had, or its tool had added to it by then.
    """

    def __init__(self, tx: ReadTransaction, root: str) -> None:
        entries = [entry for entry in tx.keys.erasures() if entry.tenant == tx.tenant and entry.locators]
        self.entries = [entry for entry in entries if not _is_marked(tx, entry.id, root)]
        works = {entry.id: work for entry in self.entries if (work := work_of(tx, entry.id))}
        self._vacated = {(erasure, locator) for erasure, work in works.items() for locator in work.vacated}
        self._measured = {erasure for erasure, work in works.items() if work.lengths}
        self._lengths = {length for work in works.values() for length in work.lengths}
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
            has_competitor = len(suspects) > sum(count for _, _, count in erasures)
            for change in suspects.values():
                record = change.record
                untouched = [
                    erasure
                    for erasure, at, _ in erasures
                    if (erasure, locator) not in self._vacated and _written_at(record) <= at
                ]
                if record.has_id:
                    is_erased = any(self._was_known(tx, change, erasure) for erasure in untouched)
                    doubt = _CHANGED_FILE if record.path.suffix.lower() == ".md" else _CHANGED_RECORD
                else:
                    is_erased, doubt = len(untouched) == len(erasures), _SAME_LENGTH
                yield change if is_erased and not has_competitor else replace(change, doubt=doubt)

    def _was_known(self, tx: ReadTransaction, change: SourceChange, erasure: str) -> bool:
        """Whether all that a change would overwrite has the length of something that the store held."""
        record = change.record
        lost = {"text": record.text} | {name: record.details.get(name, "") for name in change.parts}
        marks = (lengths.mark(tx, change.locator, name, said) for name, said in lost.items() if said)
        return erasure not in self._measured or self._lengths.issuperset(marks)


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
) -> Iterator[SourceChange | Linking]:
    """Yield the changes that decisions call for. Records that may have been erased are noted in `erased`."""
    for record in records:
        locator = moves.locator_hash(tx, record.locator)
        memories = sorted(tx.having(MemoryRow, "locator", locator), key=lambda memory: -memory.created_seq)
        in_source = next(filter(None, (_version_in(tx, memory, record) for memory in memories)), None)
        if not (in_source or record.has_id) and (moved := reworded.at(tx, locator, tidy(record.text))):
            in_source = _version_in(tx, moved, record)
        if erased.open_at(tx, locator) and not (in_source and _has_known_parts(tx, in_source, record)):
            erased.suspect(_what_is_left(tx, record, locator, memories))
        elif in_source:
            if change := _change(tx, in_source, record, locator):
                yield change
            if record.locator[0] == AGENT and links_in(record.text + record.details.get("index", "")):
                yield Linking(record, locator, in_source.memory)
        elif memories and (change := _beside_a_new_text(tx, memories[0], record, locator)):
            yield change


def cause_for(tx: ReadTransaction, memory: MemoryRow, in_source: VersionRow) -> SyncCause | None:
    """Return why a source should not go on holding a version, if it differs from the live one."""
    if (back := undone.reversal(tx, memory)) and back.written.id == in_source.id:
        return "rejected" if in_source.decision == "rejected" else "undone"
    if in_source.decision == "lapsed":
        return None
    if versions.has_expired(tx, memory):
        is_unreviewed = memory.live is None and versions.get(tx, memory, memory.latest).decision == "lapsed"
        return None if is_unreviewed else "expired"
    is_being_edited = (
        memory.pending and in_source.decision == "replaced" and in_source.number > (memory.live or 0)
    )
    if in_source.number == memory.pending or is_being_edited:
        return None
    if _live(tx, memory):
        return "rejected" if in_source.decision == "rejected" else "edited"
    if "rejected" in (memory.state, in_source.decision):
        return "rejected"
    return "merged" if kept_instead(tx, memory) else None


def kept_instead(tx: ReadTransaction, memory: MemoryRow) -> MemoryRow | None:
    """Return the active memory that has taken a superseded one's place, at any remove.

    A narrowed copy does not count: it is in no file, so the original is all that its tool has.
    """
    seen = set[str]()
    while memory.state == "superseded" and memory.id not in seen:
        seen.add(memory.id)
        events = sorted(tx.having(EventRow, "memory", memory.id), key=lambda event: event.seq)
        details = [
            json.loads(e.detail or "{}") for e in events if e.action in ("memory.merged", "memory.superseded")
        ]
        kept = (
            tx.maybe(VersionRow, details[-1].get("into") or details[-1].get("by") or "") if details else None
        )
        if kept is None or (kept.number == 1 and _is_copy(tx, kept, memory)):
            return None
        memory = tx.get(MemoryRow, kept.memory)
    return memory if seen and _live(tx, memory) else None


def decided_at(tx: ReadTransaction, version: VersionRow) -> datetime:
    """Return when a version was decided on, or else written."""
    events = tx.having(EventRow, "seq", version.decided_by) if version.decided_by else []
    return events[0].at if events else version.created_at


def was_synced(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether a sync has written this version to its source."""
    events = tx.having(EventRow, "memory", version.memory)
    return any((event.action, event.version) == ("memory.synced", version.number) for event in events)


def _is_copy(tx: ReadTransaction, version: VersionRow, of: MemoryRow) -> bool:
    parents = (row.parent for row in tx.having(LineageRow, "child", version.id))
    return tx.actor(version.author).kind == "person" and any(p.startswith(f"{of.id}@") for p in parents)


def _change(
    tx: ReadTransaction, in_source: VersionRow, record: SourceMemory, locator: str
) -> SourceChange | None:
    """A record that nobody has decided on stays, as does one that its tool took back to an old wording."""
    memory = tx.get(MemoryRow, in_source.memory)
    back = undone.reversal(tx, memory)
    cause = cause_for(tx, memory, back.written if back else in_source)
    if cause is None or (record.expires_at and record.expires_at <= tx.now):
        return None
    rows = _versions(tx, memory)
    wordings = frozenset(tidy(text) for row in rows if (text := sealed.memory_text(tx, row.id)))
    if cause == "expired" or not (live := back.wanted if back else _live(tx, memory)):
        return SourceChange(record, locator, cause, None, in_source.id, wordings)
    accepted = (row.number for row in rows if row.decision == "approved" and _is_imported(tx, row))
    recent = rows[max(accepted, default=1) - 1 :]
    text, new_parts = sealed.memory_text(tx, live.id) or "", _new_parts(tx, recent, live, record)
    change = SourceChange(record, locator, cause, text, live.id, wordings, parts=new_parts)
    change = replace(change, follows=_follows(tx, live), splits=bool(back and back.splits))
    if in_source in recent and (
        new_parts or change.follows or change.splits or tidy(text) != tidy(record.text)
    ):
        return change
    if back and tidy(text) == tidy(record.text):  # an export of mem0 reads so, whatever mem0 now holds
        return replace(change, is_made=True)
    if memory.locator != locator and in_source.id == live.id:
        return SourceChange(record, locator, "edited", record.text, live.id, is_made=True)
    return None


def _follows(tx: ReadTransaction, live: VersionRow) -> str | None:
    """Lines are joined once. If the tool parts them again, they stay so."""
    other = versions.readable(tx, live).follows
    first = tx.read(MemoryContent, version_id(other, 1)) if other and not was_synced(tx, live) else None
    return parts.topic_file(first) if first else None


def _beside_a_new_text(
    tx: ReadTransaction, memory: MemoryRow, record: SourceMemory, locator: str
) -> SourceChange | None:
    """An edit of only the description or hint is written although the tool has changed the text."""
    if not (record.has_id and record.locator[0] == AGENT) or versions.has_expired(tx, memory):
        return None
    live, base = _live(tx, memory), last_in_source(tx, memory)
    if not (live and base and live.number > base.number):
        return None
    was, wanted = parts.standing(tx, base), parts.standing(tx, live)
    edited = {
        name: wanted[name] for name in _WRITTEN_PARTS if name in wanted and wanted[name] != was.get(name, "")
    }
    is_clear = all(agrees(name, was.get(name, ""), record) for name in edited)
    if edited and is_clear and sealed.memory_text(tx, live.id) == sealed.memory_text(tx, base.id):
        return SourceChange(record, locator, "edited", record.text, live.id, parts=edited)
    return None


def _new_parts(
    tx: ReadTransaction, recent: list[VersionRow], live: VersionRow, record: SourceMemory
) -> dict[Part, str]:
    """The parts that a decision has changed. One that the tool has changed since stays, and is reviewed."""
    wanted, own, new = parts.standing(tx, live), parts.stated(tx, live), dict[Part, str]()
    for name in _WRITTEN_PARTS if record.has_id and record.path.suffix.lower() == ".md" else ():
        if name not in wanted or agrees(name, wanted[name], record):
            continue
        for version in recent:
            was = parts.stated(tx, version).get(name)
            is_outdated = was is not None and agrees(name, was, record)
            # The tool may have dropped the line, which is no change to review. An edit of it is written once.
            is_edited = name in own and was != own[name] and not _is_imported(tx, live)
            if is_outdated or (is_edited and covers(tx, version, name, record) and not was_synced(tx, live)):
                new[name] = wanted[name]
    return new


def _what_is_left(
    tx: ReadTransaction, record: SourceMemory, locator: str, memories: list[MemoryRow]
) -> SourceChange:
    """Where only a version was erased, or words were redacted, the rest of the memory lives on."""
    left = (_live(tx, memory) or _own_pending(tx, memory) for memory in memories)
    survivor = next(filter(None, left), None) if record.has_id else None
    if survivor is None:
        return SourceChange(record, locator, "erased")
    text, kept = sealed.memory_text(tx, survivor.id) or "", parts.standing(tx, survivor)
    # A part that no version vouches for may repeat the erased words.
    line = with_hint(str(record.locator[-1]), record.details.get("index", ""), opening(text))
    fresh: dict[Part, str] = {"description": opening(text), "index": line}
    new = {name: kept.get(name, value) for name, value in fresh.items() if name in record.details}
    return SourceChange(
        record, locator, "erased", text, parts={n: v for n, v in new.items() if not agrees(n, v, record)}
    )


def _version_in(tx: ReadTransaction, memory: MemoryRow, record: SourceMemory) -> VersionRow | None:
    """The newest version that has the record's text and, if any has, its description and index line."""

    def likeness(version: VersionRow) -> tuple[int, int]:
        stated = parts.stated(tx, version)
        return sum(n not in stated or agrees(n, stated[n], record) for n in _WRITTEN_PARTS), version.number

    text = tidy(record.text)
    worded = [row for row in _versions(tx, memory) if tidy(sealed.memory_text(tx, row.id) or "") == text]
    return max(worded, key=likeness) if worded[1:] else next(iter(worded), None)


def _has_known_parts(tx: ReadTransaction, in_source: VersionRow, record: SourceMemory) -> bool:
    rows = tx.having(VersionRow, "memory", in_source.memory)
    return all(
        any(covers(tx, row, name, record) for row in rows)
        for name in _WRITTEN_PARTS
        if name in record.details
    )


def _own_pending(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    """A pending version that was imported. An agent's unapproved text is never written back."""
    version = versions.get(tx, memory, memory.current)
    return (
        version if _is_imported(tx, version) and versions.state_of(tx, memory, version) == "pending" else None
    )


def _live(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    is_active = (
        memory.live and memory.state == "active" and tx.is_readable(version_id(memory.id, memory.live))
    )
    return versions.get(tx, memory, memory.live or 0) if is_active else None


def _versions(tx: ReadTransaction, memory: MemoryRow) -> list[VersionRow]:
    return sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)


def _is_imported(tx: ReadTransaction, version: VersionRow) -> bool:
    return tx.actor(version.author).kind == "import"


def _written_at(record: SourceMemory) -> datetime:
    if not record.has_id or record.path.suffix.lower() == ".md":
        return datetime.fromtimestamp(record.path.stat().st_mtime, UTC)
    return record.created_at or datetime.min.replace(tzinfo=UTC)


def _is_marked(tx: ReadTransaction, erasure: str, target: str) -> bool:
    return bool(tx.having(EventRow, "idempotency_key", mark(tx, erasure, target)))
