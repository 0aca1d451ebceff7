"""A Cline memory bank, with the rules and instruction files of the repository around it."""

from collections.abc import Iterator
from pathlib import Path

from memdesk_store.connectors.importers import markdown
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.connectors.source_records import Format, Progress, SourceRecord
from memdesk_store.core.errors import InputError

_BANK, _RULES = "memory-bank", ".clinerules"
_CORE = {"projectbrief", "productcontext", "activecontext", "systempatterns", "techcontext", "progress"}


def _recognises(source: File) -> bool:
    return source.is_folder and (_is_bank(source.path) or _is_bank(source.path / _BANK))


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    folder = source.path
    bank = folder / _BANK if (folder / _BANK).is_dir() else folder
    files = [*files_under(bank, ".md"), *_rules(bank)]
    if not files:
        raise InputError(f"{folder} holds no memory bank.")
    if bank != folder:
        files += [*_rules(folder), *markdown.for_agents(markdown.files_in(folder))]
    files = markdown.without_links(files)
    yield from markdown.unread(folder, {file.path for file in files})
    yield from markdown.read_loaded(files, progress)


def _is_bank(folder: Path) -> bool:
    core = _CORE.intersection(path.stem.lower() for path in folder.glob("*.md"))
    return len(core) >= (1 if folder.name == _BANK else 3)


def _rules(folder: Path) -> list[File]:
    """Cline's rules are one file, or a folder of them. Its workflows run only when they are asked for."""
    rules = folder / _RULES
    if rules.is_file():
        return [File(rules)]
    return [
        file for file in files_under(rules, ".md", ".txt") if rules / "workflows" not in file.path.parents
    ]


FORMAT = Format("cline", "a Cline memory bank, or the repository that has one", _recognises, _read)
