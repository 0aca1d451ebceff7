"""Asking git about a repository without running anything of that repository's.

Only `rev-parse` sees the repository's own configuration, and it starts no program. Every other command gets
an empty repository of ours, with the other's objects and files. So no hook, file system monitor, diff driver,
filter or pager is configured, and nothing is fetched. Arguments are our own words and git's own ids.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from memdesk_store.core.errors import InputError

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SETTINGS = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")


class Git:
    """Runs git on a folder. `head` is None where the folder has no commits, or is no repository."""

    def __init__(self, program: str, top: Path, ours: str) -> None:
        self._program, self._top = program, top
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self._environment |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}
        asked = f"--git-dir={top / '.git'}", "rev-parse", "--git-common-dir", "HEAD"
        common, _, head = self.output(*asked).rstrip().rpartition("\n")
        self.head = head if _ID.fullmatch(head) else None
        hash_name = "sha256" if len(self.head or "") == 64 else "sha1"
        self.output("init", "--quiet", "--bare", "--template=", f"--object-format={hash_name}", ours)
        self._environment |= {"GIT_DIR": ours, "GIT_WORK_TREE": str(top)}
        if self.head:
            theirs = top / common
            self._environment["GIT_OBJECT_DIRECTORY"] = str(theirs / "objects")
            for name in ("shallow", "info/exclude"):
                if (theirs / name).is_file():
                    Path(ours, name).parent.mkdir(exist_ok=True)
                    shutil.copyfile(theirs / name, Path(ours, name))

    def output(self, *arguments: str, given: str = "") -> str:
        """Return what a command prints, which is less or nothing if it fails."""
        done = subprocess.run(
            [self._program, *_SETTINGS, *arguments],
            input=os.fsencode(given),
            capture_output=True,
            env=self._environment,
            cwd=self._top,
            check=False,
        )
        return done.stdout.decode(errors="replace")

    def lines(self, *arguments: str, most_bytes: int) -> Iterator[bytes]:
        """Yield the lines that a command prints, and stop it after `most_bytes` or when the reader stops."""
        with subprocess.Popen(
            [self._program, *_SETTINGS, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            cwd=self._top,
        ) as process:
            try:
                for line in cast("IO[bytes]", process.stdout):
                    if (most_bytes := most_bytes - len(line)) < 0:
                        return
                    yield line
            finally:
                process.kill()


@contextmanager
def opened(top: Path) -> Iterator[Git]:
    """Prepare to run git on a folder. Raises InputError if git is not installed."""
    program = shutil.which("git")
    if program is None:
        raise InputError("Checking memories against a repository needs git, which is not installed.")
    with tempfile.TemporaryDirectory() as ours:
        yield Git(program, top, ours)


def top_of(path: Path) -> Path | None:
    """Return the working tree that a path lies in, if any."""
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)
