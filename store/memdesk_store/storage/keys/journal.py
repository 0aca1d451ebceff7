"""A file of JSON lines that only grows."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import StorageError
from memdesk_store.storage.host.files import open_private, sync, sync_folder, write_at

_Entry = TypeVar("_Entry")


class Journal(Generic[_Entry]):
    """Reads and appends to the file at `path`. `parse` turns each line's JSON value into an entry.

    The file of an `optional` journal is made when its first entry comes.
    """

    def __init__(self, path: Path, parse: Callable[[Any], _Entry], *, optional: bool = False) -> None:
        self._optional = optional
        self._path = path
        self._parse = parse
        self._known: tuple[int, list[_Entry]] = (0, [])

    def read(self) -> list[_Entry]:
        """Every entry, oldest first, with those of other processes. A half-written last line is left out."""
        return self._catch_up()[1]

    def append(self, *values: object) -> None:
        """Durably add a line for each value. The caller holds the write lock."""
        end, _ = self._catch_up()
        with open_private(self._path) as file:
            file.truncate(end)  # a crash may have left half a line
            write_at(file, end, b"".join(canonical(value) + b"\n" for value in values))
            sync(file.fileno())
        if self._optional and not end:
            sync_folder(self._path.parent)

    def _catch_up(self) -> tuple[int, list[_Entry]]:
        """The end of the last whole line, and every entry up to there."""
        end, entries = self._known
        if self._optional and not end and not self._path.exists():
            return self._known
        with self._path.open("rb") as file:
            file.seek(end)
            *lines, _unfinished = file.read().split(b"\n")
        try:
            added = [self._parse(json.loads(line)) for line in lines]
        except (ValueError, TypeError, KeyError) as error:
            raise StorageError(f"{self._path} is damaged: {error}") from error
        self._known = known = end + sum(len(line) + 1 for line in lines), entries + added
        return known
