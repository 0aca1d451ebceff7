"""Which models were sent which records."""

from collections.abc import Iterable

from memdesk_store.core.views import Actor
from memdesk_store.storage.db.tables import DisclosureRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def record(tx: WriteTransaction, records: Iterable[str], recipient: Actor) -> None:
    """Note that these records are about to be sent. The caller logs it."""
    actor = tx.enrol(recipient)
    ids = {f"{each}>{actor}": each for each in records}
    known = {row.id for row in tx.having_any(DisclosureRow, "id", ids)}
    for row_id in sorted(ids.keys() - known):
        tx.insert(DisclosureRow, id=row_id, record=ids[row_id], recipient=actor)


def recipients(tx: ReadTransaction, records: Iterable[str]) -> dict[str, list[str]]:
    """Return an entry for a list of recipients that names the models sent any of these records, if any."""
    names = {tx.actor(row.recipient).name for row in tx.having_any(DisclosureRow, "record", records)}
    return {"models": sorted(names)} if names else {}
