"""Which records the legal holds keep. A hold covers all that an erasure of its target would take."""

from functools import cached_property

from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import ownership
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.storage.db.tables import HoldRow
from memdesk_store.storage.transaction import ReadTransaction


class Held:
    """The holds that are active in a transaction."""

    def __init__(self, tx: ReadTransaction) -> None:
        self._tx = tx
        self._by_target = {hold.target: hold for hold in holds.active(tx)}

    def by(self, record: str) -> HoldRow | None:
        """Return a hold that keeps this record, if any does."""
        if not self._by_target:
            return None
        direct = (self._by_target.get(owner) for owner in ownership.of(self._tx, record) if owner)
        return next(filter(None, direct), None) or self._covered.get(record)

    @cached_property
    def _covered(self) -> dict[str, HoldRow]:
        return {
            record: hold
            for target, hold in self._by_target.items()
            for record in Cascade.outline(self._tx, target).content
        }
