"""What `doctor` says of each connection: which store and folder it uses, and when it was last heard."""

import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from memdesk_console.connect import codex, places, settings
from memdesk_console.connect.settings import Tool
from memdesk_store.core.display import local_time
from memdesk_store.service.maintenance.doctor import Finding

_TOOLS: dict[Tool, str] = {
    "claude-code": "Restart Claude Code, and start a session.",
    "codex": "Codex runs them only once you have trusted them with /hooks.",
}


def findings() -> list[Finding]:
    """Empty if no agent is connected on this machine."""
    return [finding for tool in _TOOLS for finding in _of(tool)]


def _of(tool: Tool) -> Iterator[Finding]:
    server, has_hooks = settings.server_of(tool), settings.has_hooks(tool)
    if not (server or has_hooks):
        return
    yield _connection(tool, server, has_hooks)
    files = [codex.state_file()] if tool == "codex" else sorted(places.state_folder().glob("*.json"))
    states = [state for state in map(places.read_object, files) if "heard" in state]
    for state in sorted(states, key=lambda state: -state["heard"]):
        yield _watch(tool, state)
    if has_hooks and not states:
        yield Finding(tool, True, f"No hook has been heard from yet. {_TOOLS[tool]}")


def _connection(tool: Tool, server: dict[str, Any], has_hooks: bool) -> Finding:
    again, variables = f"Run: memdesk connect {tool}", server.get("env", {})
    if "command" in server and not shutil.which(server["command"]):
        return Finding(tool, False, f"It is set to run {server['command']}, which is gone. {again}")
    if not has_hooks:
        return Finding(tool, True, f"It has the MCP server, but no hooks watch its own memories. {again}")
    if _are_hooks_off(tool):
        return Finding(tool, False, "Its settings turn all hooks off, so nothing is watched.")
    store = variables.get("MEMDESK_URL") or variables.get("MEMDESK_HOME") or "the default store"
    return Finding(tool, True, f"Connected to {store} in {settings.hooks_file(tool)}.")


def _watch(tool: Tool, state: dict[str, Any]) -> Finding:
    folders = [path if Path(path).is_dir() else f"{path} (not there yet)" for path in state["watched"]]
    project = f" for {state['cwd']}" if "cwd" in state else ""
    sentences = [
        f"Watches {', '.join(folders)}{project}.",
        "" if state.get("loads_memory", True) else "Its memory is turned off there.",
        f"Last heard {local_time(datetime.fromtimestamp(state['heard'], UTC))}.",
        state.get("failure"),
    ]
    return Finding(tool, not state.get("failure"), " ".join(filter(None, sentences)))


def _are_hooks_off(tool: Tool) -> bool:
    if tool == "claude-code":
        return places.read_object(settings.hooks_file(tool)).get("disableAllHooks") is True
    with suppress(OSError, ValueError, AttributeError):
        features = tomllib.loads(settings.servers_file(tool).read_text("utf-8-sig")).get("features", {})
        return features.get("hooks", features.get("codex_hooks")) is False
    return False
