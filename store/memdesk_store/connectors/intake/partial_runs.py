"""Putting a run together from pieces, each of which is stored as it arrives.

A trace often names its user only in its last span. Until a run has a subject or has ended, its memories are
stored as stand-ins, which only its own conversation could recall. Then each stand-in is replaced by a memory
about the subject.
"""

from dataclasses import replace
from pathlib import Path

from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.memories import Memories
from memdesk_store.connectors.intake.runs import Runs, as_stored
from memdesk_store.connectors.source_records import Locator, PartialRun, Problem, SourceMemory, SourceRun
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.memory import runs, sealed, subjects, versions
from memdesk_store.storage.db.tables import (
    LineageRow,
    MemoryRow,
    MemoryUseRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


class PartialRuns:
    def __init__(self, job: Job, tx: ReadTransaction, runs: Runs, memories: Memories) -> None:
        self._job, self._tx, self._runs, self._memories = job, tx, runs, memories

    def take(self, piece: PartialRun) -> None:
        """Store a piece's memories and new steps, and update its run with what the piece tells of it."""
        tx, run = self._tx, next(iter(self._runs.at(piece.run)), None)
        name = (run and subjects.display_name(tx, run.subject)) or piece.run.subject or self._job.subject
        source = replace(piece.run, subject=name)
        if not (run or piece.steps or piece.run.subject):  # as in a trace of some other part of the system
            return
        if self._runs.is_suppressed(source):
            self._job.tally.counts["suppressed"] += len(piece.memories)
            if run and not run.subject:
                self._refuse(piece, run)
            return
        run = run or self._runs.ensure(source)
        if run and isinstance(tx, WriteTransaction):
            self._update(tx, run, source, piece)
        if run and run.closed:
            self._job.tally.counts["suppressed"] += len(piece.memories)
            return

        subject_is_final = bool(name or piece.ended_at or (run and run.ended_at))
        locators: dict[tuple[Locator, str | None], Locator] = {}
        project = [{"project": self._job.project}] if self._job.project else []  # so projects share no memory
        for memory in piece.memories:
            prefix = (*memory.locator, *project)
            stands_in = not (subject_is_final or self._memories.find((*prefix, None), None, memory.text))
            locator = (*prefix, _stand_in(source) if stands_in else name)
            locators[memory.locator, memory.text] = locator
            record = replace(memory, locator=locator, subject=name, run=memory.run and source)
            self._memories.take(record, only_in=source.label if stands_in else None)
        self._add_steps(piece, run, name, locators)

    def _add_steps(
        self,
        piece: PartialRun,
        run: RunRow | None,
        name: str | None,
        locators: dict[tuple[Locator, str | None], Locator],
    ) -> None:
        tx = self._tx
        stored = tx.having(StepRow, "run", run.id) if run else []
        tx.preload(SealedRow, (step.id for step in stored))
        if self._runs.has_lost_steps(piece.run) or any(
            not tx.is_readable(step.id) or self._runs.is_redacted(step) for step in stored
        ):
            return  # any span might say the erased words again
        known = {
            _identity(s.kind, s.mark, sealed.step(tx, s.id).name, sealed.step(tx, s.id).text) for s in stored
        }
        for step in piece.steps:
            identity = _identity(step.kind, step.mark, step.name, as_stored(step.text))
            unmasked = _identity(step.kind, step.mark, step.name, step.text)  # as the first release stored it
            if known.isdisjoint((identity, unmasked)):
                known.add(identity)
                uses = (replace(s, locator=locators[s.locator, s.text]) for s in step.uses)
                self._runs.add_step(run, step, self._memories.uses_of(uses, name))

    def _update(self, tx: WriteTransaction, run: RunRow, source: SourceRun, piece: PartialRun) -> None:
        was_open, had_subject = not (run.subject or run.ended_at), run.subject
        if source.subject and not run.subject:
            subject = subjects.ensure(tx, source.subject)
            tx.update(run, subject=subject, owner=subject)
        if source.started_at and source.started_at < run.started_at:
            tx.update(run, started_at=source.started_at)
        if piece.ended_at and not run.ended_at:
            runs.finish(tx, run, piece.ended_at)
        if tx.unlogged:
            tx.log("run.imported", run=run.id, subject=run.subject)
        if run.subject != had_subject or (was_open and run.ended_at):
            for use in sorted(self._uses(run), key=lambda row: row.how != "wrote"):
                self._repoint(tx, run, source, use)

    def _repoint(self, tx: WriteTransaction, run: RunRow, source: SourceRun, use: MemoryUseRow) -> None:
        """Point a use at the memory that it would have named, had the run's subject been known."""
        version, content = tx.get(VersionRow, use.version), tx.read(MemoryContent, use.version)
        if not (content and content.locator and content.source):
            return
        *prefix, whose = content.locator
        if whose == source.subject:
            return
        record = SourceMemory(
            content.text,
            (*prefix, source.subject),
            Path(content.source.path),
            has_id=False,
            subject=source.subject,
            layer=tx.get(MemoryRow, version.memory).layer,
            created_at=version.created_at,
            run=source if version.run == run.id else None,
            details=content.details or {},
        )
        self._memories.take(record)
        own = self._memories.find(record.locator, source.subject, record.text)
        if own:
            tx.update(use, version=version_id(own.id, 1))
            tx.log("run.imported", run=run.id, subject=run.subject)
        if whose == _stand_in(source):
            _retire(tx, version, run.subject, own)

    def _uses(self, run: RunRow) -> list[MemoryUseRow]:
        steps = self._tx.having(StepRow, "run", run.id)
        return self._tx.having_any(MemoryUseRow, "step", (step.id for step in steps))

    def _refuse(self, piece: PartialRun, run: RunRow) -> None:
        """Close a run whose subject turns out to be erased or opted out, and report what is to be erased."""
        if isinstance(self._tx, WriteTransaction) and not run.closed:
            self._tx.update(run, closed=True)
            self._tx.log("run.imported", run=run.id)
        contents = {use.version: self._tx.read(MemoryContent, use.version) for use in self._uses(run)}
        stand_ins = (
            v for v, c in contents.items() if c and c.locator and c.locator[-1] == _stand_in(piece.run)
        )
        targets = [*sorted(f"--memory {Ref.parse(version).id}" for version in stand_ins), f"--run {run.id}"]
        message = (
            "Part of a run was stored before it named its subject, who is erased or not to be remembered. "
            f"Erase it: {'; '.join(f'memdesk erase {target}' for target in targets)}"
        )
        self._job.tally.fail(Problem(str(piece.path), None, message))


def _retire(tx: WriteTransaction, version: VersionRow, subject: str | None, own: MemoryRow | None) -> None:
    """Take a stand-in out of the inbox, and tie it to its subject and its replacement for erasure."""
    memory = tx.get(MemoryRow, version.memory)
    if subject and memory.subject != subject:
        tx.update(memory, subject=subject, owner=subject)
    if memory.pending == version.number:
        versions.close_pending(tx, memory, "replaced", "superseded")
    if own and tx.maybe(LineageRow, link := f"{version.id}<{version_id(own.id, 1)}") is None:
        tx.insert(LineageRow, id=link, child=version.id, parent=version_id(own.id, 1))
    if tx.unlogged:
        versions.log(tx, "memory.imported", version)


def _stand_in(source: SourceRun) -> list[str]:
    """What a stand-in's locator has instead of a subject."""
    return ["run", source.label]


def _identity(kind: StepKind, mark: int | None, name: str | None, text: str | None) -> object:
    """What makes two steps the same. For a message or an output, the time does not count.

    An agent's span repeats the text of its model's span, and that text is to be stored once.
    """
    return (kind, text) if kind in ("message", "output") else (kind, mark, name, text)
