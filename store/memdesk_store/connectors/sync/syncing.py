"""Syncing a source: write decisions back to it, then import what has changed in it."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

from memdesk_store.connectors.folders import following
from memdesk_store.connectors.importers.registry import format_of
from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.intake.importing import import_path, resolved
from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import by_shape
from memdesk_store.connectors.sync import changes, drafts, hermes_file, restoring, stores, waiting
from memdesk_store.connectors.sync.plan import STORES, Options, Plan, Step, is_emptied
from memdesk_store.connectors.sync.reports import SyncReport, message
from memdesk_store.core.errors import ConflictError, InputError, MemdeskError
from memdesk_store.memory import moves, versions
from memdesk_store.review import decisions
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.store import Caller
from memdesk_store.text.whitespace import tidy

Paths = Sequence[str | os.PathLike[str]]

POLL_SECONDS = 2.0
_PASS_AT_LEAST_EVERY = 60.0  # seconds; a memory can expire while nothing else happens
_WATCHED = (".md", ".mdc", ".markdown", "", ".txt", ".json", ".jsonl", ".db", ".sqlite")
_STALE = "Its files or the decisions have changed since the diff was shown, so nothing was written."
_UNMATCHED = (
    "The decision on {} was not written, as its source has changed since. Any new text comes for review."
)
_MENDED = "A memory that it linked to was removed."


def sync(
    caller: Caller,
    paths: Paths = (),
    options: Options | None = None,
    *,
    dry_run: bool = False,
    plans: Collection[str] | None = None,
) -> list[SyncReport]:
    """Sync each source, and return their reports. Without `paths`, that is every imported source.

    A source that no longer exists is then skipped. With `plans`, from a dry run's reports, a source is left
    alone unless exactly one of those would be written to it.
    """
    caller.require("reviewer")
    options = _opened(options or Options())
    return [_Pass(caller, root, options, dry_run).run(plans) for root in _roots(caller, paths)]


def from_a_console(
    caller: Caller, options: Options, within: str | None = None, *, plans: Collection[str] | None = None
) -> list[SyncReport]:
    """Return the dry run of the imported sources or, given its `plans`, sync them.

    `within` picks those in or around a folder. No path is ever opened that was not imported on this machine.
    """
    caller.require("reviewer")
    chosen = [root for root in _roots(caller, ()) if root.format in waiting.SHOWN_FORMATS]
    if within:
        chosen = [r for r in chosen if r.path.is_relative_to(within) or Path(within).is_relative_to(r.path)]
    return [_Pass(caller, root, options, plans is None).run(plans) for root in chosen]


def watch(
    caller: Caller, paths: Paths, report: Callable[[list[SyncReport]], None], options: Options
) -> NoReturn:
    """Sync now, and again whenever a source or the store has changed."""
    options = _opened(options)
    seen, last = None, 0.0
    while True:
        with caller.reading() as tx:
            position = tx.position()
        now = position, [_stamp(root.path) for root in _roots(caller, paths)]
        if now != seen or time.monotonic() - last > _PASS_AT_LEAST_EVERY:
            seen, last = now, time.monotonic()
            report(sync(caller, paths, options))
        time.sleep(POLL_SECONDS)


class _Pass:
    """One sync of one source."""

    def __init__(self, caller: Caller, root: Root, options: Options, dry_run: bool) -> None:
        self._caller, self._root, self._options, self._dry_run = caller, root, options, dry_run
        self._unmatched: list[str] = []

    def run(self, plans: Collection[str] | None) -> SyncReport:
        root = self._root
        report = SyncReport(str(root.path), root.format, self._dry_run, [], None)
        try:
            moved = following.follow(self._caller, root, File(root.path), dry_run=self._dry_run)
            self._remove_drafts()
            plan = Plan(self._caller, root, self._options)
            if plans is not None and plan.token() not in plans:
                return replace(report, problem=_STALE)
            if self._dry_run:
                report = replace(report, diffs=plan.diffs(), plan=plan.token())
            else:
                self._apply(plan)
            report = replace(report, written=plan.written(), offered=plan.offered)
            imported = self._import()
            if imported and not self._dry_run:  # in a dry run, the import finds the move again
                imported.remarks[:0] = moved
        except (InputError, OSError) as error:
            return replace(report, problem=message(error))
        overtaken = imported.overtaken if imported else []
        unmatched = (each for each in self._unmatched if not any(each in said for said in overtaken))
        remarks = [*moved, *plan.remarks(), *overtaken, *map(_UNMATCHED.format, unmatched)]
        return replace(report, imported=imported, remarks=remarks)

    def _remove_drafts(self) -> None:
        if not self._dry_run and (left := drafts.left_in(self._root.path, self._root.format)):
            with self._caller.store.locked():  # another sync holds the lock for as long as it has a draft
                drafts.remove(left)

    def _apply(self, plan: Plan) -> None:
        if self._root.format in STORES:
            for step in plan.steps:
                self._change_store(step)
                self._record(plan, step)
        elif plan.steps:
            with self._caller.store.locked():
                for step in plan.steps:
                    self._amend(step)
                _save(plan)
            for step in plan.steps:
                self._record(plan, step)
        self._mark_erasures(plan)
        waiting.give_up(self._caller, [each.version.id for each in plan.beyond_reach])
        if plan.has_read_all:
            declined = {one.memory_id for one in plan.offered if one.cause == "merged"}
            named = {one.memory_id for one in (*plan.written(), *plan.offered)} - declined
            left = waiting.give_up_on(self._caller, self._root.path, besides=named)
            self._unmatched = [memory for memory in left if memory not in declined]

    def _change_store(self, step: Step) -> None:
        client = self._options.client
        try:
            if step.is_due and self._root.format == "langgraph":
                stores.langgraph(step.change, client, dry_run=False)
            elif step.is_due and not stores.mem0(step.change, client, dry_run=False):
                step.outcome = None
        except Exception as error:  # another tool's library may raise anything, and the rest must go on
            step.fail(error)

    def _amend(self, step: Step) -> None:
        """Make a mended link an edit before it is written, so that it never comes back as a proposal."""
        change = step.change
        if not (step.is_due and change.cause == "relinked" and change.version):
            return
        try:
            edit = decisions.edit(
                self._caller, change.version, change.text, hint=change.parts.get("index"), reason=_MENDED
            )
            step.change = replace(change, version=edit.ref)
        except MemdeskError as error:
            step.fail(error)

    def _record(self, plan: Plan, step: Step) -> None:
        change, outcome = step.change, "rewritten" if step.outcome == "restored" else step.outcome
        if not (step.is_due and change.version):
            return
        idempotency = IdempotencyKey(plan.request_token(change), None) if outcome == "requested" else NO_KEY
        with self._caller.deciding() as tx:
            version = tx.get(VersionRow, change.version)
            if not tx.is_readable(version.id) or (
                idempotency.key and tx.having(EventRow, "idempotency_key", idempotency.key)
            ):
                return
            if outcome == "rewritten" and change.text and not change.record.has_id:
                locator = by_shape(tidy(change.text), *change.record.locator[:-1])  # it includes the length
                tx.update(tx.get(MemoryRow, version.memory), locator=moves.locator_hash(tx, locator))
            detail = {"outcome": outcome}
            if outcome == "removed":
                idempotency = IdempotencyKey(restoring.mark(tx, version.id, tx.seq), None)
                detail |= asdict(step.stood) if step.stood else {}
            versions.log(tx, "memory.synced", version, idempotency=idempotency, detail=detail)

    def _mark_erasures(self, plan: Plan) -> None:
        """Log where erasures have been applied, so that later text there is not taken for erased text."""
        if not plan.erased.entries:
            return
        erasing = [step for step in plan.steps if step.change.cause == "erased"]
        stuck = {step.change.locator for step in erasing if step.problem}
        with self._caller.deciding() as tx:
            cleared = {step.change.locator for step in erasing} - stuck
            applied = [
                (erasure, locator)
                for locator in cleared
                for erasure, _, _ in plan.erased.open_at(tx, locator)
            ]
            # An export of mem0 may leave memories out, so it does not show that an erased one is gone.
            if plan.has_read_all and self._root.format != "mem0":
                whole = (entry for entry in plan.erased.entries if stuck.isdisjoint(entry.locators))
                applied += ((entry.id, str(self._root.path)) for entry in whole)
            for erasure, target in applied:
                if not tx.having(EventRow, "idempotency_key", key := changes.mark(tx, erasure, target)):
                    tx.log("source.erased", detail={"erasure": erasure}, idempotency_key=key)

    def _import(self) -> ImportReport | None:
        root = self._root
        if root.subject_is_erased or is_emptied(root):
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


def _save(plan: Plan) -> None:
    """Save each file once. If one cannot be saved, its steps fail and their later files stay as they are."""
    for file in plan.edits.changed():
        steps = [step for step in plan.steps if file.path in step.files]
        try:
            if problem := next((step.problem for step in steps if step.problem), None):
                raise ConflictError(problem)
            with hermes_file.locked(file.path):
                file.save()
        except (MemdeskError, OSError) as error:
            for step in (step for step in steps if step.is_due):
                step.fail(error)


def _opened(options: Options) -> Options:
    if isinstance(options.client, str | os.PathLike):
        return replace(options, client=stores.open_mem0(Path(options.client)))
    return options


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
