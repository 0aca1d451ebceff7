"""Finishing an erasure that has started: steps 2 to 4 of `job`, each of which can be repeated."""

import json
from dataclasses import dataclass, field
from datetime import datetime

from memdesk_store.core.vocabulary import ErasureCause
from memdesk_store.privacy.erasure import checks, hashes, hiding, progress, receipts, verifier
from memdesk_store.privacy.erasure.views import Receipt
from memdesk_store.storage import standing_orders
from memdesk_store.storage.db.tables import ErasureRow
from memdesk_store.storage.keys.interface import ErasureEntry
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction


@dataclass(frozen=True)
class Work:
    """All that steps 2 to 4 need. It is stored in the clear, so it holds ids, slots and hashes only."""

    at: str
    cause: ErasureCause
    records: list[str]
    redacted: list[str]
    slots: list[int]
    locators: list[str]
    vacated: list[str] = field(default_factory=list)  # of those, where sync must not take another for it
    positions: list[str] = field(default_factory=list)  # see the module of that name
    lengths: list[str] = field(default_factory=list)  # likewise


def finish(caller: Caller, erasure_id: str) -> Receipt:
    """Destroy the keys and sign the receipt. The caller holds the write lock; see `interruptions`."""
    keys = caller.store.keys
    with caller.reading() as reading:
        erasure = reading.get(ErasureRow, erasure_id)
        work = Work(**json.loads(str(erasure.plan)))
        # From here on, any older copy of the data must be recognised as older.
        keys.keep_checkpoint(Tree(reading.connection).note(), durably=True)
        slots = work.slots + standing_orders.stray_slots(reading)
    if all(entry.id != erasure_id for entry in keys.erasures()):
        at, pseudonyms = datetime.fromisoformat(work.at), erasure.pseudonyms.split()
        keys.add_erasure(
            ErasureEntry(
                erasure_id,
                erasure.tenant,
                at,
                work.records + work.redacted + work.positions if work.cause == "request" else [],
                slots,
                pseudonyms,
                work.locators,
            )
        )
    keys.destroy(slots)

    with caller.writing() as tx:
        if work.cause == "request":
            tx.caches.scans = {}  # they are filed under fingerprints of the erased words
        tx.caches.passage_vectors = {}
        progress.report("checking")
        results = checks.after(tx, work.records, work.slots)
        hiding.drop_ciphertext(tx, work.records)
        if work.cause == "request":
            hashes.clear(tx, work.records)
        tx.log("erasure.destroyed", subject=erasure.subject, detail={"erasure": erasure_id})
        body = receipts.complete(tx, erasure_id, results)
        tx.update(tx.get(ErasureRow, erasure_id), closed_by=tx.seq)
        detail = {"erasure": erasure_id, "receipt": verifier.digest(to_stored(body))}
        tx.log("erasure.completed", subject=erasure.subject, detail=detail)
    return receipts.by_id(caller, erasure_id)


def work_of(tx: ReadTransaction, erasure_id: str) -> Work | None:
    """Return what an erasure did, unless the data was restored from before it."""
    erasure = tx.maybe(ErasureRow, erasure_id)
    return Work(**json.loads(erasure.plan)) if erasure and erasure.plan else None
