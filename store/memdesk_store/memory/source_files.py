"""Whether the file that a memory was imported from still holds it."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.errors import StorageError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Actor
from memdesk_store.memory import moves, sealed
from memdesk_store.storage.db.tables import IS_NOT_AN_AGENTS, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent, Origin
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import memory_index
from memdesk_store.text.decoding import decode

_MAX_FILE = 64 * 2**20
MARKDOWN = ("claude-code", "cline", "codex", "hermes", "markdown", "openai-agents", "openclaw")
_SQLITE = b"SQLite format 3\0"
# What a file puts around a memory's words: a list marker, a front matter field's name, a fact's tags.
_BEFORE = re.compile(r"^(?:(?:[-*+]|\d++[.)]|description:|summary:)\s++)++")
_TAGS = re.compile(r"\s?\[(?:Tasks? \d[^\]]{0,40}|ad-hoc note)\],?")
_JSON_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_TEXT_COLUMNS = {
    "langgraph": "SELECT value FROM store WHERE prefix = :namespace AND key = :key",
    "codex": "SELECT raw_memory, rollout_summary FROM stage1_outputs WHERE thread_id = :id",
    "agenr": "SELECT content FROM {agenr} WHERE id = :id AND superseded_by IS NULL",
    "engram": "SELECT content FROM observations WHERE id = 0 + :id AND deleted_at IS NULL",
}


def root_id(tx: ReadTransaction, root: str) -> str:
    """Return the id of the record which says that this store imported from a path."""
    return "o" + tx.lookup("source root", root)


def imported_by(tx: ReadTransaction, formats: Iterable[str]) -> list[sa.ColumnElement[bool]]:
    """Return the conditions for the memories that an import in one of these formats wrote, and can find."""
    importers = [tx.actor_id(Actor("import", format)) for format in formats]
    written = sa.select(col(VersionRow.memory)).where(
        col(VersionRow.author).in_(importers), sa.text(IS_NOT_AN_AGENTS)
    )
    return [
        tx.in_tenant(MemoryRow, by_index=False),
        col(MemoryRow.id).in_(written.correlate(None)),
        col(MemoryRow.state) != "erased",
        col(MemoryRow.locator).is_not(None),
    ]


def root_records(tx: ReadTransaction) -> list[SealedRow]:
    """Return the records of all the paths that this tenant imported from."""
    return tx.where(SealedRow, col(SealedRow.id).between("o", "p"), SealedRow.tenant == tx.tenant)


def is_ours(tx: ReadTransaction, source: Origin) -> bool:
    """Return whether this store imported a path itself. No other is opened, since an export may name any."""
    path = Path(source.path)
    is_within = path.is_relative_to(source.root) and ".." not in path.parts
    return is_within and tx.maybe(SealedRow, root_id(tx, source.root)) is not None


def holds(tx: ReadTransaction, source: Origin, details: Mapping[str, str], texts: Iterable[str]) -> bool:
    """Return whether the file that a tool loads still has one of these texts."""
    if not (source.loaded and is_ours(tx, source)):
        return False
    try:
        found = _pieces(Path(source.path), source.format, details)
    except (OSError, ValueError, sqlite3.Error):
        return False
    if "relation" in details:  # its text is put together from three values
        return all(hash(details.get(name)) in found for name in ("from", "relation", "to"))
    return any(found.issuperset(_hashed(text)) for text in texts)


def loads(tx: ReadTransaction, source: Origin, details: Mapping[str, str], texts: Iterable[str]) -> bool:
    """Return whether a tool loads one of these texts. Claude Code reads only the start of its index."""
    path = Path(source.path)
    if (source.format, path.name) != ("claude-code", "MEMORY.md"):
        return holds(tx, source, details, texts)
    if not (source.loaded and is_ours(tx, source)):
        return False
    try:
        status = path.stat()
        found = _in_loaded_index(path, status.st_mtime_ns, status.st_size) if path.is_file() else frozenset()
    except (OSError, ValueError):
        return False
    return any(
        found.issuperset(_hashed(text.partition("\n")[0])) and holds(tx, source, details, [text])
        for text in texts
    )


def vacated(tx: ReadTransaction, record_ids: Iterable[str]) -> list[str]:
    """Return the locators of those versions whose Markdown files hold no wording of their memory any more."""
    versions = tx.having_any(VersionRow, "id", record_ids)
    pairs = ((version, tx.get(MemoryRow, version.memory)) for version in versions)
    return sorted({m.locator for version, m in pairs if m.locator and _has_left(tx, version, m)})


def _has_left(tx: ReadTransaction, version: VersionRow, memory: MemoryRow) -> bool:
    try:
        contents = (tx.read(MemoryContent, version_id(memory.id, n)) for n in range(version.number, 0, -1))
        source = next((content.source for content in contents if content and content.source), None)
        if not (source and source.format in MARKDOWN and (source.line or source.path.endswith(".md"))):
            return False
        source = moves.today(tx, source, memory.created_seq)
        texts = (sealed.memory_text(tx, each) for each in sealed.version_ids(memory))
        return not holds(tx, replace(source, loaded=True), {}, filter(None, texts))
    except StorageError:  # a damaged record must not stand in the way of an erasure
        return True


def _pieces(path: Path, format: str, details: Mapping[str, str]) -> frozenset[int]:
    status = path.stat()
    if not path.is_file():
        return frozenset()
    with path.open("rb") as file:
        header = file.read(20)
    if not header.startswith(_SQLITE):
        return _in_file(path, status.st_mtime_ns, status.st_size, status.st_ino)
    # Even a reader makes files beside a WAL database. Without a WAL, nobody has it open.
    is_idle = header[18] == 2 and not Path(f"{path}-wal").exists()
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(is_idle)}", uri=True)) as database:
        is_renamed = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'durables'").fetchone()
        query = _TEXT_COLUMNS.get(format, "SELECT NULL").format(agenr="durables" if is_renamed else "entries")
        row = database.execute(query, details).fetchone() or ()
    cells = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell or "") for cell in row)
    return _in_text("\n".join(cells))


@lru_cache(maxsize=64)
def _in_file(path: Path, *_stamp: int) -> frozenset[int]:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE)
    return _in_text(decode(data))


@lru_cache(maxsize=64)
def _in_loaded_index(path: Path, *_stamp: int) -> frozenset[int]:
    with path.open("rb") as file:
        lines = decode(file.read(_MAX_FILE)).split("\n")
    return _in_text("\n".join(memory_index.loaded(lines)))


def _in_text(content: str) -> frozenset[int]:
    """Hash each line of a text and, if it is JSON, of its strings. The cache then holds no words."""
    found = set(_hashed(content))
    if content.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            found.update(_hashed(json.dumps(json.loads(content), ensure_ascii=False)))
        for quoted in _JSON_STRING.findall(content):
            with suppress(ValueError):
                found.update(_hashed(json.loads(quoted)))
    return frozenset(found)


def _hashed(text: str) -> Iterable[int]:
    for line in filter(None, map(str.strip, text.splitlines())):
        yield hash(_TAGS.sub("", _BEFORE.sub("", line)).strip("\"' "))
