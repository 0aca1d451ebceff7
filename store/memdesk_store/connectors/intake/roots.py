"""The paths that memories were imported from, and the options that they were imported with."""

from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from memdesk_store.memory import subjects
from memdesk_store.memory.source_files import root_id, root_records
from memdesk_store.storage.db.tables import NameRow, SealedRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.mention_matcher import has_name

WRITABLE = ("claude-code", "codex", "langgraph", "markdown", "mem0", "openai-agents")


@dataclass(frozen=True)
class Root:
    path: Path
    format: str
    subject: str | None = None
    project: str | None = None
    namespace: str | None = None
    subject_is_erased: bool = False


def remember(tx: WriteTransaction, root: Root) -> None:
    """The record outlasts an erasure, which sync has yet to carry there, so it must not name the subject."""
    path, name = str(root.path), root.subject
    names_subject = name and has_name(path, [name])
    given = {
        "path": path if root.format in WRITABLE and not names_subject else None,
        "format": root.format,
        "subject": name and subjects.pseudonym(tx, name),
        "project": root.project,
        "namespace": root.namespace,
    }
    content, earlier = {key: value for key, value in given.items() if value}, _records(tx, root_id(tx, path))
    if not earlier or tx.unseal(earlier[-1]) != content:
        tx.seal(_numbered(root_id(tx, path), len(earlier)), content, tx.project_owner())
        tx.log("source.added", detail={"format": root.format})


def find(tx: ReadTransaction, path: Path) -> Root | None:
    records = _records(tx, root_id(tx, str(path)))
    return _root(tx, records[-1], path) if records and tx.unseal(records[-1]) else None


def listing(tx: ReadTransaction) -> list[Root]:
    newest = (_records(tx, record.id)[-1] for record in root_records(tx) if "." not in record.id)
    found = (_root(tx, record, Path(path)) for record in newest if (path := tx.field(record, "path")))
    return sorted(found, key=lambda root: root.path)


def _records(tx: ReadTransaction, first: str) -> list[str]:
    """A path's records, oldest first. None is ever replaced, or an erasure could not find its old key."""
    ids = (_numbered(first, number) for number in count())
    return list(takewhile(lambda record: tx.maybe(SealedRow, record), ids))


def _numbered(first: str, number: int) -> str:
    return f"{first}.{number}" if number else first


def _root(tx: ReadTransaction, record: str, path: Path) -> Root:
    content = tx.unseal(record) or {}
    row = tx.maybe(NameRow, content["subject"]) if "subject" in content else None
    name = tx.field(subjects.name_record(row.subject, row), "name") if row and row.subject else None
    is_erased = "subject" in content and name is None
    return Root(path, content["format"], name, content.get("project"), content.get("namespace"), is_erased)
