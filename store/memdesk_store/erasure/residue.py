"""Looking for copies of a text in other tools' files. Nothing is changed, and nothing is unpacked to disk."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

from memdesk_store.erasure import extraction
from memdesk_store.erasure.views import Copy, Residue
from memdesk_store.errors import InputError
from memdesk_store.home import Home
from memdesk_store.text.needles import Needles

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

PLACES_SHOWN = 5
_UNREADABLE = (OSError, EOFError, RuntimeError, BadZipFile, LZMAError, zlib.error, sqlite3.Error)


def existing(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [Path(path).expanduser().absolute() for path in given]
    for path in found:
        if not path.exists():
            raise InputError(f"There is nothing to search at {path}.")
    return found


def scan(roots: Sequence[Path], needles: Needles, home: Home) -> Residue:
    copies: list[Copy] = []
    unread: list[str] = []
    for path in dict.fromkeys(file for root in roots for file in _files(root, home, unread)):
        places: list[str] = []
        try:
            for piece in extraction.pieces(path):
                places += (piece.place(found.start) for found in needles.find(piece.text) if found.is_telling)
        except (*_UNREADABLE, extraction.ZstdError) as error:
            unread.append(f"{path}: {getattr(error, 'strerror', None) or error}")
        if distinct := list(dict.fromkeys(places)):
            copies.append(Copy(str(path), distinct[:PLACES_SHOWN], len(distinct)))
    return Residue(copies, [str(root) for root in dict.fromkeys(roots)], unread)


def _files(root: Path, home: Home, unread: list[str]) -> Iterator[Path]:
    def failed(error: OSError) -> None:
        unread.append(f"{error.filename}: {error.strerror}")

    if root.is_file():
        yield root
        return
    for folder, folders, names in os.walk(root, onerror=failed):
        inside = [
            path for name in sorted(folders) if (path := Path(folder, name)) not in (home.data, home.keys)
        ]
        folders[:] = [path.name for path in inside]
        unread.extend(f"{path}: a link to a folder, not followed" for path in inside if path.is_symlink())
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())
