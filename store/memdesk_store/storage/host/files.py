"""Owner-only files that survive a power cut."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO, TextIOWrapper
from pathlib import Path
from typing import TextIO

from memdesk_store.core.errors import InputError

if sys.platform == "darwin":
    import fcntl


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # plain fsync stops at the drive's cache there
    else:
        os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    new = [parent for parent in folder.parents if not parent.exists()]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for made in (folder, *new):
        sync_folder(made.parent)


def open_private(path: Path) -> FileIO:
    """Open for unbuffered reading and writing, creating the file for its owner alone."""
    return FileIO(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))


def write_at(file: FileIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    while data:
        data = data[file.write(data) :]


def replace_private(path: Path, data: bytes) -> None:
    """Write a whole file, so that a crash leaves either the old one or the new one."""
    draft = path.with_name(path.name + ".new")
    try:
        with open_private(draft) as file:
            file.truncate(0)
            write_at(file, 0, data)
            sync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)  # on a full disk it would hold the last of the space
    sync_folder(path.parent)


def overwrite_private(path: Path, data: bytes) -> None:
    """Rewrite a file in place, for the sake of other processes that have it open."""
    with open_private(path) as file:
        write_at(file, 0, data)
        file.truncate(len(data))
        sync(file.fileno())


@contextmanager
def written_privately(path: Path) -> Iterator[TextIO]:
    """A text file for its owner alone. If writing fails, whatever was at `path` is still there."""
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")
    draft = path.with_name(f"{path.name}.part")
    try:
        with TextIOWrapper(BufferedWriter(open_private(draft)), "utf-8", newline="\n") as file:
            file.truncate(0)
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
