"""The `outdated` flag: a memory names a file, a symbol or a script that its repository no longer has.

What the history once had is flagged, with the commit that took it. What it never had is flagged only where
the repository is the one place that the memory can mean.
"""

import os
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from memdesk_store.connectors.folders.repository import CODE_SUFFIXES, Change, Repository
from memdesk_store.core.views import Flag
from memdesk_store.text.flags.references import (
    Reference,
    is_said_to_be_gone,
    is_said_to_be_here,
    references_in,
)

_NOT_OURS = frozenset({"node_modules", "vendor", "venv", ".venv", "site-packages", ".git", "dist", "build"})

_Key = TypeVar("_Key")


class Note(NamedTuple):
    """A memory's text, and its file, from whose folder a relative path may start."""

    text: str
    file: Path | None = None


class _Finding(NamedTuple):
    reason: str
    replacement: str | None = None
    path: str | None = None  # from the repository's top, to ask whether git ignores it


def flags(repository: Repository, notes: Mapping[_Key, Note]) -> dict[_Key, list[Flag]]:
    """Return the flags of each note, under its key."""
    named = {key: list(references_in(note.text)) for key, note in notes.items()}
    absent = _absent(repository, [each for references in named.values() for each in references])
    removals = repository.removals({reference.name for reference in absent})
    successors = {change.successor for change in removals.values() if change.successor}
    gone_too = repository.lacking({word for word in successors if word.isidentifier()})

    def finding(reference: Reference, note: Note) -> _Finding | None:
        if reference.kind == "words":
            it = _of_path(repository, reference, note) if reference.name in repository.past.folders else None
            return it if it and it.replacement else None
        if reference.kind == "path":
            return _of_path(repository, reference, note)
        change = removals.get(reference.name)
        if change and change.successor in gone_too:
            change = change._replace(successor=None)
        return _of_name(reference, change, note) if reference in absent else None

    def findings(note: Note, references: list[Reference]) -> Iterator[tuple[Reference, _Finding]]:
        told = set[str]()
        for reference in references:
            it = None if reference.name in told else finding(reference, note)
            is_new = it and (
                it.replacement or it.reason not in told
            )  # each spelling needs its own correction
            if it and is_new and not is_said_to_be_gone(note.text, reference):
                told |= {reference.name, it.reason}
                yield reference, it

    found = {key: list(findings(notes[key], references)) for key, references in named.items()}
    ignored = repository.ignored({it.path for pairs in found.values() for _, it in pairs if it.path})
    return {
        key: [
            Flag("outdated", it.reason, reference.span, replacement=it.replacement)
            for reference, it in pairs
            if it.path not in ignored and not _is_explained(it, notes[key].text)
        ]
        for key, pairs in found.items()
    }


def _is_explained(finding: _Finding, text: str) -> bool:
    """A memory that has the new name too is telling of the change."""
    return finding.replacement is not None and f"`{finding.replacement}`" in text


def _absent(repository: Repository, references: list[Reference]) -> set[Reference]:
    """The symbols and scripts that the repository does not have now."""
    lacking = repository.lacking({each.name for each in references if each.kind == "symbol"})
    runners = {each.runner for each in references if each.kind == "script"}
    scripts = {runner: repository.scripts(runner) for runner in runners}

    def is_absent(reference: Reference) -> bool:
        if reference.kind == "script":
            known = scripts[reference.runner]
            return known is not None and reference.name not in known
        return reference.kind == "symbol" and reference.name in lacking

    return set(filter(is_absent, references))


def _of_name(reference: Reference, change: Change | None, note: Note) -> _Finding | None:
    what = f"The script {reference.name}" if reference.kind == "script" else reference.name
    if change:
        how = f"renamed to {change.successor}" if change.successor else f"removed from {change.file}"
        return _Finding(f"{what} was {how} {_when(change)}.", change.successor)
    if (
        reference.runner == "package"
        and not reference.may_be_built_in
        and is_said_to_be_here(note.text, reference)
    ):
        return _Finding(f"{what} is in no package.json of the repository.")
    return None


