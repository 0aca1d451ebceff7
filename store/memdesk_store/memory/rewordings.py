"""Recognising an imported memory in its file after sync has reworded it there.

The locator of a passage with no id includes its length, so rewording it changes the locator. A file and the
store cannot change in one step: after a crash, or a restore of older data, the store has the old locator.
Such a passage is found by working out the locator that each of the memory's wordings would have.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.errors import StorageError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Actor
from memdesk_store.memory import moves, sealed, source_files
from memdesk_store.storage.db.tables import EventRow, MemoryColumns, MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

FORMATS = ("claude-code", "cline", "hermes", "markdown", "openai-agents", "openclaw")
"""The formats in which sync rewords passages."""


class Rewording(NamedTuple):
    """A text that a memory has had, and the locator that it has with that text, if not the stored one."""

    memory: MemoryColumns
    locator: str
    text: str


def of_format(tx: ReadTransaction, format: str) -> Iterator[Rewording]:
    """Yield the rewordings of all the memories that an import of this format may meet."""
    if format not in FORMATS:
        return
    importers = [tx.actor_id(Actor("import", each)) for each in FORMATS]  # several may read one file
    is_imported = sa.exists().where(
        col(VersionRow.memory) == MemoryRow.id, col(VersionRow.author).in_(importers)
    )
    edited = MemoryRow.tenant == tx.tenant, MemoryRow.latest > 1, col(MemoryRow.locator).is_not(None)
    for memory in list(tx.stream(MemoryRow, *edited, is_imported)):
        yield from _of(tx, memory)


def locators_in_source(tx: ReadTransaction, memory: MemoryRow) -> list[str]:
    """Return where a memory is in its source now. It is the stored locator, unless the file differs."""
    with suppress(StorageError):  # a damaged record must not stand in the way of an erasure
        others = list(_of(tx, memory))
        if moved := {each.locator for each in others if _file_holds(tx, memory, each.text)}:
            stored = set(_texts(tx, memory)) - {each.text for each in others}
            has_stayed = any(_file_holds(tx, memory, text) for text in stored)
            return [*moved, *filter(None, [memory.locator] if has_stayed else [])]
    return [memory.locator] if memory.locator else []


def is_in_source(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether a version came from another tool's files, or sync has put it there."""
    if tx.actor(version.author).kind == "import":
        return True
    memory = tx.get(MemoryRow, version.memory)
    if not memory.locator or tx.actor(tx.get(VersionRow, version_id(memory.id, 1)).author).kind != "import":
        return False
    events = tx.having(EventRow, "memory", memory.id)
    if any((event.action, event.version) == ("memory.synced", version.number) for event in events):
        return True
    with suppress(StorageError):
        text = sealed.memory_text(tx, version.id)
        return text is not None and _file_holds(tx, memory, text)
    return False


def _of(tx: ReadTransaction, memory: MemoryColumns) -> Iterator[Rewording]:
    content = _imported(tx, memory) if memory.latest > 1 and memory.locator else None
    if not (content and content.locator and content.source and content.source.format in FORMATS):
        return
    *place, length = content.locator
    for text in _texts(tx, memory) if isinstance(length, int) else ():
        if (locator := moves.locator_hash(tx, [*place, len(text)])) != memory.locator:
            yield Rewording(memory, locator, text)


def _imported(tx: ReadTransaction, memory: MemoryColumns) -> MemoryContent | None:
    contents = (tx.read(MemoryContent, each) for each in sealed.version_ids(memory))
    imported = next((content for content in contents if content and content.source), None)
    return imported and moves.as_today(tx, imported, memory.created_seq)


def _texts(tx: ReadTransaction, memory: MemoryColumns) -> list[str]:
    texts = (sealed.memory_text(tx, each) for each in sealed.version_ids(memory))
    return [tidy(text) for text in texts if text]


def _file_holds(tx: ReadTransaction, memory: MemoryColumns, text: str) -> bool:
    content = _imported(tx, memory)
    if not (content and content.source):
        return False
    return source_files.holds(tx, replace(content.source, loaded=True), content.details or {}, [text])
