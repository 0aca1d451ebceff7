"""Mending the links to a topic file that a decision has removed from its folder."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.connectors.intake.comparing import agrees
from memdesk_store.connectors.sync.changes import Linking, SourceChange, kept_instead
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.vocabulary import Part
from memdesk_store.memory import filters, moves, parts, versions
from memdesk_store.storage.db.tables import MemoryRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.memory_index import IndexLink, links_in
from memdesk_store.text.whitespace import tidy

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*+`", re.DOTALL)
_UNDECIDED = (
    "Its links to a removed file were not mended, as a change to {} waits for review. Decide on that, and "
    "mend the links again."
)
_Topic = tuple[Path, Path, str | None]  # its folder, its file and its title


@dataclass(frozen=True)
class _Gone:
    file: Path
    successor: Path | None  # the file that it was merged into


def mendings(
    tx: ReadTransaction, linking: list[Linking], planned: list[SourceChange]
) -> Iterator[SourceChange]:
    """Yield a change for each memory that links to a removed topic, once the planned changes are made.

    A link to a merged topic goes to the one that was kept. Of any other, only the words stay. The change
    has a `doubt` if the file does not read as the newest version, since mending it would need two versions.
    """
    gone = _gone(tx, planned) if linking else {}
    changing = {(change.locator, change.record.text): change for change in planned}
    for record, locator, memory_id in linking if gone else ():
        if change := changing.get((locator, record.text)):
            if change.text is None:
                continue
            details = record.details | {str(name): value for name, value in change.parts.items()}
            record = replace(record, text=tidy(change.text), details=details)
        memory = tx.get(MemoryRow, memory_id)
        base = versions.get(tx, memory, memory.pending or memory.current)
        content = tx.read(MemoryContent, base.id)
        is_in_use = versions.state_of(tx, memory, base) in ("active", "pending")
        if not (content and is_in_use):
            continue
        folder, index = Path(str(record.locator[1])), record.details.get("index", "")
        has_text = not content.retraction and tidy(content.text) == tidy(record.text)
        has_line = agrees("index", parts.standing(tx, base).get("index", ""), record)
        old = content.text if has_text else record.text
        text = _mended(old, record.path, folder, gone)
        line = _mended(index, folder / "MEMORY.md", folder, gone, own=record.path)
        if (text, line) == (old, index):
            continue
        mended: dict[Part, str] = {"index": line} if line != index else {}
        is_mendable = has_text and (has_line or not mended)
        doubt = None if is_mendable else _UNDECIDED.format(memory.id)
        yield SourceChange(record, locator, "relinked", text, base.id, doubt=doubt, parts=mended)


def _mended(
    text: str, file: Path, folder: Path, gone: dict[tuple[Path, str], _Gone], own: Path | None = None
) -> str:
    code = [match.span() for match in _CODE.finditer(text)]
    for link in reversed(links_in(text)):
        written = text[link.start : link.end]
        path = Path(os.path.normpath((folder if written.startswith("[[") else file.parent) / link.file))
        found = gone.get((folder, _key(link.file) if written.startswith("[[") else str(path)))
        is_quoted = any(start <= link.start < end for start, end in code)
        if found and not is_quoted and (path == found.file or not path.exists()):
            successor = None if found.successor in (file, own) else found.successor
            text = text[: link.start] + _relinked(written, link, file, successor) + text[link.end :]
    return text


def _relinked(written: str, link: IndexLink, file: Path, successor: Path | None) -> str:
    if written.startswith("[["):
        label = written[2:-2].partition("|")[2]
        return f"[[{successor.stem}{label and '|'}{label}]]" if successor else label or link.file[:-3]
    title = written[1 : written.rindex("](")]
    if successor is None:
        return title
    return f"[{title}]({quote(Path(os.path.relpath(successor, file.parent)).as_posix())})"


def _gone(tx: ReadTransaction, planned: list[SourceChange]) -> dict[tuple[Path, str], _Gone]:
    """The removed topics of each folder, by their paths and by the names that a `[[link]]` may use."""
    removing = [c for c in planned if c.text is None and c.record.has_id]
    leaving = {change.record.path for change in removing}
    topics: list[tuple[_Topic | None, MemoryRow | None]] = [
        (
            (Path(str(change.record.locator[1])), change.record.path, change.record.details.get("title")),
            tx.get(MemoryRow, Ref.parse(change.version).id) if change.version else None,
        )
        for change in removing
    ]
    topics += ((_topic(tx, memory), memory) for memory in _out_of_use(tx))
    gone = {}
    for topic, memory in topics:
        if topic and (topic[1] in leaving or not topic[1].exists()):
            folder, file, title = topic
            kept = kept_instead(tx, memory) if memory else None
            into = _topic(tx, kept) if kept else None
            stays = into and into[0] == folder and into[1] not in leaving and into[1].exists()
            for name in (str(file), _key(file.name), _key(title or file.name)):
                gone[folder, name] = _Gone(file, into[1] if into and stays else None)
    return gone


def _out_of_use(tx: ReadTransaction) -> Iterable[MemoryRow]:
    is_out = sa.or_(col(MemoryRow.state).in_(("rejected", "superseded")), filters.in_state(tx, "expired"))
    return tx.where(MemoryRow, MemoryRow.tenant == tx.tenant, col(MemoryRow.locator).is_not(None), is_out)


def _topic(tx: ReadTransaction, memory: MemoryRow) -> _Topic | None:
    first = tx.read(MemoryContent, version_id(memory.id, 1))
    content = first and moves.as_today(tx, first, memory.created_seq)
    if not (content and content.locator and (name := parts.topic_file(content))):
        return None
    folder = Path(str(content.locator[1]))
    return folder, folder / name, (content.details or {}).get("title")


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.casefold().removesuffix(".md"))
