"""Putting a home's memories and transcripts together."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.importers import markdown
from memdesk_store.connectors.importers.claude_code.layout import Layout, discover, topic_files
from memdesk_store.connectors.importers.claude_code.memory_files import (
    INDEX,
    OUR_TOPIC,
    parse_index,
    parse_topic,
)
from memdesk_store.connectors.importers.claude_code.transcripts import (
    Transcript,
    fact_locator,
    file_locator,
    line_by_line,
    session,
)
from memdesk_store.connectors.parsing.fields import kind_of
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, read_text
from memdesk_store.connectors.source_records import (
    Locator,
    Problem,
    Progress,
    SourceMemory,
    SourceRecord,
    SourceRun,
    SourceStep,
)
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.text.memory_index import Piece, lines_by_file, links_in

_MAX_INDEX = 4 * 2**20
_NEVER = datetime.min.replace(tzinfo=UTC)


class _Write(NamedTuple):
    at: datetime | None
    transcript: Transcript
    text: str | None


def recognises(file: File) -> bool:
    if file.is_folder and (file.path / ".obsidian").is_dir():
        return False
    layout = discover(file)
    if layout.transcripts or (layout.instructions and file.path.name == ".claude"):
        return True
    return any(_holds_memories(folder, file.path) for folder in layout.folders)


def _holds_memories(folder: Path, given: Path) -> bool:
    """Notes, or a code repository with a MEMORY.md or a package named `memory`, are plain Markdown."""
    has_index, is_code = (folder / INDEX).is_file(), (given / ".git").exists()
    if folder == given:
        is_sure = folder.name == "memory" or (has_index and not is_code and _is_listed(folder))
    else:
        is_sure = has_index or not is_code or folder.parent != given
    return is_sure or any(_is_topic(File(path)) for path in topic_files(folder)[:20])


def _is_listed(folder: Path) -> bool:
    """Whether a MEMORY.md is the index of the files beside it, if there are any."""
    names = {file.relative_to(folder).as_posix() for file in topic_files(folder)}
    return not names or any(link.file in names for link in links_in(File(folder / INDEX).top))


def _is_topic(file: File) -> bool:
    fields = parse_topic(file.head).fields
    return "originSessionId" in fields or {"name", "type"} <= fields.keys()


def read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    layout = discover(file)
    if not (layout.folders or layout.transcripts or layout.instructions):
        raise InputError(f"{file.path} holds no Claude Code memory folder and no transcript.")
    return read_layout(layout, progress)


def read_memories(file: File, progress: Progress) -> Iterator[SourceRecord]:
    """Only the memories, without their writers, which is much quicker."""
    return read_layout(replace(discover(file), transcripts=[]), progress)


def read_layout(layout: Layout, progress: Progress) -> Iterator[SourceRecord]:
    """Transcripts are read twice: memories need to know their writers, and steps need the memories."""
    topics = [File(path) for folder in layout.folders for path in topic_files(folder)]
    meter = Meter(sum(each.size for each in [*topics, *layout.transcripts * 2]), progress)
    home = _Home([Transcript(each, layout) for each in layout.transcripts], meter)
    keep_apart = len({folder.parent for folder in layout.folders if folder.name == "memory"}) > 1
    for folder in layout.folders:
        yield from home.memories(folder, home.project_of(folder) if keep_apart else None)
    yield from markdown.read_loaded(layout.instructions, lambda _done, _total: None)
    for transcript in home.transcripts:
        yield from transcript.steps(meter.advance)


class _Home:
    def __init__(self, transcripts: list[Transcript], meter: Meter) -> None:
        self.transcripts = transcripts
        self._meter = meter
        self._writes: dict[Locator, list[_Write]] = {}
        for transcript in transcripts:
            for step in transcript.steps(meter.advance):
                if isinstance(step, SourceStep) and step.kind == "write":
                    for use in step.uses:
                        self._writes.setdefault(use.locator, []).append(_Write(step.at, transcript, use.text))
        self._runs = {transcript.run.locator: transcript.run for transcript in transcripts}
        for transcript in transcripts:
            if parent := transcript.run.parent:
                transcript.run = replace(transcript.run, parent=self._runs.get(parent.locator, parent))

    def project_of(self, folder: Path) -> str | None:
        """The folder's own name cannot be decoded, so a transcript beside it names the project if one can."""
        beside = (t.run.project for t in self.transcripts if t.path.parent == folder.parent and t.run.project)
        return min(beside, key=len, default=folder.parent.name) if folder.name == "memory" else None

    def memories(self, folder: Path, project: str | None) -> Iterator[SourceMemory | Problem]:
        index: list[Piece] = []
        if (folder / INDEX).is_file():
            try:
                index = parse_index(read_text(folder / INDEX, _MAX_INDEX))
            except (InputError, OSError) as error:
                yield Problem.of(folder / INDEX, error)
        files = {file.relative_to(folder).as_posix(): file for file in topic_files(folder)}
        pointers = lines_by_file(index)
        for name, file in files.items():
            if OUR_TOPIC.fullmatch(name):
                continue
            try:
                yield replace(self._topic(folder, name, pointers.get(name)), project=project)
                self._meter.advance(file.stat().st_size)
            except (InputError, OSError) as error:
                yield Problem.of(file, error)
        for piece in index:
            if piece.file not in files:  # no topic file has this fact, so it is a memory
                yield replace(self._fact(folder, piece), project=project)

    def _fact(self, folder: Path, piece: Piece) -> SourceMemory:
        locator = fact_locator(folder, piece.text)
        write = self._last_write(locator, piece.text)
        return SourceMemory(
            piece.text,
            locator,
            folder / INDEX,
            piece.entry.line,
            has_id=False,
            created_at=write.at if write else None,
            run=write.transcript.run if write else None,
            details={"section": piece.entry.section} if piece.entry.section else {},
            loaded_by_source=True,
            formerly=line_by_line(folder, piece.text),
        )

    def _topic(self, folder: Path, name: str, pointer: str | None) -> SourceMemory:
        topic = parse_topic(read_text(folder / name, inputs.MAX_MEMORY))
        locator, fields = file_locator(folder, name), topic.fields
        run, at = self._writer(locator, topic.text, fields.get("originSessionId"))
        with suppress(KeyError, InputError):
            at = inputs.parse_time(fields["modified"])
        details = {
            "title": fields.get("name"),
            "description": fields.get("description"),
            "type": fields.get("type"),
            "index": pointer,
        }
        return SourceMemory(
            topic.text,
            locator,
            folder / name,
            created_at=at,
            run=run,
            details={key: value for key, value in details.items() if value},
            kind=kind_of(fields.get("type")),
            loaded_by_source=True,
        )

    def _writer(
        self, locator: Locator, text: str, origin: str | None
    ) -> tuple[SourceRun | None, datetime | None]:
        """The run that wrote this very text; else the one that the file names; else its last writer."""
        write = self._last_write(locator, text)
        if write is None and origin and origin not in ("null", "~"):
            stated = session(origin[: inputs.MAX_NAME])
            return self._runs.get(stated.locator, stated), None
        write = write or self._last_write(locator, None)
        return (write.transcript.run, write.at) if write else (None, None)

    def _last_write(self, locator: Locator, text: str | None) -> _Write | None:
        writes = (write for write in self._writes.get(locator, ()) if text in (None, write.text))
        return max(writes, key=lambda write: write.at or _NEVER, default=None)
