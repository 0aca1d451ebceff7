"""LangGraph's SqliteStore, with the values that LangMem and Deep Agents put in it."""

from collections.abc import Iterator
from typing import Any

from memdesk_store.connectors.parsing import database, standing
from memdesk_store.connectors.parsing.fields import Fields, as_object, as_text, converted, spelled
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, parse_json
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Locator,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
)

_TEXT_FIELDS = ("text", "content", "memory", "fact", "data")
_ORPHANS = "SELECT prefix, key FROM store_vectors EXCEPT SELECT prefix, key FROM store"


def _recognises(file: File) -> bool:
    return {"prefix", "key", "value"} <= database.columns(file, "store")


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    meter = Meter(file.size, progress)

    def convert(row: Fields) -> Iterator[SourceRecord]:
        stored = row.get("value")
        meter.advance(len(stored) if isinstance(stored, str | bytes) else 0)
        yield _memory(
            file,
            row,
            parse_json(stored.decode(errors="replace") if isinstance(stored, bytes) else str(stored)),
        )

    yield from converted(file, database.rows(file, "store"), convert)
    if database.columns(file, "store_vectors"):
        for row in database.rows(file, "store_vectors", _ORPHANS):
            prefix, key = str(row["prefix"]), str(row["key"])
            yield Deleted(
                _locator(file, prefix, key), file.path, f"{prefix} {key}", "deleted, but for its embedding"
            )


def _memory(file: File, row: Fields, value: object) -> SourceRecord:
    prefix, key = row.id("prefix"), row.text("key")
    fields = Fields(as_object(value))
    if fields.get("encoding") == "base64":
        return Remark("Binary files of Deep Agents were left out.")
    if deleted := standing.of(fields).deleted:
        return Deleted(_locator(file, prefix, key), file.path, f"{prefix} {key}", f"marked {deleted}")
    text, place, rest = split(fields) or (spelled(value), None, None)
    return SourceMemory(
        text,
        _locator(file, prefix, key),
        file.path,
        subject=fields.word("user_id") or fields.word("userId"),
        created_at=row.time("created_at"),  # a put resets this, and a mere read can move updated_at
        expires_at=row.time("expires_at"),
        namespace=prefix.split("."),
        details=row.details(namespace=prefix, key=key, field=place, rest=rest),
        loaded_by_source=True,
    )


def split(value: dict[str, Any]) -> tuple[str, str, dict[str, Any]] | None:
    """The value's text, the dotted name of the field that holds it, and the value without that field."""
    for name in _TEXT_FIELDS:
        found, rest = value.get(name), {other: kept for other, kept in value.items() if other != name}
        if isinstance(found, list) and "modified_at" in value:  # an older Deep Agents file
            found = "\n".join(map(str, found))
        if text := as_text(found):
            return text, name, rest
        if inner := split(as_object(found)) if found else None:
            return inner[0], f"{name}.{inner[1]}", rest | ({name: inner[2]} if inner[2] else {})
    return None


def _locator(file: File, prefix: str, key: str) -> Locator:
    return ("langgraph", str(file.path), prefix, key)


FORMAT = Format("langgraph", "a SqliteStore file", _recognises, _read)
