import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from tests.store.connectors import samples
from tests.store.connectors.samples import (
    ADA,
    AT,
    TEA,
    by_text,
    expected,
    lines,
    write,
    write_database,
    write_tree,
    write_zip,
)
from tests.support import everything

MARCH = datetime(2026, 3, 1, 9, tzinfo=UTC)


def item(prefix, key, value, **more):
    return {
        "prefix": prefix,
        "key": key,
        "value": json.dumps(value).encode(),
        "created_at": "2026-03-01 09:00:00",
    } | more


def event(memory_id, kind, text):
    return {"memory_id": memory_id, "event": kind, "new_memory": text, "updated_at": AT}


@pytest.fixture
def graph(tmp_path):
    store = [
        item("memories.ada", "1", {"text": TEA, "weight": 2}),
        item("users.bob.facts", "2", {"kind": "Memory", "content": {"content": "Bob cycles."}}),
        item("files", "/a.md", {"content": ["One", "Two"], "modified_at": AT}),
        item("files", "/a.png", {"content": "AAAA", "encoding": "base64"}),
        item("profiles", "3", {"city": "北京"}, expires_at="2026-03-02 09:00:00.1+00:00"),
        item("broken", "4", None) | {"value": b"{"},
    ]
    vectors = [{"prefix": "memories.ada", "key": key} for key in ("1", "gone")]
    return write_database(tmp_path / "store.db", store=store, store_vectors=vectors)


def test_langgraph_keeps_namespace_key_time_and_expiry(desk, graph):
    report = desk.import_(graph, approve=True)
    found = by_text(desk)
    assert {text: (memory.subject, memory.state) for text, memory in found.items()} == {
        TEA: (None, "active"),
        "Bob cycles.": ("bob", "active"),
        "One\nTwo": (None, "active"),
        '{"city": "北京"}': (None, "expired"),
    }
    assert found[TEA].details == {
        "namespace": "memories.ada",
        "key": "1",
        "field": "text",
        "rest": '{"weight": 2}',
    }
    assert (found[TEA].created_at, found[TEA].source.live) == (MARCH, True)
    assert [leftover.id for leftover in report.leftovers] == ["memories.ada gone"]
    assert [problem.message[:9] for problem in report.problems] == ["Record 6:"]
    assert any("--namespace" in remark for remark in report.remarks)
    assert list(graph.parent.iterdir()) == [graph]


def test_a_namespace_pattern_gives_the_subject(desk, graph):
    desk.import_(graph, namespace="memories.{subject}")
    assert {memory.text: memory.subject for memory in desk.list() if memory.subject} == {TEA: "ada"}
    with pytest.raises(InputError, match="Mark the subject's place"):
        desk.import_(graph, namespace="memories")


def test_a_database_in_use_is_read_with_its_newest_writes(desk, graph):
    with closing(sqlite3.connect(graph)) as writer:
        writer.execute("""UPDATE store SET value = '{"text": "Fresh."}' WHERE key = '1'""")
        writer.commit()
        desk.import_(graph)
    assert "Fresh." in by_text(desk)


def test_a_database_can_be_uploaded(desk, store, graph):
    assert import_path(Caller.person(store), File.upload("store.db", graph.read_bytes())).new == 4


def test_the_langgraph_sample(desk):
    folder, known = expected("langgraph")
    assert desk.import_(folder / "store.db").new == known["items"]
    found = {(memory.details["namespace"], memory.details["key"]): memory.text for memory in desk.list()}
    for one in known["some_items"]:
        text = found[".".join(one["namespace"]), one["key"]]
        assert text == one["value"].get("text", text)
    assert len({namespace for namespace, _ in found}) == known["namespaces"]
    assert known["deleted_text_must_not_be_imported"] not in everything(desk)


def test_mem0s_history_gives_earlier_versions_and_leftovers(desk, tmp_path):
    history = [
        event("1", "ADD", "Ada prefers cocoa."),
        event("1", "UPDATE", TEA),
        event("2", "ADD", "Gin."),
        event("2", "DELETE", None),
    ]
    write_database(tmp_path / "history.db", history=history)
    report = desk.import_(write(tmp_path / "all.json", samples.MEM0), approve=True)
    [memory] = desk.list()
    assert (memory.subject, memory.run, desk.runs("s-1").agent, memory.details["id"]) == (
        ADA,
        "s-1",
        "cafe",
        "1",
    )
    versions = [(version.text, version.decision) for version in desk.show(memory.id).versions]
    assert versions == [("Ada prefers cocoa.", "replaced"), (TEA, "approved")]
    assert ([leftover.id for leftover in report.leftovers], "Gin." in everything(desk)) == (["2"], False)


