import json

import pytest
from langgraph.store.sqlite import SqliteStore

from tests import real_mem0
from tests.store.connectors import samples
from tests.store.connectors.samples import ADA, TEA, by_text, write
from tests.store.connectors.sync.test_sync import outcomes, ref

SPACE = ("users", "ada")


@pytest.fixture
def graph(desk, tmp_path):
    with SqliteStore.from_conn_string(str(tmp_path / "store.db")) as store:
        store.setup()
        store.put(SPACE, "1", {"kind": "Memory", "content": {"content": TEA}}, ttl=60)
        store.put(SPACE, "2", {"text": "Ada is fond of strong gin."})
        store.put(SPACE, "3", {"city": "Leeds"})
        desk.import_(tmp_path / "store.db")
        yield store


@pytest.mark.parametrize("own_store", [False, True])
def test_decisions_reach_a_langgraph_store(desk, graph, own_store):
    edited = desk.edit(ref(desk, TEA), "Ada prefers cocoa.", approve=True)
    rejected = desk.reject(ref(desk, "Ada is fond of strong gin."))
    desk.edit(ref(desk, '{"city": "Leeds"}'), '{"city": "York"}', approve=True)
    assert all(memory.source.live for memory in desk.list())
    assert len(outcomes(desk, dry_run=True)) == len(graph.search(SPACE)) == 3
    assert len(outcomes(desk, client=graph if own_store else None)) == 3
    assert {item.key: item.value for item in graph.search(SPACE)} == {
        "1": {"kind": "Memory", "content": {"content": "Ada prefers cocoa."}},
        "3": {"city": "York"},
    }
    assert graph.conn.execute("SELECT round(ttl_minutes) FROM store WHERE key = '1'").fetchone() == (60,)
    assert (desk.show(edited.id).source.live, desk.show(rejected.id).source.live) == (True, False)
    assert (outcomes(desk), desk.inbox()) == ([], [])


def test_an_erasure_reaches_a_langgraph_store_and_its_bytes(desk, graph, tmp_path):
    assert desk.erase(subject="ada").copies["remaining"] == [str(tmp_path / "store.db")]
    assert (outcomes(desk), graph.search(SPACE)) == ([("erased", "removed")] * 3, [])
    assert b"strong gin" not in (tmp_path / "store.db").read_bytes()


def test_an_edit_that_is_no_json_cannot_replace_an_object(desk, graph):
    desk.edit(ref(desk, '{"city": "Leeds"}'), "York", approve=True)
    assert (outcomes(desk), graph.get(SPACE, "3").value) == ([("edited", "failed")], {"city": "Leeds"})


def test_mem0_without_its_configuration_says_so(desk, tmp_path):
    desk.import_(write(tmp_path / "all.json", samples.MEM0))
    desk.reject(ref(desk, TEA))
    [report] = desk.sync()
    assert (report.ok, "--mem0-config" in report.written[0].problem) == (False, True)


def test_a_receipt_lists_the_history_beside_a_mem0_export(desk, tmp_path):
    history = samples.write_database(
        tmp_path / "history.db", history=[{"memory_id": "1", "event": "ADD", "new_memory": TEA}]
    )
    desk.import_(write(tmp_path / "all.json", samples.MEM0))
    assert str(history) in desk.erase(subject=ADA).copies["remaining"]


class Lengths:
    """An embedder that needs no model."""

    def embed(self, text, *_):
        return [float(len(text)), 1.0]


@pytest.fixture
def open_mem0(request, tmp_path, monkeypatch):
    """Opens a store by name."""
    mem0 = real_mem0.library(request, tmp_path, monkeypatch)
    return lambda name: real_mem0.opened(mem0, tmp_path / name, Lengths())


class LikeMem0:
    """The calls of mem0 that the next test needs, for where the library is not installed."""

    def __init__(self, events):
        self._texts, self._events = {}, events

    def add(self, text, **_):
        self._texts["1"] = text
        self._events.append({"memory_id": "1", "event": "ADD"})
        return {"results": [{"id": "1"}]}

    def get(self, own_id):
        return {"id": own_id, "memory": self._texts[own_id]} if own_id in self._texts else None

    def delete(self, own_id):
        del self._texts[own_id]
        self._events.append({"memory_id": own_id, "event": "DELETE"})

    def history(self, own_id):
        return [event for event in self._events if event["memory_id"] == own_id]


