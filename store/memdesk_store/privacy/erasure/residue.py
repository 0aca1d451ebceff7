"""Looking for copies of a text in other tools' files. Nothing is changed, and nothing is unpacked to disk."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure import extraction
from memdesk_store.privacy.erasure.views import Copy, Residue
from memdesk_store.storage.host import unpacking
from memdesk_store.storage.host.home import Home
from memdesk_store.text.mention_matcher import MentionMatcher

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

PLACES_SHOWN = 5
_JOURNALS = ("-wal", "-journal")  # where SQLite keeps rows that are not, or no longer, in the database
_UNREADABLE = (OSError, RuntimeError, sqlite3.Error, *unpacking.DAMAGE)


def existing(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [Path(path).expanduser().absolute() for path in given]
    for path in found:
        if not path.exists():
            raise InputError(f"There is nothing to search at {path}.")
    return found


def scan(roots: Sequence[Path], matcher: MentionMatcher, home: Home) -> Residue:
    copies: list[Copy] = []
    unread: list[str] = []
    for path in dict.fromkeys(file for root in roots for file in _files(root, home, unread)):
        places: list[str] = []
        try:
            for piece in extraction.pieces(path):
                places += _places(piece, matcher)
        except _UNREADABLE as error:
            unread.append(f"{path}: {getattr(error, 'strerror', None) or error}")
        if distinct := list(dict.fromkeys(places)):
            copies.append(Copy(str(path), distinct[:PLACES_SHOWN], len(distinct)))
    return Residue(copies, [str(root) for root in dict.fromkeys(roots)], unread)


def _places(piece: extraction.Piece, matcher: MentionMatcher) -> Iterator[str]:
    """A text such as `C:\\new` only looks escaped, so it is sought in the file as written, too."""
    decoded = piece._replace(text=extraction.unescaped(piece.text))
    for reading in dict.fromkeys([decoded, piece] if matcher.look_escaped else [decoded]):
        yield from (reading.place(found.start) for found in matcher.find(reading.text) if found.is_telling)


def _files(root: Path, home: Home, unread: list[str]) -> Iterator[Path]:
    def failed(error: OSError) -> None:
        unread.append(f"{error.filename}: {error.strerror}")

    own = home.data.resolve(), home.keys.resolve()
    if any(root.resolve().is_relative_to(folder) for folder in own):
        unread.append(f"{root}: part of the store itself, which is sealed")
        return
    if root.is_file():
        journals = (root.with_name(root.name + suffix) for suffix in _JOURNALS)
        yield from filter(Path.is_file, (root, *journals))
        return
    for folder, folders, names in os.walk(root, onerror=failed):
        inside = [path for name in sorted(folders) if (path := Path(folder, name)).resolve() not in own]
        folders[:] = [path.name for path in inside]
        unread.extend(f"{path}: a link to a folder, not followed" for path in inside if path.is_symlink())
        yield from (path for name in sorted(names) if (path := Path(folder, name)).is_file())
