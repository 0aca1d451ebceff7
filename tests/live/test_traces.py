"""POST /v1/traces."""

import gzip

import httpx2
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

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
