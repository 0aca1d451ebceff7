"""Which repository a folder's memories are about. The answer comes only from this machine's own files."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from memdesk_store.connectors.folders import git
from memdesk_store.connectors.folders.stored import CLAUDE_CODE, Stored, StoredFolder
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import json_lines, read_text
from memdesk_store.core.errors import InputError

_KEPT_WITH_CODE = (CLAUDE_CODE, "cline", "markdown")
_LINES_READ = 50  # of a transcript, to find where its session worked
_MAX_FILE = 2**24


@dataclass(frozen=True)
class Group:
    """The memories of one project in one folder, or in none."""

    folder: StoredFolder | None
    project: str | None
    memories: list[Stored]
    repository: Path | None = None


def groups(folders: Iterable[StoredFolder]) -> list[Group]:
    """Return the folders' memories by project, each with its repository where that is known."""
    by_root: dict[Path, list[Group]] = defaultdict(list)
    for folder in folders:
        by_project: dict[str | None, list[Stored]] = defaultdict(list)
        for stored in folder.memories:
            by_project[stored.content.scope.get("project")].append(stored)
        for project, memories in by_project.items():
            places = _places(folder, project, memories)
            top = next(filter(None, map(_repository_of, places)), None)
            by_root[folder.root.path].append(Group(folder, project, memories, top))
    return [group for some in by_root.values() for group in _as_imported(some)]


def about(candidates: list[Group], repository: Path) -> list[Group]:
    """Return the groups to check against a repository that a person names.

    They are those known to be its own, or named after it. Failing that, they are those whose repository is
    not known, unless they are of several projects.
    """
    own = [group for group in candidates if group.repository == repository or _is_named(group, repository)]
    unknown = [group for group in candidates if group.repository is None]
    if own:
        return own + [group for group in unknown if group.folder is None and group.project is None]
    rest = unknown or candidates
    return rest if len({group.project for group in rest} - {None}) <= 1 else []


def _as_imported(some: list[Group]) -> list[Group]:
    """Apply the repository that was named when these were imported."""
    named = some[0].folder.root.repo if some[0].folder else None
    chosen = set(map(id, about(some, named))) if named and named.is_dir() else set()
    return [replace(group, repository=named) if id(group) in chosen else group for group in some]


def _is_named(group: Group, repository: Path) -> bool:
    """Whether its project, or the folder that Claude Code named after one, ends in the repository's name."""
    beside = group.folder.path.parent.name if group.folder and _is_in_a_home(group.folder.path) else None
    names = filter(None, (group.project, beside)) if group.repository is None else ()
    return any(f"-{_encoded(name)}".endswith(f"-{_encoded(repository.name)}") for name in names)


def _places(folder: StoredFolder, project: str | None, memories: list[Stored]) -> Iterator[Path]:
    """Where the project may be, the surest first."""
    path, format = folder.path, folder.root.format
    if folder.root.project:
        yield Path(folder.root.project)
    if format == CLAUDE_CODE and _is_in_a_home(path):
        yield from _decoded(path.parent.name, Path(path.anchor))
        yield from _worked_in(path.parent)
    elif format in _KEPT_WITH_CODE:
        is_for_agents = any(stored.content.source and stored.content.source.loaded for stored in memories)
        if (is_for_agents or path.name == "memory-bank") and ".claude" not in _top(path).parts:
            yield path
    elif project:
        with suppress(OSError, InputError):
            if project in read_text(memories[0].file, _MAX_FILE):
                yield Path(project)


def _top(path: Path) -> Path:
    return git.top_of(path) or path


def _repository_of(place: Path) -> Path | None:
    """A home folder that is kept in git is no project."""
    top = git.top_of(place.resolve()) if place.is_absolute() and os.path.lexists(place) else None
    return None if top == Path.home().resolve() else top


def _is_in_a_home(folder: Path) -> bool:
    """Whether it is `projects/NAME/memory`, where NAME stands for a path."""
    return folder.name == "memory" and re.match("-|[A-Za-z]--", folder.parent.name) is not None


def _worked_in(project: Path) -> Iterator[Path]:
    for transcript in sorted(project.glob("*.jsonl"))[:_LINES_READ]:
        with suppress(OSError, InputError):
            lines = islice(json_lines(File(transcript), lambda _: None, growing=True), _LINES_READ)
            folders = (line[1].get("cwd") for line in lines if isinstance(line, tuple))
            yield from islice((Path(cwd) for cwd in folders if isinstance(cwd, str)), 1)


def _decoded(name: str, within: Path) -> Iterator[Path]:
    """The folders on this disk to which Claude Code would give this name."""
    with suppress(OSError):
        for inner in sorted(within.iterdir()):
            if (encoded := _encoded(str(inner))) == name:
                yield inner
            elif name.startswith(f"{encoded}-"):
                yield from _decoded(name, inner)


def _encoded(path: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", path)
