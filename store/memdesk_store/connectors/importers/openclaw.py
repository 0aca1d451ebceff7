"""An OpenClaw workspace: the files that start each session, MEMORY.md, and the notes in `memory/`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memdesk_store.connectors.importers import markdown
from memdesk_store.connectors.importers.claude_code.memory_files import INDEX
from memdesk_store.connectors.importers.claude_code.transcripts import fact_locator, file_locator
from memdesk_store.connectors.parsing.fields import as_time
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.connectors.source_records import Format, Former, Progress, SourceMemory, SourceRecord
from memdesk_store.core.errors import InputError

_PERSONA = ("SOUL.md", "IDENTITY.md")
_LOADED = (*_PERSONA, "AGENTS.md", "USER.md", "TOOLS.md", "HEARTBEAT.md", "BOOT.md", "BOOTSTRAP.md", INDEX)
_DAILY = re.compile(r"(\d{4}-\d\d-\d\d)(-.*)?\.md")


def _recognises(source: File) -> bool:
    return source.is_folder and bool(_workspaces(source.path) or _is_notes(source.path))


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    if _is_notes(source.path):
        files = {source.path.parent: files_under(source.path, ".md")}
    else:
        files = {folder: _files_in(folder) for folder in _workspaces(source.path) or [source.path]}
    workspace_of = {file.path: folder for folder, own in files.items() for file in own}
    if not workspace_of:
        raise InputError(f"{source.path} holds no OpenClaw workspace.")
    yield from markdown.unread(source.path, workspace_of)
    for record in markdown.read_loaded([File(path) for path in workspace_of], progress):
        if not isinstance(record, SourceMemory):
            yield record
            continue
        workspace, day = workspace_of[record.path], _DAILY.fullmatch(record.path.name)
        yield replace(
            record,
            project=workspace.name if len(files) > 1 else None,  # each is another agent's
            created_at=record.created_at or (as_time(day[1]) if day else None),
            formerly=[_as_claude_codes(workspace, record)],
        )


def _as_claude_codes(workspace: Path, record: SourceMemory) -> Former:
    """A store of format 0001 may have read the workspace as Claude Code's memory folder."""
    name = record.path.relative_to(workspace).as_posix()
    return Former(fact_locator(workspace, record.text) if name == INDEX else file_locator(workspace, name))


def _workspaces(folder: Path) -> list[Path]:
    """The folder itself or, in OpenClaw's home, the workspace of each agent."""
    return [folder] if _is_workspace(folder) else [*filter(_is_workspace, sorted(folder.glob("workspace*")))]


def _is_workspace(folder: Path) -> bool:
    present = {name for name in _LOADED if (folder / name).is_file()}
    has_persona = not present.isdisjoint(_PERSONA)
    has_days = any(_DAILY.fullmatch(path.name) for path in folder.glob("memory/*.md"))
    return (has_persona and len(present) > 1) or (has_days and (has_persona or INDEX in present))


def _is_notes(folder: Path) -> bool:
    """Whether this is a workspace's `memory` folder, or a copy of one."""
    if folder.name != "memory" or (folder / INDEX).exists():
        return False
    days = [_DAILY.fullmatch(path.name) for path in folder.glob("*.md")]
    return bool(days) and (all(days) or _is_workspace(folder.parent))


def _files_in(workspace: Path) -> list[File]:
    loaded = [File(workspace / name) for name in _LOADED if (workspace / name).is_file()]
    return [*loaded, *files_under(workspace / "memory", ".md")]


FORMAT = Format("openclaw", "an OpenClaw workspace, or its home", _recognises, _read)
