"""Plain records, as JSON Lines or JSON: `text` and, optionally, the other `FIELDS`."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import TypeVar

from memdesk_store.connectors.parsing.fields import Fields, converted_json, kind_of
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Format,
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

FIELDS = (
    *("text", "subject", "run", "id", "layer", "created_at"),
    *("kind", "confidence", "evidence", "evidence_from", "owner", "sensitivity"),
)

# Names match loosely: a "Subject" or "user_id" that was passed over would leave a person out of an erasure.
_OWN_NAMES = {name.replace("_", ""): name for name in FIELDS}
_OTHER_NAMES = {
    "content": "text",
    "memory": "text",
    "userid": "subject",
    "user": "subject",
    "runid": "run",
    "created": "created_at",
    "timestamp": "created_at",
    "date": "created_at",
}
_Word = TypeVar("_Word", bound=str)
_LISTS = ("memories", "records", "items", "results", "data")


@lru_cache(maxsize=64)
def field_names(written: tuple[str, ...]) -> tuple[str | None, ...]:
    """The field that each name stands for. A synonym counts only where the field's own name is missing."""
    bare = ["".join(filter(str.isalnum, name.lower())) for name in written]
    found = [_OWN_NAMES.get(name) for name in bare]
    for other, own in _OTHER_NAMES.items():
        if other in bare and own not in found:
            found[bare.index(other)] = own
    return tuple(found)


def convert(file: File, written: Fields) -> Iterator[SourceRecord]:
    fields = Fields()
    for (name, value), own in zip(written.items(), field_names(tuple(written)), strict=True):
        if own is None:
            yield Remark(f"The field {name[:100]!r} is not one that Memdesk reads, so it was left out.")
        elif fields.setdefault(own, value) != value:
            raise InputError(f'The record has two values for "{own}".')
    yield _memory(file, written.line, fields)


def _memory(file: File, line: int | None, fields: Fields) -> SourceMemory:
    text, created_at = fields.text("text"), fields.time("created_at")
    subject, run, own_id, kind = map(fields.word, ("subject", "run", "id", "kind"))
    where = ("jsonl", str(file.path), subject)
    return SourceMemory(
        text,
        (*where, own_id) if own_id else by_shape(text, *where, run, created_at),
        file.path,
        line,
        has_id=own_id is not None,
        subject=subject,
        layer=_choice(fields, "layer", LAYERS) or "long_term",
        created_at=created_at,
        run=SourceRun((*where, "run", run), run, "unknown", subject, started_at=created_at) if run else None,
        details=fields.details(id=own_id, type=None if kind_of(kind) else kind),
        kind=kind_of(kind),
        confidence=_confidence(fields.word("confidence")),
        evidence=inputs.remark(fields.get("evidence"), '"evidence"'),
        evidence_from=_choice(fields, "evidence_from", EVIDENCE_SOURCES),
        owner=fields.word("owner"),
        sensitivity=_choice(fields, "sensitivity", SENSITIVITIES),
    )


def _choice(fields: Fields, name: str, options: Sequence[_Word]) -> _Word | None:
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
    has_text = "text" in field_names(tuple(file.keys))
    return converted_json(file, progress, partial(convert, file), *(() if has_text else _LISTS))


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
