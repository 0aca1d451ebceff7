"""Folders that have moved, and the projects that were renamed with them.

Nothing is sealed again, and no row changes. A locator is hashed with the path that its folder first had, so
decisions and erasures still find their files. A stored path is shown and opened as it is today.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import TypeVar

from memdesk_store.storage.db.tables import SealedRow
from memdesk_store.storage.records import ImportRoot, MemoryContent, Move, Origin, RunContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

_Imported = TypeVar("_Imported", MemoryContent, RunContent)


def record(tx: WriteTransaction, format: str, move: Move) -> None:
    """Record that a folder has moved, and log it."""
    tx.seal(_id(tx, len(_ids(tx))), ImportRoot(format=format, move=move), tx.project_owner())
    tx.cache.moves.pop(tx.tenant, None)
    tx.log("source.moved", detail={"format": format})


def every(tx: ReadTransaction) -> list[Move]:
    """Return the tenant's moves, oldest first."""
    if tx.tenant not in tx.cache.moves:
        records = (tx.read(ImportRoot, record_id) for record_id in _ids(tx))
        tx.cache.moves[tx.tenant] = [record.move for record in records if record and record.move]
    return tx.cache.moves[tx.tenant]


def locator_hash(tx: ReadTransaction, locator: Sequence[object]) -> str:
    """Return the keyed hash of where a record is in its source, which no move of its folder changes."""
    parts = list(locator)
    for move in reversed(every(tx)):
        parts = [_before(move, part) if isinstance(part, str) else part for part in parts]
    return tx.lookup("source", *parts)


def today(tx: ReadTransaction, source: Origin, since: int) -> Origin:
    """Return where a file is now that was imported for a memory or run made at the event `since`."""
    for move in every(tx):
        if move.seq > since and (path := _rebased(source.path, move.old, move.new)):
            source = replace(source, root=move.root, path=path)
    return source


def may_have_moved(tx: ReadTransaction, source: Origin) -> bool:
    """Return whether `today` can give another place for this file, for some memory or run."""
    return any(_rebased(source.path, move.old, move.new) for move in every(tx))


def as_today(tx: ReadTransaction, content: _Imported, since: int) -> _Imported:
    """Return the content of a memory or run that was made at the event `since`, with the paths of today."""
    if content.source is None or (source := today(tx, content.source, since)) == content.source:
        return content
    parts = content.locator or ()
    for move in (move for move in every(tx) if move.seq > since):
        parts = [(isinstance(part, str) and _rebased(part, move.old, move.new)) or part for part in parts]
    return replace(content, source=source, locator=parts or None)


def project_today(tx: ReadTransaction, project: str) -> str:
    """Return the name that a project has now."""
    for move in every(tx):
        project = move.new_project or project if project == move.old_project else project
    return project


def project_names(tx: ReadTransaction, project: str) -> list[str]:
    """Return a project's name, and then those that it had before."""
    names = [project]
    for move in reversed(every(tx)):
        if move.old_project and move.new_project in names and move.old_project not in names:
            names.append(move.old_project)
    return names


def _before(move: Move, path: str) -> str:
    """Swaps the two places, so that a new folder in the old one's place is not taken for it."""
    return _rebased(path, move.new, move.old) or _rebased(path, move.old, move.new) or path


def _rebased(path: str, old: str, new: str) -> str | None:
    return str(Path(new + path[len(old) :])) if f"{path}{os.sep}".startswith(old + os.sep) else None


def _ids(tx: ReadTransaction) -> list[str]:
    return list(takewhile(lambda each: tx.maybe(SealedRow, each), (_id(tx, n) for n in count())))


def _id(tx: ReadTransaction, number: int) -> str:
    return f"o{tx.lookup('moves')}.{number}"
