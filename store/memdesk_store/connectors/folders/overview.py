"""A view of each memory folder: its index, what needs its owner's eye, and the rest."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import col

from memdesk_store.connectors.folders import index, stored, whereabouts
from memdesk_store.connectors.folders.index import IndexHealth
from memdesk_store.connectors.folders.stored import CLAUDE_CODE, INDEX, Stored, StoredFolder
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import CHECKED_FLAGS, REPEAT_FLAGS, SHOWN, FlagKind
from memdesk_store.memory import moves, screening, sealed
from memdesk_store.memory.mappers import memory_views
from memdesk_store.review import unfinished
from memdesk_store.storage.db.tables import EventRow, MemoryUseRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.records import RunContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_SEEN_BY_A_PERSON = ("memory.approved", "memory.confirmed", "memory.edited", "memory.rolled_back")


@dataclass(frozen=True)
class Folder:
    """A folder of memory files on the store's machine, in figures."""

    id: str
    path: str
    format: str
    projects: list[str]
    repository: str | None  # that its memories are checked against
    problem: str | None  # why it cannot be read
    memories: int  # active or pending
    to_look_at: int  # with a flag or a doubt that nobody has answered
    to_accept: int  # pending, with neither
    flags: dict[FlagKind, int]  # how many of those to look at have each
    stale: int
    index: IndexHealth | None  # None for a tool that has no index
    duplicates: list[str]  # each as a file, or a file and a line
    transcripts: int
    unread: list[str]  # the files that none of those transcripts read; empty if there are none


@dataclass(frozen=True)
class FolderFinding:
    """A memory that its folder's owner should look at."""

    memory: Memory
    file: str
    stale: str | None  # why it may be, if so


@dataclass(frozen=True)
class FolderReview(Folder):
    """A folder with its findings, the weightiest first, and the versions that can be accepted in one step."""

    findings: list[FolderFinding]
    rest: list[Memory]


def listing(caller: Caller) -> list[Folder]:
    """List the memory folders that were imported on the store's machine."""
    with caller.reading() as tx:
        folders = stored.folders(tx)
        repositories = _repositories(folders)
        return [_Survey(tx, folder).summary(repositories.get(folder.path)) for folder in folders]


def show(caller: Caller, folder: str) -> FolderReview:
    """Return the folder with this id, with its findings and the rest of its pending versions."""
    with caller.reading() as tx:
        folders = stored.folders(tx)
        found = find(tx, folders, folder)
        survey = _Survey(tx, found)
        doubted = sorted(survey.doubted, key=lambda version: -tx.get(VersionRow, version).risk)
        findings = [
            FolderFinding(
                memory, found.name_of(survey.doubted[memory.ref].file), survey.stale.get(memory.ref)
            )
            for memory in memory_views(tx, doubted)
        ]
        summary = survey.summary(_repositories(folders).get(found.path))
        return FolderReview(**vars(summary), findings=findings, rest=memory_views(tx, survey.rest))


def find(tx: ReadTransaction, folders: list[StoredFolder], folder: str) -> StoredFolder:
    """Return the one of these that has this id. Raises NotFoundError."""
    wanted = inputs.name(folder, "folder")
    found = next((each for each in folders if _id(tx, each) == wanted), None)
    if found is None:
        raise NotFoundError(f"No folder has the id {wanted!r}.")
    return found


def attention(tx: ReadTransaction) -> Iterator[str]:
    """Yield a sentence for each index that keeps memories from its agent, or sends it to missing ones."""
    for folder in stored.folders(tx, [CLAUDE_CODE]):
        health, _ = _index(folder)
        if health and health.lines and (problems := list(health.problems())):
            yield f"The index of {folder.path} {'; '.join(problems)}."


