"""What an import must not bring back."""

from datetime import datetime

from memdesk_store.core.ids import version_id
from memdesk_store.memory import subjects
from memdesk_store.privacy.erasure import positions
from memdesk_store.storage.transaction import ReadTransaction


class Suppression:
    """What has been erased. It is read from the key store, so it applies to restored data too."""

    def __init__(self, tx: ReadTransaction) -> None:
        entries = [entry for entry in tx.keys.erasures() if entry.tenant == tx.tenant]
        self._tx = tx
        self._locators = {locator for entry in entries for locator in entry.locators}
        self._records = {record for entry in entries for record in entry.records}
        by_time = sorted(entries, key=lambda entry: entry.at)  # the clock may have gone back between two
        self._cut_offs = {pseudonym: entry.at for entry in by_time for pseudonym in entry.pseudonyms}

    def covers_record(self, record_id: str) -> bool:
        """Return whether the record with this id was erased."""
        return record_id in self._records

    def covers_memory(self, memory_id: str, versions: int) -> bool:
        """Return whether one of a memory's first `versions` versions was erased or redacted."""
        return any(self.covers_record(version_id(memory_id, number + 1)) for number in range(versions))

    def covers_reason(self, version: str) -> bool:
        """Return whether the reason for a decision on this version was erased or redacted."""
        return positions.of_reason(version) in self._records

    def covers_step(self, run_locator: str, mark: int | None = None) -> bool:
        """Return whether this step of an imported run, or without a mark any, was erased or redacted."""
        return positions.of_step(run_locator, mark) in self._records

    def covers_locator(self, locator: str) -> bool:
        """Return whether a record that was imported from this locator was erased."""
        return locator in self._locators

    def covers_subject(self, name: str | None, written_at: datetime | None) -> bool:
        """Return whether the subject has opted out, or was erased after the record was written.

        An undated record about an erased subject may be from before the erasure, so it stays out.
        """
        if name is None:
            return False
        known, cut_off = (
            subjects.name_row(self._tx, name),
            self._cut_offs.get(subjects.pseudonym(self._tx, name)),
        )
        if known and known.do_not_remember:
            return True
        return cut_off is not None and (written_at is None or written_at <= cut_off)
