"""Checking memories against their folders and repositories, and storing the flags.

Files and git are read while no transaction is open. A version that has changed meanwhile is left alone.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlmodel import col

from memdesk_store.connectors.folders import git, outdated, stored, whereabouts
from memdesk_store.connectors.folders.links import Targets
from memdesk_store.connectors.folders.repository import Repository
from memdesk_store.connectors.folders.stored import Stored, StoredFolder
from memdesk_store.connectors.folders.whereabouts import Group
from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import files_under
from memdesk_store.core import inputs
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, FlagKind
from memdesk_store.memory import checked_flags
from memdesk_store.memory.checked_flags import Wordings, wordings_of
from memdesk_store.review import scan as screening_scan
from memdesk_store.review.scan import Scan
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_LINKED = (stored.CLAUDE_CODE, "cline", "markdown", "openclaw")
_BATCH_SIZE = 200

_Found = dict[str, dict[FlagKind, list[Flag]]]
"""By version, the flags of each kind that it was checked for."""


@dataclass
class Checked:
    """What a check found, in sentences, and which versions it gave other flags."""

    remarks: list[str] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)


def scan(caller: Caller, *, repo: str | os.PathLike[str] | None = None) -> Scan:
    """Flag every active and pending version afresh. That may reorder the inbox, but changes no state.

    Memories from files on this machine are checked against their folders and repositories too.
    """
    caller.require("reviewer")
    checked = check(caller, repository=None if repo is None else named(repo))
    return replace(screening_scan.scan(caller, checked.changed), remarks=checked.remarks)


def after_import(caller: Caller, root: Root, repository: Path | None) -> list[str]:
    """Check what was just imported, and return remarks. Nothing here fails the import, which is stored."""
    if repository:
        with caller.deciding() as tx:
            if known := roots.find(tx, root.path):
                roots.remember(tx, replace(known, repo=repository))
    elif root.format not in stored.FORMATS:
        return []
    try:
        return check(caller, within=root.path, repository=repository).remarks
    except InputError as error:
        return [str(error)]


def named(repo: str | os.PathLike[str]) -> Path:
    """Return the repository that a person means by a path. Raises InputError if it is no folder."""
    given = inputs.text(os.fspath(repo), "repository")
    try:
        folder = Path(given).expanduser().resolve()
        os.scandir(folder).close()
    except (OSError, ValueError, RuntimeError) as error:  # also a NUL, or an unknown ~user
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the repository {given}: {cause}.") from None
    top = git.top_of(folder)
    return folder if top in (None, Path.home().resolve()) else top or folder


def check(caller: Caller, *, within: Path | None = None, repository: Path | None = None) -> Checked:
    """Check the memories that came from `within` a path, or all. `repository` is one that a person named."""
    with caller.reading() as tx:
        folders = [f for f in stored.folders(tx) if within is None or _overlap(f.path, within)]
        others = list(_from_no_folder(tx, folders, within)) if repository else []
        every = [each for some in folders for each in some.memories]
        every += (each for group in others for each in group.memories)
        texts = {v: text for each in every for v in each.in_use if (text := wordings_of(tx, v))}
    groups = [*whereabouts.groups(folders), *others]
    if repository:
        chosen = set(map(id, whereabouts.about(groups, repository)))
        if groups and not chosen:
            raise InputError(
                f"The memories are of several projects, and none is named after {repository}. "
                "Import that project's memory folder together with its repository."
            )
        groups = [replace(g, repository=repository) if id(g) in chosen else g for g in groups]
    found: _Found = defaultdict(dict)
    checked = Checked()
    for top in sorted({group.repository for group in groups if group.repository}):
        own = [group for group in groups if group.repository == top]
        try:
            checked.remarks.append(_against(top, own, texts, found))
        except (InputError, OSError) as error:
            if top == repository:
                raise InputError(f"Cannot check against {top}: {error}") from error
            checked.remarks.append(f"Not checked against {top}: {error}")
    if broken := sum(_links(folder, texts, found) for folder in folders if folder.root.format in _LINKED):
        checked.remarks.append(f"{counted(broken, 'memory has', 'memories have')} a broken link.")
    checked.changed.update(_store(caller, texts, found))
    return checked


def targets_of(folder: StoredFolder) -> Targets:
    """Return what a link in a folder can lead to."""
    titles = [(t, each.file) for each in folder.memories if (t := (each.content.details or {}).get("title"))]
    files = (file.path for file in files_under(folder.path, ".md"))
    return Targets(folder.path, files, titles, has_index=folder.root.format == stored.CLAUDE_CODE)


def _against(top: Path, groups: list[Group], texts: dict[str, Wordings], found: _Found) -> str:
    notes = {
        (version, name): outdated.Note(text, each.file if group.folder else None)
        for group in groups
        for each in group.memories
        for version in each.in_use
        for name, text in texts.get(version, {}).items()
    }
    with git.opened(top) as opened:
        flags = outdated.flags(Repository(top, opened), notes)
    own: dict[str, list[Flag]] = defaultdict(list)
    for (version, name), raised in flags.items():
        told = {flag.reason for flag in own[version]}  # of its text, which comes first
        own[version] += (replace(flag, field=name) for flag in raised if flag.reason not in told)
        found[version]["outdated"] = own[version]
    count = counted(sum(map(bool, own.values())), "names", "name")
    checked = counted(len(own), "memory", "memories")
    return f"Checked {checked} against {top}: {count} something that it no longer has."


def _links(folder: StoredFolder, texts: dict[str, Wordings], found: _Found) -> int:
    if not folder.path.is_dir():
        return 0
    targets, broken = targets_of(folder), 0
    for each in folder.memories:
        for version in filter(texts.__contains__, each.in_use):
            found[version]["broken_link"] = list(targets.flags(texts[version]["text"], each.file))
            broken += bool(found[version]["broken_link"])
    return broken


def _store(caller: Caller, texts: dict[str, Wordings], found: _Found) -> Iterator[str]:
    def is_due(tx: ReadTransaction, version: str) -> bool:
        differs = checked_flags.differ(tx, version, found[version])
        return differs and wordings_of(tx, version) == texts[version]

    def preload(tx: ReadTransaction, versions: Iterable[str]) -> None:
        rows = tx.having_any(VersionRow, "id", versions)
        tx.preload(MemoryRow, (row.memory for row in rows if any(found[row.id].values())))
        read = (row for row in rows if row.risk or any(found[row.id].values()))
        tx.preload(SealedRow, (record for row in read for record in (row.id, row.scanned)))

    with caller.reading() as reading:
        preload(reading, found)
        due = [version for version in found if is_due(reading, version)]
    for batch in batches(due, _BATCH_SIZE):
        with caller.deciding() as tx:
            preload(tx, batch)
            for version in filter(lambda each: is_due(tx, each), batch):
                checked_flags.record(tx, tx.get(VersionRow, version), found[version])
        yield from batch


def _overlap(folder: Path, path: Path) -> bool:
    return folder.is_relative_to(path) or path.is_relative_to(folder)


def _from_no_folder(tx: ReadTransaction, folders: list[StoredFolder], within: Path | None) -> Iterator[Group]:
    """What agents proposed, or came from other sources, by project."""
    in_folders = {each.memory.id for folder in folders for each in folder.memories}
    by_project: dict[str | None, list[Stored]] = defaultdict(list)
    in_use = col(MemoryRow.state).in_(["active", "pending"]), col(MemoryRow.layer).in_(REVIEWED_LAYERS)
    for memory in tx.where(MemoryRow, MemoryRow.tenant == tx.tenant, *in_use):
        content = tx.read(MemoryContent, version_id(memory.id, memory.current))
        if content is None or memory.id in in_folders:
            continue
        if within is None or (content.source and content.source.root == str(within)):
            by_project[content.scope.get("project")].append(Stored(memory, content, Path()))
    return (Group(None, project, memories) for project, memories in by_project.items())
