"""Looking for copies of a text in other tools' files. Nothing is changed, and nothing is unpacked to disk."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure import extraction, git_objects
from memdesk_store.privacy.erasure.views import Copy, Residue
from memdesk_store.storage.host.home import Home
from memdesk_store.text.mention_filter import MentionFilter, fold
from memdesk_store.text.mention_matcher import MentionMatcher

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

PLACES_SHOWN = 5
UNREAD_SHOWN = 100  # for each path that is searched
_JOURNALS = ("-wal", "-journal")  # where SQLite keeps rows that are not, or no longer, in the database


def existing(paths: Paths) -> list[Path]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [Path(path).expanduser().absolute() for path in given]
    for path in found:
        if not path.exists():
            raise InputError(f"There is nothing to search at {path}.")
    return found


def scan(roots: Sequence[Path], matcher: MentionMatcher, home: Home) -> Residue:
    """Search these files and folders, and list whatever could not be read in full."""
    copies: list[Copy] = []
    unread: list[str] = []
    seen: set[Path] = set()
    sought = MentionFilter(matcher)
    for root in dict.fromkeys(roots):
        problems: list[str] = []
        for path in _files(root, roots, home, problems):
            if path not in seen:
                seen.add(path)
                if places := _search(path, matcher, sought, problems):
                    copies.append(Copy(str(path), places[:PLACES_SHOWN], len(places)))
        unread += problems[:UNREAD_SHOWN]
        if problems[UNREAD_SHOWN:]:
            unread.append(f"{root}: {counted(len(problems) - UNREAD_SHOWN, 'more file')} not read in full")
    return Residue(copies, [str(root) for root in dict.fromkeys(roots)], list(dict.fromkeys(unread)))


def _search(path: Path, matcher: MentionMatcher, sought: MentionFilter, problems: list[str]) -> list[str]:
    """Return the places of copies in a file or a git repository. At most one problem is added for it."""
    places: list[str] = []
    gaps: list[extraction.Unread] = []
    try:
        for piece in extraction.pieces_in_history(path) if path.is_dir() else extraction.pieces(path):
            if isinstance(piece, extraction.Unread):
                gaps.append(piece)
            elif sought.passes(fold(piece.text)):
                places += _places(piece, matcher)
    except extraction.UNREADABLE as error:
        gaps.insert(0, extraction.Unread("", str(getattr(error, "strerror", None) or error)))
    if gaps:
        more = f" (and {counted(len(gaps) - 1, 'more part')})" if gaps[1:] else ""
        problems.append(": ".join(filter(None, (str(path), *gaps[0]))) + more)
    return list(dict.fromkeys(places))


def _places(piece: extraction.Piece, matcher: MentionMatcher) -> Iterator[str]:
    return (piece.place(found.start) for found in matcher.find(piece.text) if found.is_telling)


def _files(root: Path, roots: Sequence[Path], home: Home, unread: list[str]) -> Iterator[Path]:
    """The files under `root`. A git repository's folder stands for the files that hold its objects."""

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
    repositories: list[Path] = []
    for folder, folders, names in os.walk(root, onerror=failed):
        inside = [path for name in sorted(folders) if (path := Path(folder, name)).resolve() not in own]
        folders[:] = [path.name for path in inside]
        unread.extend(f"{path}: a link to a folder, not followed" for path in inside if path.is_symlink())
        if git_objects.is_repository(Path(folder)):
            repositories.append(Path(folder))
            yield Path(folder)
        around = [each for each in repositories if Path(folder).is_relative_to(each)]
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file() and not any(git_objects.covers(each, path) for each in around):
                if _repository_elsewhere(path, roots):
                    unread.append(f"{path}: a link to a git repository, not followed")
                yield path


def _repository_elsewhere(file: Path, roots: Sequence[Path]) -> bool:
    """Whether this is the `.git` file of a work tree or submodule whose history is not being searched."""
    if file.name != ".git":
        return False
    try:
        target = (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    except (OSError, ValueError):  # reading it for the search lists it
        return False
    return not any(target.is_relative_to(root.resolve()) for root in roots)
