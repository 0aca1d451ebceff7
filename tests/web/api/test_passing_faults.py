"""Every route that an agent may use survives a 502, whether or not the server had done the work."""

from collections import Counter

import httpx2
import pytest

from memdesk import Desk, StorageError, _remote
from memdesk_store.connectors.entries import reading, writing
from memdesk_store.connectors.entries.writing import EntryChange
from memdesk_store.service.api import wire
from memdesk_store.service.api.routes import ROUTES
from tests.support import ALICE, APPROVE_ALL, remember
from tests.web.api.examples import arguments

AGENTS = [route for route in ROUTES.values() if route.role == "agent"]
FOLDER = "/home/ada/.claude/projects/-shop/memory"
# Without these, a route would have nothing to store, and so nothing to store twice.
FULLER = {
    "/turns": {"subject": ALICE},
    "/turns/{run}/end": {"proposals": [{"text": "Likes rain"}, {"text": "Owns a kite"}]},
    "/runs/{run}/entries": {
        "changes": [
            {"namespace": ["drinks"], "key": "tea", "value": cups, "layer": layer}
            for layer in ("long_term", "session")
            for cups in (1, None, 2)
        ]
    },
    "/runs/{run}/remember": {"messages": [{"role": "user", "content": "I own a kite."}], "wait": 60},
    "/claude-code/captures": {"memories": [{"folder": FOLDER, "file": "kites.md", "text": "Owns a kite"}]},
    "/codex/captures": {
        "steps": [{"thread": {"id": "t"}, "mark": 1, "kind": "message", "text": "I own a kite."}]
    },
    "/claude-code/deliveries": {"subject": ALICE},
}


@pytest.fixture
def gateway(monkeypatch):
    """Each fault in this list turns one answer into a 502, "before" or "after" the server has the request."""
    faults, send = [], httpx2.Client.send

    def through(client, request, **options):
        fault = faults.pop(0) if faults and wire.PREFIX in request.url.path else None
        answer = None if fault == "before" else send(client, request, **options)
        return httpx2.Response(502, text="<html>", request=request) if fault else answer

    monkeypatch.setattr(_remote, "_PAUSES", (0, 0))
    monkeypatch.setattr(httpx2.Client, "send", through)
    return faults


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("route", AGENTS, ids=lambda route: route.name)
def test_a_route_stores_the_same_as_with_no_fault(server, store, gateway, route):
    def logged(tenant, faults):
        desk = Desk(store, tenant=tenant)
        memory = remember(desk, "Likes tea")
        desk.apply_policy(APPROVE_ALL)
        with server.desk("agent", tenant=tenant) as agent:
            run = agent.run("t", subject=ALICE)
            if route.path.endswith("/continue"):
                run.end()
            records = {"memory": memory.id, "run": run.id, "output": "Tea it is."}
            given = arguments(route, records) | FULLER.get(route.path, {})
            typed = {n: wire.adapter(route.fields[n].annotation).validate_python(v) for n, v in given.items()}
            before = Counter(event.action for event in desk.log())
            gateway.extend(faults)
            agent._call(route.operation, **route.arguments(typed))
        return Counter(event.action for event in desk.log()) - before

    expected = logged("calm", [])
    assert expected
    assert (logged("stormy", ["before", "after"]), gateway) == (expected, [])


def test_a_repeated_read_that_gives_more_is_logged_again(desk):
    run = desk.run("t", subject=ALICE)
    with desk.run(subject=ALICE) as other:
        desk._call(writing.write, other.id, [EntryChange(["drinks"], "tea", "Likes tea")])

    def get():
        return [
            each.value for each in desk._call(reading.get, run.id, ["drinks"], "tea", idempotency_key="k")
        ]

    assert get() == get() == []
    desk.approve(desk.inbox()[0].ref)
    assert get() == ["Likes tea"]
    assert [step.memories[0].how for step in desk.runs("t").steps] == ["pending", "returned"]


def test_a_gateway_that_stays_down_is_named(server, gateway):
    gateway += ["before"] * 3
    with pytest.raises(StorageError, match=r"502 Bad Gateway\. The server behind it is down"):
        server.desk("agent").run()
