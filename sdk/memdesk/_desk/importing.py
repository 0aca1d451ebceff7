"""Reading other tools' files."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from memdesk._desk.part import DeskPart
from memdesk_store.connectors import intake
from memdesk_store.connectors.sync import plan, reports, syncing
from memdesk_store.core.errors import InputError
from memdesk_store.service.api import uploads
from memdesk_store.storage.transport import LocalTransport


class Importing(DeskPart):
    def import_(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        subject: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        approve: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> intake.report.ImportReport:
        """Read another tool's files. `progress` is called with the bytes read and the bytes in all.

        `namespace` says where a LangGraph or AgentCore namespace holds the subject: "memories.{subject}".
        `repo` is the repository to check the memories against, now and later.
        A server is sent one file, of up to 23 MB.
        """
        from memdesk_store.connectors.intake import importing  # here, since that package loads at once

        options: dict[str, Any] = {
            "format": format,
            "subject": subject,
            "project": project,
            "namespace": namespace,
        }
        options |= {"approve": approve, "dry_run": dry_run}
        file = Path(path).expanduser()
        if repo is not None:
            caller = self._call.local("Checking against a repository")
            return importing.import_path(caller, path, repo=repo, progress=progress, **options)
        if isinstance(self._call, LocalTransport) or file.is_dir():
            return importing.import_path(
                self._call.local("Importing a folder"), path, progress=progress, **options
            )
        return self._call(uploads.import_file, file.name, _encoded(file), **options)

    def sync(
        self,
        *paths: str | os.PathLike[str],
        dry_run: bool = False,
        remove_merged: bool = False,
        mend_links: bool = False,
        plans: Sequence[str] | None = None,
        client: object = None,
        watch: Callable[[list[reports.SyncReport]], None] | None = None,
    ) -> list[reports.SyncReport]:
        """Write decisions back to the sources of imports, by default all, and import what has changed there.

        `remove_merged` also removes what was merged into another memory, and `mend_links` mends the links to
        removed files. `plans` are those of a dry run's reports: a source is then changed as shown, or not at
        all. `client` is your LangGraph store, your mem0 `Memory`, or the path of a JSON file that configures
        one. With `watch`, it goes on until it is interrupted, and calls that with the reports of each pass.
        """
        caller = self._call.local("Syncing")
        if watch and dry_run:
            raise InputError("A dry run cannot be watched. Choose one of the two.")
        options = plan.Options(client, remove_merged, mend_links)
        if watch:
            syncing.watch(caller, paths, watch, options)
        return syncing.sync(caller, paths, options, dry_run=dry_run, plans=plans)


def _encoded(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(uploads.MAX_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    if len(data) > uploads.MAX_FILE:
        raise InputError(f"{file} is too large to send. Split it, or import it on the server's machine.")
    return base64.b64encode(data).decode()
