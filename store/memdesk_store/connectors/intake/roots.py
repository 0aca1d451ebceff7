"""The paths that memories were imported from, and the options that they were imported with."""

from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from memdesk_store.memory import subjects
from memdesk_store.memory.source_files import root_id, root_records
from memdesk_store.storage.db.tables import NameRow, SealedRow
from memdesk_store.storage.records import ImportRoot
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.mention_matcher import has_name

WRITABLE = (
    "claude-code",
    "cline",
    "codex",
    "hermes",
    "langgraph",
    "markdown",
    "mem0",
    "openai-agents",
    "openclaw",
)


@dataclass(frozen=True)
class Root:
    """An imported path, with the options of its last import."""

    path: Path
    format: str
    subject: str | None = None
    project: str | None = None
    namespace: str | None = None
    subject_is_erased: bool = False
    repo: Path | None = None  # once it is named, later imports keep it


def remember(tx: WriteTransaction, root: Root) -> None:
    """Record a path that was imported. The record outlasts an erasure, so it must not name the subject."""
    path, name = str(root.path), root.subject
    names_subject = name and has_name(path, [name])
    earlier = _records(tx, root_id(tx, path))
    last = tx.read(ImportRoot, earlier[-1]) if earlier else None
    repo = str(root.repo) if root.repo else last.repo if last else None
    content = ImportRoot(
        path=path if root.format in WRITABLE and not names_subject else None,
        format=root.format,
        subject=subjects.pseudonym(tx, name) if name else None,
        project=root.project,
        namespace=root.namespace or None,
        repo=None if repo and name and has_name(repo, [name]) else repo,
    )
    if last != content:
        tx.seal(_numbered(root_id(tx, path), len(earlier)), content, tx.project_owner())
        tx.log("source.added", detail={"format": root.format})


def find(tx: ReadTransaction, path: Path) -> Root | None:
    """Return the options that a path was last imported with, if it ever was."""
    records = _records(tx, root_id(tx, str(path)))
    content = tx.read(ImportRoot, records[-1]) if records else None
    return _root(tx, content, path) if content else None


def listing(tx: ReadTransaction) -> list[Root]:
    """Return the imported paths that sync can write to."""
    newest = (tx.read(ImportRoot, _records(tx, row.id)[-1]) for row in root_records(tx) if "." not in row.id)
    found = (_root(tx, content, Path(content.path)) for content in newest if content and content.path)
    return sorted(found, key=lambda root: root.path)


def _records(tx: ReadTransaction, first: str) -> list[str]:
    """The ids of a path's records, oldest first.

    A change adds a record. Replacing one would leave its old key where no erasure could find it.
    """
    ids = (_numbered(first, number) for number in count())
    return list(takewhile(lambda record: tx.maybe(SealedRow, record), ids))


def _numbered(first: str, number: int) -> str:
    return f"{first}.{number}" if number else first


def _root(tx: ReadTransaction, content: ImportRoot, path: Path) -> Root:
    row = tx.maybe(NameRow, content.subject) if content.subject else None
    name = subjects.name_in(tx, row) if row else None
    is_erased = content.subject is not None and name is None
    repo = Path(content.repo) if content.repo else None
    return Root(path, content.format, name, content.project, content.namespace, is_erased, repo)
