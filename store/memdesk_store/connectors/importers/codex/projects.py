"""The project that a memory is bound to. Codex's model names it in a line of free text."""

import re
from dataclasses import replace

from memdesk_store.connectors.importers.handbook import HandbookEntry
from memdesk_store.connectors.source_records import Locator, Remark, SourceMemory
from memdesk_store.core import inputs

_LONG_PATH_PREFIX = "\\\\?\\"  # of Windows, which Codex writes only some of the time
_START = r"""(?:^|(?<=[ `"]))(?:[/~\\]|\$HOME|[A-Za-z]:[\\/])"""
_FOLDER = re.compile(_START + r"""[^`"]*?(?=[`"]|$|, | \(| (?:and|or|plus|\+) )""")
_STATED = re.compile(r"(?:cwd=)?([^;]*)")


class FirstProjects:
    """Keeps a fact that stands in the groups of two projects from being taken for one memory."""

    def __init__(self) -> None:
        self._first: dict[tuple[Locator, str], str | None] = {}

    def apart(self, memory: SourceMemory) -> SourceMemory:
        first = self._first.setdefault((memory.locator, memory.text), memory.project)
        return memory if first == memory.project else memory.apart()


def bound(entry: HandbookEntry) -> tuple[SourceMemory, list[Remark]]:
    """Return the entry's memory with its project, and a remark if that is not just what Codex stated.

    A memory has one project, so of several it gets the first. Where Codex names no folder, it gets that of
    the thread which it came from. Only a memory for which Codex says nothing at all has none.
    """
    memory = entry.memory
    stated = _STATED.findall(memory.details.get("applies_to", ""))[0].strip()
    named = _FOLDER.search(stated)
    project = folder(named[0] if named else entry.cwd or stated)
    remarks = []
    if stated and not (named and named[0] == stated.strip('`"')):
        remarks.append(
            Remark(f"Codex applies some memories to {stated[:200]!r}. They are bound to {project} alone.")
        )
    return replace(memory, project=project), remarks


def folder(cwd: str | None) -> str | None:
    """Return a working directory as a project's name."""
    path = (cwd or "").strip().removeprefix(_LONG_PATH_PREFIX)
    return (path.rstrip("/\\") or path)[: inputs.MAX_NAME] or None