def test_a_memory_deleted_since_its_import_is_pointed_out(desk, tmp_path):
    desk.import_(write(tmp_path / "all.json", samples.MEM0))
    write_database(tmp_path / "history.db", history=[event("1", "ADD", TEA), event("1", "DELETE", None)])
    assert [leftover.memory_id for leftover in desk.import_(tmp_path).leftovers] == [desk.list()[0].id]


def test_a_record_with_a_lasting_id_is_known_under_any_file_name(desk, tmp_path):
    desk.import_(write(tmp_path / "monday.json", samples.MEM0))
    assert (
        desk.import_(write(tmp_path / "friday.json", samples.MEM0["results"] * 2), format="mem0").unchanged
        == 2
    )


def test_an_export_of_mem0s_default_size_is_doubted(desk, tmp_path):
    export = {"results": [{"id": number, "memory": f"Fact {number}"} for number in range(20)]}
    assert "top_k" in desk.import_(write(tmp_path / "all.json", export), dry_run=True).remarks[0]


@pytest.mark.parametrize("name", [".", "get_all.json", "history.db"])
def test_the_mem0_sample(desk, name):
    folder, known = expected("mem0")
    assert desk.import_(folder / name).deleted == known["history_events"]["DELETE"]
    assert sorted(by_text(desk)) == known["files"]["get_all.json"]["texts"]
    assert sum(memory.version - 1 for memory in desk.list()) == known["history_events"]["UPDATE"]
    assert sum(bool(memory.run) for memory in desk.list()) == (0 if name == "history.db" else 5)
    assert known["deleted_text_still_in_history"] not in everything(desk)


def test_openmemorys_zip_gives_the_readable_user_and_leaves_the_deleted(desk, tmp_path):
    archive = write_zip(tmp_path / "export.zip", {"memories.json": json.dumps(samples.OPENMEMORY)})
    assert [leftover.id for leftover in desk.import_(archive).leftovers] == ["2"]
    [memory] = desk.list()
    assert (memory.text, memory.subject, memory.created_at) == (TEA, ADA, MARCH)
    assert memory.details == {"id": "1", "state": "paused", "app": "cafe", "categories": '["food"]'}


def test_openmemorys_lines_name_no_user(desk, tmp_path):
    packed = gzip.compress(lines({"id": "1", "content": TEA, "state": "active", "app": "cafe"}).encode())
    report = desk.import_(write(tmp_path / "memories.jsonl.gz", packed))
    assert (report.format, report.new, len(report.remarks)) == ("openmemory", 1, 1)


def test_the_mcp_graph_gives_a_memory_for_each_observation_and_relation(desk, tmp_path):
    desk.import_(write(tmp_path / "memory.jsonl", lines(*samples.MCP).strip()))
    found = {text: (memory.subject, memory.source.line, memory.run) for text, memory in by_text(desk).items()}
    assert found == {TEA: ("Ada", 1, None), "Ada visits Cafe": (None, 2, None)}


def test_an_mcp_record_of_no_known_kind_is_reported(desk, tmp_path):
    broken = {"type": "relation", "from": "Ada", "to": "Cafe"}
    report = desk.import_(write(tmp_path / "memory.jsonl", lines(*samples.MCP, broken)))
    assert (report.new, [problem.line for problem in report.problems]) == (2, [3])


def test_the_mcp_sample(desk):
    folder, known = expected("mcp-server-memory")
    assert desk.import_(folder / "memory.jsonl").new == known["observations"] + known["relations"]
    assert set(known["texts"]) <= set(by_text(desk))


