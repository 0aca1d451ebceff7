"""The side of a hook that reads and writes Claude Code's files."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from memdesk_store.connectors.claude_code_hooks import capture, copies
from memdesk_store.connectors.claude_code_hooks.capture import Captured
from memdesk_store.connectors.claude_code_hooks.findings import Moment, Written
from memdesk_store.connectors.importers.claude_code.layout import Layout
from memdesk_store.connectors.importers.claude_code.memory_files import INDEX, OUR_TOPIC, parse_topic
from memdesk_store.connectors.importers.claude_code.reader import read_layout
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT, Transcript, session
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.connectors.source_records import Problem, SourceMemory, SourceRecord, SourceRun, SourceStep
from memdesk_store.connectors.sync import drafts
from memdesk_store.connectors.sync.memory_folder import remove_copy, write_topic
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.privacy.erasure.outside import copy_name
from memdesk_store.storage.transport import Transport
from memdesk_store.text.whitespace import tidy

_BATCH_CHARACTERS = 100_000
_MAX_COPY = 2**22

_Finding = TypeVar("_Finding")


@dataclass
class Client:
    """Sends what is in Claude Code's files to the store, and copies approved memories into its folder."""

    call: Transport
    subject: str | None
    project: str | None
    problems: list[str] = field(default_factory=list)  # they name files, and never quote them
    _marks: dict[str, int] = field(default_factory=dict)

    def capture_writes(self, folder: Path, written: Collection[Path], transcript: Path) -> None:
        """Send the memories in files that were `written` just now, which the transcript may not show yet."""
        layout = Layout([folder], [])
        writer = _run_of(transcript, layout)
        records = (
            replace(record, run=writer, created_at=record.created_at or datetime.now(UTC))
            for record in read_layout(layout, _silently)
            if isinstance(record, SourceMemory) and record.path in written
        )
        self._send_memories(records, just_written=True)

    def capture(self, folders: Sequence[Path], transcripts: Sequence[Path]) -> set[Path]:
        """Send the folders' memories and the transcripts' new steps. The first folder is the project's.

        Returns the folders that hold memories of their own, as opposed to copies.
        """
        for folder in folders[1:]:
            self.problems += (f"{path} is not reviewed. Rename it." for _, path in _copies(folder))
        layout, filled = Layout(list(folders), [File(path) for path in transcripts]), set[Path]()
        for kind, records in groupby(self._readable(read_layout(layout, _silently)), type):
            if kind is SourceMemory:
                filled |= self._send_memories(r for r in records if isinstance(r, SourceMemory))
            else:
                self._send_steps(folders[0], (r for r in records if isinstance(r, SourceStep)))
        return filled

    def deliver(self, folder: Path, session_id: str | None) -> None:
        """Bring the folder's copies of approved memories up to date: add, rewrite and remove them."""
        drafts.remove(drafts.left_in(folder, AGENT))
        held = {memory: parse_topic(read_text(path, _MAX_COPY)).text for memory, path in _copies(folder)}
        due = self.call(
            copies.deliver,
            str(folder),
            held={memory: tidy(text) for memory, text in held.items()},
            subject=self.subject,
            project=self.project,
            session=session_id,
        )
        for memory in [*due.remove, *(memory for memory in due.write if memory in held)]:
            try:
                remove_copy(folder, copy_name(memory), held.pop(memory))
            except ConflictError as error:
                self.problems.append(f"{folder / copy_name(memory)}: {error}")
        texts = held | due.write
        # Moving one copy's line to the top of a full index may push another's past the load limit, so repeat
        # until the index stops changing.
        for _ in range(len(texts)):
            before = TextFile(folder / INDEX).lines
            for memory, text in texts.items():
                self._write_copy(folder, copy_name(memory), text)
            if TextFile(folder / INDEX).lines == before:
                break

    def _write_copy(self, folder: Path, name: str, text: str) -> None:
        try:
            if not write_topic(folder, name, text):  # its line is past the load limit
                remove_copy(folder, name, text)
                write_topic(folder, name, text)
        except (ConflictError, InputError) as error:
            self.problems.append(f"{folder / name}: {error}")

    def _readable(self, records: Iterable[SourceRecord]) -> Iterator[SourceRecord]:
        for record in records:
            if not isinstance(record, Problem):
                yield record
            elif not record.path.endswith(".jsonl"):  # a transcript's bad line would be reported every time
                self.problems.append(str(record))

    def _send_memories(self, records: Iterable[SourceMemory], *, just_written: bool = False) -> set[Path]:
        filled = set()
        for folder, entries in groupby(map(Written.of, records), lambda entry: entry.folder):
            filled.add(Path(folder))
            for batch in in_batches(entries):
                if failed := self._capture(folder, memories=batch, just_written=just_written).failed:
                    self.problems.append(
                        f"{folder}: {failed} not stored: empty, too long or another project's."
                    )
        return filled

    def _send_steps(self, folder: Path, records: Iterable[SourceStep]) -> None:
        def is_unsent(step: SourceStep) -> bool:
            if step.run.label not in self._marks:
                self._marks |= self._capture(str(folder), sessions=[step.run.label]).marks
            return step.mark > self._marks[step.run.label]

        for batch in in_batches(map(Moment.of, filter(is_unsent, records))):
            self._capture(str(folder), steps=batch)

    def _capture(
        self,
        folder: str,
        memories: Sequence[Written] = (),
        steps: Sequence[Moment] = (),
        sessions: Sequence[str] = (),
        just_written: bool = False,
    ) -> Captured:
        return self.call(
            capture.capture,
            folder,
            subject=self.subject,
            project=self.project,
            memories=memories,
            steps=steps,
            sessions=sessions,
            just_written=just_written,
        )


def _run_of(path: Path, layout: Layout) -> SourceRun:
    """Return a transcript's run, reading only as far as is needed for its start time and model."""
    if not path.is_file():  # it is about to be written, and an erasure must know where
        return replace(session(path.stem), transcript=path)
    transcript = Transcript(File(path), layout)
    for _ in transcript.steps(lambda _read: None):
        if transcript.run.model:
            break
    return transcript.run


def in_batches(findings: Iterable[_Finding]) -> Iterator[list[_Finding]]:
    batch: list[_Finding] = []
    size = 0
    for finding in findings:
        batch.append(finding)
        size += len(repr(finding))
        if len(batch) == capture.MOST_AT_ONCE or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _copies(folder: Path) -> list[tuple[str, Path]]:
    return [(name[1], path) for path in folder.glob("memdesk-*") if (name := OUR_TOPIC.fullmatch(path.name))]


def _silently(_done: int, _total: int) -> None: ...
