"""Engram (Gentleman Programming): `engram export`, or its engram.db."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from memdesk_store.connectors.parsing import database
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_name,
    as_objects,
    as_text,
    as_time,
    converted,
    converted_json,
    kind_of,
    named_run,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Progress,
    SourceMemory,
    SourceRecord,
    SourceRun,
    SourceStep,
)

_DATABASE = "engram.db"


def _recognises(source: File) -> bool:
    if "observations.session_id" in source.keys or {"exported_at", "sessions"} <= source.keys:
        return True
    return {"session_id", "title", "content"} <= database.columns(
        database.inside(source, _DATABASE), "observations"
    )


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    file = database.inside(source, _DATABASE)
    if not database.columns(file, "observations"):
        return converted_json(file, progress, partial(_export, file, False))
    tables = {"sessions": "sessions", "observations": "observations", "prompts": "user_prompts"}
    export = Fields(
        {
            name: list(database.rows(file, table))
            for name, table in tables.items()
            if database.columns(file, table)
        }
    )
    return _export(file, True, export)


def _export(file: File, is_live: bool, export: Fields) -> Iterator[SourceRecord]:
    sessions = {as_name(session.get("id")): session for session in as_objects(export.get("sessions"))}
    prompts = sorted(as_objects(export.get("prompts")), key=lambda prompt: str(prompt.get("created_at")))
    prompted = {as_name(prompt.get("session_id")) for prompt in prompts}

    def run_of(record: dict[str, Any]) -> SourceRun | None:
        label = as_name(record.get("session_id"))
        session = sessions.get(label, {})
        return named_run(
            "engram",
            label,
            project=as_name(session.get("project")),
            started_at=as_time(session.get("started_at")),
            transcript=file.path if label in prompted else None,
        )

    def convert(fields: Fields) -> Iterator[SourceRecord]:
        # Its ids are row numbers, which every other Engram database has too.
        locator = ("engram", fields.id(), fields.word("session_id"), fields.time("created_at"))
        if fields.get("deleted_at"):
            yield Deleted(locator, file.path, fields.id())
            return
        yield SourceMemory(
            fields.text("content"),
            locator,
            file.path,
            project=None if fields.get("scope") == "personal" else fields.word("project"),
            created_at=fields.time("updated_at", "created_at"),
            run=run_of(fields),
            details=fields.details("id", "title", "type", "topic_key"),
            kind=kind_of(fields.get("type")),
            loaded_by_source=is_live,
        )

    yield from converted(file, as_list(export.get("observations")), convert)
    for prompt in prompts:
        if (run := run_of(prompt)) and isinstance(mark := prompt.get("id"), int) and 0 <= mark < 2**63:
            yield SourceStep(
                run,
                mark,
                "message",
                as_time(prompt.get("created_at")),
                as_text(prompt.get("content")),
                "user",
            )


FORMAT = Format("engram", "Engram's export or engram.db", _recognises, _read)
