"""Agenr: `agenr db export --json`, or its knowledge.db."""

from collections.abc import Iterator
from functools import partial

from memdesk_store.connectors.parsing import database
from memdesk_store.connectors.parsing.fields import Fields, converted, converted_json, kind_of
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Deleted, Format, Progress, SourceMemory, SourceRecord
from memdesk_store.core import inputs

_DATABASE = "knowledge.db"
_FIELDS = {"subject", "content", "importance", "expiry"}


def _recognises(source: File) -> bool:
    return (
        source.keys >= _FIELDS or database.columns(database.inside(source, _DATABASE), "entries") >= _FIELDS
    )


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    file = database.inside(source, _DATABASE)
    if database.columns(file, "entries"):
        return converted(file, database.rows(file, "entries"), partial(_memory, file, True))
    return converted_json(file, progress, partial(_memory, file, False))


def _memory(file: File, is_live: bool, fields: Fields) -> Iterator[SourceRecord]:
    locator = ("agenr", fields.id())
    if fields.get("superseded_by") or fields.get("retired"):
        yield Deleted(
            locator, file.path, fields.id(), "superseded" if fields.get("superseded_by") else "retired"
        )
        return
    yield SourceMemory(
        fields.text("content"),
        locator,
        file.path,
        fields.line,
        project=fields.word("project"),
        created_at=fields.time("created_at"),
        # Agenr's "subject" is a topic, not a person's id.
        details=fields.details(
            "id",
            "type",
            "tags",
            "expiry",
            "source_file",
            topic=fields.get("subject"),
            importance=fields.word("importance"),
        ),
        kind=kind_of(fields.get("type")),
        evidence=inputs.remark(fields.get("source_context"), '"source_context"'),
        loaded_by_source=is_live,
    )


FORMAT = Format("agenr", "Agenr's export or knowledge.db", _recognises, _read)
