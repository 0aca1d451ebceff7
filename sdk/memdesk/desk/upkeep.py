"""Exports, backups and the store's own check-up."""

from typing import Literal

from memdesk._link import Linked
from memdesk_store.exports import writing
from memdesk_store.exports.writing import Destination
from memdesk_store.home import Home
from memdesk_store.maintenance import backup, doctor, restore
from memdesk_store.maintenance.backup import Backup, Location
from memdesk_store.maintenance.doctor import Finding
from memdesk_store.maintenance.restore import Restored


class Upkeep(Linked):
    def export(
        self, to: Destination, *, subject: str | None = None, format: Literal["json", "html"] = "json"
    ) -> None:
        """Write a subject's data, or everything as JSON Lines that `import_` reads, to a path or a stream."""
        writing.export(self._call.local("Exporting"), to, name=subject, format=format)

    def backup(self, data: Location = None, *, keys: Location = None, erasures: Location = None) -> Backup:
        """Copy the data and, only if asked, the keys to new folders, and the list of erasures to a file."""
        return backup.back_up(self._call.local("A backup"), data, keys=keys, erasures=erasures)

    @staticmethod
    def restore(
        data: Location = None,
        *,
        keys: Location = None,
        erasures: Location = None,
        assume_no_erasures: bool = False,
        home: Location = None,
        actor: str | None = None,
    ) -> Restored:
        """Put a backup in place and erase again what was erased since. It needs no store that opens."""
        return restore.restore(
            Home.locate(home),
            data,
            keys=keys,
            erasures=erasures,
            assume_no_erasures=assume_no_erasures,
            actor=actor,
        )

    def doctor(self) -> list[Finding]:
        """Write, find and erase a canary, and check the permissions and the keys."""
        return doctor.examine(self._call.local("The doctor"))
