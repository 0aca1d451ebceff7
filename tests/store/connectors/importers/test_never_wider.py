"""An import keeps its source's subject, scope and deleted state, or says that it cannot."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
import yaml

from tests.store.connectors import samples
from tests.store.connectors.samples import ADA, AT, TEA, by_text, lines, write, write_database, write_tree

MARCH = datetime(2026, 3, 1, 9, tzinfo=UTC)


def mem0(**fields):
    return {"results": [{"id": "1", "memory": TEA, **fields}]}


def test_mem0s_node_library_names_its_fields_otherwise(desk, tmp_path):
    desk.import_(write(tmp_path / "a.json", mem0(userId=ADA, runId="visit-4", createdAt=AT)))
    [memory] = desk.list()
    assert (memory.scope, memory.run, memory.created_at) == ({"user": ADA}, "visit-4", MARCH)


@pytest.mark.parametrize(
    ("saved", "scope"),
    [
        (mem0(agent_id="barista"), {"agent": "barista"}),
        (mem0(metadata={"userId": ADA}), {"user": ADA}),
        ([{"text": TEA, "Project": "cafe", "deleted": False, "status": "Active"}], {"project": "cafe"}),
    ],
)
def test_a_sources_scope_is_kept(desk, tmp_path, saved, scope):
    desk.import_(write(tmp_path / "a.json", saved), approve=True)
    assert [(memory.state, memory.scope) for memory in desk.list()] == [("active", scope)]


@pytest.mark.parametrize(
    ("saved", "cause", "with_subject"),
    [
        ([{"text": TEA, "customer_id": "c-7"}], "'customer_id'", "active"),
        ([{"text": TEA, "metadata": {"user_id": "c-7"}}], "'metadata.user_id'", "active"),
        (mem0(run_id="visit-4"), "no user or agent", "active"),
        ([{"text": TEA, "status": "draft"}], "'draft'", "pending"),
        ([{"text": TEA, "is_active": False}], "'inactive'", "pending"),
        (samples.OPENMEMORY, "'paused'", "pending"),
    ],
)
def test_what_cannot_be_placed_is_said_and_not_approved(desk, tmp_path, saved, cause, with_subject):
    path = write(tmp_path / "a.json", saved)
    for _ in range(2):
        report = desk.import_(path, approve=True)
        assert [memory.state for memory in desk.list()] == ["pending"]
        assert any(cause in remark and "not approved" in remark for remark in report.remarks)
    desk.import_(path, approve=True, subject=ADA)
    assert len(desk.list(state=with_subject)) == 1


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.csv", f"text,Deleted\n{TEA},TRUE\n"),
        ("a.json", [{"id": 1, "text": None, "deletedAt": AT}]),
        ("a.json", [{"text": TEA, "state": "Deleted"}]),
        ("a.json", mem0(user_id=ADA, is_deleted=1)),
    ],
)
def test_a_record_that_is_marked_deleted_is_a_leftover(desk, tmp_path, name, saved):
    report = desk.import_(write(tmp_path / name, saved), approve=True)
    assert (report.deleted, report.problems, report.remarks, desk.list()) == (1, [], [], [])


@pytest.mark.parametrize(
    ("pages", "is_part"),
    [
        ([mem0(user_id=ADA) | {"next": "page-2"}], True),
        ([mem0(user_id=ADA) | {"next": None, "previous": "page-1"}], True),
        ([samples.AGENTCORE | {"nextToken": "t"}], True),
        ([samples.AGENTCORE | {"nextToken": "t"}, samples.AGENTCORE], False),
    ],
)
def test_a_page_without_the_others_is_said_to_be_one(desk, tmp_path, pages, is_part):
    report = desk.import_(write(tmp_path / "a.json", lines(*pages)))
    assert (report.new, any("paged export" in remark for remark in report.remarks)) == (1, is_part)


def test_one_text_of_two_projects_is_a_memory_of_each(desk, tmp_path):
    path = write(tmp_path / "a.csv", f"text,project\n{TEA},cafe\n{TEA},bar\n")
    assert (desk.import_(path).new, desk.import_(path).unchanged) == (2, 2)
    assert sorted(memory.scope["project"] for memory in desk.list()) == ["bar", "cafe"]


def test_an_mcp_file_may_start_with_a_comment(desk, tmp_path):
    report = desk.import_(write(tmp_path / "memory.jsonl", "// mine\n# and more\n" + lines(*samples.MCP)))
    assert (report.format, report.new, report.problems) == ("mcp-memory", 2, [])


def test_nan_is_an_empty_cell(desk, tmp_path):
    desk.import_(write(tmp_path / "a.jsonl", '{"text": "Tea.", "confidence": NaN, "run": NaN}\n'))
    assert [(memory.confidence, memory.run) for memory in desk.list()] == [(None, None)]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize(
    ("others", "month"),
    [(["3/14/2026"], 3), (["14/3/26 9:00"], 4), (["3/14/2026", "14/3/2026"], None), (["5/5/2026"], None)],
)
def test_a_columns_other_dates_settle_the_order_of_day_and_month(desk, tmp_path, name, others, month):
    rows = [{"text": f"Of {date}", "date": date} for date in ("3/4/2026", *others)]
    table = "text,date\n" + "".join(f"{row['text']},{row['date']}\n" for row in rows)
    report = desk.import_(write(tmp_path / name, table if name == "a.csv" else rows))
    found = by_text(desk).get("Of 3/4/2026")
    assert (found and found.created_at.month, report.failed) == (month, month is None)


def test_agenrs_durables_with_their_user_and_their_validity(desk, tmp_path):
    row = samples.AGENR[0] | {"user_id": ADA, "valid_to": None, "superseded_by": None}
    ended = row | {"id": "2", "content": "Ada is on a diet.", "valid_to": AT}
    path = write_database(tmp_path / "knowledge.db", durables=[row, ended], episodes=[{"id": 1}])
    with closing(sqlite3.connect(path)) as database, database:  # as libSQL leaves it
        database.create_function("libsql_vector_idx", 1, str, deterministic=True)
        database.execute("CREATE INDEX near ON durables (libsql_vector_idx(content))")
    report = desk.import_(path, approve=True)
    assert {text: (m.subject, m.state, m.source.live) for text, m in by_text(desk).items()} == {
        TEA: (ADA, "active", True),
        ended["content"]: (ADA, "expired", True),
    }
    assert any("episodes were left out" in remark for remark in report.remarks)


def test_everos_profiles_skills_and_deprecated_entries(desk, tmp_path):
    profile = {
        "explicit_info": [{"category": "Diet", "description": "Avoids nuts.", "evidence": "Said so."}],
        "implicit_traits": [{"trait": "Punctual", "description": "Comes early."}, "Likes quiet."],
    }
    front = yaml.safe_dump(profile | {"user_id": "ada"})
    deprecated = samples.EVEROS.replace("---\n", "---\ndeprecated_entries:\n  af_1: ep_9\n", 1)
    tree = {
        "app/cafe/users/ada/user.md": f"---\n{front}---\nA regular.",
        "app/cafe/users/ada/.atomic_facts/a.md": deprecated,
        "app/cafe/agents/barista/skills/skill_brew/SKILL.md": "---\ntype: agent_skill\n---\nBoil.",
    }
    report = desk.import_(write_tree(tmp_path, tree))
    found, own = by_text(desk), {"user": "ada", "project": "cafe"}
    assert {text: memory.scope for text, memory in found.items()} == {
        **dict.fromkeys(["A regular.", "Avoids nuts.", "Comes early.", "Likes quiet."], own),
        "Boil.": {"project": "cafe"},
    }
    assert (found["Avoids nuts."].evidence, found["Boil."].kind) == ("Said so.", "procedure")
    assert any("its agent barista" in remark for remark in report.remarks)
    assert [(leftover.id, leftover.reason) for leftover in report.leftovers] == [("af_1", "deprecated")]
