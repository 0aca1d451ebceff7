import gzip
import re
from base64 import b64encode

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memdesk_store.connectors.importers.otlp import traces
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from tests.store.connectors.samples import (
    ADA,
    TEA,
    TRACE,
    encoded,
    expected,
    lines,
    request,
    span,
    spans,
    write,
)
from tests.support import everything, readable_with_any_key, recalled

OTHER = "7c" * 16


def protobuf(*some):
    def packed(one):
        return one | {
            name: b64encode(bytes.fromhex(one[name])).decode()
            for name in ("traceId", "spanId", "parentSpanId")
        }

    return ParseDict(request(*map(packed, some)), ExportTraceServiceRequest()).SerializeToString()


def framed(*bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


def receive(caller, body):
    return import_path(caller, File.upload("request", body), format="otlp")


@pytest.fixture
def send(store):
    return lambda *some: receive(Caller.person(store), gzip.compress(protobuf(*some)))


def check_the_order_of_tea(desk, trace=TRACE, user=ADA):
    run = desk.runs(trace)
    assert (run.agent, run.subject, (run.ended_at - run.started_at).seconds) == ("cafe", user, 99)
    assert sorted(step.kind for step in run.steps) == ["message", "output", "recall", "write"]
    why = desk.why(trace)
    [memory] = why.memories
    assert (why.output.text, memory.text, memory.subject) == ("One tea, coming up.", TEA, user)
    assert (memory.state, memory.evidence[0].query, memory.evidence[0].score) == ("pending", "drink", 0.5)
    desk.verify()


@pytest.mark.parametrize(
    "content",
    [
        encoded(request(*spans())),
        lines(*(request(one) for one in [*reversed(spans()), *spans()])),
        protobuf(*spans()),
        gzip.compress(protobuf(*spans()[2:]) + protobuf(*spans()[:3])),
        framed(*map(protobuf, reversed(spans()))),
    ],
    ids=["json", "lines", "protobuf", "gzip", "framed"],
)
def test_a_trace_is_a_run_in_any_encoding_and_order(desk, tmp_path, content):
    assert desk.import_(write(tmp_path / "traces", content)).format == "otlp"
    check_the_order_of_tea(desk)
    assert [(memory.text, memory.run) for memory in desk.list()] == [("Ada came in.", TRACE), (TEA, None)]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 0, 3, 2), (2, 3, 0, 1)])
@pytest.mark.parametrize("user", [ADA, None])
@pytest.mark.both_engines
def test_spans_may_arrive_one_request_at_a_time_and_twice(desk, send, order, user):
    for number in order * 2:
        assert not send(spans(user=user)[number]).problems
    check_the_order_of_tea(desk, user=user)
    assert sorted((memory.text, memory.subject) for memory in desk.inbox()) == [
        ("Ada came in.", user),
        (TEA, user),
    ]


def test_a_long_file_is_handed_over_in_pieces(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "SPANS_HELD", 1)
    assert desk.import_(write(tmp_path / "a.pb", protobuf(*spans()))).runs == 1
    check_the_order_of_tea(desk)


def test_before_its_user_is_known_a_memory_is_recalled_by_no_other_run(desk, send):
    send(*spans()[:2])
    desk.approve(desk.why(TRACE).memories[0].ref)
    assert recalled(desk, "tea", subject="bob") == []


def test_two_traces_share_a_users_memory_but_two_users_do_not(desk, send):
    for trace, user in ((TRACE, ADA), (OTHER, ADA), ("9d" * 16, "bob")):
        send(*spans(trace)[:3])
        send(spans(trace, user)[3])
    teas = {memory.subject: memory for memory in desk.inbox() if memory.text == TEA}
    assert (len(desk.inbox()), {output.run for output in desk.impact(teas[ADA].id).outputs}) == (
        4,
        {TRACE, OTHER},
    )


