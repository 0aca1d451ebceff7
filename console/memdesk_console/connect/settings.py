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

from memdesk_console.connect import codex, places
from memdesk_console.connect.hook import EVENTS, VARIABLES, arguments_for
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import InputError
from memdesk_store.storage.host.home import Home

Tool = Literal["claude-code", "codex"]
_Settings = MutableMapping[str, Any]

_NAME = "memdesk"
_OUR_HOOK = re.compile(r"""memdesk(\.exe|_console)?['"]? hook( |$)""")
_FOLDERS = ("MEMDESK_HOME", "MEMDESK_KEYS")
_TIMEOUT = {"claude-code": 5, "codex": 3}  # seconds; Codex allows no more at a session's end
_SPECIAL_ON_WINDOWS = re.compile(r"""[&|<>^%$`"]""")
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
        "env": _environment(),
    }
    hook = {} if undo else _hook(tool, scope)
    if tool == "codex":
        server |= {"env_vars": list(_PASSED_ON), "startup_timeout_sec": 30}
    events, section = (codex.EVENTS, "mcp_servers") if tool == "codex" else (EVENTS, "mcpServers")
    found = [
        _change(hooks_file(tool), lambda settings: _set_hooks(settings, events, hook, undo)),
        _change(servers_file(tool), lambda settings: _set_server(settings, section, server, undo)),
    ]
    return [change for change in found if change]


def hooks_file(tool: Tool) -> Path:
    return codex.home() / "hooks.json" if tool == "codex" else places.home() / "settings.json"


def servers_file(tool: Tool) -> Path:
    if tool == "codex":
        return codex.home() / "config.toml"
    return (places.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"


def has_hooks(tool: Tool) -> bool:
    with suppress(TypeError, AttributeError):
        events = places.read_object(hooks_file(tool)).get("hooks", {}).values()
        return any(_is_ours(hook) for groups in events for group in groups for hook in group.get("hooks", ()))
    return False


def server_of(tool: Tool) -> dict[str, Any]:
    """Our MCP server's entry. Empty if there is none, or the settings are broken."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        text = servers_file(tool).read_text("utf-8-sig")
        servers = tomllib.loads(text)["mcp_servers"] if tool == "codex" else json.loads(text)["mcpServers"]
        return dict(servers[_NAME])
    return {}


def forget_progress(tool: Tool) -> None:
    """After a change of store or scope, the transcripts that are still there are captured afresh."""
    shutil.rmtree(codex.state_file().parent if tool == "codex" else places.state_folder(), ignore_errors=True)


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
            name: value for name, value in (present or {}).get("env", {}).items() if name not in VARIABLES
        }
        entry = {**(present or {}), **server, "env": kept | server.get("env", {})}
        entry = {name: value for name, value in entry.items() if value != {}}
        if section not in settings:
            settings[section] = {_NAME: entry}
        elif present != entry:
            settings[section][_NAME] = entry
    return {section: {_NAME: server}}


def _hook(tool: Tool, scope: list[str]) -> dict[str, Any]:
    """On Windows an agent may run a hook in Git Bash, PowerShell or cmd, and no quoting suits all three."""
    variables = [word for name, value in _environment().items() for word in ("--env", f"{name}={value}")]
    words = [*_program(), "hook", *(["--agent", tool] if tool == "codex" else []), *variables, *scope]
    how: dict[str, Any]
    if sys.platform != "win32":
        how = {"command": shlex.join(words)}
    elif tool == "claude-code":  # which runs this form without a shell
        how = {"command": words[0], "args": words[1:]}
    elif special := next(filter(_SPECIAL_ON_WINDOWS.search, words), None):
        raise InputError(f"{special!r} has a character that Codex's shell would act on. Use another name.")
    else:
        quoted = (word if re.fullmatch(r"[\w./:\\=-]+", word) else f'"{word}"' for word in words)
        how = {"command": " ".join(["cmd /c call", *quoted])}
    return {"type": "command", **how, "timeout": _TIMEOUT[tool]}


def _set_hooks(
    settings: _Settings, events: dict[str, str | None], own: dict[str, Any], undo: bool
) -> dict[str, Any]:
    hooks, ours = settings.get("hooks", {}), {}
    for event, matcher in events.items():
        wanted = ({"matcher": matcher} if matcher else {}) | {"hooks": [own]}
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
    return bool(_OUR_HOOK.search(" ".join([hook.get("command", ""), *hook.get("args", ())])))


def _program() -> list[str]:
    """By its whole path: the agent's PATH need not have this environment on it."""
    if script := shutil.which(_NAME, path=sysconfig.get_path("scripts")):
        return [Path(script).as_posix()]
    return [Path(sys.executable).as_posix(), "-P", "-m", "memdesk_console"]


def _environment() -> dict[str, str]:
    given = {name: value for name in VARIABLES if (value := os.environ.get(name))}
    # Always, since an agent need not pass on XDG_DATA_HOME and the like, and would then get a second store.
    given["MEMDESK_HOME"] = str(Home.locate().data.parent)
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
