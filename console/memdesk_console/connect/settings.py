"""Adding Memdesk to another tool's settings, and taking it out again. All else in them stays."""

import copy
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tomllib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomlkit

from memdesk_console.connect import places
from memdesk_console.connect.hook import EVENTS, arguments_for
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import InputError

Tool = Literal["claude-code", "codex"]
_Settings = MutableMapping[str, Any]

_NAME = "memdesk"
_OUR_HOOK = re.compile(r"""memdesk(\.exe|_console)?['"]? hook( |$)""")
_FOLDERS = ("MEMDESK_HOME", "MEMDESK_KEYS")
_VARIABLES = (*_FOLDERS, "MEMDESK_URL", "MEMDESK_TENANT")
# Some are secrets, so none is written. Codex passes on only the variables that it is told of.
_PASSED_ON = (
    "MEMDESK_TOKEN",
    "MEMDESK_DATABASE_URL",
    "MEMDESK_KEYS",
    "MEMDESK_MASTER_KEY",
    "MEMDESK_MASTER_KEY_FILE",
    "MEMDESK_EMBEDDER",
    "MEMDESK_RERANKER",
)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Change:
    file: TextFile
    text: str  # all of it, afterwards
    shown: str  # only our part: the rest may hold secrets

    def apply(self) -> None:
        try:
            self.file.path.parent.mkdir(parents=True, exist_ok=True)
            if self.text.strip() in ("", "{}"):
                self.file.delete()
            else:
                self.file.splice(0, len(self.file.lines), self.text.rstrip("\n").split("\n"))
                self.file.save()
        except OSError as error:
            raise InputError(f"Cannot write {self.file.path}: {error.strerror}.") from error


def changes(tool: Tool, subject: str | None, project: str | None, *, undo: bool) -> list[Change]:
    """Empty if the settings are as they should be."""
    scope = arguments_for(subject, project)
    program, *arguments = _program()
    server: dict[str, Any] = {
        "command": program,
        "args": [*arguments, "mcp", "--agent", tool, *scope, *([] if project else ["--project", "."])],
    } | ({"env": _environment()} if _environment() else {})
    if tool == "codex":
        server |= {"env_vars": list(_PASSED_ON), "startup_timeout_sec": 30}
        config = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute() / "config.toml"
        found = [_change(config, lambda settings: _set_server(settings, "mcp_servers", server, undo))]
    else:
        assignments = (f"{name}={shlex.quote(value)} " for name, value in _environment().items())
        hook = "".join(assignments) + shlex.join([*_program(), "hook", *scope])
        servers = (places.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        found = [
            _change(places.home() / "settings.json", lambda settings: _set_hooks(settings, hook, undo)),
            _change(servers, lambda settings: _set_server(settings, "mcpServers", server, undo)),
        ]
    return [change for change in found if change]


def forget_progress() -> None:
    """After a change of store or scope, the transcripts that are still there are captured afresh."""
    shutil.rmtree(places.state_folder(), ignore_errors=True)


def _change(path: Path, edit: Callable[[_Settings], dict[str, Any]]) -> Change | None:
    """`edit` changes the settings in place, and returns the part that is ours."""
    is_toml = path.suffix == ".toml"
    try:
        file = TextFile(path)
        settings = tomlkit.parse(file.text) if is_toml else json.loads(file.text.strip() or "{}")
        before = copy.deepcopy(settings.unwrap() if is_toml else settings)
        ours = edit(settings)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, tomlkit.exceptions.TOMLKitError) as error:
        raise InputError(f"Cannot read {path}, so nothing was changed: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(f"{path} is not laid out as expected, so nothing was changed.") from None
    if settings == before:
        return None
    if is_toml:
        return Change(file, _toml(file, settings, ours), tomlkit.dumps(ours).rstrip())
    indent = re.search(r"^[ \t]+", file.text, re.MULTILINE)
    return Change(file, _json(settings, indent[0] if indent else "  "), _json(ours, "  "))


def _set_server(settings: _Settings, section: str, server: dict[str, Any], undo: bool) -> dict[str, Any]:
    present = settings.get(section, {}).get(_NAME)
    if present is not None and "mcp" not in present.get("args", ()):
        if undo:
            return {}
        raise ValueError(
            "it has an MCP server named memdesk that was set up in another way. Remove that first."
        )
    if undo and present is not None:
        server = {name: copy.deepcopy(present[name]) for name in ("command", "args") if name in present}
        del settings[section][_NAME]
        if not settings[section]:
            del settings[section]
    elif not undo:
        kept = {
            name: value for name, value in (present or {}).get("env", {}).items() if name not in _VARIABLES
        }
        entry = {**(present or {}), **server, "env": kept | server.get("env", {})}
        entry = {name: value for name, value in entry.items() if value != {}}
        if section not in settings:
            settings[section] = {_NAME: entry}
        elif present != entry:
            settings[section][_NAME] = entry
    return {section: {_NAME: server}}


def _set_hooks(settings: _Settings, command: str, undo: bool) -> dict[str, Any]:
    hooks, ours = settings.get("hooks", {}), {}
    for event, matcher in EVENTS.items():
        wanted = ({"matcher": matcher} if matcher else {}) | {
            "hooks": [{"type": "command", "command": command, "timeout": 5}]
        }
        groups = hooks.get(event, [])
        found = [hook for group in groups for hook in group.get("hooks", ()) if _is_ours(hook)]
        if (undo and not found) or (not undo and wanted in groups and len(found) == 1):
            continue
        ours[event] = [{"hooks": found} if undo else wanted]
        others = [rest for rest in map(_without_ours, groups) if rest is not None]
        hooks[event] = others if undo else [*others, wanted]
        if not hooks[event]:
            del hooks[event]
    if ours:
        settings["hooks"] = hooks
        if not hooks:
            del settings["hooks"]
    return {"hooks": ours}


def _without_ours(group: dict[str, Any]) -> dict[str, Any] | None:
    others = [hook for hook in group.get("hooks", ()) if not _is_ours(hook)]
    if len(others) == len(group.get("hooks", ())):
        return group
    return group | {"hooks": others} if others else None


def _is_ours(hook: dict[str, Any]) -> bool:
    return bool(_OUR_HOOK.search(hook.get("command", "")))


def _program() -> list[str]:
    """By its whole path: the agent's PATH need not have this environment on it."""
    if script := shutil.which(_NAME, path=sysconfig.get_path("scripts")):
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "memdesk_console"]


def _environment() -> dict[str, str]:
    given = {name: value for name in _VARIABLES if (value := os.environ.get(name))}
    if "://" in given.get("MEMDESK_KEYS", ""):  # a database, whose address may hold a password
        del given["MEMDESK_KEYS"]
    return given | {
        name: str(Path(given[name]).expanduser().absolute()) for name in _FOLDERS if name in given
    }


def _toml(file: TextFile, settings: Any, ours: dict[str, Any]) -> str:
    """Read back, because tomlkit puts a table that follows dotted keys where it swallows later ones."""
    for text in (tomlkit.dumps(settings), f"{file.text}\n{tomlkit.dumps(ours)}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(text) == settings.unwrap():
                return text
    raise InputError(f"{file.path} cannot be changed without disturbing other settings. Edit it by hand.")


def _json(value: object, indent: str) -> str:
    written = json.dumps(value, indent=indent, ensure_ascii=False)
    return _SURROGATE.sub(lambda half: json.dumps(half[0])[1:-1], written)
