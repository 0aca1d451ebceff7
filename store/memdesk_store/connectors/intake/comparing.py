"""Whether a record says anything that its memory's versions do not, in its text or in its other parts."""

from dataclasses import replace

from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.vocabulary import PARTS, Part
from memdesk_store.memory import parts, sealed
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import headings, memory_index
from memdesk_store.text.flags.parts import examine_part
from memdesk_store.text.whitespace import tidy

_RESTATED = ("applies_to",)  # Codex words it anew whenever it rewrites its handbook
_READ_LATER = {"run_id", "attributed_to", "expiration_date"}  # format 0001 did not keep these of mem0's


def says_the_same(tx: ReadTransaction, version: VersionRow, record: SourceMemory) -> bool:
    """Return whether a record is unchanged since an import, in all that would make a new version."""
    stored = tx.read(MemoryContent, version.id)
    if stored is None:
        return False
    details, said = stored.details or {}, record.as_content()
    if stored.metadata is None and "metadata" in details:  # format 0001 kept it only as a detail
        said = replace(said, metadata=None)
    if stored.as_content() != said:
        return False
    if details == record.details:
        return True
    others = (details.keys() | record.details.keys()).difference(
        PARTS, _RESTATED, _READ_LATER - details.keys()
    )
    return all(details.get(name) == record.details.get(name) for name in others) and all(
        covers(tx, version, name, record) for name in PARTS
    )


def is_written_back(
    tx: ReadTransaction, memory: MemoryRow, last_imported: list[VersionRow], record: SourceMemory
) -> bool:
    """Return whether all that has changed in a record came from this store, and so is no change.

    It is then in a version after the last import or, if the import was rejected, in an approved one. The
    parts may be of different versions, since a sync can be interrupted between two files.
    """
    newest = max((version.number for version in last_imported), default=0)
    was_rejected = any(version.decision == "rejected" for version in last_imported)
    ours = [
        version
        for version in tx.having(VersionRow, "memory", memory.id)
        if version.number > newest or (was_rejected and version.decision == "approved")
    ]
    known = [*last_imported, *ours]
    worded = [each for each in known if tidy(sealed.memory_text(tx, each.id) or "") == tidy(record.text)]
    if not (ours and worded and all(any(covers(tx, v, name, record) for v in known) for name in PARTS)):
        return False
    return any(each in ours for each in worded) or not all(covers(tx, worded[0], n, record) for n in PARTS)


def agrees(name: Part, stored: str, record: SourceMemory) -> bool:
    """Return whether a record has this very part."""
    value = tidy(record.details.get(name, ""))
    if name == "index" and tidy(stored) != value and record.locator[0] == AGENT:
        # Format 0001 stored the whole of a line that several topics share.
        stored = "\n".join(memory_index.pointing_at(str(record.locator[2]), stored))
    return tidy(stored) == value


def covers(tx: ReadTransaction, version: VersionRow, name: Part, record: SourceMemory) -> bool:
    """Return whether a record's part holds nothing to review that a version lacks."""
    stored, value = parts.stated(tx, version).get(name), record.details.get(name, "")
    if stored is None:  # with format 0001, sync made an edited text's opening the description and the hint
        opening = memory_index.opening(sealed.memory_text(tx, version.id) or "")
        return bool(opening) and (value == opening or value.endswith(f" — {opening}"))
    if agrees(name, stored, record):
        return True
    if name == "section":  # format 0001 kept none for a fact in an index
        is_harmless = version.decision == "rejected" or not (stored or headings.warns(value))
        return is_harmless or headings.telling(stored) == headings.telling(value)
    return name == "index" and (not value or (not stored and _is_a_bare_link(value)))


def _is_a_bare_link(line: str) -> bool:
    spans = [(link.start, link.end) for link in memory_index.links_in(line)]
    return spans == [(0, len(line))] and not examine_part("index", line)
