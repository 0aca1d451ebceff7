"""Finding memory folders and transcripts under a home, a project or a bare folder."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from memdesk_store.connectors.importers.claude_code.memory_files import INDEX
from memdesk_store.connectors.importers.markdown import without_links
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.core.errors import InputError

_AGENT_FOLDERS = ("agent-memory", "agent-memory-local")


@dataclass(frozen=True)
class Layout:
    folders: list[Path]
    transcripts: list[File]
    instructions: list[File] = field(default_factory=list)  # CLAUDE.md and rules

    def folder_of(self, written_path: str) -> tuple[Path, str] | None:
        """The folder that a path in a transcript points into, and the rest of that path.

        Only the last two parts of the folder are compared: they stay the same when a home is copied.
        """
        parts = re.split(r"[\\/]", written_path)
        for folder in self.folders:
            for start in range(len(parts) - 2):
                if tuple(parts[start : start + 2]) == folder.parts[-2:]:
                    return folder, "/".join(parts[start + 2 :])
        return None


def discover(file: File) -> Layout:
    if not file.is_folder:
        return Layout([], [file] if _is_transcript(file) else [])
    path = file.path
    if (path / INDEX).is_file():
        return Layout([path], [])
    base = path / ".claude" if (path / ".claude").is_dir() else path
    if (base / "projects").is_dir() or base.name == "projects":
        projects = _folders_in(base if base.name == "projects" else base / "projects")
    else:
        projects = [base]
    folders = [project / "memory" for project in projects if (project / "memory").is_dir()]
    folders += [folder for name in _AGENT_FOLDERS for folder in _folders_in(base / name)]
    beside = (found for project in projects for found in sorted(project.glob("*.jsonl")))
    sessions = [File(found) for found in beside if _is_transcript(File(found))]
    subagents = [
        File(found) for project in projects for found in sorted(project.glob("*/subagents/**/agent-*.jsonl"))
    ]
    instructions = _instructions(base, path)
    if not (folders or sessions or subagents or instructions) and _looks_like_memory(path):
        folders = [path]
    return Layout(folders, sessions + subagents, instructions)


def topic_files(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.suffix.lower() == ".md" and file != folder / INDEX)
    return sorted(
        f for f in files if f.is_file() and not any(p.startswith(".") for p in f.relative_to(folder).parts)
    )


def _instructions(base: Path, given: Path) -> list[File]:
    """The instruction files of a home, or of a repository with its `.claude` folder."""
    is_home = (base / "projects").is_dir()
    if not (is_home or base.name == ".claude"):
        return []
    paths = [base / "CLAUDE.md", *([] if is_home else [given / "CLAUDE.md", given / "CLAUDE.local.md"])]
    return without_links([*map(File, filter(Path.is_file, paths)), *files_under(base / "rules", ".md")])


def _folders_in(parent: Path) -> list[Path]:
    return sorted(path for path in parent.iterdir() if path.is_dir()) if parent.is_dir() else []


def _looks_like_memory(folder: Path) -> bool:
    """Whether a folder with no index is a memory folder: by its name, or as it holds only Markdown."""
    files = [path for path in folder.iterdir() if not path.name.startswith(".")]
    markdown = [path for path in files if path.suffix.lower() == ".md"]
    return bool(markdown) and (folder.name == "memory" or len(markdown) == len(files))


def _is_transcript(file: File) -> bool:
    try:
        head = file.head
    except (OSError, InputError):
        return True  # so that reading it reports why it cannot be read
    return (
        file.suffix == ".jsonl"
        and "text" not in file.keys
        and re.search(r'"(parentUuid|leafUuid|sessionId)"\s*:', head) is not None
        and '"type"' in head
    )
