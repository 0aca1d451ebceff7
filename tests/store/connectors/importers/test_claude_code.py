import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.support import ALICE, everything, recalled, remember, shared, write_jsonl

THERE = "/home/ada/.claude/projects/-work-heron/memory"
TABS = """---
name: tabs
description: How to indent
metadata:
  type: feedback
  originSessionId: writer
  modified: 2026-05-01T08:00:00.000Z
---
Indent with tabs.
"""
FILES = {
    "tabs.md": TABS,
    "ports.md": "---\nname: Ports: which\ntype: project\noriginSessionId: gone\n---\n"
    "Staging is on port 8443.\n",
    "plain.md": "# Plain\n\nThe cache is cleared nightly.\n",
    "MEMORY.md": "# Index\n\n- [Tabs](tabs.md) — indentation, [ports](ports.md)\n- Never deploy on Fridays\n",
}


def line(kind, content, **more):
    common = {"sessionId": "s", "cwd": "/work/heron", "timestamp": "2026-05-01T08:00:00Z"}
    return common | {"type": kind, "message": {"content": content}} | more


def call(tool, name, result="", failed=False, **given):
    use = {"type": "tool_use", "id": name, "name": tool, "input": {"file_path": f"{THERE}/{name}", **given}}
    outcome = {"type": "tool_result", "tool_use_id": name, "content": result, "is_error": failed}
    return line("assistant", [use]), line("user", [outcome])


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def project(tmp_path):
    project = write_files(tmp_path / ".claude/projects/-work-heron/memory", FILES).parent
    write_jsonl(
        project / "writer.jsonl",
        line("user", "Use tabs from now on."),
        *call("Write", "tabs.md", content=TABS),
        *call("Write", "plain.md", failed=True, content=FILES["plain.md"]),
        line("assistant", [{"type": "text", "text": "Noted."}]),
    )
    index = {"type": "instructions", "files": [{"path": f"{THERE}/MEMORY.md", "content": FILES["MEMORY.md"]}]}
    write_jsonl(
        project / "reader.jsonl",
        line("attachment", None, attachment=index),
        line("user", "Injected context", isMeta=True),
        line("user", "Format this file."),
        *call("Read", "tabs.md", TABS),
        line("assistant", [{"type": "tool_use", "id": "b", "name": "Bash", "input": {"command": "fmt"}}]),
        line("assistant", [{"type": "text", "text": "Reformatted with tabs."}]),
    )
    return project


def by_file(desk):
    return {memory.source.path.rpartition("/")[2]: memory for memory in desk.list()}


@pytest.mark.parametrize(
    ("given", "runs"), [("../../..", 3), ("../..", 3), ("..", 3), (".", 3), ("memory", 2)]
)
def test_a_home_a_project_and_a_bare_folder_give_the_same_memories(desk, project, given, runs):
    report = desk.import_(project / given)
    assert (report.format, report.runs, report.problems) == ("claude-code", runs, [])
    assert {name: (memory.text, memory.state) for name, memory in by_file(desk).items()} == {
        "tabs.md": ("Indent with tabs.", "pending"),
        "ports.md": ("Staging is on port 8443.", "pending"),
        "plain.md": ("# Plain\n\nThe cache is cleared nightly.", "pending"),
        "MEMORY.md": ("Never deploy on Fridays", "pending"),
    }


def test_front_matter_is_kept_whether_nested_flat_or_broken(desk, project):
    desk.import_(project)
    found = by_file(desk)
    assert found["tabs.md"].details.items() >= {"title": "tabs", "type": "feedback"}.items()
    assert found["tabs.md"].created_at == datetime(2026, 5, 1, 8, tzinfo=UTC)
    assert found["ports.md"].details.items() >= {"title": "Ports: which", "type": "project"}.items()
    assert found["MEMORY.md"].source.line == 4


