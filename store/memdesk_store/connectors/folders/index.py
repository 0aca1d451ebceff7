"""What Claude Code makes of a folder's index: how much of it loads, and where it leads."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memdesk_store.connectors.folders.stored import INDEX
from memdesk_store.connectors.importers.claude_code.layout import topic_files
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.core.display import counted
from memdesk_store.text.memory_index import LOADED_BYTES, LOADED_LINES, links_in, loaded

_MAX_INDEX = 4 * 2**20


@dataclass(frozen=True)
class IndexLine:
    """A line of the index, or a link in it."""

    line: int
    text: str


@dataclass(frozen=True)
class IndexHealth:
    """The index as it is on disk now. The tool loads it up to whichever limit comes first."""

    lines: int
    size: int  # in bytes
    line_limit: int
    size_limit: int
    loaded_lines: int
    past_limit: list[IndexLine]
    dead_links: list[IndexLine]  # each with the file that is missing
    unlisted: list[str]  # the files that neither it nor a file that it leads to names

    def load(self) -> str:
        """Return how much of it loads, as words about the index."""
        used = f"{self.lines:,} of {self.line_limit:,} lines, {self.size:,} of {self.size_limit:,} bytes"
        if self.past_limit:
            return f"only its first {counted(self.loaded_lines, 'line')} will load ({used})"
        return f"all of it loads ({used})"

    def problems(self) -> Iterator[str]:
        """Yield what is wrong with it, each as the end of a sentence about the index."""
        if self.past_limit:
            lost = counted(len(self.past_limit), "line")
            yield f"has {lost} past the load limit, from line {self.past_limit[0].line:,} on"
        if self.dead_links:
            missing = list(dict.fromkeys(link.text for link in self.dead_links))
            links = f"has {len(self.dead_links):,} links" if self.dead_links[len(missing) :] else "links"
            yield f"{links} to {counted(len(missing), 'missing file')} ({_some(missing)})"
        if self.unlisted:
            yield f"does not list {counted(len(self.unlisted), 'file')} ({_some(self.unlisted)})"


def read(folder: Path) -> str:
    """Return the text of a folder's index, which is empty if there is none."""
    return read_text(folder / INDEX, _MAX_INDEX) if (folder / INDEX).is_file() else ""


def health(folder: Path) -> IndexHealth:
    """Read a folder's index, which may be missing. Raises InputError or OSError if it cannot be read."""
    content = read(folder)
    lines = content.rstrip().split("\n") if content.strip() else []
    size, fitting = len(content.encode(errors="replace")), len(loaded(lines))
    numbered = [IndexLine(number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip()]
    files = {file.relative_to(folder).as_posix() for file in topic_files(folder)}
    stems = {Path(name).name.casefold() for name in files}
    dead = [
        IndexLine(line.line, link.file)
        for line in numbered
        for link in links_in(line.text)
        if "://" not in link.file and not link.file.startswith(("/", "~"))
        if not (os.path.lexists(folder / link.file) or link.file.casefold() in stems)
    ]
    past = [line for line in numbered if line.line > fitting]
    unlisted = sorted(files - _reached(folder, content, files))
    return IndexHealth(len(lines), size, LOADED_LINES, LOADED_BYTES, fitting, past, dead, unlisted)


def _reached(folder: Path, content: str, files: set[str]) -> set[str]:
    """The files that the index names, by a link or in plain words, and those of an index that it names."""
    linked = {Path(link.file).name.casefold() for link in links_in(content)}
    words = set(re.findall(r"[\w.-]+\.md\b", content.casefold())) | linked
    named = {name for name in files if Path(name).name.casefold() in words}
    for name in [name for name in named if re.search("index|memory|archive", Path(name).name, re.IGNORECASE)]:
        named |= _reached(folder, read_text(folder / name, _MAX_INDEX), files - named)
    return named


def _some(names: list[str]) -> str:
    return ", ".join([*names[:3], *["…"] * (len(names) > 3)])
