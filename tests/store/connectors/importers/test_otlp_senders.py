"""Spans as OpenInference and OpenLLMetry shape them, made and cut by the real SDK."""

import json

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.store.connectors.samples import ADA, TEA, write
from tests.support import BOB, recalled

ASKED, ANSWER = "The usual.", "One tea."
TALK = [
    *({"role": role, "content": f"Earlier {n}"} for n in range(20) for role in ("user", "assistant")),
    {"role": "user", "content": ASKED},
]
FLAT = [
    (f"llm.input_messages.{n}.message.{name}", value)
    for n, message in enumerate(TALK)
    for name, value in message.items()
]
LLM = [("user.id", ADA), ("openinference.span.kind", "LLM")]
REPLIES = {
    "chat completions": {"choices": [{"message": {"role": "assistant", "content": ANSWER}}]},
    "responses": {
        "output": [
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
        ]
    },
    "langchain": {"type": "LLMResult", "generations": [[{"type": "ChatGeneration", "text": ANSWER}]]},
}


@pytest.fixture
def traced(desk, tmp_path):
    """Imports a trace whose first span is its root. A span keeps the first 30 attributes that it is given."""

    def send(root, *children):
        exporter, provider = InMemorySpanExporter(), TracerProvider(span_limits=SpanLimits(max_attributes=30))
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer = provider.get_tracer("cafe")
        with tracer.start_as_current_span("root") as span:
            span.set_attributes(dict(root))
            for attributes in children:
                tracer.start_span("child", attributes=dict(attributes)).end()
        body = encode_spans(exporter.get_finished_spans()).SerializeToString()
        desk.import_(write(tmp_path / "trace.pb", body), format="otlp")
        return desk.runs(desk.runs()[0].id)

    return send


def said(run):
    return [(step.kind, step.text) for step in run.steps]


@pytest.mark.parametrize("reply", REPLIES)
def test_a_conversation_that_was_cut_is_read_from_the_whole_values(traced, reply):
    whole = [("input.value", json.dumps({"messages": TALK})), ("output.value", json.dumps(REPLIES[reply]))]
    run = traced([*LLM, *whole, *FLAT])
    assert said(run) == [("message", ASKED), ("output", ANSWER)]


@pytest.mark.parametrize(("flat", "expected"), [(FLAT[::-1], [ASKED]), (FLAT, [])], ids=["end", "beginning"])
def test_of_what_is_left_an_earlier_message_is_never_taken_for_the_last(traced, flat, expected):
    assert [text for kind, text in said(traced([*LLM, *flat])) if kind == "message"] == expected


def test_documents_that_were_cut_are_all_recalled(traced):
    texts = [f"Tea number {n}." for n in range(40)]
    flat = [(f"retrieval.documents.{n}.document.content", text) for n, text in enumerate(texts)]
    whole = json.dumps({"documents": [{"page_content": text} for text in texts]})
    run = traced([("output.value", whole), ("user.id", ADA), ("openinference.span.kind", "RETRIEVER"), *flat])
    assert [memory.text for memory in run.steps[0].memories] == texts


def test_a_trace_that_lost_its_user_leaves_no_memory_for_everyone(desk, traced):
    record = json.dumps([{"content": TEA}])
    traced(
        [*FLAT, ("user.id", ADA)], {"gen_ai.operation.name": "create_memory", "gen_ai.memory.records": record}
    )
    [waiting] = desk.inbox()
    desk.approve(waiting.ref)
    assert recalled(desk, TEA, BOB) == []


def test_openllmetry_spans(traced):
    about = "traceloop.association.properties"
    run = traced(
        {
            "traceloop.span.kind": "workflow",
            "traceloop.entity.input": json.dumps({"args": [ASKED], "kwargs": {}}),
            "traceloop.entity.output": json.dumps(ANSWER),
            f"{about}.user_id": 1815,
        },
        {"traceloop.span.kind": "tool", "traceloop.entity.name": "brew", "traceloop.entity.input": "{}"},
        {
            "llm.request.type": "chat",
            "gen_ai.prompt.0.role": "system",
            "gen_ai.prompt.0.content": "Be brief.",
            "gen_ai.prompt.1.role": "user",
            "gen_ai.prompt.1.content": json.dumps([{"type": "text", "text": "Is it hot?"}]),
            "gen_ai.completion.0.role": "assistant",
            "gen_ai.completion.0.content": "It is.",
        },
    )
    assert run.subject == "1815"
    assert said(run) == [
        ("message", ASKED),
        ("tool_call", "{}"),
        ("message", "Is it hot?"),
        ("output", "It is."),
        ("output", ANSWER),
    ]
