"""Storing imported runs and their steps."""

from collections.abc import Iterable

from sqlmodel import col

from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.connectors.source_records import SourceRun, SourceStep
from memdesk_store.core import inputs
from memdesk_store.core.views import Actor
from memdesk_store.memory import moves, runs, subjects
from memdesk_store.storage.db.tables import RunRow, StepRow
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.masking import masked
from memdesk_store.text.mention_matcher import REDACTED


def as_stored(text: str | None) -> str | None:
    """Return a step's text as it is stored: without secrets, and cut to the limit."""
    return text and masked(text[: inputs.MAX_STEP])[: inputs.MAX_STEP]


class Runs:
    """Stores the runs and steps of one batch."""

    def __init__(self, job: Job, tx: ReadTransaction, suppression: Suppression) -> None:
        self._job, self._tx, self._suppression = job, tx, suppression
        self._last_marks: dict[str, float] = {}
        self._at: dict[str, list[str]] = {}  # the ids of the runs at each locator that was looked up

    def preload(self, sources: Iterable[SourceRun]) -> None:
        """Look up these runs together, so that finding each costs no query."""
        unread = {self._locator(source) for source in sources} - self._at.keys()
        self._at |= {locator: [] for locator in unread}
        for run in self._tx.having_any(RunRow, "locator", unread):
            self._at[str(run.locator)].append(run.id)

    def is_redacted(self, step: StepRow) -> bool:
        """Return whether an erasure has changed a stored step."""
        return self._suppression.covers_record(step.id)

    def is_suppressed(self, source: SourceRun) -> bool:
        """Return whether the run or its subject was erased, or the subject has opted out."""
        return self._suppression.covers_locator(self._locator(source)) or self._suppression.covers_subject(
            source.subject or self._job.subject, source.started_at
        )

    def has_lost_steps(self, source: SourceRun) -> bool:
        """Return whether a step of this run was erased or redacted, even before a restore."""
        return self._suppression.covers_step(self._locator(source))

    def at(self, source: SourceRun) -> list[RunRow]:
        """Return the stored runs for a source's run: one for each subject that it was imported for."""
        if (locator := self._locator(source)) not in self._at:
            self.preload([source])
        return [self._tx.get(RunRow, run) for run in self._at[locator]]

    def ensure(self, source: SourceRun) -> RunRow | None:
        """Return the run's row, adding it if it is new. None if it is suppressed, or new in a dry run."""
        tx, name = self._tx, source.subject or self._job.subject
        if self.is_suppressed(source):
            return None
        subject = subjects.find(tx, name) if name else None
        run = next((run for run in self.at(source) if run.subject == subject and (subject or not name)), None)
        if run is None and self._job.rebinds:
            run = self._under_another_subject(source, name)
        if run is None and self._job.scratch.is_new("run", source.locator, name):
            self._job.tally.counts["runs"] += 1
        if not isinstance(tx, WriteTransaction):
            return run
        if run is None:
            return self._create(tx, source, name)
        if source.transcript and not run.has_transcript:
            tx.update(run, has_transcript=True, started_at=source.started_at or run.started_at)
            tx.log("run.imported", run=run.id, subject=run.subject)
        return run

    def is_next(self, record: SourceStep) -> bool:
        """Return whether the step comes after those that its run has, and may be added."""
        run = self.ensure(record.run)
        if run is None:
            return not self.is_suppressed(record.run)
        if run.id not in self._last_marks:
            newest_first = [col(StepRow.created_seq).desc()]
            last = self._tx.where(StepRow, StepRow.run == run.id, order=newest_first, limit=1)
            marks = (float("inf") if step.mark is None else step.mark for step in last)
            self._last_marks[run.id] = max(marks, default=-1)
        return not run.closed and record.mark > self._last_marks[run.id]

    def add_step(self, run: RunRow | None, record: SourceStep, uses: Iterable[runs.MemoryUse]) -> None:
        """Count a step and, unless this is a dry run, store it."""
        tx = self._tx
        self._job.tally.counts["steps"] += 1
        if run and isinstance(tx, WriteTransaction):
            content = StepContent(text=as_stored(record.text), name=record.name)
            if self._suppression.covers_step(self._locator(record.run), record.mark):
                content = StepContent(text=REDACTED)
            step = runs.add_step(tx, run, record.kind, content, list(uses), at=record.at, mark=record.mark)
            runs.log_step(tx, run, step)
            self._last_marks[run.id] = record.mark

    def _under_another_subject(self, source: SourceRun, name: str | None) -> RunRow | None:
        """The run of an earlier import that had a subject where this has none, or the reverse."""
        tx, run = self._tx, next((run for run in self.at(source) if not (name and run.subject)), None)
        if run and name and isinstance(tx, WriteTransaction):
            subject = subjects.ensure(tx, name)
            tx.update(run, subject=subject, owner=subject)
            tx.log("run.imported", run=run.id, subject=subject)
        return run

    def _create(self, tx: WriteTransaction, source: SourceRun, name: str | None) -> RunRow:
        parent = self.ensure(source.parent) if source.parent else None
        new = runs.NewRun(
            label=source.label,
            subject=name,
            project=self._job.project or source.project,
            conversation=source.conversation,
            model=source.model,
            agent_version=source.agent_version,
            parent=parent.id if parent else None,
        )
        transcript = self._job.source(source.transcript) if source.transcript else None
        origin = runs.Imported(source.locator, source.started_at, transcript)
        run = runs.create(tx, new, Actor("agent", source.agent), imported=origin)
        self._at[self._locator(source)].append(run.id)
        return run

    def _locator(self, source: SourceRun) -> str:
        return moves.locator_hash(self._tx, source.locator)
