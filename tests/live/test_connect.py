"""`memdesk connect`, on the settings files as their tools document them."""

import json
import os
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.console.cli.harness import refusal, run, says
from tests.live.claude import Session
from tests.manual import example

THEIRS = {"type": "command", "command": "notify-send done"}
FILES = {
    "claude-code": {
        ".claude/settings.json": json.dumps(
            {"env": {"API_KEY": "sesame"}, "hooks": {"Stop": [{"hooks": [THEIRS]}], "SessionEnd": [{}]}},
            indent=4,
        ),
        ".claude.json": '{\n\t"history": "café \\ud83d sesame"\n}\n',
    },
    "codex": {
        ".codex/config.toml": '# Mine\nmodel = "large"  # for now\n\n'
        '[mcp_servers.docs]\ncommand = "sesame"\n\n'
        "[features]\nmemories = true\n",
        ".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [THEIRS]}]}}, indent=2),
    },
}


def write(files, encoding="utf-8", newline="\n"):
    for name, text in files.items():
        (Path.home() / name).parent.mkdir(exist_ok=True)
        (Path.home() / name).write_text(text, encoding, newline=newline)


def on_disk():
    return {
        path.relative_to(Path.home()).as_posix(): path.read_bytes()
        for path in Path.home().rglob("*")
        if path.is_file()
    }


def settings(name):
    text = (Path.home() / name).read_text("utf-8-sig")
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


@pytest.mark.parametrize("tool", FILES)
@pytest.mark.parametrize("saved", [None, ("utf-8", "\n"), ("utf-8-sig", "\r\n")], ids=str)
def test_the_manuals_commands_connect_once_and_undo_to_the_byte(tool, saved, monkeypatch):
    monkeypatch.setenv("MEMDESK_TOKEN", "mdk_sesame")
    if saved:
        write(FILES[tool], *saved)
    before = on_disk()
    connect, undo = (
        shlex.split(line, comments=True)[1:]
        for line in example(f"docs/integrations/{tool}.md", "sh").splitlines()
    )
    shown = says(*connect, typed=["y"])
    connected = on_disk()
    assert connected.keys() == FILES[tool].keys()
    assert all(name in shown for name in connected)
    assert "sesame" not in shown
    assert b"mdk_" not in b"".join(connected.values())
    assert "connected already" in says(*connect)
    assert on_disk() == connected
    says(*undo, typed=["y"])
    assert on_disk() == before
    assert "not connected" in says(*undo)


@pytest.mark.parametrize("tool", FILES)
def test_nothing_changes_without_consent(tool):
    assert "Add to" in says("connect", tool, "--dry-run")
    assert run("connect", tool, typed=["n"]).code == 1
    assert "--yes" in run("connect", tool).err
    assert on_disk() == {}


def test_connecting_again_replaces_only_our_own_entries(home):
    write(FILES["claude-code"])
    says("connect", "claude-code", "--yes")
    servers = settings(".claude.json")
    servers["mcpServers"]["memdesk"]["env"]["MEMDESK_TOKEN"] = "mine"
    write({".claude.json": json.dumps(servers)})
    says("connect", "claude-code", "--subject", "o'ada", "--yes")
    theirs, ours = settings(".claude/settings.json")["hooks"]["Stop"]
    assert (theirs["hooks"], shlex.split(ours["hooks"][0]["command"])[-2:]) == (
        [THEIRS],
        ["--subject", "o'ada"],
    )
    server = settings(".claude.json")["mcpServers"]["memdesk"]
    assert ("o'ada" in server["args"], server["env"]) == (
        True,
        {"MEMDESK_HOME": str(home), "MEMDESK_TOKEN": "mine"},
    )


@pytest.mark.parametrize("tool", FILES)
@pytest.mark.postgres
def test_the_address_of_a_key_database_is_passed_on_and_never_written(tool):
    says("connect", tool, "--yes")
    written = b"".join(on_disk().values())
    assert (b"postgresql:" in written, b"MEMDESK_KEYS" in written) == (False, tool == "codex")


@pytest.mark.parametrize(
    ("tool", "name", "text", "cause"),
    [
        ("claude-code", ".claude.json", '{"a": 1,}', "line 1"),
        ("claude-code", ".claude/settings.json", "[]", "not laid out"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": 1}}', "not laid out"),
        ("claude-code", ".claude.json", '{"mcpServers": {"memdesk": {"url": "x"}}}', "another way"),
        ("codex", ".codex/config.toml", "model = ", "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = 3", "not laid out"),
    ],
)
def test_settings_that_cannot_be_kept_are_left_alone(tool, name, text, cause):
    write({name: text})
    assert cause in refusal("connect", tool, "--yes")
    assert on_disk() == {name: text.encode()}


@pytest.mark.parametrize(
    "servers", ['mcp_servers = { docs = { command = "d" } }\n', 'mcp_servers.docs.command = "d"\n']
)
def test_codex_may_list_its_servers_in_any_of_tomls_ways(servers):
    write({".codex/config.toml": servers + 'model = "large"\n'})
    before = settings(".codex/config.toml")
    says("connect", "codex", "--yes")
    after = settings(".codex/config.toml")
    assert "mcp" in after["mcp_servers"].pop("memdesk")["args"]
    assert after == before
    says("connect", "codex", "--undo", "--yes")
    assert settings(".codex/config.toml") == before


def test_the_tools_own_variables_move_their_settings(monkeypatch):
    for variable, tool in (("CLAUDE_CONFIG_DIR", "claude-code"), ("CODEX_HOME", "codex")):
        monkeypatch.setenv(variable, str(Path.home() / "moved"))
        says("connect", tool, "--yes")
    assert on_disk().keys() == {
        "moved/settings.json",
        "moved/.claude.json",
        "moved/config.toml",
        "moved/hooks.json",
    }


def test_the_hook_that_is_written_runs_in_a_shell():
    says("connect", "claude-code", "--subject", "o'ada; exit 2", "--yes")
    [group] = settings(".claude/settings.json")["hooks"]["PostToolUse"]
    event = Session().event("PostToolUse", tool_name="Bash", tool_input={"command": "ls"})
    done = subprocess.run(
        group["hooks"][0]["command"], shell=True, input=json.dumps(event), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.slow
async def test_the_server_that_is_written_for_codex_keeps_to_its_repository(desk):
    says("connect", "codex", "--yes")
    server, session = settings(".codex/config.toml")["mcp_servers"]["memdesk"], Session(below="docs")
    env = server["env"] | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    async with Client(
        StdioServerParameters(command=server["command"], args=server["args"], env=env, cwd=session.cwd)
    ) as client:
        await client.call_tool("propose", {"text": "Indent with tabs."})
    [memory] = desk.inbox()
    assert (memory.agent, memory.scope) == ("codex", {"project": str(session.root)})
