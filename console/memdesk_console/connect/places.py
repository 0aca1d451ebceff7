"""Where Claude Code keeps things. A hook's fast path loads this, so it imports nothing slow."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

_AGENT_FOLDERS = ("agent-memory", "agent-memory-local")
_LONGEST_NAME = 200


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def state_folder() -> Path:
    """Ours: how far each project has been captured. It holds paths and times, and no word of any memory."""
    return home() / "memdesk"


class Project:
    """`cwd` is where the session began, and `transcripts` the folder of its transcript."""

    def __init__(self, cwd: Path, transcripts: Path) -> None:
        self.cwd, self.transcripts, self.root = cwd, transcripts, root_of(cwd)
        self.state = state_folder() / f"{transcripts.name}.json"
        own = cwd / ".claude"
        files = home() / "settings.json", own / "settings.json", own / "settings.local.json"
        self._settings = {name: value for file in files for name, value in read_object(file).items()}

    @property
    def memory(self) -> Path:
        moved = self._settings.get("autoMemoryDirectory")
        if isinstance(moved, str) and (folder := Path(moved).expanduser()).is_absolute():
            return folder.resolve()
        name, projects = re.sub(r"[^a-zA-Z0-9]", "-", str(self.root)), self.transcripts.parent
        if len(name) > _LONGEST_NAME:  # cut, and ended with a hash that is not documented
            found = next(projects.glob(f"{name[:_LONGEST_NAME]}*/memory"), self.transcripts / "memory")
            return found.resolve()
        return (projects / name / "memory").resolve()

    @property
    def loads_memory(self) -> bool:
        is_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
        return not is_off and self._settings.get("autoMemoryEnabled") is not False

    def folders(self) -> list[Path]:
        """Its own memory folder, which may not exist yet, and those of its subagents."""
        parents = [base / name for base in (home(), self.cwd / ".claude") for name in _AGENT_FOLDERS]
        found = (path.resolve() for parent in parents for path in sorted(parent.glob("*/")))
        return list(dict.fromkeys([self.memory, *found]))


def root_of(folder: Path) -> Path:
    """Its git repository, which all worktrees share; outside one, the folder itself."""
    for candidate in (folder, *folder.parents):
        git = candidate / ".git"
        with suppress(OSError, ValueError):
            if git.is_dir():
                return candidate
            own = candidate / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            is_worktree = own.parts[-3:-1] == (".git", "worktrees")
            return own.parents[2].resolve() if is_worktree else candidate
    return folder


def read_object(file: Path) -> dict[str, Any]:
    """Empty if it is missing or broken."""
    with suppress(OSError, ValueError):
        if isinstance(found := json.loads(file.read_bytes()), dict):
            return found
    return {}
