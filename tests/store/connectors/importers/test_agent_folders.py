"""Hermes, OpenClaw, Cline and a Claude home: each is told from the others, and read by its own rules."""

from datetime import UTC, datetime

import portalocker
import pytest

from memdesk_store.connectors.sync import hermes_file
from tests.store.connectors.samples import by_text, write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files, outcomes, ref

NOTES = "The kiln is called Ember.\n§\nGlazes:\n- tenmoku\n\nSee § 4.\n§\nClay comes on Mondays."
HERMES = {"memories/MEMORY.md": NOTES, "memories/USER.md": "Throws left-handed.", "SOUL.md": "Be kind."}
OPENCLAW = {
    "SOUL.md": "# Soul\n\n- Be kind.\n- Be quick.\n",
    "MEMORY.md": "- The kiln is called Ember.\n",
    "memory/2026-03-01-firing.md": "- Fired the mugs.\n",
    "report.md": "- No memory\n",
}


@pytest.mark.parametrize("given", [".", "memories"])
def test_hermes_has_a_memory_for_each_entry(desk, tmp_path, given):
    assert desk.import_(write_tree(tmp_path / "home", HERMES) / given).format == "hermes"
    assert set(by_text(desk)) == {*NOTES.split("\n§\n"), "Throws left-handed."}


def test_a_file_of_hermes_is_known_by_its_dividers(desk, tmp_path):
    report = desk.import_(write(tmp_path / "MEMORY.md", NOTES.replace("\n", "\r\n")))
    assert (report.format, report.new) == ("hermes", 3)


def test_hermes_profiles_are_kept_apart(desk, tmp_path):
    desk.import_(write_tree(tmp_path / "home", HERMES | {"profiles/shop/memories/USER.md": "Sells mugs."}))
    assert by_text(desk)["Sells mugs."].scope == {"project": "shop"}


@pytest.mark.parametrize("gone", [{0}, {1}, {2}, {1, 2}, {0, 1, 2}])
def test_a_hermes_file_stays_as_hermes_would_write_it(desk, tmp_path, gone):
    desk.import_(path := write(tmp_path / "MEMORY.md", NOTES))
    entries = NOTES.split("\n§\n")
    for number in gone:
        desk.reject(ref(desk, entries[number]))
        assert outcomes(desk) == [("rejected", "removed")]
    assert path.read_text() == "\n§\n".join(entry for n, entry in enumerate(entries) if n not in gone)
    check_in_step(desk, tmp_path)


@pytest.mark.parametrize(
    ("text", "config", "problem"),
    [
        ("One\n§\nTwo", "", "divide"),
        ("ab " * 500, "", "1,375"),
        ("ab " * 20, "memory: {user_char_limit: 30}", "past 30"),
    ],
)
def test_an_edit_that_hermes_could_not_hold_is_refused(desk, tmp_path, text, config, problem):
    desk.import_(write_tree(tmp_path / "home", HERMES | {"config.yaml": config}))
    desk.edit(ref(desk, "Throws left-handed."), text, approve=True)
    assert problem in desk.sync()[0].written[0].problem


def test_a_file_that_hermes_has_locked_is_left_alone(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(hermes_file, "_LOCK_SECONDS", 0)
    desk.import_(write_tree(tmp_path / "home", HERMES))
    desk.reject(ref(desk, "Clay comes on Mondays."))
    with portalocker.Lock(tmp_path / "home/memories/MEMORY.md.lock"):
        assert outcomes(desk) == [("rejected", "conflict")]
    assert outcomes(desk) == [("rejected", "removed")]


@pytest.mark.parametrize("git", [{}, {".git/HEAD": ""}])
def test_openclaw_has_a_memory_for_each_bullet_of_its_own_files(desk, tmp_path, git):
    report = desk.import_(write_tree(tmp_path / "workspace", OPENCLAW | git))
    assert (report.format, report.new, "report.md" in report.remarks[0]) == ("openclaw", 4, True)
    assert by_text(desk)["Fired the mugs."].created_at == datetime(2026, 3, 1, tzinfo=UTC)
    assert all(memory.source.live for memory in desk.list())
    assert desk.import_(tmp_path / "workspace/memory").unchanged == 1


def test_the_workspaces_of_several_agents_are_kept_apart(desk, tmp_path):
    for name in ("workspace", "workspace-shop"):
        write_tree(tmp_path / "home" / name, OPENCLAW)
    assert desk.import_(tmp_path / "home").projects == ["workspace", "workspace-shop"]


def test_a_repository_gives_its_whole_memory_bank_and_its_rules(desk, tmp_path):
    bank = {f"memory-bank/{name}.md": f"- Of {name}\n" for name in ("progress", "techContext", "api/mugs")}
    rules = {
        ".clinerules/a.md": "- A rule\n",
        ".clinerules/workflows/b.md": "- No\n",
        "AGENTS.md": "- Another\n",
    }
    folder = write_tree(tmp_path / "shop", bank | rules | {".git/HEAD": "", "README.md": "No"})
    desk.import_(folder / "memory-bank", format="markdown")
    report = desk.import_(folder)
    assert (report.format, report.new, report.unchanged) == ("cline", 2, 3)


@pytest.mark.parametrize("given", [".", ".claude"])
def test_a_claude_home_gives_its_instructions_and_rules(desk, tmp_path, given):
    home = {
        "CLAUDE.md": "- One\n- Two\n",
        "rules/a/b.md": "- Three\n",
        "projects/p/memory/t.md": "Four",
        "commands/c.md": "No",
    }
    write_tree(tmp_path / "home/.claude", home)
    assert desk.import_(tmp_path / "home" / given).format == "claude-code"
    assert set(by_text(desk)) == {"One", "Two", "Three", "Four"}
    desk.reject(ref(desk, "One"))
    desk.sync()
    assert (tmp_path / "home/.claude/CLAUDE.md").read_text() == "- Two\n"


def test_notes_beside_a_memory_file_that_does_not_list_them_are_markdown(desk, tmp_path):
    report = desk.import_(
        write_tree(tmp_path / "notes", {"MEMORY.md": "- One\n", "log.md": "- Two\n- Three\n"})
    )
    assert (report.format, report.new) == ("markdown", 3)


@pytest.mark.parametrize(
    ("tree", "given", "format"),
    [
        (HERMES, "memories", "claude-code"),
        (HERMES, "memories/MEMORY.md", "markdown"),
        (OPENCLAW, ".", "claude-code"),
        (OPENCLAW, ".", "hermes"),
        ({"a.md": "- One\n- Two\n"}, ".", "claude-code"),
    ],
)
def test_nothing_is_written_by_the_rules_of_another_tool(desk, tmp_path, tree, given, format):
    folder = write_tree(tmp_path / "source", tree)
    desk.import_(folder / given, format=format)
    for memory in desk.list():
        desk.reject(memory.id)
    before = files(folder)
    assert "Import it again" in desk.sync()[0].problem
    assert files(folder) == before


def test_a_file_that_was_erased_as_claude_codes_does_not_come_back_as_entries(desk, tmp_path):
    folder = write_tree(tmp_path / "home", HERMES) / "memories"
    desk.import_(folder, format="claude-code")
    desk.erase(memory=ref(desk, "Throws left-handed."))
    assert desk.import_(folder).suppressed == 1


def test_importing_again_puts_a_source_under_its_own_rules_though_nothing_is_new(desk, tmp_path):
    home = write_tree(tmp_path / "home", HERMES)
    desk.import_(home / "memories", format="claude-code")
    desk.import_(home)
    assert desk.import_(home / "memories").new == 0
    assert all(report.ok for report in desk.sync())