def test_a_transcript_becomes_a_run_of_what_was_typed_done_and_said(desk, project):
    desk.import_(project)
    assert [(step.kind, step.text) for step in desk.runs("reader").steps] == [
        ("recall", None),
        ("message", "Format this file."),
        ("recall", None),
        ("tool_call", "fmt"),
        ("output", "Reformatted with tabs."),
    ]


def test_why_names_what_was_read_and_loaded_and_who_wrote_it(desk, project):
    desk.import_(project)
    first, *others = desk.why("reader").memories
    assert (first.text, first.run) == ("Indent with tabs.", "writer")
    assert [evidence.kind for evidence in first.evidence][:2] == ["loaded", "read"]
    assert {memory.text for memory in others} == {"Staging is on port 8443.", "Never deploy on Fridays"}


def test_a_failed_write_is_no_origin_and_a_lost_transcript_is_normal(desk, project):
    desk.import_(project)
    assert (by_file(desk)["plain.md"].run, by_file(desk)["ports.md"].run) == (None, "gone")
    assert (desk.runs("gone").has_transcript, desk.runs("writer").has_transcript) == (False, True)


def test_a_transcript_that_turns_up_later_joins_its_run(desk, project):
    desk.import_(project / "memory")
    report = desk.import_(project)
    assert (report.new, report.changed, report.runs) == (0, 0, 1)
    assert desk.runs("writer").has_transcript
    assert [memory.text for memory in desk.runs("writer").wrote] == ["Indent with tabs."]


def test_importing_again_changes_nothing_here_or_there(desk, project):
    def files():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    there = files()
    desk.import_(project)
    here = desk.checkpoint()
    assert desk.import_(project).unchanged == 4
    assert (desk.checkpoint(), files()) == (here, there)


def test_a_changed_file_is_a_new_version_and_a_longer_transcript_adds_steps(desk, project):
    desk.import_(project)
    write_files(project / "memory", {"tabs.md": TABS.replace("with tabs", "with spaces")})
    with (project / "writer.jsonl").open("a") as file:
        file.write(json.dumps(line("user", "Spaces after all.")) + '\n{"type": "assis')
    report = desk.import_(project)
    assert (report.new, report.changed, report.steps, report.problems) == (0, 1, 1, [])
    assert (by_file(desk)["tabs.md"].version, desk.why("reader").memories[0].version) == (2, 1)


def test_bad_files_and_lines_are_reported_and_the_rest_imports(desk, project):
    (project / "memory/damaged.md").write_bytes(b"Zo\xc3\xab at the caf\xe9.")
    (project / "writer.jsonl").write_text("{broken\n" + (project / "writer.jsonl").read_text())
    report = desk.import_(project)
    assert [(problem.path, problem.line) for problem in report.problems] == [
        (str(project / "memory/damaged.md"), None),
        (str(project / "writer.jsonl"), 1),
    ]
    assert (report.new, desk.why("writer").output.text) == (4, "Noted.")


@pytest.mark.parametrize(("encoding", "end"), [("cp1252", "\r\n"), ("utf-16-le", "\r")])
def test_a_topic_is_read_in_any_encoding_and_with_any_line_end(desk, project, encoding, end):
    lines = ["---", "type: user", "---", "Likes Zoë’s café.", "Not on Mondays."]
    (project / "memory/cafe.md").write_bytes(end.join(lines).encode(encoding))
    assert desk.import_(project).problems == []
    assert by_file(desk)["cafe.md"].text == "Likes Zoë’s café.\nNot on Mondays."


