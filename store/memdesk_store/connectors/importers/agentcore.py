"""Amazon Bedrock AgentCore: the pages that ListMemoryRecords returned, saved as JSON."""

from collections.abc import Iterator
from functools import partial

from memdesk_store.connectors.parsing import namespaces
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_metadata,
    as_name,
    as_object,
    as_text,
    converted_json,
    named_run,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Format, Progress, SourceMemory, SourceRecord

_LIST = "memoryRecordSummaries"


def _recognises(file: File) -> bool:
    return _LIST in file.keys or "memoryRecordId" in file.keys


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    return converted_json(file, progress, partial(_memory, file), _LIST)


def _memory(file: File, fields: Fields) -> Iterator[SourceRecord]:
    own_id, written = fields.id("memoryRecordId"), fields.time("createdAt", "timestamp")
    namespace = as_text(next(iter(as_list(fields.get("namespaces"))), None))
    labels = [label for label in namespace.split("/") if label]
    metadata = {
        name: next(iter(as_object(value).values()), value)
        for name, value in as_object(fields.get("metadata")).items()
    }
    yield SourceMemory(
        Fields(as_object(fields.get("content"))).text("text"),
        ("agentcore", own_id),
        file.path,
        fields.line,
        created_at=written,
        namespace=labels,
        metadata=as_metadata(metadata),
        run=named_run(
            "agentcore", as_name(namespaces.label_after(labels, "session", "sessions")), started_at=written
        ),
        details=fields.details(
            id=own_id, namespace=namespace, strategy=fields.get("memoryStrategyId"), metadata=metadata
        ),
    )


FORMAT = Format("agentcore", "the JSON of AgentCore's ListMemoryRecords", _recognises, _read)
