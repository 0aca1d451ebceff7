"""Hermes Agent's MEMORY.md and USER.md, whose entries are divided by lines that hold only `§`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.importers.claude_code.transcripts import fact_locator, file_locator
from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, read_text
from memdesk_store.connectors.source_records import (
    Format,
    Former,
    Problem,
    Progress,
    SourceMemory,
    SourceRecord,
    by_shape,
)
from memdesk_store.core.errors import InputError

TOOL = "hermes"
DIVIDER = "§"
NOTES, PROFILE = "MEMORY.md", "USER.md"


class Entry(NamedTuple):
    line: int
    text: str


def entries(content: str) -> Iterator[Entry]:
    """Yield the entries of a file. An entry is plain text of any number of lines."""
    numbered = enumerate((line.rstrip(" \t\x1a") for line in content.split("\n")), 1)
    for is_divider, group in groupby(numbered, lambda pair: pair[1] == DIVIDER):
        lines = list(group)
        if not is_divider and (text := "\n".join(line for _, line in lines).strip()):
            yield Entry(next(number for number, line in lines if line.strip()), text)


def files(source: File) -> list[File]:
    """Return the files of a `memories` folder, or of a home with its profiles, which are separate agents."""
    if not source.is_folder:
        return [source]
    path = source.path
    folders = [path / "memories", *sorted(path.glob("profiles/*/memories"))]
    for candidates in (folders, [path]):
        paths = (folder / name for folder in candidates for name in (NOTES, PROFILE))
        if found := [File(each) for each in paths if each.is_file()]:
            return found
    return []


def lock_of(path: Path) -> Path:
    """Return the file that Hermes locks while it changes this one."""
    return path.with_name(f"{path.name}.lock")


def _recognises(source: File) -> bool:
    return any(_is_hermes(file) for file in files(source) if file.name in (NOTES, PROFILE))


def _is_hermes(file: File) -> bool:
    """A file of one entry has no divider, so it is known by what lies around it."""
    if DIVIDER in map(str.rstrip, file.top.splitlines()):
        return True
    folder = file.path.parent
    signs = (folder / PROFILE, lock_of(file.path), folder.parent / "SOUL.md", folder.parent / "config.yaml")
    return file.data is None and folder.name == "memories" and any(sign.is_file() for sign in signs)


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    chosen = files(source)
    if not chosen:
        raise InputError(f"{source.path} holds neither a {NOTES} nor a {PROFILE}.")
    meter = Meter(sum(file.size for file in chosen), progress)
    for file in chosen:
        try:
            found = list(entries(read_text(file, outline.MAX_FILE, meter.advance)))
        except (InputError, OSError) as error:
            yield Problem.of(file.path, error)
            continue
        home = file.path.parent.parent
        for line, text in found:
            yield SourceMemory(
                text,
                by_shape(text, TOOL, str(file.path)),
                file.path,
                line,
                has_id=False,
                project=home.name if home.parent == source.path / "profiles" else None,
                loaded_by_source=True,
                formerly=_as_claude_codes(file.path, text),
            )


def _as_claude_codes(path: Path, text: str) -> list[Former]:
    """A store of format 0001 may have read the folder as Claude Code's."""
    if path.name != NOTES:
        return [Former(file_locator(path.parent, path.name))]
    return [Former(fact_locator(path.parent, line), line) for line in text.split("\n") if line]


FORMAT = Format(TOOL, "Hermes Agent's home, or its memories folder", _recognises, _read)
