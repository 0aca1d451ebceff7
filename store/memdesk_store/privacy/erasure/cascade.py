"""Following provenance from a target to every record that belongs to it or derives from it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.core.ids import Ref, note_id, version_id
from memdesk_store.core.views import Target
from memdesk_store.core.vocabulary import SHOWN, ScopeLabel
from memdesk_store.memory import moves, projects, runs, subjects, versions
from memdesk_store.memory.lineage import descendants
from memdesk_store.memory.source_files import root_records
from memdesk_store.privacy.erasure import merges, ownership
from memdesk_store.storage.db.tables import (
    EventRow,
    HoldRow,
    MemoryRow,
    MemoryUseRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import (
    ImportRoot,
    MemoryContent,
    Origin,
    Record,
    RecordKind,
    RunContent,
    source_of,
)
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import MentionMatcher, has_name

# What a run itself does to a memory. The note is in the run's words, whoever the memory is about.
_BY_THE_RUN = ("memory.proposed", "memory.noted", "memory.reported", "memory.confirmed")
_RUN_LABELS = ("task", "conversation")


@dataclass
class Cascade:
    """The records that an erasure takes, unless a hold keeps them."""

    tx: ReadTransaction
    target: str = ""  # the internal id
    subject: str | None = None
    takes_derived: bool = True
    reads_content: bool = True
    content: dict[str, Record | None] = field(default_factory=dict)  # by record id; None if it is damaged
    derived: set[str] = field(default_factory=set)  # the versions that are taken only as derived from others
    spared: set[str] = field(default_factory=set)  # memories, runs and other records that must not be taken

    @classmethod
    def of(cls, tx: ReadTransaction, target: Target) -> "Cascade":
        """Return all that belongs to a caller's target. Raises NotFoundError if none of it is left."""
        cascade = cls(tx, _internal_id(tx, target))
        if target.kind == "project":
            cascade._add_project(target.id)
        else:
            cascade._add_target()
        if not cascade.content:
            raise NotFoundError(f"The {target.kind} {target.id!r} has already been erased.")
        return cascade

    @classmethod
    def outline(cls, tx: ReadTransaction, internal_id: str) -> "Cascade":
        """Return what `of` does for a subject, memory or run, without reading the records' content."""
        cascade = cls(tx, internal_id, reads_content=False)
        cascade._add_target()
        return cascade

    def ids(self, kind: RecordKind) -> list[str]:
        return [record for record in self.content if RecordKind.of(record) is kind]

    def add_records(self, record_ids: Iterable[str]) -> None:
        """Take these records and their attachments."""
        new = [record for record in record_ids if record not in self.content and record not in self.spared]
        for record in (
            *self.tx.having_any(SealedRow, "id", new),
            *self.tx.having_any(SealedRow, "attached_to", new),
        ):
            if not record.erased:
                self.content[record.id] = ownership.read(self.tx, record) if self.reads_content else None

    def add_memories(self, memory_ids: Iterable[str]) -> None:
        self.add_versions(row.id for row in self.tx.having_any(VersionRow, "memory", memory_ids))

    def add_versions(self, version_ids: Iterable[str]) -> None:
        """Take these versions, our own copies of them, what derives from them, and the notes on all those."""
        own = [version for version in version_ids if Ref.parse(version).id not in self.spared]
        own += self._retractions_of(own)
        found = descendants(self.tx, own, except_in=self.spared) if self.takes_derived else []
        derived = [row.id for row in found if row.id not in self.content]
        self.derived.update(derived)
        self.add_records(own + derived)
        memories = {Ref.parse(version).id for version in own + derived}
        whole = self.wholly_taken(memories)
        events = self._events("memory", memories)
        self.add_records(
            note_id(e.seq) for e in events if e.memory in whole or f"{e.memory}@{e.version}" in self.content
        )
        self._add_holds(whole)

    def add_runs(self, run_ids: Iterable[str]) -> list[str]:
        """Take these runs with their steps and reports, and their child runs unless about someone else.

        Returns them all, with those that were erased before, whose memories may have stayed.
        """
        level, every = self.tx.having_any(RunRow, "id", run_ids), list[str]()
        while by_id := {run.id: run for run in level if run.id not in self.spared}:
            self.add_records([*by_id, *(step.id for step in self.tx.having_any(StepRow, "run", by_id))])
            self.add_records(
                note_id(event.seq)
                for event in self._events("run", by_id)
                if not event.memory or (event.action in _BY_THE_RUN and not event.review_action)
            )
            # All that a retraction says of its own is the run's reason for it.
            written = (row.id for row in self.tx.having_any(VersionRow, "run", by_id) if row.number > 1)
            self.add_versions(v for v in written if v not in self.content and self._read(v).retraction)
            self._add_holds(by_id)
            every += by_id
            children = self.tx.having_any(RunRow, "parent", by_id)
            level = [run for run in children if run.subject in (None, by_id[str(run.parent)].subject)]
        return every

    def add_steps(self, step_ids: Iterable[str]) -> None:
        steps = self.tx.having_any(StepRow, "id", step_ids)
        notes = (note_id(step.created_seq) for step in steps if step.kind != "write")
        self.add_records([*(step.id for step in steps), *notes])

    def surviving_versions(self, memory_ids: Iterable[str]) -> list[SealedRow]:
        """Return the versions of these memories that are neither taken nor erased already."""
        rows = self.tx.having_any(VersionRow, "memory", memory_ids)
        others = (row.id for row in rows if row.id not in self.content)
        return [record for record in self.tx.having_any(SealedRow, "id", others) if not record.erased]

    def wholly_taken(self, memory_ids: set[str]) -> set[str]:
        """Return those of the memories that have no version left."""
        return memory_ids - {Ref.parse(record.id).id for record in self.surviving_versions(memory_ids)}

    def uses(self) -> list[tuple[RunRow, MemoryUseRow]]:
        """Return each time that a run wrote, or was shown, one of the versions."""
        tx = self.tx
        every = tx.having_any(MemoryUseRow, "version", self.ids(RecordKind.VERSION))
        found = [use for use in every if use.how in (*SHOWN, "wrote")]
        steps = {step.id: step for step in tx.having_any(StepRow, "id", (use.step for use in found))}
        tx.preload(RunRow, (step.run for step in steps.values()))
        return [(tx.get(RunRow, steps[use.step].run), use) for use in found]

    def linked_runs(self) -> set[str]:
        """Return the runs that wrote, or were shown, one of the versions."""
        writers = (row.run for row in self.tx.having_any(VersionRow, "id", self.ids(RecordKind.VERSION)))
        return {run.id for run, _ in self.uses()} | set(filter(None, writers))

    def names(self) -> list[str]:
        """Return the subject's id and aliases, if the target is a subject."""
        return subjects.names(self.tx, self.subject) if self.subject else []

    def labels_in_scope(self, version_ids: Collection[str]) -> dict[str, list[ScopeLabel]]:
        """Return the parts of each scope that repeat a label of a taken run which wrote its memory."""
        labels: dict[str, set[str | None]] = defaultdict(set)
        for row in self.tx.having_any(VersionRow, "memory", {Ref.parse(each).id for each in version_ids}):
            if isinstance(run := self.content.get(row.run or ""), RunContent):
                labels[row.memory] |= {run.label, run.task, run.conversation}
        bound = {}
        for version in version_ids:
            taken = labels[Ref.parse(version).id]
            scope = self._read(version).scope if taken else {}
            bound[version] = [name for name in scope if name in _RUN_LABELS and scope[name] in taken]
        return bound

    def sources(self) -> list[Origin]:
        """Return where the imported ones among the records came from."""
        found = ((record, source_of(content)) for record, content in self.content.items())
        return [ownership.source_today(self.tx, record, source) for record, source in found if source]

    def quotable(self, version: str) -> list[str]:
        """Return the parts of a version that are its own prose. An id or a path may rightly recur."""
        content = self.content[version]
        return _prose(content) if isinstance(content, MemoryContent) else []

    def matcher(self, version_ids: Collection[str], names: Sequence[str] = ()) -> MentionMatcher:
        """Return what finds these names, and quotations of these versions, in other texts.

        Wording that a memory keeps in another version is not sought, unless that is the very same text. Nor
        is what a merge has from its other sources, such as the first one's line in an index.
        """
        texts = dict.fromkeys(text for version in version_ids for text in self.quotable(version))
        merged = merges.sources(self.tx, version_ids)
        mixed = {version for merge in merged for version in self._mixed_by(merge)}.intersection(version_ids)
        own = {text for version in version_ids if version not in mixed for text in self.quotable(version)}
        targeted = (version for version in version_ids if version not in mixed or version not in self.derived)
        survivors = self.surviving_versions(Ref.parse(version).id for version in targeted)
        kept = (self._read(row.id).text for row in survivors)
        # A merge is a version of its first source, whose own words excuse no quotation of the target.
        sources = {row.id for rows in merged.values() for row in rows if row.id not in self.content}
        earlier = (
            version_id(ref.id, n) for ref in map(Ref.parse, merged) for n in range(1, ref.version or 1)
        )
        sources.update(version for version in earlier if version not in self.content)
        return MentionMatcher(
            names,
            own,
            (text for text in kept if text not in texts),
            merged=texts.keys() - own,
            other_sources=(text for source in sources for text in _prose(self._read(source))),
        )

    def _mixed_by(self, merge: str) -> list[str]:
        """A merge and its later wordings. If it is derived, also its memory's other derived versions."""
        first = self.tx.get(VersionRow, merge)
        rows = self.tx.having(VersionRow, "memory", first.memory)
        return [row.id for row in rows if row.number >= first.number or {merge, row.id} <= self.derived]

    def _add_target(self) -> None:
        tx, target = self.tx, self.target
        match RecordKind.of(target):
            case RecordKind.SUBJECT_NAME:
                self.subject = target
                self.add_memories(row.id for row in tx.having(MemoryRow, "subject", target))
                self.add_runs(row.id for row in tx.having(RunRow, "subject", target))
                owned = tx.having_any(SealedRow, "owner_slot", subjects.key_slots(tx, target))
                self.add_records(record.id for record in owned)
                self.add_records(_roots_that_name(tx, self.names()))
            case RecordKind.RUN:
                self.add_versions(row.id for row in tx.having_any(VersionRow, "run", self.add_runs([target])))
            case _ if Ref.parse(target).version is None:
                self.add_memories([target])
            case _:  # a roll-back copies a text, so erasing one version means erasing its twins
                text = self._read(target).text
                siblings = (row.id for row in tx.having(VersionRow, "memory", Ref.parse(target).id))
                twins = (v for v in siblings if text and self._read(v).text == text)
                self.add_versions([target, *(v for v in twins if not self._rewords_a_part(v, target))])

    def _rewords_a_part(self, version: str, of: str) -> bool:
        """Whether a later version has another description or index line. It is then a mention, not a twin."""
        ours, theirs = (self._read(each).details or {} for each in (of, version))
        is_later = self.tx.get(VersionRow, version).number > self.tx.get(VersionRow, of).number
        return is_later and any(
            name in theirs and theirs[name] != ours.get(name) for name in ("description", "index")
        )

    def _add_project(self, project: str) -> None:
        """What its runs wrote for other scopes is not the project's. Each such memory becomes a mention."""
        tx = self.tx
        own = tx.where(MemoryRow, MemoryRow.tenant == tx.tenant, projects.has_memory(tx, project))
        self.add_memories(row.id for row in own)
        self.add_runs(projects.runs_of(tx, project))
        if not self.content:
            raise NotFoundError(f"No memory or run belongs to the project {project!r}. Give its exact name.")

    def _retractions_of(self, version_ids: list[str]) -> list[str]:
        """A retraction repeats the text that it retracts, whichever run asked for it."""
        given = set(version_ids)
        siblings = self.tx.having_any(VersionRow, "memory", (Ref.parse(version).id for version in given))
        others = (row for row in siblings if row.id not in given and row.id not in self.content)
        return [
            row.id
            for row in others
            if (content := self._read(row.id)).retraction
            and any(
                (earlier := f"{row.memory}@{number}") in given
                and not self._read(earlier).retraction
                and self._read(earlier).text == content.text
                for number in range(1, row.number)
            )
        ]

    def _read(self, version: str) -> MemoryContent:
        """An erased or damaged version reads as empty."""
        content = self.content.get(version) or ownership.read(self.tx, self.tx.get(SealedRow, version))
        return content if isinstance(content, MemoryContent) else MemoryContent("")

    def _events(self, column: str, ids: Iterable[str]) -> list[EventRow]:
        """Without those of earlier erasures, whose notes hold nothing of what they erased."""
        return [e for e in self.tx.having_any(EventRow, column, ids) if not e.action.startswith("erasure.")]

    def _add_holds(self, targets: Iterable[str]) -> None:
        """A hold's reason is about its target, and goes with it once the hold has ended."""
        self.add_records(hold.id for hold in self.tx.having_any(HoldRow, "target", targets))


