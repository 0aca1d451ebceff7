"""OpenMemory's export: the zip file, or either of the two files in it."""

from collections.abc import Iterator
from functools import partial

from memdesk_store.connectors.parsing import database, standing
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_metadata,
    as_object,
    as_objects,
    converted,
    converted_json,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Progress,
    SourceMemory,
    SourceRecord,
)

_MAIN = "memories.json"
_NO_USER = f"This file does not say whose its memories are. The zip file and its {_MAIN} do."


def _recognises(source: File) -> bool:
    file = _main(source)
    return {"user", "apps"} <= file.keys or {"id", "content", "state", "app"} <= file.keys


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    file = _main(source)
    return converted_json(file, progress, partial(_export, file))


def _export(file: File, export: Fields) -> Iterator[SourceRecord]:
    if "memories" not in export:
        yield _memory(file, export, None)
        return
    subject = Fields(as_object(export.get("user"))).word("user_id")
    apps, categories = (
        {str(entry.get("id")): entry.get("name") for entry in as_objects(export.get(name))}
        for name in ("apps", "categories")
    )

    def convert(fields: Fields) -> Iterator[SourceRecord]:
        fields["app"] = apps.get(str(fields.get("app_id")))
        fields["categories"] = [categories.get(str(one), one) for one in as_list(fields.get("category_ids"))]
        yield _memory(file, fields, subject)

    yield from converted(file, as_list(export["memories"]), convert)


def _memory(file: File, fields: Fields, subject: str | None) -> SourceRecord:
    locator, status = ("openmemory", fields.id()), standing.of({"state": fields.get("state")})
    if status.deleted:
        return Deleted(locator, file.path, fields.id(), status.deleted)
    return SourceMemory(
        fields.text("content"),
        locator,
        file.path,
        fields.line,
        subject=subject,
        created_at=fields.time("created_at"),
        details=fields.details("id", "state", "app", "categories", "metadata"),
        metadata=as_metadata(fields.get("metadata")),
        unplaced=_NO_USER,
        doubt=status.doubt,
    )


def _main(source: File) -> File:
    name = next((name for name in source.members() if name.rpartition("/")[2] == _MAIN), None)
    return source.member(name) if name else database.inside(source, _MAIN)


FORMAT = Format("openmemory", "OpenMemory's export", _recognises, _read)