def test_agentmemory_keeps_a_line_of_versions_as_one_memory(desk, tmp_path):
    first = samples.AGENTMEMORY | {"memories": [samples.AGENTMEMORY["memories"][0] | {"isLatest": True}]}
    desk.import_(write(tmp_path / "monday.json", first))
    report = desk.import_(write(tmp_path / "friday.json", samples.AGENTMEMORY))
    assert (report.new, report.changed, [leftover.id for leftover in report.leftovers]) == (0, 1, ["3"])
    assert {text: (m.version, m.run) for text, m in by_text(desk).items()} == {
        TEA: (2, "s-1"),
        "Brewing\nBoil\nPour": (1, None),
    }
    assert [step.text for step in desk.runs("s-1").steps] == ["Listed the menu"]


def test_the_agentmemory_samples(desk):
    folder, known = expected("agentmemory")
    desk.import_(folder / "export.json")
    assert desk.import_(folder / "standalone.json").unchanged == known["memories"]
    assert (sorted(by_text(desk)), desk.runs()) == (sorted(known["texts"]), [])


def test_agentcore_takes_actor_and_session_from_the_namespace(desk, tmp_path):
    desk.import_(write(tmp_path / "pages.json", [samples.AGENTCORE, samples.AGENTCORE]))
    [memory] = desk.list()
    assert (memory.subject, memory.run, memory.created_at) == (ADA, "s-1", MARCH)
    assert (desk.runs("s-1").subject, memory.details["metadata"]) == (ADA, '{"shop": "north"}')


def test_agenrs_export_and_database_agree_and_its_subject_is_a_topic(desk, tmp_path):
    desk.import_(write(tmp_path / "export.json", samples.AGENR))
    report = desk.import_(write_database(tmp_path / "knowledge.db", entries=samples.AGENR).parent)
    [memory] = desk.list()
    assert (report.format, report.unchanged, report.deleted) == ("agenr", 1, 1)
    assert (memory.subject, memory.details["topic"], memory.scope) == (None, "drinks", {"project": "cafe"})
    assert (memory.evidence, memory.kind) == ("Said so.", "preference")


def test_engrams_export_and_database_agree(desk, tmp_path):
    export = samples.ENGRAM
    desk.import_(write(tmp_path / "export.json", export))
    tables = {
        "sessions": export["sessions"],
        "observations": export["observations"],
        "user_prompts": export["prompts"],
    }
    report = desk.import_(write_database(tmp_path / "engram.db", **tables))
    [memory] = desk.list()
    assert (report.format, report.unchanged, report.deleted, report.steps) == ("engram", 1, 1, 0)
    assert (memory.run, memory.created_at, memory.details["title"]) == ("s-1", MARCH, "Drinks")
    assert [step.text for step in desk.runs("s-1").steps] == ["Remember my order."]


@pytest.mark.parametrize("given", [".", "app/shop", f"app/shop/users/{ADA}"])
def test_everos_reads_profiles_and_hidden_daily_files(desk, tmp_path, given):
    episode = "<!-- entry:e1 -->\n### Subject\nVisit\n### Content\nAda came in.\n"
    episode += "<!-- /entry:e1 -->\n<!-- entry:e2 -->\n"
    tree = {
        "user.md": f"---\nuser_id: {ADA}\n---\nA regular.\n",
        ".atomic_facts/atomic_fact-2026-03-01.md": samples.EVEROS,
        "episodes/episode-2026-03-01.md": episode,
    }
    write_tree(tmp_path / "app/shop/users" / ADA, tree)
    report = desk.import_(tmp_path / given)
    found = by_text(desk)
    assert (report.format, report.projects, [problem.line for problem in report.problems]) == (
        "everos",
        ["shop"],
        [7],
    )
    assert {text: memory.subject for text, memory in found.items()} == dict.fromkeys(
        ["A regular.", TEA, "Ada came in."], ADA
    )
    assert (found[TEA].run, found[TEA].created_at, found[TEA].source.line) == ("s-1", MARCH, 4)


def test_an_everos_agents_case_is_about_nobody(desk, tmp_path):
    case = (
        "<!-- entry:c1 -->\n**owner_id**: bot\n### TaskIntent\nBrew\n### Approach\nBoil\n<!-- /entry:c1 -->"
    )
    desk.import_(
        write_tree(tmp_path, {"default_app/default_project/agents/bot/.cases/agent_case-1.md": case})
    )
    [memory] = desk.list()
    assert (memory.text, memory.subject, memory.scope) == (
        "### TaskIntent\nBrew\n### Approach\nBoil",
        None,
        {},
    )
