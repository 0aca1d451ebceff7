"""POST /v1/traces."""

import gzip

import httpx2
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from memdesk import InputError
from memdesk_store.connectors.importers.otlp import limits
from memdesk_web.protocols import otlp
from tests.manual import example
from tests.store.connectors.importers.test_otlp import check_the_order_of_tea, protobuf
from tests.store.connectors.samples import ADA, TEA, TRACE, encoded, request, span, spans
from tests.support import BOB

JSON, PROTOBUF = "application/json", "application/x-protobuf"


@pytest.fixture
def post(server):
    def post(token, body, kind=JSON, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Content-Type": kind, "Authorization": f"Bearer {token}"}
        content = body if isinstance(body, bytes) else encoded(request(*body))
        return httpx2.post(f"{server.url}/v1/traces", content=content, headers=headers, trust_env=False)

    return post


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_the_manuals_example_leads_from_the_real_exporter_to_why(desk, server, monkeypatch, compression):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{server.token('agent')}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
    monkeypatch.setenv("OTEL_SERVICE_NAME", "cafe")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    exec(example("docs/integrations/opentelemetry.md", "python"), {})
    [run] = desk.runs()
    why = desk.why(run.label)
    assert (run.agent, run.subject, why.output.text) == (
        "cafe",
        "ada@example.com",
        "Ada likes oolong, so I made some.",
    )
    assert [(memory.text, memory.state) for memory in why.memories] == [("Ada likes oolong.", "pending")]
    assert why.memories[0].support


@pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)
def test_pieces_in_either_encoding_and_any_order_make_one_run(desk, server, post):
    token, (first, second, *rest) = server.token("agent"), spans()
    answers = [
        post(token, gzip.compress(protobuf(second)), PROTOBUF, Content_Encoding="gzip"),
        post(token, rest, f"{JSON}; charset=utf-8"),
        post(token, protobuf(first, second), PROTOBUF),
        post(token, b"", PROTOBUF),
    ]
    assert [(a.status_code, a.headers["content-type"], a.content) for a in answers] == [
        (200, PROTOBUF, b""),
        (200, JSON, b"{}"),
        (200, PROTOBUF, b""),
        (200, PROTOBUF, b""),
    ]
    check_the_order_of_tea(desk)


@pytest.mark.parametrize(("action", "state"), [("approve", "active"), ("reject", "rejected")])
@pytest.mark.parametrize("cut", [0, 3], ids=["whole", "user named last"])
def test_rules_decide_on_what_a_trace_wrote_and_not_on_what_it_recalled(
    desk, server, post, action, state, cut
):
    rule = f'[[rule]]\nname = "cafe"\naction = "{action}"\nagent = "cafe"\n'
    desk.apply_policy(rule + "sample = 0" * (action == "approve"))
    token = server.token("agent")
    for piece in (spans()[:cut], spans()[cut:], spans()):
        assert post(token, piece).json() == {}
    found = [(m.text, m.state) for m in desk.list(subject=ADA) if m.state != "superseded"]
    assert sorted(found) == sorted([("Ada came in.", state), (TEA, "pending")])
    desk.verify()


def test_a_bad_span_is_a_partial_success(desk, server, post):
    answer = post(server.token("agent"), [span(9, {}, trace="xyz"), *spans()]).json()
    assert answer == {
        "partialSuccess": {"rejectedSpans": "1", "errorMessage": "A span has no valid trace id."}
    }
    check_the_order_of_tea(desk)


