"""Where the records of an erasure may have copies outside the store, as far as the store knows."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Actor
from memdesk_store.memory import source_files
from memdesk_store.privacy.erasure import ownership
from memdesk_store.privacy.erasure.views import Copy, Residue
from memdesk_store.storage.db.tables import EventRow, MemoryUseRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.log.events import is_import
from memdesk_store.storage.records import MemoryContent, Origin, RunContent
from memdesk_store.storage.transaction import ReadTransaction

CLAUDE_CODE, CODEX = "claude-code", "codex"
DELIVERY_LABEL = "memory folder"
"""The label of a run in which a hook copied approved memories to a folder. Its source names the folder."""

_IN_A_HOME = re.compile(r"(?P<project>(?P<home>.+)[\\/]projects[\\/](?P<name>[^\\/]+))[\\/]")
_NAMED_AFTER_A_PATH = re.compile(r"-|[A-Za-z]--")
_SHARED_BY_PROJECTS = ("file-history", "history.jsonl", "paste-cache")
_IN_CODEX = ("memories", "memories_v2", "sessions", "archived_sessions")
_DELIVERED = "a copy that a hook delivered"


def copy_name(memory_id: str) -> str:
    """Return the name of the file in which a hook delivers a memory."""
    return f"memdesk-{memory_id}.md"


def paths_to_search(source: Origin) -> list[str]:
    """Return the path that a record was imported from, and the others where its tool keeps the same words."""
    paths = [source.root, *filter(None, [source.beside])]
    if source.format in (CLAUDE_CODE, CODEX):
        others = _of_codex(source) if source.format == CODEX else _of_claude_code(source)
        paths += (path for path in others if not f"{path}{os.sep}".startswith(source.root + os.sep))
    return paths


def with_known_copies(
    found: Residue, tx: ReadTransaction, version_ids: Iterable[str], sources: Iterable[Origin]
) -> Residue:
    """Add to a search's result what the store itself knows of: imported files, hooks' copies, other machines.

    A search misses a text that is very short, or that an importer put together from several values.
    """
    copies, versions = {copy.path: copy for copy in found.copies}, set(version_ids)
    for version in sorted(versions):
        content = ownership.read(tx, tx.get(SealedRow, version))
        if not (isinstance(content, MemoryContent) and (source := content.source) and source.on_disk):
            continue
        source = ownership.source_today(tx, version, source)
        if source.path not in copies and _is_still_in(source, tx, version, content):
            place = f"line {source.line} when it was imported" if source.line else "the imported record"
            copies[source.path] = Copy(source.path, [place], 1)
    unread = [
        f"{root}: sent from another machine, whose files and transcripts were not searched"
        for root in sorted({s.root for s in sources if s.format in (CLAUDE_CODE, CODEX) and not s.on_disk})
    ]
    for folder, memory in _deliveries(tx, versions):
        if folder is None:
            unread.append(f"{copy_name(memory)}: {_DELIVERED} to a folder that was not recorded")
        elif not folder.on_disk:
            unread.append(f"{Path(folder.root, copy_name(memory))}: {_DELIVERED} to another machine")
        elif (path := Path(folder.root, copy_name(memory))).exists():
            copies.setdefault(str(path), Copy(str(path), [_DELIVERED], 1))
    return replace(found, copies=list(copies.values()), unread=[*found.unread, *dict.fromkeys(unread)])


def _is_still_in(source: Origin, tx: ReadTransaction, version: str, content: MemoryContent) -> bool:
    """Whether a file still has a version's text, or has not changed since it gave the memory's last text."""
    if source.loaded:
        return source_files.holds(tx, source, content.details or {}, [content.text])
    memory, number = Ref.parse(version)
    later = (row for row in tx.having(VersionRow, "memory", memory) if row.number > (number or 0))
    if any(tx.actor(row.author).kind == "import" for row in later):
        return False
    [stored] = tx.having(EventRow, "seq", tx.get(SealedRow, version).updated_seq)
    if not is_import(stored):  # it has been redacted since
        return False
    try:
        return Path(source.path).stat().st_mtime <= stored.at.timestamp()
    except OSError:
        return False


def _of_claude_code(source: Origin) -> Iterator[str]:
    """A project's transcripts and tool results, and its home's file backups and prompt history."""
    is_transcript = ".jsonl" in source.path
    place = _IN_A_HOME.match(source.path)
    # People keep their own work in folders named `projects` too.
    if place and (
        is_transcript or place["home"].endswith(".claude") or _NAMED_AFTER_A_PATH.match(place["name"])
    ):
        yield place["project"]
        yield from (str(Path(place["home"], name)) for name in _SHARED_BY_PROJECTS)
    elif is_transcript:
        yield source.path


def _of_codex(source: Origin) -> Iterator[str]:
    """The memory folders, rollouts, databases and prompt history of the home that a file is in."""
    folder = next((path for path in Path(source.path).parents if path.name in _IN_CODEX), None)
    if folder and (folder.parent.name == ".codex" or (folder.parent / "config.toml").is_file()):
        patterns = (*_IN_CODEX, "history.jsonl", "memories*.sqlite", "state_*.sqlite")
        yield from (str(path) for pattern in patterns for path in sorted(folder.parent.glob(pattern)))


def _deliveries(tx: ReadTransaction, version_ids: set[str]) -> list[tuple[Origin | None, str]]:
    """Each folder and memory for which one of these versions was the last to be delivered."""
    memories = {Ref.parse(version).id for version in version_ids}
    every = (version.id for version in tx.having_any(VersionRow, "memory", memories))
    uses = [use for use in tx.having_any(MemoryUseRow, "version", every) if use.how == "returned"]
    steps = {step.id: step for step in tx.having_any(StepRow, "id", (use.step for use in uses))}
    agent = tx.actor_id(Actor("agent", CLAUDE_CODE))
    runs = tx.having_any(RunRow, "id", (step.run for step in steps.values()))
    records = tx.having_any(SealedRow, "id", (run.id for run in runs if run.agent == agent))
    contents = {record.id: ownership.read(tx, record) for record in records}
    last = {
        (content.source, Ref.parse(use.version).id): use.version
        for use in sorted(uses, key=lambda use: steps[use.step].created_seq)
        if isinstance(content := contents.get(steps[use.step].run), RunContent)
        and content.label == DELIVERY_LABEL
    }
    return [delivery for delivery, version in last.items() if version in version_ids]
