"""Reading every object of a git repository, loose or packed, reachable or not.

git is given an empty repository of ours and only the other's folder of objects. So it never reads that
repository's configuration or hooks, runs nothing that they name, and fetches nothing.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, cast

MAX_OBJECT = 256 * 2**20

_LOOSE = re.compile(r"[0-9a-f]{2}/[0-9a-f]{38}(?:[0-9a-f]{24})?")
_INDEXES = re.compile(r"info/.*|pack/(?:multi-pack-index.*|.*\.(?:idx|rev|bitmap|mtimes))")
_SHA256 = re.compile("[0-9a-f]{62}")
_BLOCK = 2**20


class GitObject(NamedTuple):
    """A file's content at some time, a commit with its message, a tag, or a folder's list of names."""

    kind: str
    id: str
    data: bytes | None  # None if it is larger than `MAX_OBJECT`


def is_repository(folder: Path) -> bool:
    """Return whether a folder is a `.git` folder or a bare repository."""
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def covers(repository: Path, file: Path) -> bool:
    """Return whether `objects` reads this file of a repository, or it is an index that holds no content."""
    if not file.is_relative_to(repository / "objects"):
        return file == repository / "index"
    name = file.relative_to(repository / "objects").as_posix()
    is_indexed_pack = file.match("pack/*.pack") and file.with_suffix(".idx").exists()
    return is_indexed_pack or bool(_LOOSE.fullmatch(name) or _INDEXES.fullmatch(name))


def objects(repository: Path, limit: int) -> Iterator[GitObject]:
    """Yield each object. Raises OSError if git is missing or complains, or past `limit` bytes in all."""
    git, folder = shutil.which("git"), repository / "objects"
    if git is None:
        raise OSError("a git repository, and git is not installed")
    hash_name = "sha256" if any(_SHA256.search(file.name) for file in folder.glob("*/*")) else "sha1"
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryFile() as complaints:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= {"GIT_DIR": ours, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        create = [git, "init", "--quiet", "--bare", "--template=", f"--object-format={hash_name}"]
        subprocess.run(create, env=environment, cwd=ours, stderr=complaints, check=False)
        with subprocess.Popen(
            [git, "cat-file", "--batch-all-objects", "--batch", "--unordered", "--buffer"],
            env=environment | {"GIT_OBJECT_DIRECTORY": str(folder)},
            cwd=ours,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
        ) as process:
            yield from _parsed(cast("IO[bytes]", process.stdout), limit)
        complaints.seek(0)
        if (complaint := complaints.readline().decode(errors="replace").strip()) or process.returncode:
            raise OSError(f"git could not read all of it ({complaint or process.returncode})")


def _parsed(output: IO[bytes], limit: int) -> Iterator[GitObject]:
    """Each object is a line `ID KIND SIZE`, its bytes and a line end. A damaged one is `ID missing`."""
    total, missing = 0, None
    while header := output.readline().decode().split():
        if len(header) != 3:
            missing = header[0]
            continue
        object_id, kind, size = header[0], header[1], int(header[2])
        if (total := total + size) > limit:
            raise OSError(f"its history unpacks to more than {limit // 2**30} GiB")
        if size > MAX_OBJECT:
            for start in range(0, size, _BLOCK):
                output.read(min(_BLOCK, size - start))
        yield GitObject(kind, object_id, None if size > MAX_OBJECT else output.read(size))
        output.read(1)
    if missing:
        raise OSError(f"git could not read the object {missing}")