class _Survey:
    """Sorts one folder's memories into those to look at, and the rest."""

    def __init__(self, tx: ReadTransaction, folder: StoredFolder) -> None:
        self._tx, self._folder = tx, folder
        self._in_use = [each for each in folder.memories if each.in_use]
        self.doubted: dict[str, Stored] = {}  # by version
        self.stale: dict[str, str] = {}
        self.rest: list[str] = []
        self._kinds: dict[str, set[FlagKind]] = {}
        for each in self._in_use:
            self._sort(each, tx.get(VersionRow, each.in_use[-1]))

    def summary(self, repository: Path | None) -> Folder:
        tx, folder = self._tx, self._folder
        health, problem = _index(folder)
        names = {each.content.scope.get("project") for each in folder.memories}
        kinds = [kind for version in self.doubted for kind in self._kinds[version]]
        repeats = (e for e in self._in_use if not self._kinds[e.in_use[-1]].isdisjoint(REPEAT_FLAGS))
        transcripts, unread = self._use()
        return Folder(
            id=_id(tx, folder),
            path=str(folder.path),
            format=folder.root.format,
            projects=sorted({moves.project_today(tx, name) for name in names if name}),
            repository=str(repository) if repository else None,
            problem=problem,
            memories=len(self._in_use),
            to_look_at=len(self.doubted),
            to_accept=len(self.rest),
            flags={kind: kinds.count(kind) for kind in screening.RISK if kind in kinds},
            stale=len(self.stale),
            index=health,
            duplicates=list(map(self._place, repeats)),
            transcripts=transcripts,
            unread=unread,
        )

    def _sort(self, each: Stored, version: VersionRow) -> None:
        tx = self._tx
        kinds = self._kinds[version.id] = {flag.kind for flag in screening.flags_of(tx, version)}
        if each.memory.waiting:
            if why := unfinished.doubt(tx, each.memory, version):
                self.stale[version.id] = why
            if kinds or why or sealed.is_retraction(tx, version.id):
                self.doubted[version.id] = each
            elif not (each.memory.snoozed_until and each.memory.snoozed_until > tx.now):
                self.rest.append(version.id)
        elif not kinds.isdisjoint(CHECKED_FLAGS) and not _was_seen(tx, version):
            self.doubted[version.id] = each

    def _place(self, each: Stored) -> str:
        line = each.content.source and each.content.source.line
        return f"{self._folder.name_of(each.file)}:{line}" if line else self._folder.name_of(each.file)

    def _use(self) -> tuple[int, list[str]]:
        """How many transcripts bear on the folder, and the files that none of them read."""
        tx, folder = self._tx, self._folder
        files = {
            version_id(each.memory.id, number + 1): folder.name_of(each.file)
            for each in self._in_use
            for number in range(each.memory.latest)
        }
        uses = tx.having_any(MemoryUseRow, "version", files)
        read = {files[use.version] for use in uses if use.how in SHOWN and use.how != "loaded"}
        users = {step.run for step in tx.having_any(StepRow, "id", (use.step for use in uses))}
        imported = RunRow.tenant == tx.tenant, col(RunRow.has_transcript), col(RunRow.locator).is_not(None)
        runs = tx.where(RunRow, *imported) if folder.root.format in (CLAUDE_CODE, "codex") else []
        tx.preload(SealedRow, (run.id for run in runs))
        count = sum(run.id in users or self._is_beside(run) for run in runs)
        return count, sorted(set(files.values()) - read - {INDEX}) if count else []

    def _is_beside(self, run: RunRow) -> bool:
        content = self._tx.read(RunContent, run.id)
        if not (content and content.source and self._folder.path.name == "memory"):
            return False
        transcript = Path(moves.today(self._tx, content.source, run.created_seq).path)
        return transcript.is_relative_to(self._folder.path.parent)


def _was_seen(tx: ReadTransaction, version: VersionRow) -> bool:
    """Whether a person has approved, edited or confirmed the memory since it was last flagged."""
    newest_first = sorted(tx.having(EventRow, "memory", version.memory), key=lambda event: -event.seq)
    last = next((e for e in newest_first if e.action in (*_SEEN_BY_A_PERSON, "memory.scanned")), None)
    return last is not None and last.review_action is not None


def _index(folder: StoredFolder) -> tuple[IndexHealth | None, str | None]:
    if not os.path.lexists(folder.path):
        return None, "It is gone. If it has moved, import it from its new place, and its decisions follow."
    is_indexed = os.path.lexists(folder.path / INDEX) or folder.path.name == "memory"
    try:
        return index.health(folder.path) if folder.root.format == CLAUDE_CODE and is_indexed else None, None
    except (InputError, OSError) as error:
        return None, f"Its index cannot be read: {error}"


def _repositories(folders: list[StoredFolder]) -> dict[Path, Path | None]:
    """Each folder's repository, unless its memories are about several."""
    tops: dict[Path, set[Path]] = {}
    for group in whereabouts.groups(folders):
        if group.folder and group.repository:
            tops.setdefault(group.folder.path, set()).add(group.repository)
    return {path: some.pop() for path, some in tops.items() if len(some) == 1}


def _id(tx: ReadTransaction, folder: StoredFolder) -> str:
    return tx.lookup("folder", str(folder.path))[:12]
