"""Taking values out of another tool's records, in which any may be missing or of another type."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, json_objects
from memdesk_store.connectors.source_records import Problem, Progress, Remark, SourceRecord, SourceRun
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import Kind

_KINDS: dict[str, Kind] = {
    "preference": "preference",
    "fact": "fact",
    "decision": "decision",
    "lesson": "lesson",
    "learning": "lesson",
    "procedure": "procedure",
    "workflow": "procedure",
}
_PAGE_BEFORE = ("previous",)
_PAGE_AFTER = (
    *("next", "nextToken", "NextToken", "next_token", "nextPageToken", "next_page_token", "next_page"),
    *("nextCursor", "next_cursor", "has_more", "hasMore"),
)


class Fields(dict[str, Any]):
    """Another tool's record of a memory. A value of the wrong type is an error, so no subject is lost."""

    line: int | None = None

    def text(self, name: str) -> str:
        if is_missing(self.get(name)):
            raise InputError(f'The record has no "{name}".')
        return inputs.text(self[name], f'"{name}"')

    def word(self, name: str) -> str | None:
        """An optional id or name. A number counts, and a blank is no value."""
        value = self.get(name)
        if is_missing(value):
            return None
        if isinstance(value, int | float) and not isinstance(value, bool):
            value = str(value).removesuffix(".0")
        return inputs.text(value, f'"{name}"', inputs.MAX_NAME, may_be_blank=True).strip() or None

    def id(self, name: str = "id") -> str:
        if not (found := self.word(name)):
            raise InputError(f'The record has no "{name}".')
        return found

    def time(self, *names: str) -> datetime | None:
        """The time in the first of these fields that is set."""
        return next((inputs.parse_time(written) for name in names if (written := self.word(name))), None)

    def details(self, *names: str, **more: object) -> dict[str, str]:
        values = {name: self.get(name) for name in names} | more
        return {name: spelled(value) for name, value in values.items() if value or value == 0}


Convert = Callable[[Fields], Iterable[SourceRecord]]


def as_metadata(value: object) -> dict[str, Any] | None:
    """Return an object, or the JSON text of one, as a memory's metadata. None for anything else."""
    with suppress(InputError):
        typed = inputs.typed_object(value, "metadata") if isinstance(value, str) else value
        return inputs.json_object(typed, "metadata") or None
    return None


def converted(file: File, records: Iterable[object], convert: Convert) -> Iterator[SourceRecord]:
    """Convert records that have no line of their own. A bad one is reported by its number."""
    for number, record in enumerate(records, 1):
        try:
            if not isinstance(record, Mapping):
                raise InputError("Expected an object.")
            yield from convert(Fields(record))
        except InputError as error:
            yield Problem(str(file.path), None, f"Record {number}: {error}")


def converted_json(file: File, progress: Progress, convert: Convert, *lists: str) -> Iterator[SourceRecord]:
    """Each object of a JSON file or, if it has any of these `lists`, each object in those."""
    pages = []
    for item in json_objects(file, Meter(file.size, progress).advance):
        if isinstance(item, Problem):
            yield item
        elif inner := [item[1][name] for name in lists if isinstance(item[1].get(name), list)]:
            pages.append([name for name in (*_PAGE_BEFORE, *_PAGE_AFTER) if item[1].get(name)])
            yield from converted(file, (record for records in inner for record in records), convert)
        else:
            yield from converted_line(file, *item, convert)
    if pages and (signs := {*pages[0]} & {*_PAGE_BEFORE} or {*pages[-1]} & {*_PAGE_AFTER}):
        yield Remark(
            f'{file.name} is only part of a paged export, as its "{min(signs)}" shows. Import every page.'
        )


def converted_line(
    file: File, line: int, record: Mapping[str, Any], convert: Convert
) -> Iterator[SourceRecord]:
    fields = Fields(record)
    fields.line = line
    try:
        yield from convert(fields)
    except InputError as error:
        yield Problem.of(file.path, error, line)


def named_run(
    tool: str, label: str | None, *, agent: str | None = None, subject: str | None = None, **more: Any
) -> SourceRun | None:
    """A run of which a record gives only the id."""
    return (
        SourceRun((tool, "run", subject, agent, label), label, agent or tool, subject, **more)
        if label
        else None
    )


def kind_of(word: object) -> Kind | None:
    """The kind of memory that another tool's word names, if it means the same as one of ours."""
    return _KINDS.get(as_text(word).strip().lower())


def is_missing(value: object) -> bool:
    """pandas writes NaN for an empty cell."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def bare(name: str) -> str:
    """A field's name without its case and punctuation, so that `user_id` and `userId` are one."""
    lower = name.lower()
    return lower if lower.isalnum() else "".join(filter(str.isalnum, lower))


def spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)


# A tool may change its transcripts at any time, so these give an empty value for one of the wrong type.


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) and value.strip() else ""


def as_name(value: object) -> str | None:
    return as_text(value).strip()[: inputs.MAX_NAME] or None


def as_time(value: object) -> datetime | None:
    with suppress(InputError):
        return inputs.parse_time(str(value)[: inputs.MAX_NAME]) if value else None
    return None
