"""Syncing a source: write decisions back to it, then import what has changed in it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NoReturn

from memdesk_store.connectors.folders import following
from memdesk_store.connectors.importers.registry import FORMATS, format_of
from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.intake.importing import import_path, resolved
from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.connectors.source_records import Problem, SourceMemory, by_shape
from memdesk_store.connectors.sync import changes, drafts, folders, stores
from memdesk_store.connectors.sync.changes import Erased, Reworded, SourceChange, SyncCause
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError
from memdesk_store.core.ids import Ref
from memdesk_store.memory import moves, versions
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.store import Caller
from memdesk_store.text.whitespace import tidy

SyncOutcome = Literal["rewritten", "removed", "requested", "conflict", "failed"]
Paths = Sequence[str | os.PathLike[str]]

POLL_SECONDS = 2.0
_PASS_AT_LEAST_EVERY = 60.0  # seconds; a memory can expire while nothing else happens
_WATCHED = (".md", ".mdc", ".markdown", ".txt", ".json", ".jsonl", ".db", ".sqlite")
_FOLDERS = {
    "markdown": folders.markdown,
    "claude-code": folders.claude_code,
    "openai-agents": folders.agents_sdk,
}


@dataclass(frozen=True)
class WriteBack:
    """What became of one change to a source."""

    memory_id: str | None  # None once it is erased
    cause: SyncCause
    outcome: SyncOutcome  # in a dry run, what it would be
    path: str
    line: int | None
    problem: str | None


@dataclass(frozen=True)
class SyncReport:
    """What a sync of one source wrote back and imported."""

    path: str
    format: str
    dry_run: bool
    written: list[WriteBack]
    imported: ImportReport | None
    problem: str | None = None  # why the source could not be read

    @property
    def ok(self) -> bool:
        is_stuck = any(one.problem for one in self.written)
        return not (self.problem or is_stuck or (self.imported and self.imported.failed))


def sync(caller: Caller, paths: Paths = (), *, dry_run: bool = False, client: Any = None) -> list[SyncReport]:
    """Sync each source, and return their reports. Without `paths`, that is every imported source.

    A source that no longer exists is then skipped. `client` is a LangGraph store, a mem0 client, or the path
    of mem0's configuration.
    """
    caller.require("reviewer")
    if isinstance(client, str | os.PathLike):
        client = stores.open_mem0(Path(client))
    return [_Pass(caller, root, dry_run, client).run() for root in _roots(caller, paths)]


def watch(
    caller: Caller, paths: Paths, report: Callable[[list[SyncReport]], None], *, client: Any = None
) -> NoReturn:
    """Sync now, and again whenever a source or the store has changed."""
    if isinstance(client, str | os.PathLike):
        client = stores.open_mem0(Path(client))
    seen, last = None, 0.0
    while True:
        with caller.reading() as tx:
            position = tx.position()
        now = position, [_stamp(root.path) for root in _roots(caller, paths)]
        if now != seen or time.monotonic() - last > _PASS_AT_LEAST_EVERY:
            seen, last = now, time.monotonic()
            report(sync(caller, paths, client=client))
        time.sleep(POLL_SECONDS)


class _Pass:
    """One sync of one source."""

    def __init__(self, caller: Caller, root: Root, dry_run: bool, client: Any) -> None:
        self._caller, self._root, self._dry_run, self._client = caller, root, dry_run, client
        self._read_all = True
        with caller.reading() as tx:
            self._erased = Erased(tx, str(root.path))

    def run(self) -> SyncReport:
        root, written = self._root, list[WriteBack]()
        try:
            self._remove_drafts()
            moved = following.follow(self._caller, root, File(root.path), dry_run=self._dry_run)
            results = list(self._carry_out_all(self._changes()))
            written += (result for _, result in results if result)
            self._mark_erasures(
                [(change.locator, result) for change, result in results if change.cause == "erased"]
            )
            imported = self._import()
            if imported and not self._dry_run:  # in a dry run, the import finds the move again
                imported.remarks[:0] = moved
        except (InputError, OSError) as error:
            return SyncReport(str(root.path), root.format, self._dry_run, written, None, _message(error))
        return SyncReport(str(root.path), root.format, self._dry_run, written, imported)

    def _remove_drafts(self) -> None:
        if not self._dry_run and (left := drafts.left_in(self._root.path, self._root.format)):
            with self._caller.store.locked():  # another sync holds the lock for as long as it has a draft
                drafts.remove(left)

    def _changes(self) -> list[SourceChange]:
        """Return the changes to make, from the top of each file down.

        The order matters: once a bullet is removed, the passage above may absorb the line that introduced it.
        """
        found = dict[tuple[str, str], SourceChange]()  # one change covers every occurrence of a text
        reworded = Reworded(self._root.format)
        for batch in batches(self._memories()):
            with self._caller.reading() as tx:
                for change in changes.decided(tx, batch, self._erased, reworded):
                    found.setdefault((change.locator, change.record.text), change)
        with self._caller.reading() as tx:
            every = [*found.values(), *self._erased.changes(tx)]
        return sorted(every, key=lambda change: (change.record.path, change.record.line or 0))

    def _memories(self) -> Iterator[SourceMemory]:
        if self._is_emptied():
            return
        for record in FORMATS[self._root.format].read(File(self._root.path), lambda _done, _total: None):
            if isinstance(record, SourceMemory):
                yield record
            elif isinstance(record, Problem) and ".jsonl" not in record.path:  # a transcript holds no memory
                self._read_all = False

    def _carry_out_all(self, due: list[SourceChange]) -> Iterator[tuple[SourceChange, WriteBack | None]]:
        to_erase = Counter(change.record.path for change in due if _erases_a_passage(change))
        writes_files = not self._dry_run and self._root.format in (*_FOLDERS, "codex")
        for change in due:
            others = to_erase - Counter([change.record.path] if _erases_a_passage(change) else [])
            with self._caller.store.locked() if writes_files else nullcontext():
                result = self._carry_out(replace(change, keeping_time=frozenset(others)))
            if not (result and result.outcome == "failed"):
                to_erase = others
            yield change, result

    def _carry_out(self, change: SourceChange) -> WriteBack | None:
        outcome: SyncOutcome | None
        problem = change.doubt
        try:
            outcome = "conflict" if problem else self._write(change)
        except ConflictError as error:
            outcome, problem = "conflict", str(error)
        except Exception as error:  # another tool's library may raise anything, and the rest must go on
            outcome, problem = "failed", _message(error)
        if outcome and change.version and not (problem or self._dry_run):
            self._record(change, change.version, outcome)
        memory = Ref.parse(change.version).id if change.version else None
        record = change.record
        return outcome and WriteBack(memory, change.cause, outcome, str(record.path), record.line, problem)

    def _write(self, change: SourceChange) -> SyncOutcome | None:
        format = self._root.format
        if format == "codex":
            if not self._dry_run:
                folders.ask_codex(change, self._token(change)[:12])
            return "requested"
        if format == "mem0":
            if not stores.mem0(change, self._client, dry_run=self._dry_run):
                return None
        elif format == "langgraph":
            stores.langgraph(change, self._client, dry_run=self._dry_run)
        elif not (self._dry_run or change.is_made):
            _FOLDERS[format](change)
        return "rewritten" if change.text else "removed"

    def _record(self, change: SourceChange, decided: str, outcome: SyncOutcome) -> None:
        idempotency = IdempotencyKey(self._token(change), None) if outcome == "requested" else NO_KEY
        with self._caller.deciding() as tx:
            version = tx.get(VersionRow, decided)
            if not tx.is_readable(version.id) or (
                idempotency.key and tx.having(EventRow, "idempotency_key", idempotency.key)
            ):
                return
            if outcome == "rewritten" and change.text and not change.record.has_id:
                locator = by_shape(tidy(change.text), *change.record.locator[:-1])  # it includes the length
                tx.update(tx.get(MemoryRow, version.memory), locator=moves.locator_hash(tx, locator))
            versions.log(tx, "memory.synced", version, idempotency=idempotency, detail={"outcome": outcome})

    def _mark_erasures(self, results: list[tuple[str, WriteBack | None]]) -> None:
        """Log where erasures have been applied, so that later text there is not taken for erased text."""
        if self._dry_run or not self._erased.entries:
            return
        stuck = {locator for locator, result in results if result and result.problem}
        with self._caller.deciding() as tx:
            cleared = {locator for locator, _ in results} - stuck
            applied = [
                (erasure, locator)
                for locator in cleared
                for erasure, _, _ in self._erased.open_at(tx, locator)
            ]
            # An export of mem0 may leave memories out, so it does not show that an erased one is gone.
            if self._read_all and self._root.format != "mem0":
                whole = (entry for entry in self._erased.entries if stuck.isdisjoint(entry.locators))
                applied += ((entry.id, str(self._root.path)) for entry in whole)
            for erasure, target in applied:
                if not tx.having(EventRow, "idempotency_key", key := changes.mark(tx, erasure, target)):
                    tx.log("source.erased", detail={"erasure": erasure}, idempotency_key=key)

    def _token(self, change: SourceChange) -> str:
        """A keyed hash that identifies a requested change, and holds none of its text."""
        with self._caller.reading() as tx:
            return tx.lookup("request", change.locator, change.version or change.record.line, change.cause)

    def _import(self) -> ImportReport | None:
        root = self._root
        if root.subject_is_erased or self._is_emptied():
            return None
        return import_path(
            self._caller,
            root.path,
            format=root.format,
            subject=root.subject,
            project=root.project,
            namespace=root.namespace,
            dry_run=self._dry_run,
        )

    def _is_emptied(self) -> bool:
        """Whether the source is empty, as it is after its last memory was removed. That is no error here."""
        file, format = File(self._root.path), FORMATS[self._root.format]
        if not file.is_folder:
            return not file.size
        return not format.recognises(file) and not files_under(file.path, ".md")


def _erases_a_passage(change: SourceChange) -> bool:
    return change.cause == "erased" and not (change.doubt or change.record.has_id)


def _roots(caller: Caller, paths: Paths) -> list[Root]:
    with caller.reading() as tx:
        known = roots.listing(tx)
        if not paths:
            return [root for root in known if root.path.exists()]
        return [root for path in map(resolved, paths) for root in _named(roots.find(tx, path), path, known)]


def _named(root: Root | None, path: Path, known: list[Root]) -> list[Root]:
    """Return the sources that a path on the command line stands for.

    A path inside an imported folder takes that import's options. A folder that contains imported sources
    stands for all of them.
    """
    try:
        format = root.format if root else format_of(File(path), None).name
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if format not in roots.WRITABLE:
        raise InputError(
            f"Decisions cannot be written back to {format}, only to: {', '.join(roots.WRITABLE)}."
        )
    if root:
        return [root]
    alike = [other for other in known if other.format == format]
    if around := [other for other in alike if other.path in path.parents]:
        return [replace(around[-1], path=path)]
    return [other for other in alike if path in other.path.parents] or [Root(path, format)]


def _stamp(path: Path) -> int:
    """A number that changes whenever a file of the source does."""
    files = [path, Path(f"{path}-wal")]
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if name not in drafts.NOT_SOURCES]
        files += (Path(folder, name) for name in names if Path(name).suffix in _WATCHED)
    stamps = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_mtime_ns, status.st_size))
    return hash(tuple(stamps))


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename or 'the file'}: {error.strerror}."
    return str(error) if isinstance(error, MemdeskError) else f"{type(error).__name__}: {error}"