def _prose(content: MemoryContent) -> list[str]:
    if content.is_index:  # those lines are other memories'
        return []
    details, text = content.details or {}, None if content.retraction else content.text
    return list(filter(None, (text, content.evidence, details.get("description"), details.get("index"))))


def _internal_id(tx: ReadTransaction, target: Target) -> str:
    match target.kind:
        case "subject":
            return subjects.require(tx, target.id)
        case "run":
            return runs.find(tx, target.id).id
        case "memory":
            if Ref.parse(target.id).version is not None:
                raise InputError(
                    f"{target.id} names one version. Erase it as a version, or give the bare id."
                )
            return versions.resolve(tx, target.id).memory
        case "version":
            if Ref.parse(target.id).version is None:
                raise InputError(f"Name the version to erase, as in {target.id}@1.")
            return versions.resolve(tx, target.id).id
        case "project":  # a keyed hash, so that a receipt does not name it
            return tx.lookup("owner", moves.project_today(tx, inputs.name(target.id, "project")))
        case "retention":
            raise InputError(
                "Only a sweep erases by retention. Name a subject, project, memory, version or run."
            )


def _roots_that_name(tx: ReadTransaction, names: list[str]) -> Iterator[str]:
    """The paths of imports outlast an erasure, for sync to carry it there, unless they name the subject."""
    for record in root_records(tx):
        root = ownership.read(tx, record)
        if isinstance(root, ImportRoot) and any(
            has_name(text or "", names) for text in (root.path, root.project, root.repo)
        ):
            yield record.id
