"""The paths that memories were imported from, and the options that they were imported with."""

from dataclasses import dataclass
from pathlib import Path

from memdesk_store import subjects
from memdesk_store.db.tables import NameRow, SealedRow
from memdesk_store.memories.at_source import root_id, root_records
from memdesk_store.text.paths import has_name
from memdesk_store.transaction import Reading, Writing

WRITABLE = ("claude-code", "codex", "langgraph", "markdown", "mem0", "openai-agents")


@dataclass(frozen=True)
class Root:
    path: Path
    format: str
    subject: str | None = None
    project: str | None = None
    namespace: str | None = None
    subject_is_erased: bool = False


def remember(tx: Writing, root: Root) -> None:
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
    content, record = {key: value for key, value in given.items() if value}, root_id(tx, path)
    is_known = tx.maybe(SealedRow, record) is not None
    if not is_known or tx.unseal(record) != content:
        tx.seal(record, content, tx.project_owner(), replacing=is_known)
        tx.log("source.added", detail={"format": root.format})


def find(tx: Reading, path: Path) -> Root | None:
    record = tx.maybe(SealedRow, root_id(tx, str(path)))
    return _root(tx, record.id, path) if record and not record.erased else None


def listing(tx: Reading) -> list[Root]:
    records = root_records(tx)
    paths = {record.id: tx.field(record.id, "path") for record in records}
    return sorted((_root(tx, r, Path(path)) for r, path in paths.items() if path), key=lambda root: root.path)


def _root(tx: Reading, record: str, path: Path) -> Root:
    content = tx.unseal(record) or {}
    row = tx.maybe(NameRow, content["subject"]) if "subject" in content else None
    name = tx.field(subjects.name_record(row.subject, row), "name") if row and row.subject else None
    is_erased = "subject" in content and name is None
    return Root(path, content["format"], name, content.get("project"), content.get("namespace"), is_erased)