@pytest.mark.parametrize(
    ("role", "body", "headers", "status", "cause"),
    [
        (None, b"", {}, 401, "token"),
        ("reviewer", b"", {}, 403, "role agent"),
        ("agent", protobuf(*spans())[:-5], {}, 400, "cut short"),
        ("agent", b"plain", {"Content_Encoding": "gzip"}, 400, "not gzip"),
        ("agent", gzip.compress(b"\n"), {}, 400, "Content-Encoding"),
        ("agent", b"", {"Content_Encoding": "br"}, 415, "gzip"),
        ("agent", gzip.compress(bytes(2**20 + 1)), {"Content_Encoding": "gzip"}, 413, "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_a_status_message(desk, server, post, monkeypatch, role, body, headers, status, cause):
    monkeypatch.setattr(otlp, "MAX_UNPACKED", 2**20)
    answer = post(server.token(role) if role else "none", body, PROTOBUF, **headers)
    assert (answer.status_code, desk.runs()) == (status, [])
    assert cause in Status.FromString(answer.content).message


@pytest.mark.parametrize(
    ("body", "kind", "status"),
    [(b"{}", "text/plain", 415), (b'{"resourceSpans": [', JSON, 400), (b"junk", JSON, 400)],
)
def test_any_other_failure_is_json(server, post, body, kind, status):
    answer = post(server.token("agent"), body, kind)
    assert (answer.status_code, list(answer.json())) == (status, ["message"])


@pytest.mark.parametrize(
    ("bounds", "sent", "cause"),
    [
        ({"agents": ["shop"]}, spans(), "only for the agent shop"),
        ({"subjects": [BOB]}, spans(), "certain subjects"),
        ({"subjects": [ADA]}, spans(user=None), "certain subjects"),
    ],
)
def test_a_trace_beyond_the_tokens_bounds_is_refused(desk, server, post, bounds, sent, cause):
    answer = post(server.token("agent", **bounds), protobuf(*sent), PROTOBUF)
    partial = ExportTraceServiceResponse.FromString(answer.content).partial_success
    assert (partial.rejected_spans, cause in partial.error_message) == (len(sent), True)
    assert desk.runs() == desk.list() == []


def test_a_bound_tokens_memories_are_bound_too(desk, server, post):
    token = server.token("agent", agents=["cafe"], projects=["north", "south"], subjects=[ADA])
    assert post(token, spans()).status_code == 403
    assert post(token, spans(user=None), Memdesk_Project="north", Memdesk_Subject=ADA).json() == {}
    assert desk.search(TEA)[0].scope == {"user": ADA, "project": "north"}


def test_an_agent_cannot_add_to_anothers_trace(desk, server, post):
    post(server.token("agent", "one"), spans()[:1])
    answer = post(server.token("agent", "two"), spans()[1:]).json()
    assert "another agent" in answer["partialSuccess"]["errorMessage"]
    assert [step.kind for step in desk.runs(TRACE).steps] == ["recall"]


def test_two_projects_that_name_the_same_record_each_have_their_own(desk, server, post):
    for project, trace in (("north", TRACE), ("south", "7c" * 16)):
        token = server.token("agent", project, projects=[project])
        for one in spans(trace):
            post(token, [one])
        assert [desk.show(memory.id).scope["project"] for memory in desk.why(trace).memories] == [project]


def nested(content, *numbers):
    """Protobuf: `content` within fields that have these numbers, outermost first."""
    for number in reversed(numbers):
        length = bytes(len(content) >> shift & 0x7F | (0x80 if shift < 21 else 0) for shift in (0, 7, 14, 21))
        content = bytes([number << 3 | 2]) + length + content
    return content


def json_spans(*written):
    return b'{"resourceSpans":[{"scopeSpans":[{"spans":[%s]}]}]}' % b",".join(written)


CROWDS = {
    "spans": (nested(b"\x12\0" * 101, 1, 2), PROTOBUF, "100 spans"),
    "scopes": (nested(b"\x12\0" * 101, 1), PROTOBUF, "100 scopes"),
    "attributes": (nested(b"\x4a\0" * 1_000, 1, 2, 2), PROTOBUF, "1,000 values"),
    "JSON spans": (json_spans(*[b"{}"] * 101), JSON, "100 spans"),
    "JSON attributes": (json_spans(b'{"attributes":[%s{}]}' % (b"{}," * 500)), JSON, "1,000 values"),
}


@pytest.mark.parametrize(("body", "kind", "limit"), CROWDS.values(), ids=CROWDS)
def test_too_many_spans_or_values_are_refused_in_a_request_and_in_a_file(
    desk, server, post, monkeypatch, tmp_path, body, kind, limit
):
    monkeypatch.setattr(limits, "MAX_SPANS", 100)
    monkeypatch.setattr(limits, "MAX_VALUES", 1_000)
    answer = post(server.token("agent"), gzip.compress(body), kind, Content_Encoding="gzip")
    assert (answer.status_code, limit.encode() in answer.content) == (413, True)
    file = tmp_path / ("traces.json.gz" if kind == JSON else "traces.pb.gz")
    file.write_bytes(gzip.compress(body))
    with pytest.raises(InputError, match=limit):
        desk.import_(file)


def test_a_file_may_hold_more_real_spans_than_a_request(desk, server, post, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_SPANS", 2)
    monkeypatch.setattr(limits, "MAX_VALUES", 2)
    assert post(server.token("agent"), protobuf(*spans()), PROTOBUF).status_code == 413
    for name, content in (("traces.pb", protobuf(*spans())), ("traces.json", encoded(request(*spans())))):
        (tmp_path / name).write_bytes(content)
        assert desk.import_(tmp_path / name).failed == 0
    check_the_order_of_tea(desk)
