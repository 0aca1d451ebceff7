"""Removing the drafts that a killed sync left in another tool's folders. Each is a plain copy of a file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memdesk_store.connectors.sync.folders import codex_notes
from memdesk_store.storage.host.files import is_draft

NOT_SOURCES = (".git", "node_modules", ".venv")
"""Folders in which no memory is kept."""


def left_in(source: Path, format: str) -> list[Path]:
    """Return the drafts in every folder to which a sync of this file or folder may have written."""
    found: list[Path] = []
    for folder in dict.fromkeys(_folders(source, format)):
        with suppress(OSError):  # what cannot be listed is reported when it is read
            found += (path for path in folder.glob(".memdesk-*") if is_draft(path))
    return found


def remove(drafts: list[Path]) -> None:
    """Delete these drafts. If one is still being written, that write fails and leaves its file as it was."""
    for draft in drafts:
        draft.unlink(missing_ok=True)


def _folders(source: Path, format: str) -> Iterator[Path]:
    if not source.is_dir():
        yield codex_notes(source) if format == "codex" else source.parent
    for folder, inner, names in os.walk(source):
        inner[:] = [name for name in inner if name not in NOT_SOURCES]
        yield Path(folder)
        linked = (Path(folder, name) for name in (*names, *inner))
        for path in filter(Path.is_symlink, linked):  # a draft is made beside the file that a link points to
            target = Path(os.path.realpath(path))
            yield target if target.is_dir() else target.parent
