"""What a span did, in the GenAI conventions, in OpenInference's or in OpenLLMetry's."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from memdesk_store.connectors.importers.otlp.wire import TraceSpan
from memdesk_store.connectors.parsing.fields import as_name, as_object, as_objects, as_text, spelled
from memdesk_store.connectors.parsing.lines import parse_json
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import StepKind

_OPERATION = ("gen_ai.operation.name", "openinference.span.kind", "llm.request.type", "traceloop.span.kind")
_WRITES = ("create_memory", "update_memory", "upsert_memory")
_MODELS = ("chat", "text_completion", "generate_content", "LLM", "completion")
_AGENTS = ("invoke_agent", "invoke_workflow", "AGENT", "agent", "workflow")
_USER, _ASSISTANT = ("user", "human"), ("assistant", "ai", "model")
# Where frameworks put the words in a message, or in a chain's input or output.
_WRAPPERS = ("content", "parts", "text", "data", "kwargs", "messages", "message", "contents")
_ENVELOPES = ("choices", "generations", "inputs", "outputs", "args")
_TEXT_PARTS = ("text", "input_text", "output_text")
_ASKED, _ANSWERED = ("input", "question", "query"), ("output", "answer", "result", "response")
_DOCUMENT = re.compile(r"retrieval\.documents\.(\d{1,9})\.document\.(\w+)")
_MESSAGE = re.compile(
    r"(?:llm\.(input|output)_messages|gen_ai\.(prompt|completion))"
    r"\.(\d{1,9})(?:\.message)?\.(role|content|contents\..*\.text)"
)
_SIDES = {"prompt": "input", "completion": "output"}
_TOOL_INPUT = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "traceloop.entity.input",
    "gen_ai.memory.record.id",
)
_MAX_TOOL_INPUT = 2_000


class RetrievedDocument(NamedTuple):
    store: str | None
    id: str | None
    text: str | None
    score: float | None


class SpanStep(NamedTuple):
    kind: StepKind
    at: int
    text: str | None = None
    name: str | None = None
    documents: Sequence[RetrievedDocument] = ()


def steps(span: TraceSpan) -> Iterator[SpanStep]:
    get = span.attributes.get
    operation = as_text(next(filter(None, map(get, _OPERATION)), None))
    if operation in ("retrieval", "search_memory", "RETRIEVER"):
        query = get("gen_ai.retrieval.query.text") or get("gen_ai.memory.query.text") or get("input.value")
        yield SpanStep("recall", span.end, as_text(query) or None, span.name, _documents(span))
    elif operation in _WRITES and not span.failed:
        yield SpanStep("write", span.end, None, operation, _documents(span))
    elif operation in ("execute_tool", "TOOL", "tool") or "_memory" in operation:
        name = as_name(get("gen_ai.tool.name") or get("tool.name") or get("traceloop.entity.name"))
        name = name or span.name or "tool"
        given = next(filter(None, map(get, _TOOL_INPUT)), "")
        yield SpanStep(
            "tool_call",
            span.start,
            spelled(given)[:_MAX_TOOL_INPUT],
            f"{name} (failed)" if span.failed else name,
        )
    elif operation in (*_MODELS, *_AGENTS) or (operation == "CHAIN" and span.is_root):
        if asked := _said(span, "input", is_model=operation in _MODELS):
            yield SpanStep("message", span.start, asked, "user")
        answered = _said(span, "output", is_model=operation in _MODELS)
        if answered or not (asked or span.failed):  # content is opt-in, but `why` still needs an output
            yield SpanStep("output", span.end, answered or None)


def _said(span: TraceSpan, side: str, *, is_model: bool) -> str:
    """The last thing that the user or the assistant said. An input holds the whole conversation so far."""
    roles, names = (_USER, _ASKED) if side == "input" else (_ASSISTANT, _ANSWERED)
    if messages := _decoded(span.attributes.get(f"gen_ai.{side}.messages")):
        return _words(messages, roles, names)
    flat = _flat_messages(span, side)
    last = _words([flat[number] for number in sorted(flat)], roles, names)
    if flat and not span.lost_attributes:
        return last
    # At its limit on attributes, a sender drops either end of a flattened conversation.
    has_its_end = side == "output" or min(flat, default=0) > 1
    return _whole_value(span, side, roles, names, is_model=is_model) or (last if has_its_end else "")


def _whole_value(
    span: TraceSpan, side: str, roles: Sequence[str], names: Sequence[str], *, is_model: bool
) -> str:
    get = span.attributes.get
    if entity := as_text(get(f"traceloop.entity.{side}")):
        return _words(_decoded(entity), roles, names) or entity
    value, kind = as_text(get(f"{side}.value")), as_text(get(f"{side}.mime_type"))
    may_have_lost_its_kind = span.lost_attributes and not kind and isinstance(_decoded(value), dict | list)
    if not ("json" in kind or may_have_lost_its_kind):
        return value
    return _words(_decoded(value), roles, names) or ("" if is_model else value)


def _words(value: object, roles: Sequence[str], names: Sequence[str]) -> str:
    if isinstance(value, list):
        found = [text for item in value if (text := _words(item, roles, names))]
        are_parts = all(as_object(item).get("type") in _TEXT_PARTS for item in value)
        return "\n\n".join(found if are_parts else found[-1:])
    if not isinstance(value, dict):
        return as_text(value)
    role = value.get("role") or value.get("type")
    if role not in (None, "constructor", "LLMResult", "ChatGeneration", *_TEXT_PARTS, *roles):
        return ""
    inner = (value.get(name) for name in (*names, *_WRAPPERS, *_ENVELOPES))
    return next(filter(None, (_words(each, roles, names) for each in inner)), "")


def _flat_messages(span: TraceSpan, side: str) -> dict[int, dict[str, Any]]:
    messages: dict[int, dict[str, Any]] = defaultdict(lambda: {"parts": []})
    for name, value in span.attributes.items():
        if (match := _MESSAGE.fullmatch(name)) and (match[1] or _SIDES[match[2]]) == side:
            if match[4] == "role":
                messages[int(match[3])]["role"] = value
            else:  # OpenLLMetry sends a content that has parts as JSON
                parts = as_objects(_decoded(value)) if match[2] else []
                is_parts = parts and all("type" in part for part in parts)
                messages[int(match[3])]["parts"].append(
                    {"type": "text", "text": parts if is_parts else value}
                )
    return messages


def _documents(span: TraceSpan) -> list[RetrievedDocument]:
    get = span.attributes.get
    flat: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, value in span.attributes.items():
        if match := _DOCUMENT.fullmatch(name):
            flat[int(match[1])][match[2]] = value
    records = (
        as_objects(_decoded(get("gen_ai.memory.records") or get("gen_ai.retrieval.documents")))
        or (span.lost_attributes and _whole_documents(span))
        or [flat[number] for number in sorted(flat)]
        or [{}]
    )
    if len(records) == 1:
        records = [{"id": get("gen_ai.memory.record.id")} | records[0]]
    store = as_name(get("gen_ai.memory.store.id") or get("gen_ai.data_source.id"))
    found = (
        RetrievedDocument(
            store,
            word(record.get("id")),
            as_text(spelled(record.get("content") or "")) or None,
            _score(record),
        )
        for record in records
    )
    return [document for document in found if document.id or document.text]


def _whole_documents(span: TraceSpan) -> list[dict[str, Any]]:
    """A retriever's result as LangChain's instrumentor repeats it in one attribute."""
    found = as_objects(as_object(_decoded(span.attributes.get("output.value"))).get("documents"))
    return [
        document | {"content": document["page_content"]} for document in found if "page_content" in document
    ]


def word(value: object) -> str | None:
    return as_name(str(value)) if isinstance(value, str | int) else None


def _score(record: dict[str, Any]) -> float | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        score = float((as_object(_decoded(record.get("metadata"))) | record)["score"])
        return score if math.isfinite(score) else None
    return None


def _decoded(value: object) -> object:
    """A structured attribute, which most SDKs can send only as JSON text."""
    with suppress(InputError):
        return parse_json(value) if isinstance(value, str) else value
    return None
