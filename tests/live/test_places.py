"""Which folder Claude Code's hooks watch, and what `doctor` says of it."""

import json
import subprocess
from pathlib import Path

import pytest

from memdesk_console.connect import places, settings
from tests.console.cli.harness import run, says
from tests.live.claude import Session, topic
from tests.store.connectors.samples import write


def project(session):
    return places.Project(session.cwd, session.transcript.parent)


def test_the_local_settings_at_the_repositorys_root_win():
    claude = Session(below="docs")
    for folder, name in ((claude.cwd, "left"), (claude.root, "chosen")):
        write(folder / ".claude/settings.local.json", {"autoMemoryDirectory": f"~/{name}"})
    assert project(claude).memory == Path.home() / "chosen"


def test_a_variable_names_the_folder_where_claude_code_heeds_it(monkeypatch):
    claude = Session()
    monkeypatch.setenv("CLAUDE_CODE_PROJECT_DIR_NAME", "work")
    assert project(claude).memory == claude.memory
    named = claude.transcript.parent.with_name("work")
    assert places.Project(claude.cwd, named).memory == named / "memory"


@pytest.mark.parametrize(
    ("path", "name"),
    [("/cafe\u0301s", "-caf-s"), ("/a\U0001f375b", "-a--b"), ("/" + "a" * 200, "-" + "a" * 199 + "-b6ymvl")],
)
def test_a_folder_is_named_as_javascript_would(path, name):
    assert places.folder_name(Path(path)) == name


@pytest.mark.parametrize(
    ("variable", "setting", "loads"), [("0", False, True), ("true", True, False), ("", False, False)]
)
def test_the_variable_outranks_the_setting_both_ways(monkeypatch, variable, setting, loads):
    write(places.home() / "settings.json", {"autoMemoryEnabled": setting})
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", variable)
    assert project(Session()).loads_memory == loads


def test_a_bare_repositorys_worktrees_are_one_project(tmp_path):
    def git(*arguments):
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        subprocess.run(["git", *who, *arguments], cwd=tmp_path, check=True, capture_output=True)

    git("init", "first")
    git("-C", "first", "commit", "--allow-empty", "-m", "Start")
    git("clone", "--bare", "first", "heron.git")
    git("-C", "heron.git", "worktree", "add", "../one")
    git("-C", "first", "worktree", "add", "../two")
    assert [places.root_of(tmp_path / name).name for name in ("one", "two")] == ["heron.git", "first"]


def test_a_write_through_powershell_is_seen(desk):
    claude = Session()
    claude.put("tabs.md", topic("Indent with tabs."))
    claude.fire("PostToolUse", tool_name="PowerShell", tool_input={"command": "Set-Content tabs.md $text"})
    assert [memory.run for memory in desk.inbox()] == [claude.id]


def test_on_windows_a_hook_depends_on_no_shells_syntax(monkeypatch, home):
    monkeypatch.setattr(settings, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(settings, "_program", lambda: ["C:/My Tools/memdesk.exe"])
    found = []
    for tool in ("claude-code", "codex"):
        says("connect", tool, "--yes")
        found += json.loads(settings.hooks_file(tool).read_text())["hooks"]["Stop"][0]["hooks"]
        assert "connected already" in says("connect", tool)
        says("connect", tool, "--undo", "--yes")
        assert not settings.hooks_file(tool).exists()
    assert found[0]["args"] == ["hook", "--env", f"MEMDESK_HOME={home}"]
    assert found[1]["command"].startswith('cmd /c call "C:/My Tools/memdesk.exe" hook --agent codex --env ')


def test_the_store_is_written_even_if_only_the_platform_names_it(monkeypatch, tmp_path):
    monkeypatch.delenv("MEMDESK_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    says("connect", "codex", "--yes")
    assert settings.server_of("codex")["env"] == {"MEMDESK_HOME": str(tmp_path / "memdesk")}


def test_doctor_names_the_watched_folder_and_fails_for_hooks_that_cannot_run(desk):
    says("connect", "claude-code", "--yes")
    claude = Session(below="docs")
    claude.fire("SessionStart")
    details = [each["detail"] for each in json.loads(says("doctor", "--json"))]
    assert details[-1].startswith(f"Watches {claude.memory} (not there yet) for {claude.cwd}. Last heard ")
    file = settings.hooks_file("claude-code")
    write(file, json.loads(file.read_text()) | {"disableAllHooks": True})
    assert run("doctor").code == 1
