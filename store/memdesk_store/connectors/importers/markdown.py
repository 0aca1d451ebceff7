"""Markdown: an instruction file, a state file or a folder of notes. A memory for each bullet or section."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.fields import Fields, as_time
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.connectors.parsing.lines import Meter, read_text
from memdesk_store.connectors.source_records import (
    Format,
    Problem,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    by_shape,
)
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError

_SUFFIXES = (".md", ".markdown", ".mdc")
_LOADED = re.compile(r"(claude|agents|gemini|memory|copilot-instructions)(\.\w+)?\.md", re.IGNORECASE)
_STATE = re.compile(r"(.*[-_.])?(state|progress|notes|todo|handoff)\.(md|txt)", re.IGNORECASE)
_HIDDEN = (
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".cursor/rules/*.mdc",
    ".github/copilot-instructions.md",
)


def read_loaded(files: list[File], progress: Progress) -> Iterator[SourceRecord]:
    """Yield the memories of files that an agent is known to load, whatever their names."""
    return _read_files(files, progress, lambda _file: True)


def unread(folder: Path, read: Container[Path]) -> Iterator[Remark]:
    """Yield a remark if a tool's folder has Markdown files besides those that were read."""
    if others := [file.path for file in files_under(folder, ".md") if file.path not in read]:
        yield Remark(
            f"Not read: {counted(len(others), 'other Markdown file')}, such as "
            f"{others[0].relative_to(folder)}. Name a file or folder to import it."
        )


def files_in(folder: Path) -> list[File]:
    """Return a folder's Markdown and state files, with the hidden ones that agents load."""
    found = files_under(folder, *_SUFFIXES, ".txt")
    found += (File(path) for pattern in _HIDDEN for path in sorted(folder.glob(pattern)) if path.is_file())
    return without_links(file for file in found if file.suffix != ".txt" or _STATE.fullmatch(file.name))


def without_links(files: Iterable[File]) -> list[File]:
    """Return each file once, in order. A link beside its target, as CLAUDE.md often is, is left out."""
    links_first = sorted(files, key=lambda file: not file.path.is_symlink())
    return sorted({file.path.resolve(): file for file in links_first}.values(), key=lambda file: file.path)


def for_agents(files: list[File]) -> list[File]:
    """Return the instruction and state files among these."""
    return [file for file in files if _is_loaded(file) or _STATE.fullmatch(file.name)]


def _recognises(file: File) -> bool:
    if file.is_folder:
        return bool(files_in(file.path))
    return file.suffix in _SUFFIXES or bool(_STATE.fullmatch(file.name)) or file.name == ".clinerules"


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    files = files_in(source.path) if source.is_folder else [source]
    if not files:
        raise InputError(f"{source.path} holds no Markdown file.")
    is_code = (
        source.is_folder and (source.path / ".git").exists() and not (source.path / ".obsidian").exists()
    )
    if is_code and 0 < len(chosen := for_agents(files)) < len(files):
        yield Remark(
            "In a code repository only instruction and state files are read. Name any other file or folder."
        )
        files = chosen
    yield from _read_files(files, progress, _is_loaded)


def _read_files(
    files: list[File], progress: Progress, is_loaded: Callable[[File], bool]
) -> Iterator[SourceRecord]:
    meter = Meter(sum(file.size for file in files), progress)
    for file in files:
        try:
            yield from _memories(file, read_text(file, outline.MAX_FILE, meter.advance), is_loaded(file))
        except (InputError, OSError) as error:
            yield Problem.of(file.path, error)


def _memories(file: File, content: str, is_loaded: bool) -> Iterator[SourceMemory]:
    fields, body = outline.front_matter(content)
    written = as_time(fields.get("created") or fields.get("created_at") or fields.get("date"))
    for item in outline.items(body):
        yield SourceMemory(
            item.text,
            by_shape(item.text, "markdown", str(file.path)),
            file.path,
            item.line,
            has_id=False,
            created_at=written,
            details=Fields(fields).details("title", section=item.section),
            loaded_by_source=is_loaded,
        )


def _is_loaded(file: File) -> bool:
    """Whether an agent loads a file of this name by itself."""
    is_rule = "rules" in file.path.parts and not {".claude", ".cursor"}.isdisjoint(file.path.parts)
    return is_rule or ".clinerules" in file.path.parts or bool(_LOADED.fullmatch(file.name))


FORMAT = Format("markdown", "a Markdown file, or a folder of them", _recognises, _read)
