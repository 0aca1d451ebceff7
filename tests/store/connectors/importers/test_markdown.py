from datetime import UTC, datetime

import pytest

from tests.store.connectors.samples import by_text, write, write_tree

NOTES = """---
title: Cafe
created: 2026-03-01
---
# Drinks

<!-- for people only -->
We open at nine.

```sh
# not a heading
- not a bullet
```

## Rules

Never:

- serve it cold
  - not even in June
* [ ] reuse a bag

To brew:
1. Boil.
2. Pour.

# Staff

1. Ada leads.
2. 陈伟 bakes.
"""


def test_each_bullet_and_section_is_a_memory_with_its_line(desk, tmp_path):
    desk.import_(write(tmp_path / "notes.md", NOTES))
    assert [(m.source.line, m.text, m.details["section"]) for m in desk.inbox()] == [
        (8, "We open at nine.\n\n```sh\n# not a heading\n- not a bullet\n```", "Drinks"),
        (19, "serve it cold\n- not even in June", "Drinks > Rules > Never:"),
        (21, "[ ] reuse a bag", "Drinks > Rules > Never:"),
        (23, "To brew:\n1. Boil.\n2. Pour.", "Drinks > Rules"),
        (29, "Ada leads.", "Staff"),
        (30, "陈伟 bakes.", "Staff"),
    ]
    assert {memory.created_at for memory in desk.list()} == {datetime(2026, 3, 1, tzinfo=UTC)}


@pytest.mark.parametrize(
    "saved", [NOTES.replace("\n", "\r\n").encode("utf-16"), NOTES.replace("\n", " \n").encode("utf-8-sig")]
)
def test_the_way_it_is_saved_makes_no_difference(desk, tmp_path, saved):
    desk.import_(write(tmp_path / "notes.md", NOTES))
    assert desk.import_(write(tmp_path / "notes.md", saved)).unchanged == 6


def test_a_line_put_in_above_adds_one_memory(desk, tmp_path):
    desk.import_(write(tmp_path / "a.md", "- One\n- Two\n"))
    report = desk.import_(write(tmp_path / "a.md", "- Six\n- One\n- Two\n"))
    assert (report.new, report.changed, report.unchanged) == (1, 0, 2)


def test_a_bullet_under_two_headings_is_one_memory_that_stays_as_it_is(desk, tmp_path):
    path = write(tmp_path / "a.md", "# A\n- Same\n# B\n- Same\n")
    assert [(report.new, report.changed) for report in (desk.import_(path), desk.import_(path))] == [
        (1, 0),
        (0, 0),
    ]


@pytest.mark.parametrize(("encoding", "end"), [("cp1252", "\r\n"), ("utf-16-le", "\r"), ("utf-32", "\n")])
def test_accents_are_read_in_any_encoding_and_with_any_line_end(desk, tmp_path, encoding, end):
    desk.import_(write_tree(tmp_path, {"a.md": f"- Zoë’s café{end}- Tea".encode(encoding)}))
    assert sorted(by_text(desk)) == ["Tea", "Zoë’s café"]


def test_a_vault_is_read_whole_but_for_its_hidden_folders(desk, tmp_path):
    tree = {
        ".obsidian/app.json": "{}",
        ".trash/old.md": "Old",
        "MEMORY.md": "Top",
        "projects/a/b.md": "Deep",
        "bad.md": b"Zo\xc3\xab at the caf\xe9.",
    }
    report = desk.import_(write_tree(tmp_path, tree))
    assert (report.format, sorted(by_text(desk)), report.failed) == ("markdown", ["Deep", "Top"], 1)


def test_a_folder_of_notes_is_not_taken_for_claude_codes(desk, tmp_path):
    assert desk.import_(write_tree(tmp_path / "notes", {"a.md": "- One\n- Two"})).new == 2
    topics = write_tree(tmp_path / "copy", {"a.md": "---\nname: a\ntype: user\n---\n- One\n- Two"})
    assert desk.import_(topics).format == "claude-code"


def test_a_repository_gives_its_instruction_and_state_files(desk, tmp_path):
    tree = {
        ".git/HEAD": "",
        "README.md": "Docs",
        "AGENTS.md": "Rule",
        ".claude/rules/a.md": "More",
        "agent-progress.txt": "Done",
    }
    (write_tree(tmp_path, tree) / "CLAUDE.md").symlink_to("AGENTS.md")
    assert desk.import_(tmp_path).new == 3
    assert {text: memory.source.live for text, memory in by_text(desk).items()} == {
        "Rule": True,
        "More": True,
        "Done": False,
    }


def test_a_file_of_too_many_lines_is_refused(desk, tmp_path):
    [problem] = desk.import_(write(tmp_path / "a.md", "- a\n" * 50_001)).problems
    assert ("50,000 lines" in problem.message, desk.list()) == (True, [])


@pytest.mark.parametrize(
    ("name", "read"), [("MEMORY.md", {"Use tabs", "x = 1"}), ("memory/a.py", {"Use tabs"})]
)
def test_a_repository_is_not_taken_for_claude_codes_memory_folder(desk, tmp_path, name, read):
    tree = {".git/HEAD": "", "CLAUDE.md": "- Use tabs\n", "README.md": "A shop.\n", name: "x = 1\n"}
    assert desk.import_(write_tree(tmp_path / "shop", tree)).format == "markdown"
    assert set(by_text(desk)) == read
