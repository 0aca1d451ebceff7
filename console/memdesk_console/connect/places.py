"""Where Claude Code keeps things. A hook's fast path loads this, so it imports nothing slow."""

import json
import os
import re
import struct
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

_AGENT_FOLDERS = ("agent-memory", "agent-memory-local")
_LONGEST_NAME = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_FOLDER_NAME, _MEMORY_OFF = "CLAUDE_CODE_PROJECT_DIR_NAME", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def state_folder() -> Path:
    """Ours: how far each project has been captured. It holds paths and times, and no word of any memory."""
    return home() / "memdesk"


def session_variables() -> dict[str, str]:
    """Those that move or turn off a session's memory. Another project's session may have had others."""
    given = {name: os.environ[name] for name in (_FOLDER_NAME, _MEMORY_OFF) if name in os.environ}
    if not re.fullmatch(r"[\w-]{1,64}", given.get(_FOLDER_NAME, ""), re.ASCII):
        given.pop(_FOLDER_NAME, None)
    return given


class Project:
    """`cwd` is where the session began, and `transcripts` the folder of its transcript."""

    def __init__(self, cwd: Path, transcripts: Path, variables: dict[str, str] | None = None) -> None:
        self._variables = session_variables() if variables is None else variables
        self.cwd, self.transcripts, self.root = cwd, transcripts, root_of(cwd)
        self.state = state_folder() / f"{transcripts.name}.json"
        own = cwd / ".claude"
        files = [home() / "settings.json", own / "settings.json", own / "settings.local.json"]
        if sys.platform != "win32" and self.root != Path.home():  # the root's wins over one that is left here
            files.append(self.root / ".claude" / "settings.local.json")
        self._settings = {name: value for file in files for name, value in read_object(file).items()}

    @property
    def memory(self) -> Path:
        moved = self._settings.get("autoMemoryDirectory")
        if isinstance(moved, str) and (folder := Path(moved).expanduser()).is_absolute():
            return folder.resolve()
        name, projects = folder_name(self.root), self.transcripts.parent
        # Claude Code heeds this variable only in some cases. Where it does, the transcript is there too.
        if self._variables.get(_FOLDER_NAME) == self.transcripts.name:
            name = self.transcripts.name
        if len(name) > _LONGEST_NAME and not (projects / name).is_dir():  # its versions differ in the hash
            found = next(projects.glob(f"{name[:_LONGEST_NAME]}*/memory"), self.transcripts / "memory")
            return found.resolve()
        return (projects / name / "memory").resolve()

    @property
    def loads_memory(self) -> bool:
        is_off = _SWITCH.get(self._variables.get(_MEMORY_OFF, "").strip().lower())
        return self._settings.get("autoMemoryEnabled") is not False if is_off is None else not is_off

    def folders(self) -> list[Path]:
        """Its own memory folder, which may not exist yet, and those of its subagents."""
        parents = [base / name for base in (home(), self.cwd / ".claude") for name in _AGENT_FOLDERS]
        found = (path.resolve() for parent in parents for path in sorted(parent.glob("*/")))
        return list(dict.fromkeys([self.memory, *found]))


def folder_name(root: Path) -> str:
    """What Claude Code calls a project's folder. As JavaScript does, it counts an emoji as two characters."""
    path = unicodedata.normalize("NFC", str(root)).encode("utf-16-le", "surrogatepass")
    units = [unit for (unit,) in struct.iter_unpack("<H", path)]
    name = re.sub(r"[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_NAME:
        return name
    hashed, ending = 0, ""
    for unit in units:
        hashed = (hashed * 31 + unit + 2**31) % 2**32 - 2**31
    while hashed:
        hashed, digit = divmod(abs(hashed), len(_DIGITS))
        ending = _DIGITS[digit] + ending
    return f"{name[:_LONGEST_NAME]}-{ending or 0}"


def root_of(folder: Path) -> Path:
    """Its git repository, which all worktrees share, also if it is bare; outside one, the folder itself."""
    for candidate in (folder, *folder.parents):
        git = candidate / ".git"
        with suppress(OSError, ValueError):
            if git.is_dir():
                return candidate
            own = candidate / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            if own.parent.name != "worktrees":  # a submodule is a project of its own
                return candidate
            shared = own.parents[1].resolve()
            return shared.parent if shared.name == ".git" else shared
    return folder


def read_object(file: Path) -> dict[str, Any]:
    """Empty if it is missing or broken."""
    with suppress(OSError, ValueError):
        if isinstance(found := json.loads(file.read_bytes()), dict):
            return found
    return {}
