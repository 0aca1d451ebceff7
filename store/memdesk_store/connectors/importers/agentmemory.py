"""agentmemory: its export, and the file of its standalone mode."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from memdesk_store.connectors.parsing import database
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_name,
    as_object,
    as_objects,
    as_text,
    as_time,
    converted,
    converted_json,
    kind_of,
    named_run,
    spelled,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Deleted,
    Earlier,
    Format,
    Progress,
    SourceMemory,
    SourceRecord,
    SourceStep,
)

_TOOL = "agentmemory"
_STANDALONE = "mem:memories"
# The full server's other lists of memories, and the field that holds the text in each.
_OTHERS = {
    "semanticMemories": "fact",
    "proceduralMemories": "steps",
    "lessons": "content",
    "insights": "content",
}


def _recognises(source: File) -> bool:
    keys = database.inside(source, "standalone.json").keys
    return _STANDALONE in keys or "memories.isLatest" in keys or {"version", "exportedAt", "sessions"} <= keys


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    file = database.inside(source, "standalone.json")
    return converted_json(file, progress, partial(_export, file))


def _export(file: File, export: Fields) -> Iterator[SourceRecord]:
    records = as_list(export.get("memories")) or list(as_object(export.get(_STANDALONE)).values())
    by_id = {str(record.get("id")): record for record in as_objects(records)}
    observations = as_object(export.get("observations"))
    runs = {
        run.label: replace(run, transcript=file.path if observations.get(run.label) else None)
        for session in as_objects(export.get("sessions"))
        if (
            run := named_run(
                _TOOL,
                as_name(session.get("id")),
                project=as_name(session.get("project")),
                started_at=as_time(session.get("startedAt")),
            )
        )
    }
    replaced = {
        str(older.get("id"))
        for record in by_id.values()
        if record.get("isLatest") is not False
        for older in _line(record, by_id)
    }

    def convert(text_field: str, fields: Fields) -> Iterator[SourceRecord]:
        if fields.get("isLatest") is False or fields.get("deleted"):
            if fields.id() not in replaced:
                yield Deleted(
                    (_TOOL, fields.id()),
                    file.path,
                    fields.id(),
                    "deleted" if fields.get("deleted") else "superseded",
                )
            return
        older = _line(fields, by_id)
        if text_field == "steps":
            fields["steps"] = "\n".join(
                map(spelled, [fields.get("name", ""), *as_list(fields.get("steps"))])
            ).strip()
        session = as_name(
            next(iter(as_list(fields.get("sessionIds") or fields.get("sourceSessionIds"))), None)
        )
        yield SourceMemory(
            fields.text(text_field),  # the first id, which a new version keeps
            (_TOOL, Fields(older[0] if older else fields).id()),
            file.path,
            project=fields.word("project"),
            created_at=fields.time("createdAt"),
            expires_at=fields.time("forgetAfter"),
            run=runs.get(session or "") or named_run(_TOOL, session),
            details=fields.details("id", "type", "concepts", "files", "agentId"),
            earlier=[
                Earlier(text, as_time(old.get("createdAt")))
                for old in older
                if (text := as_text(old.get("content")))
            ],
            kind=kind_of(fields.get("type")),
            loaded_by_source=_STANDALONE in export,
        )

    yield from converted(file, records, partial(convert, "content"))
    for name, text_field in _OTHERS.items():
        yield from converted(file, as_list(export.get(name)), partial(convert, text_field))
    for label, run in runs.items():
        for mark, seen in enumerate(as_objects(observations.get(label))):
            yield SourceStep(
                run,
                mark,
                "tool_call",
                as_time(seen.get("timestamp")),
                as_text(seen.get("title")),
                as_name(seen.get("type")),
            )


def _line(record: dict[str, Any], by_id: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """The versions that this one replaced, oldest first."""
    found: dict[str, dict[str, Any]] = {}
    while True:
        parent = str(record.get("parentId") or next(iter(as_list(record.get("supersedes"))), None))
        if parent in found or by_id.get(parent, {}).get("isLatest") is not False:
            return list(reversed(found.values()))
        record = found[parent] = by_id[parent]


FORMAT = Format(_TOOL, "agentmemory's export or standalone.json", _recognises, _read)
