"""Noticing that a folder which is being imported is one that was imported from another place."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memdesk_store.connectors.folders import stored
from memdesk_store.connectors.folders.stored import StoredFolder
from memdesk_store.connectors.importers.registry import FORMATS
from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, sealed
from memdesk_store.storage.records import Move
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

_Said = tuple[str, str]
"""A file's name within its folder, and a text."""


def follow(caller: Caller, root: Root, file: File, *, dry_run: bool) -> list[str]:
    """Record each move of a folder into an imported path, and return a remark on each.

    A folder has moved if it is gone, and a new one has more than half of its memories, word for word and in
    files of the same names. Only then is `file` read for this.
    """
    if root.format not in stored.FORMATS or file.data is not None:
        return []
    with caller.reading() as tx:
        known = stored.folders(tx)
        gone = [f for f in known if f.root.format == root.format and not os.path.lexists(f.path)]
        wordings = [_wordings(tx, folder) for folder in gone]
    if not gone:
        return []
    records = []
    with suppress(InputError):  # the import itself says why
        read = FORMATS[root.format].read(file, lambda _done, _total: None)
        records = [record for record in read if isinstance(record, SourceMemory)]
    taken, remarks = {folder.path for folder in known}, []
    for folder, said in zip(gone, wordings, strict=True):
        new, project = _new_place(folder, said, records, root, taken)
        if new is None:
            continue
        taken.add(new)
        if dry_run:
            remarks.append(
                f"{folder.path} has moved to {new}. Its decisions will follow it, so fewer will be new than "
                "this counts."
            )
        elif _record(caller, folder, new, root, project):
            remarks.append(f"{folder.path} has moved to {new}. Its decisions follow it.")
    return remarks


def _wordings(tx: ReadTransaction, folder: StoredFolder) -> dict[_Said, str]:
    """Every text that a memory of the folder has had, with that memory's id."""
    return {
        (folder.name_of(each.file), tidy(text)): each.memory.id
        for each in folder.memories
        for number in range(each.memory.latest)
        if (text := sealed.memory_text(tx, version_id(each.memory.id, number + 1)))
    }


def _new_place(
    folder: StoredFolder, said: dict[_Said, str], records: list[SourceMemory], root: Root, taken: set[Path]
) -> tuple[Path | None, str | None]:
    """The one new folder that has most of the memories, and the project that its import names."""
    is_file = folder.memories[0].file == folder.path
    matches: dict[Path, set[str]] = defaultdict(set)
    projects: dict[Path, str | None] = {}
    for record in records:
        text = tidy(record.text)
        for place, name in [(record.path, record.path.name)] if is_file else _splits(record.path, root.path):
            if place not in taken and (memory := said.get((name, text))):
                matches[place].add(memory)
                projects[place] = root.project or record.project
    in_use = sum(bool(each.in_use) for each in folder.memories)  # sync may have removed the others' files
    best = Counter({place: len(memories) for place, memories in matches.items()}).most_common(2)
    if not best or 2 * best[0][1] <= in_use or (len(best) == 2 and best[0][1] == best[1][1]):
        return None, None
    return best[0][0], projects[best[0][0]]


def _splits(file: Path, root: Path) -> Iterator[tuple[Path, str]]:
    return ((up, file.relative_to(up).as_posix()) for up in file.parents if up.is_relative_to(root))


def _record(caller: Caller, folder: StoredFolder, new: Path, root: Root, project: str | None) -> bool:
    with caller.deciding() as tx:
        if not any(each.path == folder.path for each in stored.folders(tx)):
            return False  # another import has just recorded it
        names = {each.content.scope.get("project") for each in folder.memories}
        was = {moves.project_today(tx, name) for name in names if name}
        # A name that a person chose for another project is theirs to keep apart.
        is_renamed = len(was) == 1 and project not in (None, *was) and _is_a_place(str(project), *was)
        renamed = (was.pop(), project) if is_renamed else (None, None)
        moves.record(tx, root.format, Move(tx.seq, str(folder.path), str(new), str(root.path), *renamed))
        roots.remember(tx, root)
        return True


def _is_a_place(*names: str) -> bool:
    """Whether these projects are named after their folders, as by the hooks or an import of a home."""
    return all(name.startswith(("/", "-")) or name[1:3] in (":\\", "--") for name in names)
