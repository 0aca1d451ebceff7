"""What is to be erased again, now that the holds which kept some of it have ended."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.ids import receipt_id
from memdesk_store.memory import subjects
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import earlier, ownership
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.held import Held
from memdesk_store.storage.db.tables import ErasureRow, HoldRow, SealedRow
from memdesk_store.storage.records import ReceiptBody
from memdesk_store.storage.transaction import ReadTransaction


def due(tx: ReadTransaction) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name or id of each target."""
    active = {hold.id for hold in holds.active(tx)}
    yield from (("subject", name) for name in _subjects(tx, active))
    if any(hold.id not in active for hold in tx.where(HoldRow, HoldRow.tenant == tx.tenant)):
        yield from _records(tx, active)


def _subjects(tx: ReadTransaction, active: set[str]) -> list[str]:
    """Those who were erased in part, and are still on record."""
    on_record = sa.exists().where(col(SealedRow.id) == ErasureRow.subject, ~col(SealedRow.erased))
    rows = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, on_record, order=[ErasureRow.closed_by])
    return [
        name
        for subject in dict.fromkeys(row.subject for row in rows if row.pseudonyms)
        for newest in earlier.partial_erasures(tx, subject)[-1:]
        if active.isdisjoint(kept["id"] for kept in newest.receipt.kept)
        and (name := subjects.display_name(tx, subject))
    ]


def _records(tx: ReadTransaction, active: set[str]) -> Iterator[tuple[str, str]]:
    """The memories, versions and runs of which something is left that no other hold keeps."""
    about_nobody = ErasureRow.tenant == tx.tenant, ErasureRow.pseudonyms == ""
    rows = tx.where(ErasureRow, *about_nobody, order=[ErasureRow.closed_by])
    tx.preload(SealedRow, (receipt_id(row.id) for row in rows))
    newest = {
        (receipt.target["kind"], receipt.target["id"]): receipt
        for row in rows
        if (record := tx.maybe(SealedRow, receipt_id(row.id)))
        and isinstance(receipt := ownership.read(tx, record), ReceiptBody)
    }
    still_held = Held(tx)
    for (kind, target), receipt in newest.items():
        held = {kept["id"] for kept in receipt.kept if kept["why"] == "hold"}
        has_ended = kind in ("memory", "version", "run") and held and held.isdisjoint(active)
        if has_ended and not all(map(still_held.by, Cascade.outline(tx, target).content)):
            yield kind, target
