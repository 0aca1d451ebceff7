"""Following provenance from a target to every record that belongs to it or derives from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.core.ids import Ref, note_id
from memdesk_store.core.views import Target
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import runs, sealed, subjects, versions
from memdesk_store.memory.lineage import descendants
from memdesk_store.memory.source_files import root_records
from memdesk_store.privacy.erasure import ownership
from memdesk_store.storage.db.tables import (
    EventRow,
    HoldRow,
    MemoryRow,
    MemoryUseRow,
    OwnerRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import ImportRoot, MemoryContent, Origin, Record, RecordKind, source_of
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import MentionMatcher, has_name


@dataclass
class Cascade:
    """The records that an erasure takes, unless a hold keeps them."""

    tx: ReadTransaction
    target: str = ""  # the internal id
    subject: str | None = None
    cascades: bool = True
    content: dict[str, Record | None] = field(default_factory=dict)  # by record id; None if it is damaged
    derived: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, tx: ReadTransaction, target: Target) -> "Cascade":
        cascade = cls(tx)
        match target.kind:
            case "subject":
                cascade.target = cascade.subject = subjects.require(tx, target.id)
                cascade.add_memories(row.id for row in tx.having(MemoryRow, "subject", cascade.subject))
                cascade.add_runs(row.id for row in tx.having(RunRow, "subject", cascade.subject))
                owned = tx.having(SealedRow, "owner_slot", tx.get(OwnerRow, cascade.subject).slot)
                cascade.add_records(record.id for record in owned)
                cascade.add_records(_roots_that_name(tx, cascade.names()))
            case "memory":
                if Ref.parse(target.id).version is not None:
                    raise InputError(
                        f"{target.id} names one version. Erase it as a version, or give the bare id."
                    )
                cascade.target = versions.resolve(tx, target.id).memory
                cascade.add_memories([cascade.target])
            case "version":
                if Ref.parse(target.id).version is None:
                    raise InputError(f"Name the version to erase, as in {target.id}@1.")
                version = versions.resolve(tx, target.id)
                cascade.target = version.id
                cascade.add_versions(_with_same_text(tx, version))
            case "retention":
                raise InputError("Only a sweep erases by retention. Name a subject, memory, version or run.")
            case "run":
                cascade.target = runs.find(tx, target.id).id
                cascade.add_runs([cascade.target])
                cascade.add_versions(
                    row.id for row in tx.having_any(VersionRow, "run", cascade.ids(RecordKind.RUN))
                )
        if not cascade.content:
            raise NotFoundError(f"The {target.kind} {target.id!r} has already been erased.")
        return cascade

    def ids(self, kind: RecordKind) -> list[str]:
        return [record for record in self.content if RecordKind.of(record) is kind]

    def add_records(self, record_ids: Iterable[str]) -> None:
        new = [record for record in record_ids if record not in self.content]
        for record in (
            *self.tx.having_any(SealedRow, "id", new),
            *self.tx.having_any(SealedRow, "attached_to", new),
        ):
            if not record.erased:
                self.content[record.id] = ownership.read(self.tx, record)

    def add_memories(self, memory_ids: Iterable[str]) -> None:
        self.add_versions(row.id for row in self.tx.having_any(VersionRow, "memory", memory_ids))

    def add_versions(self, version_ids: Iterable[str]) -> None:
        own = list(version_ids)
        derived = [
            row.id for row in descendants(self.tx, own if self.cascades else ()) if row.id not in self.content
        ]
        self.derived.update(derived)
        self.add_records(own + derived)
        memories = {Ref.parse(version).id for version in own + derived}
        whole = self.wholly_taken(memories)
        events = self._events("memory", memories)
        self.add_records(
            note_id(e.seq) for e in events if e.memory in whole or f"{e.memory}@{e.version}" in self.content
        )
        self._add_holds(whole)

    def add_runs(self, run_ids: Iterable[str]) -> None:
        """With their child runs, except those that are about someone else."""
        level = self.tx.having_any(RunRow, "id", run_ids)
        while level:
            by_id = {run.id: run for run in level}
            self.add_records([*by_id, *(step.id for step in self.tx.having_any(StepRow, "run", by_id))])
            self.add_records(note_id(e.seq) for e in self._events("run", by_id) if not e.memory)
            self._add_holds(by_id)
            children = self.tx.having_any(RunRow, "parent", by_id)
            level = [run for run in children if run.subject in (None, by_id[str(run.parent)].subject)]

    def add_steps(self, step_ids: Iterable[str]) -> None:
        steps = self.tx.having_any(StepRow, "id", step_ids)
        self.add_records(
            [
                *(step.id for step in steps),
                *(note_id(step.created_seq) for step in steps if step.kind != "write"),
            ]
        )

    def surviving_versions(self, memory_ids: Iterable[str]) -> list[SealedRow]:
        others = (
            row.id
            for row in self.tx.having_any(VersionRow, "memory", memory_ids)
            if row.id not in self.content
        )
        return [record for record in self.tx.having_any(SealedRow, "id", others) if not record.erased]

    def wholly_taken(self, memory_ids: set[str]) -> set[str]:
        return memory_ids - {Ref.parse(record.id).id for record in self.surviving_versions(memory_ids)}

    def uses(self) -> list[tuple[RunRow, MemoryUseRow]]:
        """Each time that a run wrote, or was shown, one of the versions."""
        found = [
            c
            for c in self.tx.having_any(MemoryUseRow, "version", self.ids(RecordKind.VERSION))
            if c.how in (*SHOWN, "wrote")
        ]
        steps = {step.id: step for step in self.tx.having_any(StepRow, "id", (use.step for use in found))}
        self.tx.preload(RunRow, (step.run for step in steps.values()))
        return [(self.tx.get(RunRow, steps[use.step].run), use) for use in found]

    def linked_runs(self) -> set[str]:
        writers = (row.run for row in self.tx.having_any(VersionRow, "id", self.ids(RecordKind.VERSION)))
        return {run.id for run, _ in self.uses()} | set(filter(None, writers))

    def names(self) -> list[str]:
        return subjects.names(self.tx, self.subject) if self.subject else []

    def sources(self) -> list[Origin]:
        """Return where the imported ones among the records came from."""
        return list(filter(None, map(source_of, self.content.values())))

    def matcher(self) -> MentionMatcher:
        """Return what finds the subject's names, and quotations of the versions, in other texts."""
        version_ids = self.ids(RecordKind.VERSION)
        texts = (text for version in version_ids for text in _quotable(self.content[version]))
        survivors = self.surviving_versions(Ref.parse(version).id for version in version_ids)
        kept = (ownership.read(self.tx, row) for row in survivors)
        return MentionMatcher(
            self.names(), texts, (each.text for each in kept if isinstance(each, MemoryContent))
        )

    def _events(self, column: str, ids: Iterable[str]) -> list[EventRow]:
        """Without those of earlier erasures, whose notes hold nothing of what they erased."""
        return [e for e in self.tx.having_any(EventRow, column, ids) if not e.action.startswith("erasure.")]

    def _add_holds(self, targets: Iterable[str]) -> None:
        """A hold's reason is about its target, and goes with it once the hold has ended."""
        self.add_records(hold.id for hold in self.tx.having_any(HoldRow, "target", targets))


def _quotable(content: Record | None) -> Iterator[str]:
    """The parts of a version that are prose, and so may be quoted. An id or a path may rightly recur."""
    if isinstance(content, MemoryContent):
        details = content.details or {}
        yield from filter(
            None, (content.text, content.evidence, details.get("description"), details.get("index"))
        )


def _roots_that_name(tx: ReadTransaction, names: list[str]) -> Iterator[str]:
    """The paths of imports outlast an erasure, for sync to carry it there, unless they name the subject."""
    for record in root_records(tx):
        root = ownership.read(tx, record)
        if isinstance(root, ImportRoot) and any(
            has_name(text or "", names) for text in (root.path, root.project)
        ):
            yield record.id


def _with_same_text(tx: ReadTransaction, version: VersionRow) -> list[str]:
    """A roll-back copies a text, so erasing one version means erasing its twins."""
    text = sealed.memory_text(tx, version.id)
    return [
        row.id
        for row in tx.having(VersionRow, "memory", version.memory)
        if text and sealed.memory_text(tx, row.id) == text
    ]
