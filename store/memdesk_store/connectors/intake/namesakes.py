"""Telling which earlier upload a file continues, since an upload has no folder to tell it by.

Many files are called Sheet1.csv, and a browser saves one file again as "memories (1).csv". So the records
decide: an upload continues the one of its name, or of that name without a copy's mark, that it agrees with.
A file on this machine is known by its path, unless it is new and such a copy of one in its folder.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Deleted, Format, Locator, SourceMemory, SourceRecord
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import moves, sealed
from memdesk_store.storage.db.tables import MemoryRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

MOST = 20  # different files under one name

_COPIES = 9
_SAMPLE = 100
_WORDS_COMPARED = 200
_COPY = re.compile(r"(?: ?\(\d{1,3}\)| - Copy| copy(?: \d{1,3})?)+(?=(?:\.\w+)*$)", re.IGNORECASE)
_ENDING = re.compile(r"(?=(?:\.[A-Za-z]\w*)*$)")

_Verdict = Literal["same", "other", "erased", "unknown"]


class Upload(NamedTuple):
    file: File  # under the name by which its records are known
    namesakes: tuple[Path, ...] = ()  # other uploads that it may be, and whose erasures so apply to it
    remarks: tuple[str, ...] = ()
    copy_of: Path | None = None  # for a file on this machine, the one by whose path its records are known


def identify(caller: Caller, file: File, format: Format) -> Upload:
    if not (sample := _sample(file, format)):
        return Upload(file)
    given = [file.path, *(_marked(file.path, f" #{number}") for number in range(2, MOST + 1))]
    copies = _copies(file.path)
    with caller.reading() as tx:
        erased = Suppression(tx)
        verdicts = {name: _compare(tx, erased, sample, file.path, name) for name in (*given, *copies)}
    same = next((name for name, verdict in verdicts.items() if verdict == "same"), None)
    name = same or next((name for name in given if verdicts[name] != "other"), None)
    if name is None:
        raise InputError(f"{MOST} different files were uploaded as {file.name} already. Rename this one.")
    renamed = replace(file, path=name)
    namesakes = tuple(other for other, verdict in verdicts.items() if other != name and verdict != "unknown")
    if name == file.path:
        return Upload(file, namesakes)
    if same:
        return Upload(
            renamed, namesakes, (f"It agrees with the upload {renamed.name}, and is taken for that.",)
        )
    remark = (
        f"An earlier {file.name} has other texts under these ids, so this is kept apart as {renamed.name}."
    )
    return Upload(renamed, namesakes, (remark,))


def identify_on_disk(caller: Caller, file: File, format: Format) -> Upload:
    """Find the imported file in the same folder of which this one is a copy, if there is one."""
    others = [name for name in _copies(file.path) if name != file.path]
    may_be_copy = file.path.is_file() and (_COPY.search(file.name) or any(map(Path.is_file, others)))
    if not (may_be_copy and (sample := _sample(file, format))):
        return Upload(file)
    with caller.reading() as tx:
        erased = Suppression(tx)
        if _compare(tx, erased, sample, file.path, file.path) != "unknown":
            return Upload(file)
        verdicts = {name: _compare(tx, erased, sample, file.path, name) for name in others}
    same = next((name for name, verdict in verdicts.items() if verdict == "same"), None)
    if same is None:
        return Upload(file, tuple(name for name, verdict in verdicts.items() if verdict == "erased"))
    return Upload(file, (), (f"It agrees with {same.name}, and is taken for that.",), same)


def as_of_original(records: Iterable[SourceRecord], upload: Upload) -> Iterator[SourceRecord]:
    """Give the records of a copy the locators that they have in its original."""
    for record in records:
        if upload.copy_of and isinstance(record, SourceMemory | Deleted):
            record = replace(record, locator=under(record.locator, upload.file.path, upload.copy_of))
        yield record


def under(locator: Locator, name: Path, other: Path) -> Locator:
    """Return the locator that a record would have in a file of another name."""
    return tuple(str(other) if part == str(name) else part for part in locator)


def _sample(file: File, format: Format) -> list[SourceMemory]:
    """The first memories, of those that are known by their file's name."""
    with closing(record for record in format.read(file, lambda _done, _total: None)) as records:
        memories = islice((record for record in records if isinstance(record, SourceMemory)), _SAMPLE)
        return [memory for memory in memories if str(file.path) in memory.locator]


def _compare(
    tx: ReadTransaction, erased: Suppression, sample: list[SourceMemory], name: Path, other: Path
) -> _Verdict:
    """It is the same file if a third of the shared ids kept their text, or each of a few resembles it."""
    locators = [moves.locator_hash(tx, under(record.locator, name, other)) for record in sample]
    stored: dict[str | None, list[str]] = {}
    for row in tx.having_any(MemoryRow, "locator", locators):
        wordings = (sealed.memory_text(tx, version_id(row.id, n + 1)) for n in range(row.latest))
        stored.setdefault(row.locator, []).extend(filter(None, wordings))
    pairs = [
        (record.text, texts)
        for record, locator in zip(sample, locators, strict=True)
        if (texts := stored.get(locator)) and (record.has_id or record.text in texts)
    ]
    if not pairs:
        return "erased" if any(map(erased.covers_locator, locators)) else "unknown"
    kept = sum(text in texts for text, texts in pairs)
    is_reworded = len(pairs) < 3 and all(any(_resembles(text, t) for t in texts) for text, texts in pairs)
    return "same" if 3 * kept >= len(pairs) or is_reworded else "other"


def _resembles(text: str, other: str) -> bool:
    one, two = (re.findall(r"\w+", each.lower())[:_WORDS_COMPARED] for each in (text, other))
    return SequenceMatcher(None, one, two).ratio() >= 0.5


def _copies(name: Path) -> list[Path]:
    original = Path(_COPY.sub("", str(name)))
    return [original, *(_marked(original, f" ({number})") for number in range(1, _COPIES + 1))]


def _marked(name: Path, mark: str) -> Path:
    return Path(_ENDING.sub(mark, str(name), count=1))