@pytest.mark.parametrize("target", ["subject", "memory"])
@pytest.mark.both_engines
def test_an_erasure_reaches_what_came_before_the_user_was_named(desk, send, home, target):
    for one in spans():
        send(one)
    desk.erase(**{target: ADA if target == "subject" else desk.why(TRACE).memories[0].id})
    for some in (spans(), spans()[:1]):
        send(*some)
    assert TEA not in everything(desk)
    assert TEA not in readable_with_any_key(home / "data/memdesk.db", home / "keys")


def test_a_late_user_who_is_not_to_be_remembered_is_reported(desk, send):
    desk.do_not_remember(ADA)
    assert (send(*spans(OTHER)).suppressed, desk.runs()) == (2, [])
    send(spans()[0])
    [problem] = send(spans()[3]).problems
    for kind, target in re.findall(r"memdesk erase --(\w+) (\w+)", problem.message):
        desk.erase(**{kind: target})
    assert desk.runs()[0].erased
    assert TEA not in everything(desk)


def test_openinference_spans(desk, send):
    kind = "openinference.span.kind"
    documents = {f"retrieval.documents.{n}.document.content": f"Fact {n}" for n in (10, 2)}
    state = {
        "messages": [
            {"type": "human", "data": {"content": "Hi"}},
            {"type": "ai", "data": {"content": "Hello"}},
        ]
    }
    root = {
        f"{side}.{name}": value
        for side in ("input", "output")
        for name, value in (("value", state), ("mime_type", "application/json"))
    }
    send(
        span(1, {kind: "RETRIEVER", "input.value": "facts"} | documents),
        span(2, {kind: "TOOL", "tool.name": "pay", "input.value": "3"}, status={"code": 2}),
        span(3, {kind: "CHAIN", "output.value": "An inner link"}),
        span(4, {kind: "CHAIN", "session.id": "c-1"} | root, root=True),
    )
    run = desk.runs(TRACE)
    assert [(step.kind, step.text) for step in run.steps] == [
        ("message", "Hi"),
        ("recall", "facts"),
        ("tool_call", "3"),
        ("output", "Hello"),
    ]
    assert ([memory.text for memory in run.steps[1].memories], run.steps[2].name, run.conversation) == (
        ["Fact 2", "Fact 10"],
        "pay (failed)",
        "c-1",
    )


def test_without_content_why_still_names_the_records(desk, send):
    retrieval = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": [{"id": "d-7"}]}
    report = send(
        span(1, retrieval, droppedAttributesCount=3),
        span(2, {"gen_ai.operation.name": "chat"}),
        span(3, {}, root=True),
    )
    [memory] = desk.why(TRACE).memories
    assert ("d-7" in memory.text, desk.show(memory.id).layer, len(report.remarks)) == (True, "external", 1)


def test_a_failed_write_stores_nothing_and_other_traces_make_no_run(desk, send):
    send(spans()[2] | {"status": {"code": 2}}, span(1, {"http.route": "/"}, root=True, trace=OTHER))
    assert (desk.list(), [run.label for run in desk.runs()]) == ([], [TRACE])


def test_a_bad_span_is_reported_and_a_bad_body_refused(desk, store):
    caller = Caller.person(store)
    report = receive(caller, encoded(request(span(9, {}, trace="xyz"), *spans())))
    assert (report.runs, report.failed, receive(caller, b"{}").failed) == (1, 1, 0)
    with pytest.raises(InputError, match="not OTLP"):
        receive(caller, protobuf(*spans())[:-5])


def test_the_samples(desk):
    folder, known = expected("otlp")
    assert desk.import_(folder / "traces.pb").runs == known["traces"]
    before = desk.checkpoint()
    desk.import_(folder / "traces.json")
    assert desk.checkpoint() == before
    for one in known["runs"]:
        run, why = desk.runs(one["trace_id"]), desk.why(one["trace_id"])
        assert (run.subject, run.conversation, run.steps[0].text) == (
            one["user_id"],
            one["session_id"],
            one["input"],
        )
        assert (why.output.text, len(why.memories)) == (one["output"], one.get("documents_retrieved", 1))
