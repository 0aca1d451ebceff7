"""Finding a home's memories and rollouts, and putting them together."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.importers import handbook
from memdesk_store.connectors.importers.codex import projects, rollouts
from memdesk_store.connectors.importers.codex.citations import Catalogue
from memdesk_store.connectors.parsing import database, outline
from memdesk_store.connectors.parsing.fields import Fields, as_text, converted
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter
from memdesk_store.connectors.source_records import Progress, SourceRecord, SourceRun
from memdesk_store.core.errors import InputError

_FOLDERS = ("memories", "memories_v2")
_TABLE = "stage1_outputs"


class Layout(NamedTuple):
    folders: list[Path]
    databases: list[File]
    rollouts: list[File]


def recognises(source: File) -> bool:
    is_shared_home = source.is_folder and (source.path / ".claude" / "projects").is_dir()
    return not is_shared_home and any(discover(source))


def read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    layout = discover(source)
    if not any(layout):
        raise InputError(f"{source.path} holds no Codex memory and no rollout.")
    return read_layout(layout, progress)


def read_layout(layout: Layout, progress: Progress) -> Iterator[SourceRecord]:
    meter = Meter(sum(file.size for file in layout.rollouts), progress)
    runs = rollouts.runs_of(layout.rollouts)
    by_locator = {run.locator: run for run in runs}

    def run_of(thread: str) -> SourceRun:
        return by_locator.get(rollouts.thread(thread).locator) or rollouts.thread(thread)

    catalogue, first_projects = Catalogue(), projects.FirstProjects()
    for path in layout.folders:
        for entry in handbook.Folder(rollouts.AGENT, path, run_of).entries():
            if isinstance(entry, handbook.HandbookEntry):
                memory, remarks = projects.bound(entry)
                memory = first_projects.apart(memory)
                catalogue.add(path, entry._replace(memory=memory))
                yield from remarks
                yield memory
            else:
                yield entry
    for file in layout.databases:
        name = _FOLDERS[file.name.startswith("memories_v2")]
        folder = handbook.Folder(rollouts.AGENT, file.path.parent / name, run_of)
        yield from converted(
            file, database.rows(file, _TABLE), partial(_not_written_out, file, folder, catalogue)
        )
    for file, run in zip(layout.rollouts, runs, strict=True):
        yield from rollouts.steps(file, run, catalogue, meter.advance)


def _not_written_out(
    file: File, folder: handbook.Folder, catalogue: Catalogue, row: Fields
) -> Iterator[SourceRecord]:
    """The memories that Codex has drawn from a thread, but has not yet put into its files."""
    thread = row.id("thread_id")
    cwd = folder.run(thread).project or outline.front_matter(as_text(row.get("raw_memory")))[0].get("cwd")
    for kind in ("raw memory", "rollout summary"):
        if text := as_text(row.get(kind.replace(" ", "_"))):
            entry = folder.of_run(kind, thread, text, file.path, row.time("source_updated_at"), cwd)
            if entry.memory.locator not in catalogue.locators:
                catalogue.locators.add(entry.memory.locator)
                yield projects.bound(entry)[0]


def discover(source: File) -> Layout:
    if not source.is_folder:
        return Layout(
            [],
            [source] if database.columns(source, _TABLE) else [],
            [source] if rollouts.is_rollout(source) else [],
        )
    home = source.path / ".codex" if (source.path / ".codex").is_dir() else source.path
    folders = [path for path in (home, *(home / name for name in _FOLDERS)) if _is_memory_folder(path)]
    stored = [*sorted(home.glob("memories*.sqlite")), *sorted(home.glob("state_*.sqlite"))]
    sessions = [home / "sessions", home / "archived_sessions"]
    within = [home] if not {"sessions", "archived_sessions"}.isdisjoint(home.parts[-4:]) else sessions
    found = {
        *home.glob("rollout-*.jsonl*"),
        *(path for folder in within for path in folder.rglob("rollout-*.jsonl*")),
    }
    return Layout(
        folders,
        [File(path) for path in stored if database.columns(File(path), _TABLE)],
        [File(path) for path in sorted(found, key=lambda path: path.name) if File(path).suffix == ".jsonl"],
    )


def _is_memory_folder(path: Path) -> bool:
    marks = (handbook.SUMMARY, handbook.RAW, "rollout_summaries", "extensions/ad_hoc")
    is_named = (
        path.name in _FOLDERS
        and (path / handbook.HANDBOOK).is_file()
        and "# Task Group" in File(path / handbook.HANDBOOK).head
    )
    return is_named or any((path / mark).exists() for mark in marks)