def test_files_saved_on_windows_read_the_same(desk, project):
    desk.import_(project)
    for name, text in FILES.items():
        (project / "memory" / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert desk.import_(project).unchanged == 4


def test_a_memory_is_live_at_source_while_its_file_is_there(desk, project):
    desk.import_(project)
    (project / "memory/plain.md").unlink()
    assert (by_file(desk)["tabs.md"].source.live, by_file(desk)["plain.md"].source.live) == (True, False)


def test_one_project_is_recalled_anywhere(desk, project):
    assert desk.import_(project, approve=True).projects == []
    assert recalled(desk, "staging") == ["Staging is on port 8443."]


def test_several_projects_are_kept_apart(desk, project):
    write_files(project.parent / "-work-wren/memory", {"ports.md": "Staging is on port 9000."})
    assert desk.import_(project.parent, approve=True).projects == ["-work-wren", "/work/heron"]
    assert recalled(desk, "staging") == []
    assert recalled(desk, "staging", project="/work/heron") == ["Staging is on port 8443."]


@pytest.mark.parametrize(("name", "words"), [("tabs.md", "Indent with"), ("MEMORY.md", "Fridays")])
def test_an_erased_memory_does_not_come_back(desk, project, name, words):
    desk.import_(project)
    desk.erase(memory=by_file(desk)[name].id, decisions={"all": "erase"})
    assert desk.import_(project).suppressed >= 1
    assert words not in everything(desk)


def test_an_erased_subject_does_not_come_back_nor_do_their_runs(desk, project):
    desk.import_(project, subject=ALICE)
    desk.erase(subject=ALICE)
    before = desk.checkpoint()
    for subject in (ALICE, None):
        assert desk.import_(project, subject=subject).suppressed == 4
    assert desk.checkpoint() == before


def sample(name):
    expected = json.loads(shared("samples/claude-code/expected.json").read_text())
    return shared(f"samples/claude-code/{name}"), expected.get(name)


def test_a_real_memory_folder(desk):
    path, expected = sample("real-memory")
    assert not desk.import_(path).problems
    topics = [memory for memory in desk.list() if not memory.source.path.endswith("MEMORY.md")]
    assert (len(topics), len(desk.list())) == (expected["topic_files"], expected["topic_files"] + 3)
    assert Counter(memory.details["type"] for memory in topics) == expected["types"]
    assert expected["a_name"] in {memory.details["title"] for memory in topics}


def test_the_sample_home(desk):
    path, expected = sample("invented-home")
    desk.import_(path)
    found = by_file(desk)
    assert len(found) == expected["topic_files"]
    assert sum(run.has_transcript for run in desk.runs()) == expected["sessions"]
    assert found["use-pnpm.md"].run == expected["use-pnpm.md"]["written_by"]
    readers = {output.run for output in desk.impact(found["use-pnpm.md"].id).outputs}
    assert readers == set(expected["use-pnpm.md"]["read_by"])
    assert (found["release-day.md"].run, found["debugging.md"].run) == (
        expected["release-day.md"]["origin"],
        None,
    )


def test_every_kind_of_transcript_line_is_understood_or_passed_over(desk):
    report = desk.import_(sample("record-catalogue.jsonl")[0])
    assert (report.format, report.runs, report.problems) == ("claude-code", 1, [])
    assert {"message", "output"} <= {step.kind for step in desk.runs("record-catalogue").steps}


def test_a_subagent_is_a_child_of_its_session(desk):
    desk.import_(sample("subagent")[0])
    [child] = desk.runs("0a1b2c3d-4e5f-4061-8071-2a3b4c5d6e7f").children
    assert child.agent.startswith("claude-code/")


def test_a_lone_transcript_is_recognised_whatever_the_case_of_its_name(desk, project):
    assert desk.import_((project / "writer.jsonl").rename(project / "W.JSONL")).format == "claude-code"


def test_reading_a_copy_that_we_delivered_is_a_sighting_of_its_memory(desk, project):
    memory = remember(desk, "Tests run on Mondays.")
    desk.edit(memory.id, "Tests run daily.")
    read = call("Read", f"memdesk-{memory.id}.md", "Tests run on Mondays.")
    write_jsonl(project / "later.jsonl", *read, line("assistant", "On Monday."))
    desk.import_(project)
    assert [(seen.ref, seen.evidence[0].exact) for seen in desk.why("later").memories] == [(memory.ref, True)]