@pytest.mark.parametrize("library", [pytest.param("real", marks=pytest.mark.mem0), "imitated"])
@pytest.mark.parametrize("cause", ["erased", "rejected"])
def test_the_wrong_mem0_store_settles_nothing(request, desk, tmp_path, library, cause):
    if library == "real":
        right, wrong = map(request.getfixturevalue("open_mem0"), ("right", "wrong"))
    else:
        right, wrong = LikeMem0(events := []), LikeMem0(events)
    own_id = right.add(TEA, user_id=ADA, infer=False)["results"][0]["id"]
    export = {"results": [right.get(own_id)]}
    desk.import_(path := write(tmp_path / "exports/all.json", export))
    desk.erase(memory=ref(desk, TEA)) if cause == "erased" else desk.reject(ref(desk, TEA))
    [report] = desk.sync(client=wrong)
    assert (report.ok, "nor a record of deleting it" in report.written[0].problem) == (False, True)

    write(path, {"results": [{"id": "2", "memory": "An export may leave memories out."}]})
    assert outcomes(desk, client=right) == []
    write(path, export)
    assert (outcomes(desk, client=right), right.get(own_id)) == ([(cause, "removed")], None)
    assert outcomes(desk, client=right) == []


@pytest.mark.mem0
def test_decisions_reach_mem0(desk, tmp_path, open_mem0):
    memory = open_mem0("vectors")

    def there():
        return memory.get_all(filters={"user_id": ADA})

    ids = {
        text: memory.add(text, user_id=ADA, infer=False)["results"][0]["id"]
        for text in (TEA, "Gin.", "Rum.", "Ale.")
    }
    desk.import_(write(tmp_path / "all.json", there()))
    desk.edit(ref(desk, TEA), "Cocoa.", approve=True)
    desk.reject(ref(desk, "Gin."))
    desk.erase(memory=ref(desk, "Rum."))
    desk.reject(ref(desk, "Ale."))
    memory.update(ids["Ale."], "Stout.")
    assert sorted(outcomes(desk, client=memory)) == [
        ("edited", "rewritten"),
        ("erased", "removed"),
        ("rejected", "conflict"),
        ("rejected", "removed"),
    ]
    assert sorted(found["memory"] for found in there()["results"]) == ["Cocoa.", "Stout."]
    write(tmp_path / "all.json", there())
    assert (outcomes(desk, client=memory), by_text(desk)["Cocoa."].pending_version) == ([], None)


@pytest.mark.usefixtures("open_mem0")
def test_decisions_reach_the_hosted_client(desk, tmp_path):
    httpx, mem0 = map(pytest.importorskip, ("httpx", "mem0"))
    texts = {"1": TEA, "2": "Gin."}

    def respond(request):
        _, kind, own_id, *rest = [*request.url.path.strip("/").split("/"), None]
        if kind == "ping":
            return httpx.Response(200, json={"org_id": "o", "project_id": "p"})
        if "history" in rest:
            return httpx.Response(200, json=[{"event": "ADD" if own_id in texts else "DELETE"}])
        if own_id not in texts:
            return httpx.Response(404, json={"detail": "Memory not found"})
        if request.method == "PUT":
            texts[own_id] = json.loads(request.content)["text"]
        text = texts.pop(own_id) if request.method == "DELETE" else texts[own_id]
        return httpx.Response(200, json={"id": own_id, "memory": text, "user_id": ADA})

    hosted = mem0.MemoryClient(
        "none", "http://mem0.example", httpx.Client(transport=httpx.MockTransport(respond))
    )
    desk.import_(write(tmp_path / "all.json", {"results": [hosted.get(own_id) for own_id in texts]}))
    desk.edit(ref(desk, TEA), "Cocoa.", approve=True)
    desk.reject(ref(desk, "Gin."))
    assert sorted(outcomes(desk, client=hosted)) == [("edited", "rewritten"), ("rejected", "removed")]
    assert (texts, outcomes(desk, client=hosted)) == ({"1": "Cocoa."}, [])
