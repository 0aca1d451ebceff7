"""From the files and lines that a reply cites to the memories that stand there."""

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

from memdesk_store.connectors.importers.handbook import SUMMARY, HandbookEntry
from memdesk_store.connectors.parsing.fields import as_list, as_objects, as_text
from memdesk_store.connectors.source_records import Locator, SourceUse
from memdesk_store.core.vocabulary import UseKind

_OPENING = "<oai-mem-citation>"
_CITED_LINES = re.compile(r"^([^\n|<]{1,500}):(\d{1,9})-(\d{1,9})(?:\|.*)?$", re.MULTILINE)
_THREAD_ID = re.compile(r"^[0-9a-f-]{36}$", re.MULTILINE)


def split(reply: str) -> tuple[str, dict[str, Any]]:
    """The reply without its citation block, and that block in the form that Codex parses it to."""
    said, _, block = reply.partition(_OPENING)
    entries = [
        {"path": path, "lineStart": int(start), "lineEnd": int(end)}
        for path, start, end in _CITED_LINES.findall(block)
    ]
    return said.strip(), {"entries": entries, "rolloutIds": _THREAD_ID.findall(block)}


class Catalogue:
    """The memories, by their file's path within its folder."""

    def __init__(self) -> None:
        self.locators: set[Locator] = set()
        self._files: dict[str, list[HandbookEntry]] = defaultdict(list)
        self._summaries: dict[str, HandbookEntry] = {}
        self._modified: dict[Path, float] = {}

    def add(self, folder: Path, entry: HandbookEntry) -> None:
        path = entry.memory.path
        self.locators.add(entry.memory.locator)
        self._files[path.relative_to(folder).as_posix()].append(entry)
        self._modified[path] = self._modified.get(path) or path.stat().st_mtime
        if path.parent.name == "rollout_summaries":
            self._summaries |= dict.fromkeys(entry.runs, entry)

    def cited(self, citation: dict[str, Any], at: datetime | None) -> list[SourceUse]:
        """The uses of the memories that a citation points to.

        Its lines are numbered as the file was then, so a fact that came from other threads is not the one
        cited.
        """
        threads = [as_text(thread) for thread in as_list(citation.get("rolloutIds"))]
        found = [
            entry
            for place in as_objects(citation.get("entries"))
            for entry in self._in(as_text(place.get("path")))
            if _covers(entry, place) and not (threads and entry.runs and set(threads).isdisjoint(entry.runs))
        ]
        found = found or [self._summaries[thread] for thread in threads if thread in self._summaries]
        return [self._use(entry, "cited", at) for entry in found]

    def read(self, path: str, at: datetime | None) -> list[SourceUse]:
        """The use of a file that a command read, if the whole file is one memory.

        A command seldom prints all of a longer file.
        """
        is_inside = re.search(r"memories(_v2)?[\\/]", path)
        return [
            self._use(entry, "read", at) for entry in self._in(path) if is_inside and entry.last_line is None
        ]

    def loaded(self, prompt: str) -> list[SourceUse]:
        """The parts of the summary that stand, word for word, in what Codex told its model."""
        if "memory_summary" not in prompt.lower():
            return []
        memories = (entry.memory for entry in self._files.get(SUMMARY, ()) if entry.memory.text in prompt)
        return [SourceUse(memory.locator, "loaded", memory.text, has_id=False) for memory in memories]

    def _in(self, path: str) -> list[HandbookEntry]:
        return self._files.get(re.split("(?:^|/)memories(?:_v2)?/", path.replace("\\", "/"))[-1], [])

    def _use(self, entry: HandbookEntry, how: UseKind, at: datetime | None) -> SourceUse:
        memory = entry.memory
        is_unchanged = at is not None and self._modified[memory.path] <= at.timestamp()
        return SourceUse(memory.locator, how, memory.text, has_id=memory.has_id, exact=is_unchanged)


def _covers(entry: HandbookEntry, place: dict[str, Any]) -> bool:
    if entry.memory.line is None or entry.last_line is None:
        return True
    start, end = place.get("lineStart", place.get("line_start")), place.get("lineEnd", place.get("line_end"))
    return (
        isinstance(start, int)
        and isinstance(end, int)
        and start <= entry.last_line
        and end >= entry.memory.line
    )
