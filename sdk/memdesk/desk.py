"""The way into a store, for agents and for reviewers."""

import builtins
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Literal, Self, overload

from memdesk.run import Run
from memdesk_store import holds, runs, subjects
from memdesk_store.audit import trail, verify
from memdesk_store.audit.verify import Verification
from memdesk_store.erasure import job, receipts, requests
from memdesk_store.erasure.residue import Paths
from memdesk_store.erasure.views import OpenRequest, Preview, Receipt, Request, Residue
from memdesk_store.exports import writing
from memdesk_store.exports.writing import Destination
from memdesk_store.home import Home
from memdesk_store.maintenance import backup, doctor, restore
from memdesk_store.maintenance.backup import Backup, Location
from memdesk_store.maintenance.doctor import Finding
from memdesk_store.maintenance.restore import Restored
from memdesk_store.memories import browse, review
from memdesk_store.memories.browse import Status
from memdesk_store.opening import open_store
from memdesk_store.provenance import impact, traces, why
from memdesk_store.recall.search import search
from memdesk_store.sources.importer import ImportReport, import_path
from memdesk_store.store import Caller, Store
from memdesk_store.views import Event, Hold, Impact, Memory, MemoryHistory, RunSummary, RunTrace, Target, Why


class Desk:
    """A store, as one person in one tenant uses it. Safe to share between threads.

    `home` is the store's folder; the default is MEMDESK_HOME, else the platform's data folder. `actor` is
    the name that decisions are logged under; the default is MEMDESK_ACTOR, else the login name.

    Wherever a method takes a memory, it takes `ID` or `ID@VERSION`, and any unique prefix of the id.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | Store | None = None,
        *,
        tenant: str | None = None,
        actor: str | None = None,
    ) -> None:
        store = home if isinstance(home, Store) else open_store(Home.locate(home))
        self._caller = Caller.person(store, actor, tenant)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._caller.store.close()

    @property
    def warning(self) -> str | None:
        """Why the store opened for reading only, if it did."""
        return self._caller.store.warning

    # Agents

    def run(
        self,
        label: str | None = None,
        *,
        agent: str = "agent",
        subject: str | None = None,
        project: str | None = None,
        task: str | None = None,
        conversation: str | None = None,
        model: str | None = None,
        agent_version: str | None = None,
        parent: str | None = None,
        memory: bool = True,
        idempotency_key: str | None = None,
    ) -> Run:
        """Start a run. `label` is your name for it, such as a ticket; task and conversation default to it."""
        caller = self._caller.as_agent(agent)
        new = runs.NewRun(label, subject, project, task, conversation, model, agent_version, parent, memory)
        return Run(caller, runs.start(caller, new, idempotency_key))

    def continue_run(self, run_id: str) -> Run:
        """Add to an earlier run. Starting one under the same label makes a new run instead."""
        full_id, agent = runs.resume(self._caller, run_id)
        return Run(agent, full_id)

    # Review

    def inbox(self, *, limit: int | None = None, after: str | None = None) -> builtins.list[Memory]:
        """The versions that wait for review, oldest first. `after` is the last id on the previous page."""
        return browse.inbox(self._caller, limit=limit, after=after)

    def list(
        self,
        *,
        subject: str | None = None,
        state: str | None = None,
        layer: str | None = None,
        at: datetime | str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> builtins.list[Memory]:
        """Memories, newest first, now or as they stood `at` a time. Erased ones only if `state` asks."""
        return browse.listing(
            self._caller, subject=subject, state=state, layer=layer, at=at, limit=limit, after=after
        )

    def search(
        self, query: str, *, subject: str | None = None, limit: int | None = None
    ) -> builtins.list[Memory]:
        """Memories in any state and scope, best match first."""
        return search(self._caller, query, subject=subject, limit=limit)

    def show(self, memory: str) -> MemoryHistory:
        """A memory with all of its versions and events."""
        return browse.show(self._caller, memory)

    def status(self) -> Status:
        """How much waits for review, and since when."""
        return browse.status(self._caller)

    def approve(
        self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Make the pending version live. Raises ConflictError if it is not the one that was named."""
        return review.approve(self._caller, memory, reason=reason, idempotency_key=idempotency_key)

    def reject(self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None) -> Memory:
        """Turn down the pending version. An approved one stays live."""
        return review.reject(self._caller, memory, reason=reason, idempotency_key=idempotency_key)

    def edit(
        self,
        memory: str,
        text: str,
        *,
        approve: bool = False,
        state: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Write a new version. It is live at once if the memory is active, or if `approve` is set."""
        return review.edit(
            self._caller,
            memory,
            text,
            approve=approve,
            state=state,
            reason=reason,
            idempotency_key=idempotency_key,
        )

    def rollback(
        self,
        memory: str,
        *,
        to: int | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Make an earlier approved text live again: version `to`, else the one before."""
        return review.rollback(self._caller, memory, to=to, reason=reason, idempotency_key=idempotency_key)

    def expire(
        self,
        memory: str,
        *,
        at: datetime | str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Stop recalling a memory, now or `at` a time such as "2031-01-31" or "30d"."""
        return review.expire(self._caller, memory, at=at, reason=reason, idempotency_key=idempotency_key)

    def promote(
        self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Propose a session or task note as a long-term memory. Returns the pending copy."""
        return review.promote(self._caller, memory, reason=reason, idempotency_key=idempotency_key)

    def import_(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        subject: str | None = None,
        project: str | None = None,
        approve: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> ImportReport:
        """Read another tool's files. `progress` is called with the bytes read and the bytes in all."""
        return import_path(
            self._caller,
            path,
            format=format,
            subject=subject,
            project=project,
            approve=approve,
            dry_run=dry_run,
            progress=progress,
        )

    # Provenance

    @overload
    def runs(self, run: str) -> RunTrace: ...
    @overload
    def runs(
        self, *, subject: str | None = None, limit: int | None = None, after: str | None = None
    ) -> builtins.list[RunSummary]: ...
    def runs(
        self,
        run: str | None = None,
        *,
        subject: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> RunTrace | builtins.list[RunSummary]:
        """Runs, newest first; or, given an id or label, that run with its steps."""
        if run is None:
            return traces.listing(self._caller, subject=subject, limit=limit, after=after)
        return traces.trace(self._caller, run)

    def why(self, output: str) -> Why:
        """The memories that reached a run before this output, strongest first. A run means its last one."""
        return why.why(self._caller, output)

    def impact(self, memory: str) -> Impact:
        """What was derived from a memory, and the outputs of runs that had been given either."""
        return impact.impact(self._caller, memory)

    # Erasure

    @overload
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        decisions: Mapping[str, str] | None = None,
        scan: Paths = (),
        dry_run: Literal[True],
    ) -> Preview: ...
    @overload
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        decisions: Mapping[str, str] | None = None,
        scan: Paths = (),
        request: Request | None = None,
        confirm: str | None = None,
        idempotency_key: str | None = None,
        dry_run: Literal[False] = False,
    ) -> Receipt: ...
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        decisions: Mapping[str, str] | None = None,
        scan: Paths = (),
        request: Request | None = None,
        confirm: str | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
    ) -> Preview | Receipt:
        """Erase one target with what derives from it, for good. `dry_run` returns a preview instead.

        `decisions` maps the id of a mention in the preview, or "all", to "erase", "redact" or
        "keep: REASON". With the preview's `confirm`, nothing is erased if the records have changed since.
        `scan` names files and folders to search for copies, besides the sources of imports.
        """
        target = Target.one_of(subject=subject, memory=memory, version=version, run=run)
        if dry_run:
            return job.preview(self._caller, target, decisions=decisions, scan=scan)
        return job.erase(
            self._caller,
            target,
            request=request,
            decisions=decisions,
            confirm=confirm,
            scan=scan,
            idempotency_key=idempotency_key,
        )

    def residue(self, paths: Paths = (), *, subject: str | None = None, memory: str | None = None) -> Residue:
        """Find copies in other tools' files, by default the sources of imports. Run it before erasing."""
        return job.find_residue(self._caller, Target.one_of(subject=subject, memory=memory), paths)

    def receipt(self, receipt: str) -> Receipt:
        """An earlier receipt, by its id."""
        return receipts.by_id(self._caller, receipt)

    def receipts(self, *, subject: str | None = None, limit: int | None = None) -> builtins.list[Receipt]:
        """Receipts, newest first. An erased subject's are still found by their id or any alias."""
        return receipts.listing(self._caller, subject=subject, limit=limit)

    def open_request(self, subject: str, request: Request | None = None) -> OpenRequest:
        """Record that a subject has asked to be erased. Erasing them later answers it."""
        return requests.receive(self._caller, subject, request or Request())

    def requests(self) -> builtins.list[OpenRequest]:
        """Open erasure requests, the most urgent first."""
        return requests.listing(self._caller)

    def withdraw_request(self, request: str, *, reason: str) -> None:
        """Close a request without erasing anything."""
        requests.withdraw(self._caller, request, reason)

    def hold(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        run: str | None = None,
        reason: str,
        until: datetime | str | None = None,
    ) -> Hold:
        """Place a legal hold, which keeps its target from being erased."""
        return holds.place(
            self._caller, Target.one_of(subject=subject, memory=memory, run=run), reason, until
        )

    def holds(self) -> builtins.list[Hold]:
        """The holds in force."""
        return holds.listing(self._caller)

    def release_hold(self, hold: str, *, reason: str | None = None) -> Hold:
        """End a hold. What it kept stays until it is erased again."""
        return holds.release(self._caller, hold, reason)

    def alias(self, subject: str, alias: str) -> builtins.list[str]:
        """Let another id stand for a subject. Returns all of the subject's ids."""
        return subjects.add_alias(self._caller, subject, alias)

    def do_not_remember(self, subject: str, *, on: bool = True) -> None:
        """Store nothing new about a subject. The setting outlasts an erasure."""
        holds.set_do_not_remember(self._caller, subject, on=on)

    # Audit

    def log(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        memory: str | None = None,
        run: str | None = None,
        subject: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
        before: int | None = None,
    ) -> builtins.list[Event]:
        """Events, newest first. `before` is the `seq` of the last event on the previous page."""
        return trail.events(
            self._caller,
            actor=actor,
            action=action,
            memory=memory,
            run=run,
            subject=subject,
            since=since,
            until=until,
            limit=limit,
            before=before,
        )

    def log_leaves(self) -> Iterator[str]:
        """The whole log as it is hashed, in JSON Lines without content, for `verify_log` to check."""
        return trail.leaves(self._caller)

    def checkpoint(self) -> str:
        """The log's signed size and root, to keep where this machine cannot change it."""
        return trail.checkpoint(self._caller)

    def pubkey(self) -> str:
        """The public key that checks this store's checkpoints and receipts."""
        return trail.public_key(self._caller)

    def verify(self, *, checkpoint: str | None = None) -> Verification:
        """Check every event and row, and that the log extends a `checkpoint` that was kept elsewhere.

        Raises VerificationError at the first thing that is not as it was signed.
        """
        return verify.verify(self._caller, checkpoint=checkpoint)

    # Upkeep

    def export(
        self, to: Destination, *, subject: str | None = None, format: Literal["json", "html"] = "json"
    ) -> None:
        """Write a subject's data, or everything as JSON Lines that `import_` reads, to a path or a stream."""
        writing.export(self._caller, to, name=subject, format=format)

    def backup(self, data: Location = None, *, keys: Location = None, erasures: Location = None) -> Backup:
        """Copy the data and, only if asked, the keys to new folders, and the list of erasures to a file."""
        return backup.back_up(self._caller, data, keys=keys, erasures=erasures)

    @staticmethod
    def restore(
        data: Location = None,
        *,
        keys: Location = None,
        erasures: Location = None,
        assume_no_erasures: bool = False,
        home: Location = None,
        actor: str | None = None,
    ) -> Restored:
        """Put a backup in place and erase again what was erased since. It needs no store that opens."""
        return restore.restore(
            Home.locate(home),
            data,
            keys=keys,
            erasures=erasures,
            assume_no_erasures=assume_no_erasures,
            actor=actor,
        )

    def doctor(self) -> builtins.list[Finding]:
        """Write, find and erase a canary, and check the permissions and the keys."""
        return doctor.examine(self._caller)
