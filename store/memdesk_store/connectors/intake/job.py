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


class Scratch:
    """A dictionary of ids and numbers that stays small in memory, however many records there are.

    SQLite spills it to a temporary file. Keys are hashed under a secret that only this object ever holds, so
    that file reveals no text.
    """

    def __init__(self) -> None:
        self._secret = os.urandom(32)
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA cache_size = -32768")  # KiB
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute("CREATE TABLE entries (key PRIMARY KEY, value) WITHOUT ROWID")

    def get(self, *key: object) -> Any:
        row = self._database.execute("SELECT value FROM entries WHERE key = ?", (self._hash(key),)).fetchone()
        return row[0] if row else None

    def set(self, *key: object, to: str | int) -> None:
        self._database.execute("REPLACE INTO entries VALUES (?, ?)", (self._hash(key), to))

    def is_new(self, *key: object) -> bool:
        """Remember a key, and return whether this is the first time."""
        added = self._database.execute("INSERT OR IGNORE INTO entries VALUES (?, 1)", (self._hash(key),))
        return added.rowcount == 1

    def close(self) -> None:
        self._database.close()

    def _hash(self, key: object) -> bytes:
        return blake2b(ascii(key).encode(), key=self._secret, digest_size=16).digest()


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

    def source(self, path: Path) -> Origin:
        """Return the origin to store with a record that was read from this path."""
        on_disk = self.file.data is None  # an upload's or a token's path is only a name, and is never opened
        beside = str(path.with_name("history.db")) if self.format == "mem0" and on_disk else None
        return Origin(
            format=self.format, root=str(self.file.path), path=str(path), on_disk=on_disk, beside=beside
        )

    @property
    def root(self) -> Root:
        """The imported path with its options, as sync needs them."""
        return Root(self.file.path, self.format, self.subject, self.project, self.namespace)
