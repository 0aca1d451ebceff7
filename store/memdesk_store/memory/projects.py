"""Projects: which memories and runs are one's, and which there are.

A memory is a project's if its scope names it. One with no project and no subject is that of the run which
wrote it, and an imported one with no project is also its folder's. Names are sealed, so one memory
of each scope is opened to learn the scope's project.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.ids import version_id
from memdesk_store.memory import folder_projects, moves
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent, RunContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


@dataclass(frozen=True)
class Project:
    """A project that has memories."""

    name: str
    former_names: list[str]
    memories: int
    pending: int


def listing(caller: Caller) -> list[Project]:
    """List the projects that have memories, by name."""
    memories, pending = Counter[str](), Counter[str]()
    with caller.reading() as tx:
        named = [*_by_scope(tx), *_by_writer(tx)]
        for name, total, waiting in (*named, *_by_folder(tx, [name for name, *_ in named])):
            memories[moves.project_today(tx, name)] += total
            pending[moves.project_today(tx, name)] += waiting
        return [
            Project(name, moves.project_names(tx, name)[1:], memories[name], pending[name])
            for name in sorted(memories)
        ]


def has_memory(tx: ReadTransaction, project: str) -> sa.ColumnElement[bool]:
    """Return the condition that a memory is this project's, under any name that it has had."""
    names = _names(tx, project)
    owners = [tx.lookup("owner", name) for name in names]
    about_someone = _scopes(tx, col(MemoryRow.subject).is_not(None))
    scopes = [scope for scope, name, *_ in about_someone if name in names]
    written = sa.select(col(VersionRow.memory)).where(
        col(VersionRow.number) == 1,
        col(VersionRow.run).in_(sa.select(col(RunRow.id)).where(col(RunRow.owner).in_(owners))),
    )
    spellings = {*names, *map(folder_projects.as_folder_name, names)}
    in_folders = [row.id for row, own in folder_projects.placed(tx) if not spellings.isdisjoint(own)]
    return (
        col(MemoryRow.owner).in_(owners)
        | col(MemoryRow.id).in_(
            sa.bindparam(None, in_folders, sa.String, expanding=True, literal_execute=True)
        )
        # Written into the statement, as there may be more of these hashes than it can have parameters.
        | col(MemoryRow.scope).in_(
            sa.bindparam(None, scopes, sa.String, expanding=True, literal_execute=True)
        )
        | (_is_unbound(tx) & col(MemoryRow.id).in_(written.correlate(None)))
    )


def runs_of(tx: ReadTransaction, project: str) -> Iterator[str]:
    """Yield the ids of a project's runs."""
    names = _names(tx, project)
    owners = [tx.lookup("owner", name) for name in names]
    may_be = col(RunRow.owner).in_(owners) | col(RunRow.subject).is_not(None)
    for batch in batches([run.id for run in tx.stream(RunRow, RunRow.tenant == tx.tenant, may_be)]):
        for record in tx.peek(SealedRow, batch):
            if not record.erased and (run := tx.open(RunContent, record)) and run.project in names:
                yield record.id


def _names(tx: ReadTransaction, project: str) -> list[str]:
    return moves.project_names(tx, moves.project_today(tx, inputs.name(project, "project")))


def _is_unbound(tx: ReadTransaction) -> sa.ColumnElement[bool]:
    return col(MemoryRow.owner) == tx.lookup("owner", None)


def _counts(tx: ReadTransaction, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    waiting = sa.func.count(sa.case((col(MemoryRow.waiting) & (col(MemoryRow.state) != "expired"), 1)))
    return sa.select(*columns, sa.func.count(), waiting).where(
        col(MemoryRow.tenant) == tx.tenant, col(MemoryRow.state) != "erased"
    )


def _by_scope(tx: ReadTransaction) -> Iterator[tuple[str, int, int]]:
    return ((name, total, waiting) for _, name, total, waiting in _scopes(tx, ~_is_unbound(tx)))


def _scopes(tx: ReadTransaction, which: sa.ColumnElement[bool]) -> Iterator[tuple[str, str, int, int]]:
    """Each scope that names a project: its hash, that name, its memories and how many of them wait."""
    query = _counts(tx, col(MemoryRow.scope), sa.func.min(MemoryRow.id)).where(which)
    for batch in batches(tx.connection.execute(query.group_by(col(MemoryRow.scope))).all()):
        firsts = {record.id: record for record in tx.peek(SealedRow, (version_id(r[1], 1) for r in batch))}
        for scope, memory, total, waiting in batch:
            first = firsts[version_id(memory, 1)]
            content = (not first.erased and tx.open(MemoryContent, first)) or _any_version(tx, memory)
            if content and (name := content.scope.get("project")):
                yield scope, name, total, waiting


def _any_version(tx: ReadTransaction, memory: str) -> MemoryContent | None:
    contents = (tx.read(MemoryContent, version.id) for version in tx.having(VersionRow, "memory", memory))
    return next(filter(None, contents), None)


def _by_folder(tx: ReadTransaction, known: list[str]) -> Iterator[tuple[str, int, int]]:
    """Those that `_by_writer` leaves. A folder that is named after a known project is that one's."""
    paths = {folder_projects.as_folder_name(name): name for name in known}
    has_writer = sa.exists().where(
        col(VersionRow.memory) == MemoryRow.id,
        col(VersionRow.number) == 1,
        col(VersionRow.run) == RunRow.id,
        col(RunRow.subject).is_(None),
        col(RunRow.owner) != tx.lookup("owner", None),
    )
    for row, names in folder_projects.placed(tx, ~(_is_unbound(tx) & has_writer)):
        yield paths.get(names[0], names[0]), 1, int(bool(row.waiting) and row.state != "expired")


def _by_writer(tx: ReadTransaction) -> Iterator[tuple[str, int, int]]:
    query = _counts(tx, col(RunRow.owner)).where(
        _is_unbound(tx),
        col(VersionRow.memory) == MemoryRow.id,
        col(VersionRow.number) == 1,
        col(VersionRow.run) == RunRow.id,
        col(RunRow.subject).is_(None),
        col(RunRow.owner) != tx.lookup("owner", None),
    )
    for owner, total, waiting in tx.connection.execute(query.group_by(col(RunRow.owner))).all():
        runs = (tx.read(RunContent, run.id) for run in tx.having(RunRow, "owner", owner))
        if name := next((run.project for run in runs if run), None):
            yield name, total, waiting
