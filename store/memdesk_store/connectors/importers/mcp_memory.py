"""The MCP memory server's knowledge graph: a memory for each observation and each relation."""

from collections.abc import Iterator
from functools import partial

from memdesk_store.connectors.parsing.fields import Fields, converted_json, spelled
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Format, Progress, SourceMemory, SourceRecord, by_shape
from memdesk_store.core.errors import InputError

_KEYS = ("entityType", "relationType", "entities.entityType")


def _recognises(file: File) -> bool:
    return "text" not in file.keys and not file.keys.isdisjoint(_KEYS)


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    return converted_json(file, progress, partial(_memories, file), "entities", "relations")


def _memories(file: File, fields: Fields) -> Iterator[SourceRecord]:
    def memory(text: str, context: str, details: dict[str, str], subject: str | None = None) -> SourceMemory:
        locator, is_live = by_shape(text, "mcp-memory", str(file.path), context), "type" in fields
        return SourceMemory(
            text,
            locator,
            file.path,
            fields.line,
            has_id=False,
            subject=subject,
            details=details,
            loaded_by_source=is_live,
        )

    if "relationType" in fields:
        start, relation, end = map(fields.id, ("from", "relationType", "to"))
        yield memory(f"{start} {relation} {end}", start, fields.details("from", "to", relation=relation))
    elif "entityType" in fields or fields.get("type") == "entity":
        name, kind = fields.id("name"), fields.word("entityType")
        subject = name if (kind or "").lower() == "person" else None
        if not isinstance(observations := fields.get("observations") or [], list):
            raise InputError('The "observations" must be a list.')
        for observation in observations:
            yield memory(spelled(observation), name, fields.details(entity=name, type=kind), subject)
    else:
        raise InputError('The record has neither an "entityType" nor a "relationType".')


FORMAT = Format("mcp-memory", "the MCP memory server's memory.jsonl", _recognises, _read)
