"""Agenr: `agenr db export --json`, or its knowledge.db."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from memdesk_store.connectors.parsing import database
from memdesk_store.connectors.parsing.fields import Fields, converted, converted_json, kind_of
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
)
from memdesk_store.core import inputs

_DATABASE = "knowledge.db"
_TABLES = ("durables", "entries")  # its present name, and its earlier one
_FIELDS = {"subject", "content", "importance", "expiry"}


def _recognises(source: File) -> bool:
    return source.keys >= _FIELDS or _table(database.inside(source, _DATABASE)) is not None


def _table(file: File) -> str | None:
    return next((table for table in _TABLES if database.columns(file, table) >= _FIELDS), None)


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    file = database.inside(source, _DATABASE)
    if table := _table(file):
        return _in_database(file, table)
    return converted_json(file, progress, partial(_memory, file, False))


def _in_database(file: File, table: str) -> Iterator[SourceRecord]:
    yield from converted(file, database.rows(file, table), partial(_memory, file, True))
    for other in ("episodes", "procedures"):
        if database.columns(file, other) and any(database.rows(file, other)):
            yield Remark(f"Agenr's {other} were left out.")


def _memory(file: File, is_live: bool, fields: Fields) -> Iterator[SourceRecord]:
    locator = ("agenr", fields.id())
    if fields.get("superseded_by") or fields.get("retired"):
        yield Deleted(
            locator, file.path, fields.id(), "superseded" if fields.get("superseded_by") else "retired"
        )
        return
    begins = fields.time("valid_from")
    yield SourceMemory(
        fields.text("content"),
        locator,
        file.path,
        fields.line,
        subject=fields.word("user_id"),
        project=fields.word("project"),
        created_at=fields.time("created_at"),
        expires_at=fields.time("valid_to"),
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
        doubt="Some memories are valid only from a later day."
        if begins and begins > datetime.now(UTC)
        else None,
    )


FORMAT = Format("agenr", "Agenr's export or knowledge.db", _recognises, _read)
