"""The first release's own code, from this clone's history, to run in processes beside today's."""

import os
import subprocess
from pathlib import Path

COMMIT = "e765d2a"
SOURCE_ROOTS = ("store", "sdk", "web", "console")  # it borrows today's static/, as history lacks its htmx
REPOSITORY = Path(__file__).parents[1]


class NotInCloneError(Exception):
    pass


def unpack(folder):
    """Returns the environment variables with which Python finds that code before the installed one."""
    archive = subprocess.run(["git", "archive", COMMIT, *SOURCE_ROOTS], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        raise NotInCloneError(
            f"This clone lacks the first release, commit {COMMIT}. Try `git fetch --unshallow`."
        )
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / root) for root in SOURCE_ROOTS)}
