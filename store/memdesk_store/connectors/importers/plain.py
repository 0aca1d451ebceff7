"""Plain records, as JSON Lines or JSON: `text` and, optionally, the other `FIELDS`."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import TypeVar

from memdesk_store.connectors.parsing import standing
from memdesk_store.connectors.parsing.dates import DateColumn
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_metadata,
    as_object,
    as_objects,
    as_text,
    bare,
    converted_json,
    is_missing,
    kind_of,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import json_objects
from memdesk_store.connectors.parsing.standing import Standing
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Problem,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    SourceRun,
    by_shape,
)
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import EVIDENCE_SOURCES, LAYERS, SENSITIVITIES
from memdesk_store.storage.record_fields import Json

FIELDS = (
    *("text", "subject", "project", "run", "id", "layer", "created_at", "expires_at"),
    *("kind", "confidence", "evidence", "evidence_from", "owner", "sensitivity", "metadata"),
)

# Names match loosely: a "Subject" or "user_id" that was passed over would leave a person out of an erasure.
_OWN_NAMES = {name.replace("_", ""): name for name in FIELDS}
_OTHER_NAMES = {
    "content": "text",
    "memory": "text",
    "userid": "subject",
    "user": "subject",
    "subjectid": "subject",
    "projectid": "project",
    "expires": "expires_at",
    "expirationdate": "expires_at",
    "runid": "run",
    "created": "created_at",
    "timestamp": "created_at",
    "date": "created_at",
}
_WHOSE = re.compile(
    "(?:(?:user|customer|client|person|contact|member|patient|employee|account|actor|tenant)(?:id|name|email)?)"
    "|email|emailaddress|namespace|scope"
)
_Word = TypeVar("_Word", bound=str)
_LISTS = ("memories", "records", "items", "results", "data")


@lru_cache(maxsize=64)
def field_names(written: tuple[str, ...]) -> tuple[str | None, ...]:
    """The field that each name stands for. A synonym counts only where the field's own name is missing."""
    names = [bare(name) for name in written]
    found = [_OWN_NAMES.get(name) for name in names]
    for other, own in _OTHER_NAMES.items():
        if other in names and own not in found:
            found[names.index(other)] = own
    return tuple(found)


class Records:
    """Converts the records of one file or sheet. `every` reads them again, to settle the order of dates."""

    def __init__(self, file: File, every: Callable[[], Iterable[Fields]], sheet: str | None = None) -> None:
        self._file, self._every, self._sheet = file, every, sheet
        self._dates = {name: DateColumn(partial(self._column, name)) for name in ("created_at", "expires_at")}

    def convert(self, written: Fields) -> Iterator[SourceRecord]:
        fields, unread = Fields(), []
        for (name, value), own in zip(written.items(), field_names(tuple(written)), strict=True):
            if own is None and not standing.is_read(name):
                unread.append(name)
                yield Remark(f"The field {name[:100]!r} is not one that Memdesk reads, so it was left out.")
            elif own and not is_missing(value) and fields.setdefault(own, value) != value:
                raise InputError(f'The record has two values for "{own}".')
        fields |= {name: dates.settled(fields[name]) for name, dates in self._dates.items() if name in fields}
        fields.line = written.line
        metadata = as_metadata(fields["metadata"]) if "metadata" in fields else None
        if fields.get("metadata") and not metadata:
            yield Remark('Some "metadata" is not a JSON object within the limits, so it was left out.')
        whose = (
            _whose(written | {"metadata": metadata}, [*unread, "metadata"]) if unread or metadata else None
        )
        yield self._record(fields, metadata, standing.of(written), whose)

    def _record(
        self, fields: Fields, metadata: Json | None, status: Standing, whose: str | None
    ) -> SourceRecord:
        path, created_at = self._file.path, fields.time("created_at")
        text = as_text(fields.get("text")) if status.deleted else fields.text("text")
        subject, run, own_id, kind = map(fields.word, ("subject", "run", "id", "kind"))
        where = ("jsonl", str(path), *filter(None, [self._sheet]), subject)
        locator = (*where, own_id) if own_id else by_shape(text, *where, run, created_at)
        if status.deleted:
            named = own_id or (f"line {fields.line}" if fields.line else None)
            return Deleted(locator, path, named, status.deleted)
        return SourceMemory(
            text,
            locator,
            path,
            fields.line,
            has_id=own_id is not None,
            subject=subject,
            project=fields.word("project"),
            layer=_choice(fields, "layer", LAYERS) or "long_term",
            created_at=created_at,
            expires_at=fields.time("expires_at"),
            run=SourceRun((*where, "run", run), run, "unknown", subject, started_at=created_at)
            if run
            else None,
            details=fields.details(
                id=own_id, type=None if kind_of(kind) else kind, sheet=self._sheet, state=status.state
            ),
            kind=kind_of(kind),
            confidence=_confidence(fields.word("confidence")),
            evidence=inputs.remark(fields.get("evidence"), '"evidence"'),
            evidence_from=_choice(fields, "evidence_from", EVIDENCE_SOURCES),
            owner=fields.word("owner"),
            sensitivity=_choice(fields, "sensitivity", SENSITIVITIES),
            metadata=metadata,
            unplaced=whose and f'The field {whose!r} may say whose a memory is. If so, name it "subject".',
            doubt=status.doubt,
        )

    def _column(self, field: str) -> Iterator[object]:
        for record in self._every():
            named = zip(field_names(tuple(record)), record.values(), strict=True)
            yield from (value for own, value in named if own == field)


