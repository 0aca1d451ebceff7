"""Exports, backups and the store's own check-up."""

from __future__ import annotations

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Literal, TextIO

from memdesk._desk.part import DeskPart
from memdesk_store.privacy.exports import streaming
from memdesk_store.service.maintenance import backup as backup_
from memdesk_store.service.maintenance import doctor as doctor_
from memdesk_store.service.maintenance import migration, rotation
from memdesk_store.service.maintenance import restore as restore_
from memdesk_store.storage.host.files import written_privately
from memdesk_store.storage.host.home import Home


class Upkeep(DeskPart):
    def export(
        self,
        to: str | os.PathLike[str] | TextIO,
        *,
        subject: str | None = None,
        format: Literal["json", "html"] = "json",
    ) -> None:
        """Write a subject's data, or everything as JSON Lines that `import_` reads, to a path or a stream."""
        text = self._call(streaming.chunks, subject=subject, format=format)
        with written_privately(Path(to)) if isinstance(to, str | os.PathLike) else nullcontext(to) as file:
            file.writelines(text)

    def backup(
        self,
        data: backup_.Location = None,
        *,
        keys: backup_.Location = None,
        erasures: backup_.Location = None,
    ) -> backup_.Backup:
        """Copy the data and, only if asked, the keys to new folders, and the list of erasures to a file."""
        return backup_.back_up(self._call.local("A backup"), data, keys=keys, erasures=erasures)

    @staticmethod
    def restore(
        data: backup_.Location = None,
        *,
        keys: backup_.Location = None,
        erasures: backup_.Location = None,
        assume_no_erasures: bool = False,
        home: backup_.Location = None,
        actor: str | None = None,
    ) -> restore_.Restored:
        """Put a backup in place and erase again what was erased since. It needs no store that opens."""
        return restore_.restore(
            Home.locate(home),
            data,
            keys=keys,
            erasures=erasures,
            assume_no_erasures=assume_no_erasures,
            actor=actor,
        )

    @staticmethod
    def migrate(*, keys: backup_.Location = None, actor: str | None = None) -> migration.Migrated:
        """Move the store in MEMDESK_HOME to the databases that MEMDESK_DATABASE_URL and MEMDESK_KEYS name."""
        return migration.migrate(Home.locate(), keys=keys, actor=actor)

    def rotate_key(self) -> rotation.Rotated:
        """Wrap a key database under the last of the master keys, so that the one before can be destroyed."""
        return rotation.rotate(self._call.local("Rotating the master key"))

    def doctor(self) -> list[doctor_.Finding]:
        """Write, find and erase a canary, and check the permissions and the keys."""
        return doctor_.examine(self._call.local("The doctor"))
