"""Reading other tools' files."""

import os
from collections.abc import Callable

from memdesk._link import Linked
from memdesk_store.sources.importer import ImportReport, import_path


class Importing(Linked):
    def import_(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        subject: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        approve: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> ImportReport:
        """Read another tool's files. `progress` is called with the bytes read and the bytes in all.

        `namespace` says where a LangGraph or AgentCore namespace holds the subject: "memories.{subject}".
        """
        return import_path(
            self._call.local("Importing"),
            path,
            format=format,
            subject=subject,
            project=project,
            namespace=namespace,
            approve=approve,
            dry_run=dry_run,
            progress=progress,
        )