def _whose(record: Mapping[str, object], unread: list[str]) -> str | None:
    """The first field that seems to name a person or a scope, but was left out or is only metadata."""
    values = [(name, record[name]) for name in unread]
    inner = [(f"{name}.{key}", each) for name, value in values for key, each in as_object(value).items()]
    given = (name for name, value in (*values, *inner) if value and not is_missing(value))
    return next((name[:100] for name in given if _WHOSE.fullmatch(bare(name.rpartition(".")[2]))), None)


def _choice(fields: Fields, name: str, options: Sequence[_Word]) -> _Word | None:
    if name not in fields:
        return None
    written = "_".join((fields.word(name) or "").lower().replace("-", " ").split())
    return inputs.optional_choice(written or None, f'"{name}"', options)


def _confidence(written: str | None) -> float | None:
    if written is None:
        return None
    digits = unicodedata.normalize("NFKC", written).replace(",", ".")
    with suppress(ValueError):
        number = float(digits.removesuffix("%")) / (100 if digits.endswith("%") else 1)
        if 0 <= number <= 1:
            return number
    raise InputError(f'The "confidence" {written!r} is not a number from 0 to 1, or a percentage.')


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    lists = () if "text" in field_names(tuple(file.keys)) else _LISTS

    def every() -> Iterator[Fields]:
        for item in json_objects(file, None):
            if not isinstance(item, Problem):
                inner = [record for name in lists for record in as_objects(item[1].get(name))]
                yield from map(Fields, inner or [item[1]])

    return converted_json(file, progress, Records(file, every).convert, *lists)


def _is_json(file: File) -> bool:
    """Any array in a .json file is tried, so that its records can say what they lack."""
    names = tuple(key.partition(".")[2] if key.partition(".")[0] in _LISTS else key for key in file.keys)
    has_text = "text" in field_names(names)
    if file.suffix == ".json":
        return has_text or not file.head.startswith("{")
    return has_text and file.head.startswith("[") and not _is_json_lines(file)


def _is_json_lines(file: File) -> bool:
    if file.is_folder:
        return False
    return file.suffix in (".jsonl", ".ndjson") or (
        file.head.startswith("{") and "text" in field_names(tuple(file.keys))
    )


JSON = Format("json", "an array of objects with a text field", _is_json, _read)
JSON_LINES = Format("jsonl", "JSON Lines with a text field", _is_json_lines, _read)
