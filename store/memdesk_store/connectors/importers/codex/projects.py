"""The project that a memory is bound to. Codex's model names it in a line of free text."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memdesk_store.connectors.importers.handbook import HandbookEntry
from memdesk_store.connectors.source_records import Remark, SourceMemory
from memdesk_store.core import inputs

_LONG_PATH_PREFIX = "\\\\?\\"  # of Windows, which Codex writes only some of the time
_START = r"""(?:^|(?<=[ `"]))(?:[/~\\]|\$HOME|[A-Za-z]:[\\/])"""
_FOLDER = re.compile(_START + r"""[^`"]*?(?=[`"]|$|, | \(| (?:and|or|plus|\+) )""")
_STATED = re.compile(r"(?:cwd=)?([^;]*)")


def bound(entry: HandbookEntry) -> Iterator[SourceMemory | Remark]:
    """Yield the entry's memory with its project, and a remark if that is not just what Codex stated.

    A memory has one project, so of several it gets the first. Where Codex names no folder, it gets that of
    the thread which it came from. Only a memory for which Codex says nothing at all has none.
    """
    memory = entry.memory
    stated = _STATED.findall(memory.details.get("applies_to", ""))[0].strip()
    named = _FOLDER.search(stated)
    project = folder(named[0] if named else entry.cwd or stated)
    if stated and not (named and named[0] == stated.strip('`"')):
        yield Remark(f"Codex applies some memories to {stated[:200]!r}. They are bound to {project} alone.")
    yield replace(memory, project=project)


def folder(cwd: str | None) -> str | None:
    """Return a working directory as a project's name."""
    path = (cwd or "").strip().removeprefix(_LONG_PATH_PREFIX)
    return (path.rstrip("/\\") or path)[: inputs.MAX_NAME] or None
