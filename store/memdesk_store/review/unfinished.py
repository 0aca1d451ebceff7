"""Old notes about unfinished work. The work has probably been done, or given up."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memdesk_store.core.display import duration, one_line
from memdesk_store.memory import moves, source_files
from memdesk_store.storage.db.tables import MemoryColumns, VersionColumns
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction

OLD_AFTER = timedelta(days=30)

_UNFINISHED = re.compile(
    r"(?-i:\b(?:TODO|WIP)\b(?![.\w-]\w| (?:comment|cap|limit)))|^\s*[-*] \[ \] \S"
    r"|\bin progress\b(?! (?:status|state))|\bin-progress\b(?! \w)"
    r"|\bnot yet (?:been )?(?:done|implemented|merged|fixed|started|deployed|committed|pushed|built|tested)"
    r"|\bstill (?:to do|to be done|needs? to be|open|pending|unfinished)\b"
    r"|\b(?:left|remains?) to (?:do|be done)\b"
    r"|\b(?:currently|still|am|are) (?:working on|(?:migrat|refactor|implement|debugg|investigat)ing)\b"
    r"|\b(?:awaiting|waiting (?:for|on)|pending) (?:a |the )?(?:review|merge|approval|deploy)\b"
    r"|\b(?:half[- ]done|halfway through|unfinished(?!-)|resume (?:here|from)|pick up (?:here|from))\b"
    r"|^\W*(?:next(?: steps?| session| up)?|remaining(?: work)?|to[- ]do|blocked(?: on| by)?)[* ]*(?::|$)"
    r"|进行中|待办|未完成|作業中|未完了",
    re.IGNORECASE | re.MULTILINE,
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`|\"[^\"\n]{1,40}\"", re.DOTALL)
_DAY = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?!\d)")
# Our kinds and Claude Code's types for rules, which may well speak of work in progress.
_LASTING = ("preference", "lesson", "procedure", "feedback", "user")


def doubt(tx: ReadTransaction, memory: MemoryColumns, version: VersionColumns) -> str | None:
    """Return why a version is offered as an old note about unfinished work, or None if it is not."""
    if version.reported == "confirmed" and tx.now - memory.checked_at < OLD_AFTER:
        return None
    content = tx.read(MemoryContent, version.id)
    if (
        content is None
        or content.retraction
        or (content.kind or (content.details or {}).get("type")) in _LASTING
    ):
        return None
    described = f"{(content.details or {}).get('description', '')}\n{content.text}"
    if not (words := _UNFINISHED.search(_CODE.sub(" ", described))):
        return None
    age = tx.now - min([version.created_at, *_written(tx, memory, version, content)])
    if age < OLD_AFTER:
        return None
    said = one_line(words[0].strip(" \n#*:-"), 40) if "[ ]" not in words[0] else "[ ]"
    return f'It speaks of unfinished work ("{said}"), and is {duration(timedelta(days=age.days))} old.'


def _written(
    tx: ReadTransaction, memory: MemoryColumns, version: VersionColumns, content: MemoryContent
) -> Iterator[datetime]:
    """An import may not know when a text was written. Its file's time and its last date are hints."""
    if content.source is None or tx.actor(version.author).kind != "import":
        return
    for day in sorted(_DAY.findall(content.text))[-1:]:
        with suppress(ValueError):
            yield datetime.fromisoformat(day).replace(tzinfo=UTC)
    source = moves.today(tx, content.source, memory.created_seq)
    if source.on_disk and source_files.is_ours(tx, source):
        with suppress(OSError):
            yield datetime.fromtimestamp(Path(source.path).stat().st_mtime, UTC)
