"""One import: what was asked for, and what it carries from one transaction to the next."""

import os
import sqlite3
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

from memdesk_store.connectors.intake.report import Tally
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File
from memdesk_store.storage.records import Origin

_MOST_IN_MEMORY = 50_000


class Scratch:
    """A dictionary of ids and numbers that stays small in memory, however many records there are.

    The older entries go to SQLite, which spills them to a temporary file. Keys are hashed under a secret that
    only this object ever holds, so that file reveals no text.
    """

    def __init__(self) -> None:
        self._hasher = blake2b(key=os.urandom(32), digest_size=16)
        self._newest: dict[bytes, str | int] = {}
        self._older: sqlite3.Connection | None = None

    def get(self, *key: object) -> Any:
        return self._get(self._hash(key))

    def set(self, *key: object, to: str | int) -> None:
        self._set(self._hash(key), to)

    def first(self, *key: object, offered: str) -> str | None:
        """Return the value that a key has, or else give it the one that is offered and return None."""
        hashed = self._hash(key)
        held: str | None = self._get(hashed)
        if held is None:
            self._set(hashed, offered)
        return held

    def is_new(self, *key: object) -> bool:
        """Remember a key, and return whether this is the first time."""
        return self.first(*key, offered="") is None

    def digest(self, text: str) -> str:
        """Return what a value may hold in place of a text."""
        return self._hash(text).hex()

    def close(self) -> None:
        if self._older:
            self._older.close()

    def _get(self, key: bytes) -> Any:
        if key in self._newest or self._older is None:
            return self._newest.get(key)
        row = self._older.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _set(self, key: bytes, value: str | int) -> None:
        self._newest[key] = value
        if len(self._newest) >= _MOST_IN_MEMORY:
            self._older = self._older or _temporary_table()
            self._older.executemany("REPLACE INTO entries VALUES (?, ?)", sorted(self._newest.items()))
            self._newest.clear()

    def _hash(self, key: object) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(ascii(key).encode())
        return hasher.digest()


def _temporary_table() -> sqlite3.Connection:
    database = sqlite3.connect("")
    database.execute("PRAGMA cache_size = -32768")  # KiB
    database.execute("PRAGMA journal_mode = OFF")
    database.execute("CREATE TABLE entries (key PRIMARY KEY, value) WITHOUT ROWID")
    return database


@dataclass(frozen=True)
class Job:
    """The options of one import, and its state so far."""

    format: str
    file: File
    subject: str | None = None
    project: str | None = None
    namespace: str | None = None
    approve: bool = False
    rebinds: bool = False  # whether a record may find its memory under another subject; see `rebinding`
    namesakes: tuple[Path, ...] = ()  # the files of much the same name whose erasures apply to it
    tally: Tally = field(default_factory=Tally)
    scratch: Scratch = field(default_factory=Scratch)
    left_out: set[str] = field(default_factory=set)  # this and the next are for `ExportLines`
    opted_out: list[str] = field(default_factory=list)

    def source(self, path: Path, line: int | None = None, *, loaded: bool = False) -> Origin:
        """Return the origin to store with a record that was read from this path."""
        on_disk = self.file.data is None  # an upload's or a token's path is only a name, and is never opened
        beside = str(path.with_name("history.db")) if self.format == "mem0" and on_disk else None
        return Origin(
            format=self.format,
            root=str(self.file.path),
            path=str(path),
            line=line,
            loaded=loaded and on_disk,
            on_disk=on_disk,
            beside=beside,
        )

    @property
    def root(self) -> Root:
        """The imported path with its options, as sync needs them."""
        return Root(self.file.path, self.format, self.subject, self.project, self.namespace)
