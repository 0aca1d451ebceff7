"""A folder of text files, `/memories`, kept as a run's entries."""

from collections.abc import Sequence

from memdesk._run import Run
from memdesk_store.connectors.entries import reading, writing
from memdesk_store.connectors.entries.reading import Entry
from memdesk_store.connectors.entries.visibility import ENTRY_LAYERS, EntryLayer
from memdesk_store.connectors.entries.writing import EntryChange
from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError

ROOT = "/memories"
_NAMESPACE = ["files"]
_LEVELS_LISTED = 2
_WAITING = " The change waits for review; until then only this conversation sees it."


class MemoryFiles:
    """Each method returns what the model is told. A folder exists while it has a file."""

    def __init__(self, run: Run, layer: EntryLayer) -> None:
        self._run, self._layer = run, inputs.choice(layer, "layer", ENTRY_LAYERS)

    def view(self, path: str, lines: Sequence[int] | None) -> str:
        path = _checked(path)
        if path == ROOT or not (file := self._find(path)):
            return self._listing(path)
        numbered = [f"{number:6}\t{line}" for number, line in enumerate(str(file.value).split("\n"), 1)]
        if lines and not (len(lines) == 2 and (lines[1] == -1 or lines[1] >= max(lines[0], 1))):
            raise InputError("view_range takes a first and a last line. -1 stands for the end.")
        shown = numbered[max(lines[0], 1) - 1 : None if lines[1] == -1 else lines[1]] if lines else numbered
        standing = " (your draft, which waits for review)" if file.draft else ""
        return "\n".join([f"{path}{standing}, with line numbers:", *shown])

    def create(self, path: str, text: str) -> str:
        path = _checked(path)
        _check_free(path, self._sizes())
        return self._write(f"Created {path}.", self._change(path, text))

    def replace(self, path: str, old: str, new: str) -> str:
        file = self._get(path)
        text = str(file.value)
        if text.count(old) != 1:
            raise InputError(f"old_str occurs {text.count(old)} times in {file.key}, and must occur once.")
        return self._write(f"Edited {file.key}.", self._change(file.key, text.replace(old, new)))

    def insert(self, path: str, after: int, text: str) -> str:
        file = self._get(path)
        lines = str(file.value).removesuffix("\n").split("\n") if file.value else []
        if not 0 <= after <= len(lines):
            raise InputError(f"insert_line must be from 0 to {len(lines)}, the length of {file.key}.")
        lines.insert(after, text.rstrip("\n"))
        edited = "\n".join(lines).removesuffix("\n") + "\n"
        return self._write(f"Edited {file.key}.", self._change(file.key, edited))

    def delete(self, path: str) -> str:
        path = _below_root(path)
        return self._write(f"Deleted {path}.", *(self._change(f, None) for f in _at(path, self._sizes())))

    def clear(self) -> str:
        return self._write("Deleted every file.", *(self._change(file, None) for file in self._sizes()))

    def rename(self, old: str, new: str) -> str:
        old, new, sizes = _below_root(old), _checked(new), self._sizes()
        files = [self._get(path) for path in _at(old, sizes)]
        _check_free(new, sizes)
        if new.startswith(old + "/"):
            raise InputError(f"{old} cannot be moved into itself.")
        copies = (self._change(new + file.key.removeprefix(old), file.value, file.ref) for file in files)
        return self._write(f"Renamed {old} to {new}.", *copies, *(self._change(f.key, None) for f in files))

    def _listing(self, folder: str) -> str:
        sizes = self._sizes()
        listed = {folder: 0}
        for file in _at(folder, sizes) if sizes or folder != ROOT else ():
            parts = file.removeprefix(folder + "/").split("/")
            listed[folder] += sizes[file]
            for depth in range(1, min(len(parts), _LEVELS_LISTED) + 1):
                name = "/".join([folder, *parts[:depth]]) + ("/" if depth < len(parts) else "")
                listed[name] = listed.get(name, 0) + sizes[file]
        rows = (f"{size}\t{name}" for name, size in sorted(listed.items()))
        return "\n".join([f"{folder}, {_LEVELS_LISTED} levels deep, with sizes in characters:", *rows])

    def _sizes(self) -> dict[str, int]:
        names = self._run._call(reading.names, self._run.id, _NAMESPACE, layer=self._layer)
        return {name.key: name.size for name in names if name.key.startswith(ROOT + "/")}

    def _find(self, path: str) -> Entry | None:
        return next(
            iter(self._run._call(reading.get, self._run.id, _NAMESPACE, path, layer=self._layer)), None
        )

    def _get(self, path: str) -> Entry:
        if file := self._find(_checked(path)):
            return file
        raise NotFoundError(f"There is no file {path}.")

    def _change(self, path: str, text: str | None, *derived_from: str) -> EntryChange:
        return EntryChange(_NAMESPACE, path, text, self._layer, derived_from=derived_from)

    def _write(self, done: str, *changes: EntryChange) -> str:
        outcomes = self._run._call(writing.write, self._run.id, list(changes))
        if "rejected" in outcomes:
            raise ConflictError("The memory's policy rejected this, so it was not saved.")
        return done + _WAITING * ("waiting" in outcomes)


def _checked(path: str) -> str:
    """Check and normalise a path from the model, so that a file has one name. No path reaches a disk."""
    parts = [part for part in inputs.name(path, "path").split("/") if part not in ("", ".")]
    if not (path.startswith("/") and parts[:1] == [ROOT[1:]]) or ".." in parts:
        raise InputError(f"The path must be in {ROOT}, and {path!r} is not.")
    if "\\" in path or not path.isprintable():
        raise InputError(f"The path {path!r} has a backslash or a character that cannot be shown.")
    return "/" + "/".join(parts)


def _below_root(path: str) -> str:
    if (path := _checked(path)) == ROOT:
        raise InputError(f"{ROOT} itself cannot be deleted or renamed.")
    return path


def _at(path: str, sizes: dict[str, int]) -> list[str]:
    """The file with this path, or those in the folder."""
    if found := [file for file in sizes if file == path or file.startswith(path + "/")]:
        return found
    raise NotFoundError(f"There is no file or folder {path}.")


def _check_free(path: str, sizes: dict[str, int]) -> None:
    if path == ROOT or any(file == path or file.startswith(path + "/") for file in sizes):
        raise ConflictError(f"{path} exists already.")
    if above := next((file for file in sizes if path.startswith(file + "/")), None):
        raise ConflictError(f"{above} is a file, not a folder.")
