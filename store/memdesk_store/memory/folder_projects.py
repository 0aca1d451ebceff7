"""The project of a memory whose scope names none, by the folder that it was imported from.

This changes nothing about who may recall it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves
from memdesk_store.memory.source_files import MARKDOWN, imported_by, root_id
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, SealedRow
from memdesk_store.storage.records import ImportRoot, MemoryContent
from memdesk_store.storage.transaction import ReadTransaction

_IN_A_HOME = re.compile(
    r"[\\/]projects[\\/]([^\\/]+)[\\/]memory[\\/]|[\\/]((?:[A-Za-z]-)?-[^\\/]*)[\\/]memory[\\/]"
)


def placed(tx: ReadTransaction, *which: sa.ColumnElement[bool]) -> Iterator[tuple[MemoryRow, list[str]]]:
    """Yield each such memory with the names of its folder's project, the best first."""
    may_lack = (col(MemoryRow.owner) == tx.lookup("owner", None)) | col(MemoryRow.subject).is_not(None)
    imports_of = cache(partial(_imports, tx))
    for batch in batches(tx.where(MemoryRow, *imported_by(tx, MARKDOWN), may_lack, *which)):
        tx.preload(SealedRow, (version_id(row.id, 1) for row in batch))
        for row in batch:
            contents = (tx.read(MemoryContent, version_id(row.id, n + 1)) for n in range(row.latest))
            content = next((each for each in contents if each and each.source), None)
            if content and content.source and "project" not in content.scope:
                sources = moves.today(tx, content.source, row.created_seq), content.source
                if names := [
                    name for each in sources for name in _names(Path(each.path), each.format, imports_of)
                ]:
                    yield row, names


def as_folder_name(project: str) -> str:
    """Return what Claude Code calls the folder of a project at this path."""
    return re.sub(r"[^a-zA-Z0-9]", "-", project)


def _names(file: Path, format: str, imports_of: Callable[[Path], list[ImportRoot]]) -> list[str]:
    """The project that it was last imported for, its repository, and Claude Code's name for its folder."""
    imports = [each for path in (file, *file.parents) for each in imports_of(path) if each.format == format]
    names = [each.project for each in imports if each.project][:1]
    if format != "claude-code":
        return names
    match = _IN_A_HOME.search(str(file))
    own = match and (match[1] or match[2])
    repo = next((each.repo for each in imports if each.repo), None)
    if repo and (as_folder_name(repo) == own if own else file.parent.name == "memory"):
        names.append(repo)
    return [*names, own] if own else names


def _imports(tx: ReadTransaction, path: Path) -> list[ImportRoot]:
    """The options that a path was imported with, the newest first."""
    first = root_id(tx, str(path))
    ids = takewhile(lambda each: tx.maybe(SealedRow, each), (f"{first}.{n}" if n else first for n in count()))
    return [content for each in reversed(list(ids)) if (content := tx.read(ImportRoot, each))]
