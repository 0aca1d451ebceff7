"""The memories that were imported from Markdown files on this machine, folder by folder.

Only a path that this store has imported itself counts. An export, an upload or a hook on another machine may
name any path, and none of those is ever opened.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, source_files
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent, Origin
from memdesk_store.storage.transaction import ReadTransaction

CLAUDE_CODE = "claude-code"
INDEX = "MEMORY.md"
FORMATS = (CLAUDE_CODE, "cline", "codex", "hermes", "markdown", "openai-agents", "openclaw")


class Stored(NamedTuple):
    """An imported memory, with its newest readable content and the file where it is now."""

    memory: MemoryRow
    content: MemoryContent
    file: Path

    @property
    def in_use(self) -> list[str]:
        """The ids of its live and its pending version."""
        numbers = (self.memory.live, self.memory.pending) if self.memory.state != "expired" else ()
        return [version_id(self.memory.id, number) for number in numbers if number]


@dataclass
class StoredFolder:
    """A memory folder, or a file that was imported by itself."""

    path: Path
    root: Root  # the import that last brought a memory from it
    memories: list[Stored] = field(default_factory=list)

    def name_of(self, file: Path) -> str:
        """Return a file's path within the folder."""
        return file.name if file == self.path else file.relative_to(self.path).as_posix()


def folders(tx: ReadTransaction, formats: Sequence[str] = FORMATS) -> list[StoredFolder]:
    """Return each folder with its memories, by path."""
    found: dict[Path, StoredFolder] = {}
    known: dict[str, Root | None] = {}
    folder_of: dict[tuple[str, str, Path], Path] = {}
    for memory in _imported(tx, formats):
        contents = (tx.read(MemoryContent, version_id(memory.id, n)) for n in range(memory.latest, 0, -1))
        content = next(filter(None, contents), None)
        if not (content and content.source and content.source.on_disk):
            continue
        source = moves.today(tx, content.source, memory.created_seq)
        if source.root not in known:
            known[source.root] = roots.find(tx, Path(source.root))
        root, file = known[source.root], Path(source.path)
        if root and file.is_relative_to(root.path) and ".." not in file.parts:
            place = source.format, source.root, file.parent
            path = folder_of[place] = folder_of.get(place) or _folder_of(source)
            folder = found.setdefault(path, StoredFolder(path, root))
            folder.root = root if root.repo or not folder.root.repo else folder.root
            folder.memories.append(Stored(memory, content, file))
    return [found[path] for path in sorted(found)]


def _imported(tx: ReadTransaction, formats: Sequence[str]) -> list[MemoryRow]:
    rows = tx.where(MemoryRow, *source_files.imported_by(tx, formats), order=[MemoryRow.created_seq])
    for batch in batches(rows):
        newest = [version_id(row.id, row.latest) for row in batch]
        tx.preload(SealedRow, newest)
        tx.preload(VersionRow, newest)
    return rows


def _folder_of(source: Origin) -> Path:
    """A Claude Code home holds many memory folders. Any other import is one."""
    root, file = Path(source.root), Path(source.path)
    if source.format != CLAUDE_CODE:
        return root
    above = [folder for folder in reversed(file.parents) if folder.is_relative_to(root)]
    if os.path.lexists(root / INDEX):
        return root
    named = (f for f in above if f.name == "memory" or f.parent.name.startswith("agent-memory"))
    return next(named, root)
