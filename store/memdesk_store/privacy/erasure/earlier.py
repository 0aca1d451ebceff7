"""The receipts that a subject already has, from erasures that a hold left partial."""

from typing import NamedTuple

from memdesk_store.core.ids import receipt_id
from memdesk_store.privacy.erasure.views import Receipt
from memdesk_store.storage.db.tables import ErasureRow, SealedRow
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.records import ReceiptBody
from memdesk_store.storage.transaction import ReadTransaction

FURTHER_NAMES = "Further names or numbers were searched for. They were not kept, so they are not listed."


class PartialErasure(NamedTuple):
    row: ErasureRow
    receipt: ReceiptBody | Receipt


def partial_erasures(tx: ReadTransaction, subject: str | None) -> list[PartialErasure]:
    """Return the finished erasures of a subject who is still on record, oldest first."""
    rows = tx.having(ErasureRow, "subject", subject) if subject else []
    found = [
        PartialErasure(row, receipt)
        for row in rows
        if row.pseudonyms and row.closed_by is not None and (receipt := _receipt(tx, row.id))
    ]
    return sorted(found, key=lambda each: (each.row.closed_by, each.receipt.started_at))


def with_further_names(tx: ReadTransaction, subject: str | None) -> list[PartialErasure]:
    """Return those of the partial erasures that searched for further names."""
    return [each for each in partial_erasures(tx, subject) if FURTHER_NAMES in each.receipt.not_covered]


def kept_receipt(keys: KeyStore, erasure: str) -> Receipt | None:
    """Return the key store's copy of a receipt, which outlasts a restore of older data."""
    for kept in keys.receipts():
        if kept["id"] == erasure:
            content = sealing.unseal(keys, erasure, sealing.Envelope.parse(kept))
            return Receipt(**content) if content else None
    return None


def _receipt(tx: ReadTransaction, erasure: str) -> ReceiptBody | Receipt | None:
    if tx.maybe(SealedRow, receipt_id(erasure)) is None:
        return kept_receipt(tx.keys, erasure)
    return tx.require(ReceiptBody, receipt_id(erasure))
