"""Owner-only files that survive a power cut."""

import errno
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO, TextIOWrapper
from pathlib import Path
from typing import TextIO

from memdesk_store.core.errors import InputError

if sys.platform == "darwin":
    import fcntl

# The first release's drafts have no suffix. Such a name that is all letters may be a user's own file.
_DRAFT = re.compile(r"\.memdesk-(?:[a-z0-9_]{8}\.draft|(?![a-z]+$)[a-z0-9_]{8})")
# How a file system without F_FULLFSYNC answers, as an SMB mount does. Any other error is a failed write.
_NOT_OFFERED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def sync(descriptor: int) -> None:
    """Wait until what was written to an open file is on the disk."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # plain fsync stops at the drive's cache there
            return
        except OSError as error:
            if error.errno not in _NOT_OFFERED:
                raise
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Wait until the names in a folder are on the disk. Windows has no way to ask for that."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    """Make a folder for its owner alone, and any missing parents, so that they survive a crash."""
    new = [parent for parent in folder.parents if not parent.exists()]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for made in (folder, *new):
        sync_folder(made.parent)


def open_private(path: Path) -> FileIO:
    """Open for unbuffered reading and writing, creating the file for its owner alone."""
    return FileIO(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))


def write_at(file: FileIO, offset: int, data: bytes) -> None:
    """Write all of `data` at `offset`, however many calls that takes. It is not synced."""
    file.seek(offset)
    while data:
        data = data[file.write(data) :]


@contextmanager
def replacing(path: Path, suffix: str | None, *, durable: bool = True) -> Iterator[Path]:
    """Yield an empty draft for its owner alone, which takes the place of `path` if the block succeeds.

    The draft's name is that of `path` and `suffix`, so that the next write clears away what a crash left.
    With None it is hidden and unique, for a folder that belongs to another tool. The caller syncs the draft's
    content, and with `durable` the folder is synced after the rename.
    """
    if suffix is None:
        descriptor, name = tempfile.mkstemp(prefix=".memdesk-", suffix=".draft", dir=path.parent)
        os.close(descriptor)
        draft = Path(name)
    else:
        draft = path.with_name(path.name + suffix)
    try:
        with open_private(draft) as file:
            file.truncate(0)
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()  # on a full disk it would hold the last of the space
    if durable:
        sync_folder(path.parent)


def is_draft(path: Path) -> bool:
    """Return whether this is a draft that `replacing` made in another tool's folder."""
    return _DRAFT.fullmatch(path.name) is not None and path.is_file() and not path.is_symlink()


def replace_private(path: Path, data: bytes) -> None:
    """Write a whole file, so that a crash leaves either the old one or the new one."""
    with replacing(path, ".new") as draft:
        overwrite_private(draft, data)


def overwrite_private(path: Path, data: bytes) -> None:
    """Rewrite a file in place and sync it. Other processes that have it open see the new content."""
    with open_private(path) as file:
        write_at(file, 0, data)
        file.truncate(len(data))
        sync(file.fileno())


@contextmanager
def written_privately(path: Path) -> Iterator[TextIO]:
    """Write a UTF-8 file for its owner alone. If writing fails, whatever was at `path` is still there."""
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")
    try:
        with (
            replacing(path, ".part", durable=False) as draft,
            TextIOWrapper(BufferedWriter(open_private(draft)), "utf-8", newline="\n") as file,
        ):
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
