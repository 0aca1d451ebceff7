"""Erasure and its receipts, erasure requests, legal holds, and subjects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, overload

from memdesk._desk.part import DeskPart
from memdesk_store.core.views import Hold, Target
from memdesk_store.memory import subjects
from memdesk_store.privacy import holds, opt_outs, subject_list, subject_merging
from memdesk_store.privacy.erasure import job, progress, receipts, requests, views
from memdesk_store.privacy.erasure import residue as residue_


class Erasing(DeskPart):
    @overload
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        project: str | None = None,
        decisions: Mapping[str, str] | None = None,
        also: Sequence[str] = (),
        scan: residue_.Paths = (),
        dry_run: Literal[True],
    ) -> views.Preview: ...
    @overload
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        project: str | None = None,
        decisions: Mapping[str, str] | None = None,
        also: Sequence[str] = (),
        scan: residue_.Paths = (),
        request: views.Request | None = None,
        confirm: str | None = None,
        idempotency_key: str | None = None,
        dry_run: Literal[False] = False,
    ) -> views.Receipt: ...
    def erase(
        self,
        *,
        subject: str | None = None,
        memory: str | None = None,
        version: str | None = None,
        run: str | None = None,
        project: str | None = None,
        decisions: Mapping[str, str] | None = None,
        also: Sequence[str] = (),
        scan: residue_.Paths = (),
        request: views.Request | None = None,
        confirm: str | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
    ) -> views.Preview | views.Receipt:
        """Erase one target with what derives from it, for good. `dry_run` returns a preview instead.

        `decisions` maps the id of a mention or a group in the preview, or "all", to "erase",
        "redact-sentence", "redact" or "keep: REASON". `also` gives further names or numbers to search for,
        which are not kept. With the preview's `confirm`, nothing is erased if the records have changed since.
        `scan` names files and folders to search for copies, besides the sources of imports.
        """
        target = Target.one_of(subject=subject, memory=memory, version=version, run=run, project=project)
        if dry_run:
            return self._call(job.preview, target, decisions=decisions, also=also, scan=scan)
        return self._call(
            job.erase,
            target,
            request=request,
            decisions=decisions,
            also=also,
            confirm=confirm,
            scan=scan,
            idempotency_key=idempotency_key,
        )

    def erasure_progress(self) -> progress.ErasureProgress | None:
        """How far your own preview or erasure has got. Ask from another thread while it runs."""
        return self._call(progress.of)

    def residue(
        self, paths: residue_.Paths = (), *, subject: str | None = None, memory: str | None = None
    ) -> views.Residue:
        """Find copies in other tools' files, by default the sources of imports. Run it before erasing."""
        return job.find_residue(
            self._call.local("Searching files"), Target.one_of(subject=subject, memory=memory), paths
        )

    def receipt(self, receipt: str) -> views.Receipt:
        """An earlier receipt, by its id."""
        return self._call(receipts.by_id, receipt)

    def receipts(
        self, *, subject: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[views.Receipt]:
        """Receipts, newest first. An erased subject's are still found by their id or any alias."""
        return self._call(receipts.listing, subject=subject, limit=limit, after=after)

    def open_request(self, subject: str, request: views.Request | None = None) -> views.OpenRequest:
        """Record that a subject has asked to be erased. Erasing them later answers it."""
        return self._call(requests.receive, subject, request or views.Request())

    def requests(self) -> list[views.OpenRequest]:
        """Open erasure requests, the most urgent first."""
        return self._call(requests.listing)

    def withdraw_request(self, request: str, *, reason: str) -> None:
        """Close a request without erasing anything."""
        self._call(requests.withdraw, request, reason)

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
        return self._call(holds.place, Target.one_of(subject=subject, memory=memory, run=run), reason, until)

    def holds(self) -> list[Hold]:
        """The holds in force."""
        return self._call(holds.listing)

    def release_hold(self, hold: str, *, reason: str | None = None) -> Hold:
        """End a hold. What it kept stays until it is erased again."""
        return self._call(holds.release, hold, reason)

    def subjects(
        self, *, containing: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[subject_list.Subject]:
        """The store's subjects, newest first. `after` is the last `id` on the previous page."""
        return self._call(subject_list.listing, containing=containing, limit=limit, after=after)

    def subject(self, subject: str) -> subject_list.Profile:
        """A subject's aliases, counts, holds and open request."""
        return self._call(subject_list.profile, subject)

    def alias(self, subject: str, alias: str) -> list[str]:
        """Let another id stand for a subject. Returns all of the subject's ids."""
        return self._call(subjects.add_alias, subject, alias)

    def unalias(self, subject: str, alias: str) -> list[str]:
        """Take an alias from a subject, who keeps every record. Returns the subject's remaining ids."""
        return self._call(subjects.remove_alias, subject, alias)

    def merge_subjects(
        self, keep: str, other: str, *, confirm: str | None = None, dry_run: bool = False
    ) -> subject_merging.SubjectMerge:
        """Make two subjects one, for good: `keep` gets the records and the ids of `other`.

        Returns what was done or, with `dry_run`, what would be. With that preview's `confirm`, nothing is
        merged if the records have changed since.
        """
        if dry_run:
            return self._call(subject_merging.preview, keep, other)
        return self._call(subject_merging.merge, keep, other, confirm=confirm)

    def do_not_remember(self, subject: str, *, on: bool = True) -> None:
        """Store nothing new about a subject. The setting outlasts an erasure."""
        self._call(opt_outs.set_do_not_remember, subject, on=on)
