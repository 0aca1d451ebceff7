"""Importing a record again with a subject or a project that its memory lacks.

As when a reviewer narrows a memory, it takes a new one, which lies under the right key. That supersedes the
earlier one, and an erasure of it takes both.
"""

from dataclasses import replace

from sqlmodel import col

from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.known import Known, imported_versions
from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import approval, moves, scopes, sealed, subjects, versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

# Its records name a project only when one import holds several, and two people's folders may share a path.
_CLAUDE_CODE = "claude-code"


class Rebinding:
    """Compares the subject and project of one batch's records with those of their memories."""

    def __init__(self, job: Job, tx: ReadTransaction, known: Known, suppression: Suppression) -> None:
        self._job, self._tx, self._known, self._suppression = job, tx, known, suppression

    def with_earlier_subject(self, record: SourceMemory, locator: str) -> SourceMemory:
        """Return a record with the subject that it was imported for before, if it has none now."""
        is_given = record.subject == self._job.subject
        name = self._earlier_subject(record, locator) if is_given else None
        if not name or self._find(record, locator, record.subject):
            return record
        if not ((earlier := self._find(record, locator, name)) and self._is_the_same(earlier, record)):
            return record
        if record.subject:
            self._job.tally.remark(f"Some were imported for {name} before. Those stay, beside the new ones.")
            return record
        self._job.tally.remark(
            f"Some were imported for {name} before, and keep that subject. New ones do not."
        )
        return replace(record, subject=name, run=record.run and replace(record.run, subject=name))

    def wider(self, record: SourceMemory, locator: str, known: MemoryRow | None) -> MemoryRow | None:
        """Return the record's memory if it lacks a subject, project or agent that the record has now."""
        if known is None:
            nobodys = self._find(record, locator, None) if record.subject else None
            return nobodys if nobodys and not nobodys.subject and self._is_the_same(nobodys, record) else None
        project = self._job.project or (None if self._job.format == _CLAUDE_CODE else record.project)
        if not (project or record.agent):
            return None
        scope = self._scope(known)
        lacks_agent = record.agent and not record.subject and "agent" not in scope
        return known if (project and "project" not in scope) or lacks_agent else None

    def is_in_another_project(self, known: MemoryRow) -> bool:
        """Return whether the memory is bound to another project than the one given, and say so."""
        bound = self._scope(known).get("project") if self._job.project else None
        if not bound or self._job.project in moves.project_names(
            self._tx, moves.project_today(self._tx, bound)
        ):
            return False
        self._job.tally.remark(f"Some were imported for the project {bound} before, and stay there.")
        return True

    def is_replaceable(self, memory: MemoryRow, locator: str) -> bool:
        """Return whether a memory is in use or waits just as its source has it, so that no review is lost."""
        imported = imported_versions(self._tx, memory)
        return (
            len(imported) == memory.latest
            and memory.layer in REVIEWED_LAYERS
            and versions.state_of(self._tx, memory, imported[-1]) in ("pending", "active")
            and not (memory.pinned or (memory.live and memory.pending))
            and not self._suppression.covers_locator(locator)
            and not self._suppression.covers_memory(memory.id, memory.latest)
        )

    def keep(self, memory: MemoryRow, record: SourceMemory) -> None:
        """Leave a reviewed memory its scope, but say whom it is about, so that their erasure takes it."""
        tx = self._tx
        if (memory.live or memory.pending) and not versions.has_expired(tx, memory):
            self._job.tally.remark(
                f"{memory.id} was changed here, so it keeps its wider scope. Narrow it by hand."
            )
        if record.subject and not memory.subject and isinstance(tx, WriteTransaction):
            subject = subjects.ensure(tx, record.subject)
            tx.update(memory, subject=subject, owner=subject)
            versions.log(tx, "memory.imported", versions.get(tx, memory, memory.current))

    def _find(self, record: SourceMemory, locator: str, name: str | None) -> MemoryRow | None:
        return self._known.find(locator, name, None if record.has_id else record.text)

    def _is_the_same(self, memory: MemoryRow, record: SourceMemory) -> bool:
        texts = (sealed.memory_text(self._tx, each) for each in sealed.version_ids(memory))
        return self._job.format != _CLAUDE_CODE or record.text in texts

    def _earlier_subject(self, record: SourceMemory, locator: str) -> str | None:
        if record.has_id or self._known.has_read(locator):
            subject = next((row.subject for row in self._known.at(locator) if row.subject), None)
        # Asked once for each locator, since a large file without ids has many records at each.
        elif (subject := self._job.scratch.get("subject", locator)) is None:
            about = MemoryRow.locator == locator, col(MemoryRow.subject).is_not(None)
            subject = next((row.subject for row in self._tx.where(MemoryRow, *about, limit=1)), None)
            self._job.scratch.set("subject", locator, to=subject or "")
        return subjects.display_name(self._tx, subject) if subject else None

    def _scope(self, memory: MemoryRow) -> scopes.Labels:
        return sealed.scope(self._tx, version_id(memory.id, memory.latest))


def supersede(tx: WriteTransaction, earlier: MemoryRow, by: VersionRow) -> None:
    """Put a new memory in an earlier one's place. It keeps the expiry, and an approval of the same text."""
    memory, last = tx.get(MemoryRow, by.memory), versions.get(tx, earlier, earlier.latest)
    was_approved = earlier.live is not None and _text(tx, last) == _text(tx, by)
    if earlier.expires_at and earlier.expires_at != memory.expires_at:
        versions.update_memory(tx, memory, expires_at=earlier.expires_at)
        versions.log(tx, "memory.imported", by)
    if earlier.pending:
        versions.decide_pending(tx, earlier, "replaced")
    versions.update_memory(tx, earlier, "superseded", live=None, pending=None, locator=None)
    if memory.subject:
        tx.update(earlier, subject=memory.subject, owner=memory.subject)
    for version in tx.having(VersionRow, "memory", earlier.id):
        tx.insert(LineageRow, id=f"{version.id}<{by.id}", child=version.id, parent=by.id)
    versions.log(tx, "memory.superseded", last, detail={"by": by.id})
    if was_approved:
        approval.approve_on_import(tx, memory)


def _text(tx: ReadTransaction, version: VersionRow) -> str:
    return tx.require(MemoryContent, version.id).text
