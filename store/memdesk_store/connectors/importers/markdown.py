"""Markdown: an instruction file, a state file or a folder of notes. A memory for each bullet or section."""

import re
from collections.abc import Iterator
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


def _recognises(file: File) -> bool:
    if file.is_folder:
        return bool(_files_in(file.path))
    return file.suffix in _SUFFIXES or bool(_STATE.fullmatch(file.name))


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    files = _files_in(source.path) if source.is_folder else [source]
    if not files:
        raise InputError(f"{source.path} holds no Markdown file.")
    is_code = (
        source.is_folder and (source.path / ".git").exists() and not (source.path / ".obsidian").exists()
    )
    for_agents = [file for file in files if _is_loaded(file) or _STATE.fullmatch(file.name)]
    if is_code and 0 < len(for_agents) < len(files):
        yield Remark(
            "In a code repository only instruction and state files are read. Name any other file or folder."
        )
        files = for_agents
    meter = Meter(sum(file.size for file in files), progress)
    for file in files:
        try:
            yield from _memories(file, read_text(file, outline.MAX_FILE, meter.advance))
        except (InputError, OSError) as error:
            yield Problem.of(file.path, error)


def _memories(file: File, content: str) -> Iterator[SourceMemory]:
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
            loaded_by_source=_is_loaded(file),
        )


def _files_in(folder: Path) -> list[File]:
    """A link beside its target, as CLAUDE.md often is beside AGENTS.md, counts once."""
    found = files_under(folder, *_SUFFIXES, ".txt")
    found += (File(path) for pattern in _HIDDEN for path in sorted(folder.glob(pattern)) if path.is_file())
    wanted = (file for file in found if file.suffix != ".txt" or _STATE.fullmatch(file.name))
    links_first = sorted(wanted, key=lambda file: not file.path.is_symlink())
    return sorted({file.path.resolve(): file for file in links_first}.values(), key=lambda file: file.path)


def _is_loaded(file: File) -> bool:
    """Whether an agent loads a file of this name by itself."""
    is_rule = "rules" in file.path.parts and not {".claude", ".cursor"}.isdisjoint(file.path.parts)
    return is_rule or bool(_LOADED.fullmatch(file.name))


FORMAT = Format("markdown", "a Markdown file, or a folder of them", _recognises, _read)
