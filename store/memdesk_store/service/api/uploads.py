"""Importing a file that a client sends."""

import base64

from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller

MAX_FILE = 23 * 2**20  # 32 MB in base64, with room for the other arguments


def import_file(
    caller: Caller,
    name: str,
    content: str,
    *,
    format: str | None = None,
    subject: str | None = None,
    project: str | None = None,
    namespace: str | None = None,
    approve: bool = False,
    dry_run: bool = False,
) -> ImportReport:
    """Import an uploaded file, and return the report.

    `content` is the file in base64. When the same `name` is sent again, only what has changed is imported.
    """
    caller.require("reviewer")
    try:
        file = File.upload(name, base64.b64decode(content, validate=True))
    except ValueError:
        raise InputError("The content is not base64.") from None
    return import_path(
        caller,
        file,
        format=format,
        subject=subject,
        project=project,
        namespace=namespace,
        approve=approve,
        dry_run=dry_run,
    )
