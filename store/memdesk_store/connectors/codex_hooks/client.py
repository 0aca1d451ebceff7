"""The side of a hook that reads Codex's files."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from memdesk_store.connectors.claude_code_hooks.capture import Captured
from memdesk_store.connectors.claude_code_hooks.client import in_batches
from memdesk_store.connectors.codex_hooks.capture import capture_codex
from memdesk_store.connectors.codex_hooks.findings import Happening, Remembered, Thread
from memdesk_store.connectors.importers.codex import reader, rollouts
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Problem, SourceMemory, SourceRecord, SourceRun, SourceStep
from memdesk_store.storage.transport import Transport


@dataclass
class Client:
    """Sends what is in Codex's files to the store."""

    call: Transport
    subject: str | None
    project: str | None
    problems: list[str] = field(default_factory=list)  # they name files, and never quote them

    def capture_writes(
        self, folder: Path, written: Collection[Path], thread: str, transcript: Path | None
    ) -> None:
        """Send the notes that a thread has `written` just now, which its rollout may not show yet."""
        known = [File(transcript)] if transcript and transcript.is_file() else []
        [writer] = rollouts.runs_of(known) or [rollouts.thread(thread)]
        records = reader.read_layout(reader.Layout([folder], [], []), _silently)
        notes = (replace(r, run=writer) for r in records if isinstance(r, SourceMemory) and r.path in written)
        self._send_memories(folder, notes, just_written=True)

    def capture(self, folders: Sequence[Path], transcripts: Sequence[Path]) -> set[Path]:
        """Send the folders' memories and the rollouts' new steps, and return the folders that have any."""
        layout, filled = reader.Layout(list(folders), [], [File(path) for path in transcripts]), set[Path]()

        def origin(record: SourceMemory | SourceStep) -> Path | SourceRun:
            if isinstance(record, SourceStep):
                return record.run
            return next(folder for folder in folders if record.path.is_relative_to(folder))

        for where, records in groupby(self._readable(reader.read_layout(layout, _silently)), origin):
            if isinstance(where, Path):
                filled.add(where)
                self._send_memories(where, (r for r in records if isinstance(r, SourceMemory)))
            else:
                self._send_steps(where, (r for r in records if isinstance(r, SourceStep)))
        return filled

    def _readable(self, records: Iterable[SourceRecord]) -> Iterator[SourceMemory | SourceStep]:
        for record in records:
            if isinstance(record, SourceMemory | SourceStep):
                yield record
            elif (
                isinstance(record, Problem) and ".jsonl" not in record.path
            ):  # or it would be told every time
                self.problems.append(str(record))

    def _send_memories(
        self, folder: Path, records: Iterable[SourceMemory], *, just_written: bool = False
    ) -> None:
        for batch in in_batches(map(Remembered.of, records)):
            if failed := self._capture(str(folder), memories=batch, just_written=just_written).failed:
                self.problems.append(f"{folder}: {failed} not stored: empty, too long or another project's.")

    def _send_steps(self, run: SourceRun, steps: Iterable[SourceStep]) -> None:
        stored = self._capture(str(run.transcript), threads=[Thread.of(run)]).marks[run.label]
        for batch in in_batches(Happening.of(step) for step in steps if step.mark > stored):
            self._capture(str(run.transcript), steps=batch)

    def _capture(self, source: str, **found: Any) -> Captured:
        return self.call(capture_codex, source, subject=self.subject, project=self.project, **found)


def _silently(_done: int, _total: int) -> None: ...