def _of_path(repository: Repository, reference: Reference, note: Note) -> _Finding | None:
    written = reference.name.replace("\\", "/").rstrip("/")
    path = _from_top(repository, written, note.file and note.file.parent)
    if not path or not _NOT_OURS.isdisjoint(path.split("/")):
        return None
    is_beside = note.file and (
        note.file.as_posix().endswith(f"/{path}") or os.path.lexists(note.file.parent / written)
    )
    if is_beside or repository.has(path):
        return None
    if (alike := repository.present.ending(path)) and not _has_moved(repository, path, alike):
        return None
    past = repository.past.ending(path)
    if not past:
        return _never_committed(repository, reference, path, note)
    if "/" not in path and path not in past and (len(past) > 2 or not _is_source_file(reference, note.text)):
        return None
    if any(map(repository.has, past)):  # it has left git, but not the disk
        return None
    fates = {old: repository.fate_of(old) or repository.fate_of_folder(old) for old in past}
    renamed = {change.successor: old for old, change in fates.items() if change and change.successor}
    old = next(iter(renamed.values())) if len(renamed) == 1 else past[0]
    asked, change = f"{old}/" if old in repository.past.folders else old, fates[old]
    if change is None:
        return _Finding(f"{old} has been deleted or moved since the last commit.", path=asked)
    if change.successor is None:
        return _Finding(f"{old} was deleted {_when(change)}.", path=asked)
    new = _as_written(reference.name, path, old, change.successor) if len(renamed) == 1 else None
    return _Finding(f"{old} was renamed to {change.successor} {_when(change)}.", new, asked)


def _has_moved(repository: Repository, path: str, alike: list[str]) -> bool:
    """Whether a path that today's paths end in was once a whole one, and so is not just short for them."""
    if "/" not in path or len(alike) > 1 or repository.past.ending(path) != [path]:
        return False
    if change := repository.fate_of(path):
        return change.successor in alike
    return bool((change := repository.fate_of_folder(path)) and change.successor)


def _is_source_file(reference: Reference, text: str) -> bool:
    """Whether a bare name is shown as code, and is of code. Data files of the same name are everywhere."""
    is_shown_as_code = text[reference.span.start - 1 : reference.span.start] == "`"
    return is_shown_as_code and reference.name.rpartition(".")[2] in (*CODE_SUFFIXES, "md")


def _never_committed(repository: Repository, reference: Reference, path: str, note: Note) -> _Finding | None:
    """A file of a kind that the repository has, under one of its own top folders."""
    folder, suffix = path.partition("/")[0], posixpath.splitext(path)[1]
    if not (suffix and folder in repository.present.folders and is_said_to_be_here(note.text, reference)):
        return None
    if reference.name.startswith(".."):  # it may start from another folder than the memory's
        return None
    if not any(name.endswith(suffix) for name in repository.files):
        return None
    if any(os.path.lexists(repository.top / up / ".git") for up in Path(path).parents[:-1]):
        return None  # another repository's, inside this one
    if not repository.committed.isdisjoint(up.as_posix() for up in Path(path).parents):
        return None  # a submodule's
    return _Finding(f"{path} is not in the repository, and git knows no commit that had it.", path=path)


def _from_top(repository: Repository, written: str, folder: Path | None) -> str | None:
    """A path from the repository's top, or its last parts. None if it leads elsewhere."""
    top = f"{repository.top.as_posix()}/"
    if written.startswith("../") and folder:
        written = posixpath.normpath(f"{folder.as_posix()}/{written}")
    path = posixpath.normpath(written.removeprefix(top))
    return None if path.startswith(("/", "..", "@")) or ":" in path or path == "." else path


def _as_written(name: str, path: str, old: str, new: str) -> str:
    """The new path in the manner of the old: from the same folder, and with the same separators."""
    written = name.replace("\\", "/")
    start, _, end = written.rpartition(path)
    left_out = old[: len(old) - len(path)]
    shortened = new.removeprefix(left_out)
    if "/" not in path and left_out:
        shortened = posixpath.basename(new)
    result = f"{start}{shortened}{end}" if path in written else new
    return result.replace("/", "\\") if "\\" in name else result


def _when(change: Change) -> str:
    return f"in commit {change.commit[:7]} ({change.day})"
