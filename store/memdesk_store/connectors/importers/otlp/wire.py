"""OTLP's two encodings, read into plain spans."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from memdesk_store.connectors.importers.otlp.limits import Limits
from memdesk_store.connectors.parsing.fields import as_list, as_name, as_object, as_objects, as_text
from memdesk_store.connectors.parsing.files import Advance, File
from memdesk_store.connectors.parsing.lines import json_objects
from memdesk_store.connectors.source_records import Problem
from memdesk_store.core.errors import InputError

_PROTOBUF_SUFFIXES = (".pb", ".binpb", ".protobuf", ".otlp")
_JSON = re.compile(r'[\[\s]*+\{\s*+("\w++"\s*+:|\}\s*+\Z)')
_PARENT_IS_REMOTE = 0x200
_LATEST = 2**63 - 1  # nanoseconds; in the year 2262


@dataclass(frozen=True)
class TraceSpan:
    trace: str
    id: str
    name: str
    is_root: bool  # it has no parent in its own service
    start: int
    end: int
    failed: bool
    lost_attributes: bool
    service: str | None
    attributes: dict[str, Any]


class _Written(NamedTuple):
    span: dict[str, Any]
    service: str | None
    line: int | None


def recognises(file: File) -> bool:
    if _JSON.match(file.head):
        return "resourceSpans" in file.keys or "resource_spans" in file.keys
    names_a_service = b"\n\x0cservice.name\x12" in file.start
    return names_a_service or (file.suffix in _PROTOBUF_SUFFIXES and not file.is_folder)


def spans(file: File, advance: Advance, limits: Limits) -> Iterator[TraceSpan | Problem]:
    read = _from_json if _JSON.match(file.head) else _from_protobuf
    for item in read(file, advance, limits):
        try:
            yield item if isinstance(item, Problem) else _span(item.span, item.service)
        except InputError as error:
            yield Problem.of(file.path, error, item.line)


def _from_json(file: File, advance: Advance, limits: Limits) -> Iterator[_Written | Problem]:
    for item in json_objects(file, advance, limits.count_json):
        if isinstance(item, Problem):
            yield item
            continue
        line, request = item
        resources = as_objects(_get(request, "resourceSpans"))
        limits.count("resources", len(resources))
        scopes = [scope for resource in resources for scope in as_objects(_get(resource, "scopeSpans"))]
        limits.count("scopes", len(scopes))
        limits.count("spans", sum(len(as_list(scope.get("spans"))) for scope in scopes))
        for resource in resources:
            service = _service(as_object(resource.get("resource")))
            for scope in as_objects(_get(resource, "scopeSpans")):
                yield from (_Written(span, service, line) for span in as_objects(scope.get("spans")))


def _from_protobuf(file: File, advance: Advance, limits: Limits) -> Iterator[_Written]:
    """One request, or several end to end; or, as the Collector writes them, each after its length."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    data, position = file.read(advance), 0
    is_framed = data[:1] < b"\x08"  # no field has so low a tag
    while position < len(data):
        start = position + 4 if is_framed else 0
        position = start + int.from_bytes(data[position:start]) if is_framed else len(data)
        try:
            if position > len(data) or position == start:
                raise DecodeError
            limits.count_protobuf(message := data[start:position], ExportTraceServiceRequest.DESCRIPTOR)
            request = ExportTraceServiceRequest.FromString(message)
        except (DecodeError, ValueError):
            raise InputError(f"{file.path} is not OTLP protobuf or JSON, or it is cut short.") from None
        for resource in request.resource_spans:
            service = _service(MessageToDict(resource.resource))
            for scope in resource.scope_spans:
                yield from (_Written(MessageToDict(span), service, None) for span in scope.spans)


def _service(resource: dict[str, Any]) -> str | None:
    name = as_name(_attributes(resource.get("attributes")).get("service.name"))
    return None if name and name.startswith("unknown_service") else name


def _span(span: dict[str, Any], service: str | None) -> TraceSpan:
    start, end = (_nanoseconds(_get(span, name)) for name in ("startTimeUnixNano", "endTimeUnixNano"))
    flags = span.get("flags")
    has_parent = as_text(_get(span, "parentSpanId")).strip("0")
    return TraceSpan(
        trace=_id(_get(span, "traceId"), 16),
        id=_id(_get(span, "spanId"), 8),
        name=as_name(span.get("name")) or "",
        is_root=not has_parent or (isinstance(flags, int) and bool(flags & _PARENT_IS_REMOTE)),
        start=start or end,
        end=max(start, end),
        failed=as_object(span.get("status")).get("code") in (2, "STATUS_CODE_ERROR"),
        lost_attributes=bool(_get(span, "droppedAttributesCount")),
        service=service,
        attributes=_attributes(span.get("attributes")),
    )


def _id(written: object, size: int) -> str:
    """OTLP's JSON has hex, and protobuf's own has base64. Their lengths tell them apart."""
    text = as_text(written)
    with suppress(ValueError):
        value = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True)
        if len(value) == size and any(value):
            return value.hex()
    raise InputError(f"A span has no valid {'trace' if size == 16 else 'span'} id.")


def _nanoseconds(written: Any) -> int:
    with suppress(ValueError, TypeError, OverflowError):
        if 0 <= (value := int(written or 0)) <= _LATEST:
            return value
    raise InputError("A span's time is not a number of nanoseconds.")


def _attributes(pairs: object) -> dict[str, Any]:
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in as_objects(pairs)}


def _value(wrapped: object) -> Any:
    kind, value = next(iter(as_object(wrapped).items()), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in as_list(as_object(value).get("values"))]
    return _attributes(as_object(value).get("values")) if kind.startswith("kvlist") else value


def _get(message: dict[str, Any], name: str) -> Any:
    """Some exporters keep protobuf's snake_case."""
    return message[name] if name in message else message.get(_snake_case(name))


@lru_cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
