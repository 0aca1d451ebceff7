"""Keeping memory clean: its health, the policy, and the chores that follow from it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memdesk._desk.part import DeskPart
from memdesk._model_work import Extraction, Progress, Worked, check_awaited, work_through
from memdesk_store.advice import backlog, consolidation
from memdesk_store.connectors.folders import checking, crowding, overview
from memdesk_store.core.display import counted
from memdesk_store.core.views import Memory
from memdesk_store.memory import projects as projects_
from memdesk_store.memory.policy import current
from memdesk_store.privacy import retention
from memdesk_store.privacy.exports import lessons
from memdesk_store.review import rule_oversight
from memdesk_store.review import scan as scan_
from memdesk_store.review import stale as stale_
from memdesk_store.service import health


class Lifecycle(DeskPart):
    def status(self, *, days: int = 30, with_folders: bool = False) -> health.Status:
        """The queue, what needs attention, and the rates: overall, for each agent and for each day.

        `with_folders` adds what `projects` and `folders` return.
        """
        return self._call(health.status, days=days, with_folders=with_folders)

    def pulse(self) -> health.Pulse:
        """The size and age of the review queue, and the number of events. Cheap enough to poll."""
        return self._call(health.queue_stats)

    def scan(
        self,
        *,
        repo: str | os.PathLike[str] | None = None,
        wait: bool = True,
        progress: Progress | None = None,
    ) -> scan_.Scan:
        """Flag active and pending memories against the store as it is now, and against their files.

        `repo` is a repository to check them against, besides those that are known. If a model is set, its
        outstanding checks are run first, and `progress` is told how many are done, and of how many. Without
        `wait`, they are left to the background of a server or a console.
        """
        has_model = self._call(backlog.request_checks)
        worked = work_through(self._call, "check", None, progress) if has_model and wait else Worked()
        found = self._call(checking.scan, repo=repo)
        unread = (
            f"The model has yet to check {counted(worked.left, 'memory', 'memories')}. {worked.problem or ''}"
        )
        return replace(found, remarks=[*found.remarks, unread.strip()]) if worked.left else found

    def extract(
        self,
        runs: Sequence[str] = (),
        *,
        since: datetime | str | None = None,
        progress: Progress | None = None,
    ) -> Extraction:
        """Have the model propose memories from these runs, or else from every past and imported one.

        It reads only what it has not read before, and then runs the checks that a rule waits for.
        `progress` is told how many runs are done, and of how many.
        """
        queued = self._call(backlog.request_extraction, runs, since=since)
        worked = work_through(self._call, "extract", queued if runs else None, progress)
        checked = check_awaited(self._call, worked.proposals)
        return Extraction(len(queued), checked.proposals, worked.left, worked.problem or checked.problem)

    def consolidate(
        self, memories: Sequence[str] = (), *, subject: str | None = None, folder: str | None = None
    ) -> consolidation.Consolidation:
        """Have the model propose one text in place of these active memories, or a shorter text for one.

        `folder` is the id of one whose index is too long to load. With nothing named, it looks for such
        indexes, and for memories that overlap or are long. Each change waits in the inbox.
        """
        return self._call(crowding.consolidate, memories, subject=subject, folder=folder)

    def projects(self) -> list[projects_.Project]:
        """The projects that have memories, by name."""
        return self._call(projects_.listing)

    def folders(self) -> list[overview.Folder]:
        """The memory folders that were imported on the store's machine, each with its health."""
        return self._call(overview.listing)

    def folder(self, folder: str) -> overview.FolderReview:
        """One folder, by its id, with its findings and the rest of its pending versions."""
        return self._call(overview.show, folder)

    def stale(self, *, limit: int | None = None, after: str | None = None) -> list[stale_.Offer]:
        """Memories that may be out of date, each with its reasons. `expire` or `confirm` them."""
        return self._call(stale_.listing, limit=limit, after=after)

    def sweep(self, *, dry_run: bool = False) -> retention.Sweep:
        """Let overdue proposals lapse, and erase for good what is past its retention."""
        return self._call(retention.sweep, dry_run=dry_run)

    def lessons(
        self, *, skill: str | None = None, project: str | None = None, subject: str | None = None
    ) -> str:
        """Approved memories as a Markdown state file or, given a `skill`'s name, as its SKILL.md."""
        return self._call(lessons.lessons, skill=skill, project=project, subject=subject)

    def policy(self) -> current.PolicyText:
        """The policy in force, as TOML."""
        return self._call(current.show)

    def try_policy(
        self, text: str | None = None, *, since: datetime | str | None = None
    ) -> rule_oversight.Trial:
        """What a policy would have done with past proposals, beside what people did."""
        return self._call(rule_oversight.dry_run, text, since=since)

    def apply_policy(
        self, text: str, *, reason: str | None = None, replaces: int | None = None
    ) -> current.PolicyText:
        """Put a policy in force for all later proposals; with `replaces`, only if that version still is."""
        return self._call(current.apply, text, reason=reason, replaces=replaces)

    def revoke_rule(self, rule: str, *, reason: str | None = None) -> list[Memory]:
        """Send all that a rule approved, and that is still live, back to the inbox."""
        return self._call(rule_oversight.revoke, rule, reason=reason)
