import json
import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from memdesk import verify_receipt
from memdesk_store.service.api import wire
from memdesk_store.service.api.routes import ROUTES
from tests.support import ALICE, HOSTILE, NO_SUCH_MEMORY, propose, remember
from tests.web.api.examples import furnish

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 6))


def test_an_agent_needs_only_plain_http(http, desk):
    remember(desk, "Likes tea")
    agent = http("agent")
    run = agent.post("/runs", json={"label": "ticket-9", "subject": ALICE}).json()["id"]
    hits = agent.post(f"/runs/{run}/recalls", json={"query": "tea"}).json()["hits"]
    sent = [
        agent.post(f"/runs/{run}/proposals", json={"text": "Likes jazz"}, headers={"Idempotency-Key": "k1"})
        for _ in range(2)
    ]
    assert [hit["text"] for hit in hits] == ["Likes tea"]
    assert sent[0].json() == sent[1].json()
    assert agent.post(f"/runs/{run}/end").status_code == 204
    assert [(memory.text, memory.subject) for memory in desk.inbox()] == [("Likes jazz", ALICE)]


def test_lists_are_paged_by_the_link_header(http, desk, server):
    with desk.run(subject=ALICE) as run:
        written = [run.note(f"Note {number}").id for number in range(5)]
    client, address, pages = http("auditor"), "/memories?limit=2&layer=session", []
    while address:
        response = client.get(address)
        pages.append([memory["id"] for memory in response.json()])
        address = "next" in response.links and server.url + response.links["next"]["url"]
    assert pages == [written[:2:-1], written[2:0:-1], written[:1]]


def test_a_receipt_can_be_saved_as_it_comes(http, desk):
    remember(desk, "Likes tea")
    response = http().post("/erasures", json={"target": {"kind": "subject", "id": ALICE}})
    verified = verify_receipt(
        response.text, desk.pubkey(), subject=ALICE, code=response.headers[wire.CUSTOMER_CODE]
    )
    assert verified["status"] == "complete"


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "cause"),
    [
        ("GET", f"/memories/{NO_SUCH_MEMORY}", {}, 404, "No memory has the id"),
        ("GET", "/nowhere", {}, 404, "nothing at this address"),
        ("DELETE", "/memories", {}, 405, "does not take that method"),
        ("GET", "/memories?limit=1001", {}, 400, "from 1 to 1,000"),
        ("GET", "/memories?colour=red", {}, 400, "colour is not known"),
        ("GET", "/memories?subject=%FF", {}, 400, "UTF-8"),
        ("GET", "/events?cursor=soon", {}, 400, "cursor"),
        ("POST", "/search", {"json": {}}, 400, "query is missing"),
        ("POST", "/search", {"json": []}, 400, "JSON object"),
        ("POST", "/search", {"content": "query=tea"}, 415, "application/json"),
        ("POST", "/search", {"body": b'{"query": NaN}'}, 400, "not JSON"),
        ("POST", "/search", {"body": b"[" * 100_000}, 400, "nested more than 100"),
        ("POST", "/search", {"body": b" " * (wire.MAX_BODY + 1)}, 413, "larger than 8 MB"),
        (
            "POST",
            "/erasures/preview",
            {"json": {"target": {"kind": "run", "id": "r"}, "scan": ["."]}},
            400,
            "scan",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_problem_that_names_its_cause(http, method, path, options, status, cause):
    if "body" in options:
        options = {"content": options["body"], "headers": {"Content-Type": "application/json"}}
    response = http().request(method, path, **options)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert cause in response.json()["detail"]


def test_brackets_in_text_are_not_nesting():
    assert wire.loads(json.dumps({"text": '\\"[' * 500}).encode()) == {"text": '\\"[' * 500}


@pytest.mark.parametrize("label", ["a/b", "..", "50%25 ?#", HOSTILE])
def test_any_label_finds_its_run(server, label):
    desk = server.desk()
    propose(desk, HOSTILE, HOSTILE, label)
    assert desk.runs(label).label == label
    assert [memory.text for memory in desk.list(subject=HOSTILE, run=label)] == [HOSTILE]


@pytest.mark.slow
def test_schemathesis_finds_no_fault_and_no_answer_that_breaks_the_schema(server, desk, http, receiver):
    records = furnish(desk, desk, receiver)
    document = http(None).get("/openapi.json").json()
    operations = [found.ok() for found in schemathesis.openapi.from_dict(document).get_all_operations()]
    assert len(operations) == len(ROUTES)
    headers, statuses = {"Authorization": f"Bearer {server.token()}"}, set()
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance]

    def fuzz(operation):
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(operation.as_strategy(), st.booleans())
        def send(case, about_a_real_record):
            about_a_real_record |= operation.path.endswith("/test")  # send to nothing but our own receiver
            if about_a_real_record and operation.path != "/api/v1/tokens/{token}/revoke":
                case.path_parameters = {n: records.get(n, v) for n, v in (case.path_parameters or {}).items()}
            statuses.add(
                case.call_and_validate(base_url=server.url, headers=headers, checks=checks).status_code
            )

        send()

    for operation in operations:
        fuzz(operation)
    assert {200, 400, 404} <= statuses
    assert 401 not in statuses
    assert desk.verify().events > 0
