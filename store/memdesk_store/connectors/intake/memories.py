"""Storing imported memories."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from memdesk_store.connectors.intake import namesakes, overtaking, rebinding, roots
from memdesk_store.connectors.intake.comparing import is_written_back, says_the_same
from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.known import Known, imported_versions
from memdesk_store.connectors.intake.report import Leftover
from memdesk_store.connectors.intake.runs import Runs
from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.connectors.parsing import namespaces
from memdesk_store.connectors.source_records import (
    Deleted,
    Locator,
    Problem,
    SourceMemory,
    SourceRun,
    SourceUse,
)
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Actor, Flag
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import (
    approval,
    moves,
    scopes,
    screening,
    sealed,
    subjects,
    versions,
)
from memdesk_store.memory.propose import default_expiry
from memdesk_store.memory.runs import MemoryUse
from memdesk_store.storage.db.tables import MemoryRow, NameRow, OwnerRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.whitespace import tidy

_NO_SUBJECT = (
    "Some namespaces name no subject, so any run can recall their memories once they are approved. If one "
    "label is the user, say which, as in --namespace 'memories.{subject}'."
)
_ERASED_BEFORE = "{}:{} was left out, as it seems to hold the words of an erased memory. Remove them by hand."
_PARTLY_ERASED = (
    "{} has changed, but was left out, as words were erased from it and may be back. To have it reviewed, "
    "take out any such words and {}."
)
_IN_A_NAMESAKE = (
    "{} was left out, as a memory was erased from its place in a file of much the same name. If it is "
    "another, rename the file."
)
_OVERTAKEN = "{} has changed, which overtakes a decision on {}: {}. The change is flagged for review."
_SAME_LENGTH = (
    "{} was left out, as it has the length of a memory that was erased from that file. If it is another, "
    "make it longer or shorter."
)


class Memories:
    """Stores the memories of one batch."""

    def __init__(self, job: Job, tx: ReadTransaction, suppression: Suppression, runs: Runs) -> None:
        self._job, self._tx, self._suppression, self._runs = job, tx, suppression, runs
        self._known = Known(tx, job.scratch, job.format)
        self._rebinding = rebinding.Rebinding(job, tx, self._known, suppression)
        self._root_is_kept = job.file.data is not None
        if isinstance(tx, WriteTransaction) and not self._root_is_kept and job.format in roots.WRITABLE:
            earlier = roots.find(tx, job.file.path)
            if earlier and earlier.format != job.format:  # sync must follow, even if no memory is new
                roots.remember(tx, job.root)

    def preload(self, records: Sequence[SourceMemory]) -> None:
        """Read what storing these records will ask for, in a few queries."""
        tx, stored = self._tx, self._look_up(records)
        memories = tx.having_any(MemoryRow, "id", stored.values())
        every = [version for memory in memories for version in sealed.version_ids(memory)]
        tx.preload(VersionRow, every)
        tx.preload(SealedRow, every)
        self._runs.preload(record.run for record in records if record.run)

    def unknown(self, records: Sequence[SourceMemory]) -> list[SourceMemory]:
        """Return those of the records of which no import has made a memory."""
        stored = self._look_up(records)
        return [record for place, record in enumerate(records) if place not in stored and _is_valid(record)]

    def homes_of(self, records: Iterable[SourceMemory]) -> set[tuple[str | None, str | None]]:
        """Return the subjects' names and the projects that these records would be stored under."""
        return {(self._name_in(record), self._job.project or record.project) for record in records}

    def take(self, record: SourceMemory, *, only_in: str | None = None) -> None:
        """Store a record as a new memory or version, or report why not.

        `only_in` binds a new memory to one conversation.
        """
        try:
            _check(record)  # before anything of it is written, so that the batch can go on without it
            self._job.tally.counts[self._take(self._with_subject(record), only_in)] += 1
        except InputError as error:
            self._job.tally.fail(Problem.of(record.path, error, record.line))

    def note_deleted(self, record: Deleted) -> None:
        """Report a record that its tool has deleted, with the memory that an earlier import made of it."""
        here = (memory.id for memory in self._tx.having(MemoryRow, "locator", self._hash(record.locator)))
        if self._job.scratch.is_new("deleted", record.locator):
            self._job.tally.add_leftover(
                Leftover(str(record.path), record.id, record.reason, next(here, None))
            )

    def find(self, locator: Locator, name: str | None, text: str | None) -> MemoryRow | None:
        """Return the memory that an import made of a record, if any. See `Known.find`."""
        return self._known.find(self._hash(locator), name, text)

    def uses_of(self, uses: Iterable[SourceUse], name: str | None) -> Iterator[MemoryUse]:
        """Yield the stored version for each of a step's uses. One of an unknown memory is skipped."""
        for use in uses:
            if shown := self._versions_behind(use, name):
                same = [version for version in shown if self._reads_as(version, use)]
                yield MemoryUse((same or shown)[-1].id, use.how, use.score, bool(same) and use.exact)

    def _look_up(self, records: Sequence[SourceMemory]) -> dict[int, str]:
        """The id of each record's memory, by the record's place."""
        tx, known = self._tx, self._known
        located = [(record, self._hash(record.locator)) for record in records]
        known.preload(
            {locator for record, locator in located if record.has_id},
            {locator for record, locator in located if not record.has_id},
        )
        names = [self._name_in(record) for record in records]
        pseudonyms = {subjects.pseudonym(tx, name): name for name in set(names) if name}
        rows = tx.having_any(NameRow, "id", pseudonyms)
        tx.preload(OwnerRow, (row.subject for row in rows))
        here = {None, *(pseudonyms[row.id] for row in rows)}
        found = {
            place: known.find_id(locator, name, None if record.has_id else record.text)
            for place, ((record, locator), name) in enumerate(zip(located, names, strict=True))
            if name in here
        }
        return {place: memory for place, memory in found.items() if memory}

    def _versions_behind(self, use: SourceUse, name: str | None) -> list[VersionRow]:
        """The versions that the source may have shown to its agent, the likeliest last."""
        tx = self._tx
        if use.memory_id is None:
            memory = self.find(use.locator, name, None if use.has_id else use.text)
            return imported_versions(tx, memory) if memory else []
        ours = tx.maybe(MemoryRow, use.memory_id)
        rows = tx.having(VersionRow, "memory", ours.id) if ours and ours.tenant == tx.tenant else []
        approved = (version for version in rows if version.decision == "approved")
        return sorted(
            approved, key=lambda version: (bool(ours and version.number == ours.live), version.number)
        )

    def _take(self, record: SourceMemory, only_in: str | None) -> str:
        record = self._apart(record)
        tx, locator = self._tx, self._hash(record.locator)
        if self._job.rebinds:
            record = self._rebinding.with_earlier_subject(record, locator)
        if self._suppression.covers_subject(record.subject, record.created_at):
            return "suppressed"
        if record.run and self._began_before_an_erasure(record.run, record.subject):
            return "suppressed"
        is_repeat = self._is_repeat(record, locator)
        known = self._known.find(locator, record.subject, None if record.has_id else record.text)
        approves, wider = self._approves(record), None
        if self._job.rebinds and not is_repeat:
            if known and self._rebinding.is_in_another_project(known):
                approves = False
            elif wider := self._rebinding.wider(record, locator, known):
                known = None if self._rebinding.is_replaceable(wider, locator) else wider
        if known and wider:
            self._rebinding.keep(known, record)
            if isinstance(tx, WriteTransaction):
                self._keep_root(tx, record)  # which makes it the project's all the same
            approves, wider = False, None
        last = imported_versions(tx, known)[-1:] if known else []
        if last and (is_repeat or says_the_same(tx, last[0], record)):
            if approves and isinstance(tx, WriteTransaction):
                _approve(tx, last[0])
            return "unchanged"
        if known and is_written_back(tx, known, last, record):
            return "unchanged"
        if self._suppression.covers_locator(locator):
            if not record.has_id:
                self._job.tally.remark(_SAME_LENGTH.format(_where(record)))
            elif known and known.state != "erased":
                way = "rename the file" if record.path.suffix.lower() == ".md" else "store it under a new id"
                self._job.tally.remark(_PARTLY_ERASED.format(record.path, way))
            return "suppressed"
        if not known and self._was_erased_in_a_namesake(record):
            self._job.tally.remark(_IN_A_NAMESAKE.format(_where(record)))
            return "suppressed"
        if not known and self._was_erased_as_another(record):
            self._job.tally.remark(_ERASED_BEFORE.format(record.path, record.line))
            return "suppressed"
        if is_repeat:  # in a dry run, which did not store the first
            return "unchanged"

        run = self._runs.ensure(record.run) if record.run else None
        if not known and (project := self._job.project or record.project):
            self._job.tally.projects.add(project)
        standing = overtaking.against(tx, known, record) if known else overtaking.Standing()
        if known and standing.overtaken:
            self._job.tally.overtaken.append(_OVERTAKEN.format(record.path, known.id, standing.overtaken))
        if isinstance(tx, WriteTransaction):
            self._keep_root(tx, record)
            if known:
                version = self._append(tx, known, record, run, standing.flags)
            else:
                version = self._create(tx, record, locator, run, only_in)
            _settle(tx, version, standing, wider, approves=approves)
        if wider:
            self._job.tally.remark(
                "Memories that were imported before are replaced by ones with the narrower scope."
            )
        return "changed" if known or wider else "new"

    def _apart(self, record: SourceMemory) -> SourceMemory:
        """A text without an id that a file gives for a second project is no repeat."""
        if record.has_id or not record.project or self._job.project:
            return record
        scratch, key = self._job.scratch, (record.locator, record.subject, record.text)
        if scratch.is_new("project", *key):
            scratch.set("first project", *key, record.project, to=1)
        return record if scratch.get("first project", *key, record.project) else record.apart()

    def _approves(self, record: SourceMemory) -> bool:
        """Whether to approve a record. One that its source may limit or not use is left to a person."""
        doubt = record.doubt or (None if record.subject or self._job.project else record.unplaced)
        if doubt:
            self._job.tally.remark(f"{doubt} They were not approved." if self._job.approve else doubt)
        return self._job.approve and not doubt

    def _began_before_an_erasure(self, run: SourceRun, name: str | None) -> bool:
        return self._suppression.covers_subject(name, None) and self._runs.is_suppressed(run)

    def _was_erased_in_a_namesake(self, record: SourceMemory) -> bool:
        others = (namesakes.under(record.locator, record.path, other) for other in self._job.namesakes)
        return any(self._suppression.covers_locator(self._hash(locator)) for locator in others)

    def _was_erased_as_another(self, record: SourceMemory) -> bool:
        """Whether one memory that was made of the record is erased, and each other is here or erased too."""
        kept = [
            each for each in record.formerly if not self._suppression.covers_locator(self._hash(each.locator))
        ]
        return len(kept) < len(record.formerly) and all(
            self.find(each.locator, record.subject, each.text) for each in kept
        )

    def _keep_root(self, tx: WriteTransaction, record: SourceMemory) -> None:
        if (
            self._job.file.data is None
            and not self._root_is_kept
            and (record.loaded_by_source or self._job.format in roots.WRITABLE)
        ):
            roots.remember(tx, self._job.root)
            self._root_is_kept = True

    def _is_repeat(self, record: SourceMemory, locator: str) -> bool:
        """Whether this import has read the record already.

        A second text under the same id is refused, or each import would add both as new versions.
        """
        scratch, key = self._job.scratch, (locator, record.subject)
        if not record.has_id:
            return not scratch.is_new("text", *key, record.text)
        digest = scratch.digest(record.text)
        first = scratch.first("id", *key, offered=f"{digest} {record.line or ''}")
        if first and not first.startswith(digest):
            where = f"Line {line}" if (line := first.partition(" ")[2]) else "An earlier record"
            raise InputError(f"{where} has the same id, and another text.")
        return first is not None

    def _create(
        self,
        tx: WriteTransaction,
        record: SourceMemory,
        locator: str,
        run: RunRow | None,
        only_in: str | None,
    ) -> VersionRow:
        """Add a memory with each text that its source has had. The caller logs the last."""
        earlier = [
            replace(record, text=text, created_at=at)
            for text, at in record.earlier
            if not self._suppression.covers_subject(record.subject, at)
        ]
        first, *later = *earlier, record
        subject = subjects.ensure(tx, record.subject) if record.subject else None
        label, project = record.run.label if record.run else None, self._job.project or record.project
        labels = scopes.choose(
            {"user": subject, "project": project, "task": label, "conversation": label}, record.layer
        )
        if record.agent and not subject:
            labels["agent"] = record.agent[: inputs.MAX_NAME]
        if only_in:
            labels["conversation"] = only_in
        version = versions.create(
            tx,
            self._draft(first, run),
            layer=record.layer,
            subject=subject,
            labels=labels,
            locator=locator,
            expires_at=record.expires_at or default_expiry(tx, record.layer),
        )
        memory = tx.get(MemoryRow, version.memory)
        for state in later:
            versions.log(tx, "memory.imported", version)
            version = self._append(tx, memory, state, run)
        self._known.add(memory, None if record.has_id else record.text)
        return version

    def _append(
        self,
        tx: WriteTransaction,
        memory: MemoryRow,
        record: SourceMemory,
        run: RunRow | None,
        overtakes: Sequence[Flag] = (),
    ) -> VersionRow:
        version = versions.append(tx, memory, replace(self._draft(record, run), overtakes=overtakes))
        if record.expires_at and memory.live is None:  # once it is live, only a reviewer changes that
            versions.update_memory(tx, memory, expires_at=record.expires_at)
        return version

    def _draft(self, record: SourceMemory, run: RunRow | None) -> versions.Draft:
        source = self._job.source(record.path, record.line, loaded=record.loaded_by_source)
        content = record.as_content(details=record.details or None, source=source, locator=record.locator)
        author = Actor("import", self._job.format)
        return versions.Draft(content, author, run.id if run else None, created_at=record.created_at)

    def _name_in(self, record: SourceMemory) -> str | None:
        labelled = namespaces.subject_in(record.namespace, self._job.namespace) if record.namespace else None
        return labelled or record.subject or self._job.subject

    def _with_subject(self, record: SourceMemory) -> SourceMemory:
        name = self._name_in(record)
        if record.namespace and not name:
            self._job.tally.remark(_NO_SUBJECT)
        if name == record.subject:
            return record
        return replace(record, subject=name, run=record.run and replace(record.run, subject=name))

    def _reads_as(self, version: VersionRow, use: SourceUse) -> bool:
        content = self._tx.read(MemoryContent, version.id) or MemoryContent("")
        stored = content.text if use.field == "text" else (content.details or {}).get(use.field, "")
        return use.text is not None and tidy(stored) == tidy(use.text)

    def _hash(self, locator: Locator) -> str:
        return moves.locator_hash(self._tx, locator)


