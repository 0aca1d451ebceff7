"""The OpenAI Agents SDK's sandbox memory, and the sessions that it was drawn from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from memdesk_store.connectors.importers import handbook, responses
from memdesk_store.connectors.parsing.fields import as_name, as_objects, as_text, as_time, spelled
from memdesk_store.connectors.parsing.files import Advance, File
from memdesk_store.connectors.parsing.lines import Meter, json_lines
from memdesk_store.connectors.source_records import (
    Format,
    Problem,
    Progress,
    SourceRecord,
    SourceRun,
    SourceStep,
)
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import StepKind

_TOOL = "openai-agents"


def _recognises(source: File) -> bool:
    return bool(_memory_folders(source) or _sessions(source))


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    folders, sessions = _memory_folders(source), _sessions(source)
    if not (folders or sessions):
        raise InputError(f"{source.path} holds no sandbox memory and no session of the Agents SDK.")
    meter = Meter(sum(file.size for file in sessions), progress)
    for file in sessions:  # first, so that a memory finds its run whole
        yield from _steps(file, meter.advance)
    for path in folders:
        for entry in handbook.Folder(_TOOL, path, partial(_run, path.parent)).entries():
            yield entry.memory if isinstance(entry, handbook.HandbookEntry) else entry


def _run(workspace: Path, rollout_id: str) -> SourceRun:
    """The id is the application's own, such as "conv-1", so it holds only within one workspace."""
    return SourceRun((_TOOL, str(workspace), rollout_id), rollout_id, _TOOL)


def _steps(file: File, advance: Advance) -> Iterator[SourceRecord]:
    for item in json_lines(file, advance, growing=True):
        if isinstance(item, Problem):
            yield item
            continue
        number, turn = item
        at = as_time(turn.get("updated_at"))
        run = _run(file.path.parent.parent, as_name(turn.get("rollout_id")) or file.path.stem)
        run = replace(run, started_at=at, transcript=file.path)
        for mark, (kind, text, name) in enumerate(_said(turn), number * responses.STEPS_PER_LINE):
            yield SourceStep(run, mark, kind, at, text, name)


def _said(turn: dict[str, Any]) -> Iterator[tuple[StepKind, str, str | None]]:
    given = (
        [{"role": "user", "content": turn["input"]}]
        if as_text(turn.get("input"))
        else as_objects(turn.get("input"))
    )
    answered = max(
        (place for place, item in enumerate(given, 1) if item.get("role") == "assistant"), default=0
    )
    for item in given[answered:]:  # what comes before is the conversation so far
        if item.get("role") == "user" and (text := responses.text_of(item.get("content"))):
            yield "message", text, "user"
    last = None
    for item in as_objects(turn.get("generated_items")):
        if call := responses.tool_call(item):
            yield "tool_call", call.summary, call.name
        elif item.get("role") == "assistant" and (text := responses.text_of(item.get("content"))):
            yield "output", (last := text), None
    if last is None and turn.get("final_output"):
        yield "output", spelled(turn["final_output"]), None


def _memory_folders(source: File) -> list[Path]:
    """The SDK lets an application rename its folders, so they are known by what they hold."""
    return [
        folder
        for folder in _folders(source)
        if (folder / "phase_two_selection.json").is_file() or (folder / "raw_memories").is_dir()
    ]


def _sessions(source: File) -> list[File]:
    if not source.is_folder:
        return [source] if _is_session(source) else []
    listed = (sorted(folder.glob("*.jsonl")) for folder in _folders(source))
    return [File(path) for paths in listed if any(_is_session(File(p)) for p in paths[:3]) for path in paths]


def _folders(source: File) -> list[Path]:
    return [source.path, *sorted(filter(Path.is_dir, source.path.iterdir()))] if source.is_folder else []


def _is_session(file: File) -> bool:
    return {"rollout_id", "input"} <= file.keys


FORMAT = Format(_TOOL, "the Agents SDK's sandbox workspace or memory folder", _recognises, _read)
