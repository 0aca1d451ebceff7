"""Which project a folder belongs to."""

from contextlib import suppress
from pathlib import Path


def root_of(folder: Path) -> Path:
    """Its git repository, which all worktrees share; outside one, the folder itself."""
    for candidate in (folder, *folder.parents):
        git = candidate / ".git"
        if git.is_dir():
            return candidate
        with suppress(OSError, ValueError):
            own = candidate / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            is_worktree = own.parent.name == "worktrees" and own.parents[1].name == ".git"
            return own.parents[2].resolve() if is_worktree else candidate
    return folder