def _where(record: SourceMemory) -> str:
    return f"{record.path}:{record.line}" if record.line else f"A record of {record.path}"


def _check(record: SourceMemory) -> None:
    for text in (record.text, *(earlier.text for earlier in record.earlier)):
        inputs.text(text, "memory")
    for name, detail in record.details.items():
        inputs.text(detail, f"record's {name}", inputs.MAX_STEP, may_be_blank=True)
    if record.layer not in REVIEWED_LAYERS and record.run is None:
        raise InputError(f'A {record.layer} note belongs to a run, but the record has no "run".')


def _is_valid(record: SourceMemory) -> bool:
    with suppress(InputError):
        _check(record)
        return True
    return False


def _settle(
    tx: WriteTransaction,
    version: VersionRow,
    standing: overtaking.Standing,
    wider: MemoryRow | None,
    *,
    approves: bool,
) -> None:
    """Log a version that has just arrived. Unless something comes between, one event approves it too."""
    memory = tx.get(MemoryRow, version.memory)
    if approves and not (wider or standing.keeps_edit) and _may_approve(tx, memory, version):
        approval.approve_on_arrival(tx, memory)
        return
    versions.log(tx, "memory.imported", version)
    version = overtaking.keep_edit(tx, version, standing)
    if wider:
        rebinding.supersede(tx, wider, version)
    if approves:
        _approve(tx, version)


def _approve(tx: WriteTransaction, version: VersionRow) -> None:
    memory = tx.get(MemoryRow, version.memory)
    if _may_approve(tx, memory, version):
        approval.approve_on_import(tx, memory)


def _may_approve(tx: WriteTransaction, memory: MemoryRow, version: VersionRow) -> bool:
    is_waiting = memory.pending == version.number and approval.import_may_approve(tx, memory)
    return is_waiting and not screening.overtaken(tx, version)
