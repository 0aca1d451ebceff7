"""Carrying out an erasure, in steps that can each be repeated after a crash.

1. Record the plan and hide the rows, in one transaction.
2. Add the erasure to the key store's own list.
3. Destroy the keys.
4. Check, drop the ciphertext and commit to the receipt, in one transaction.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from sqlmodel import col

from memdesk_store.core.canonical import canonical, timestamp
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import Ref, new_id
from memdesk_store.core.views import Target
from memdesk_store.core.vocabulary import Cause
from memdesk_store.memory import source_files, subjects
from memdesk_store.privacy.erasure import (
    checks,
    hiding,
    mentions,
    positions,
    receipts,
    requests,
    residue,
    verifier,
)
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.outside import with_hook_copies
from memdesk_store.privacy.erasure.plan import Decisions, Plan, make_plan, snapshots_with
from memdesk_store.privacy.erasure.residue import Paths
from memdesk_store.privacy.erasure.views import Preview, Receipt, Request, Residue
from memdesk_store.storage import standing_orders
from memdesk_store.storage.db.tables import ErasureRow, MemoryRow, OwnerRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.keys.interface import ErasureEntry
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import EventNote, RecordKind, RequestContent
from memdesk_store.storage.store import DEFAULT_TENANT, SYSTEM, Caller, Store
from memdesk_store.storage.transaction import EventLinks, ReadTransaction, WriteTransaction


@dataclass(frozen=True)
class _Work:
    """All that steps 2 to 4 need. It is stored in the clear, so it holds ids, slots and hashes only."""

    at: str
    cause: Cause
    records: list[str]
    redacted: list[str]
    slots: list[int]
    locators: list[str]
    vacated: list[str] = field(default_factory=list)  # of those, where sync must not take another for it
    positions: list[str] = field(default_factory=list)  # see the module of that name


def preview(
    caller: Caller, target: Target, *, decisions: Decisions | None = None, scan: Paths = ()
) -> Preview:
    with caller.reading() as tx:
        plan = make_plan(tx, target, decisions or {})
        return plan.preview(_outside(caller, plan, scan))


def find_residue(caller: Caller, target: Target, paths: Paths) -> Residue:
    """Copies of the target's text in these files or, if none are given, in the sources of past imports."""
    with caller.reading() as tx:
        if not paths:
            return _outside(caller, make_plan(tx, target, {}), ())
        matcher = Cascade.of(tx, target).matcher()
    return residue.scan(residue.existing(paths), matcher, caller.store.home)


def erase(
    caller: Caller,
    target: Target,
    *,
    request: Request | None = None,
    decisions: Decisions | None = None,
    confirm: str | None = None,
    scan: Paths = (),
    idempotency_key: str | None = None,
) -> Receipt:
    caller.require()
    store = caller.store
    finish_interrupted(store)
    with caller.reading() as reading:  # the slow searches, while others can still write
        idempotency = IdempotencyKey.of(
            reading, idempotency_key, "erase", target.kind, reading.lookup("target", target.id)
        )
        if earlier := idempotency.earlier(reading):
            return receipts.by_id(caller, json.loads(str(earlier.detail))["erasure"])
        first = make_plan(reading, target, decisions or {})
        position = reading.position()
        outside = _outside(caller, first, scan)
    with store.locked():
        with caller.administering() as tx:
            if tx.position() == position:
                tx.adopt(reading)
                plan = replace(first, cascade=replace(first.cascade, tx=tx))
            else:
                plan = make_plan(tx, target, decisions or {})
            if confirm is not None and confirm != plan.confirm:
                raise ConflictError(
                    "The records have changed since the preview, so nothing was erased. Preview again."
                )
            code = verifier.new_code() if plan.cascade.subject else None
            erasure = _start(tx, plan, request or Request(), outside, code, idempotency)
        return replace(_finish(caller, erasure), customer_code=code)


def carry_out(caller: Caller, plan: Plan) -> Receipt:
    """Erase by a plan that was made under the write lock, which the caller still holds."""
    with caller.administering() as tx:
        erasure = _start(
            tx,
            replace(plan, cascade=replace(plan.cascade, tx=tx)),
            Request(),
            Residue([], [], []),
            None,
            NO_KEY,
        )
    return _finish(caller, erasure)


def finish_interrupted(store: Store) -> None:
    def unfinished() -> list[ErasureRow]:
        with store.reading(DEFAULT_TENANT) as tx:
            return tx.where(
                ErasureRow, col(ErasureRow.closed_by).is_(None), col(ErasureRow.plan).is_not(None)
            )

    if unfinished():
        with store.locked():  # whoever is at work on one holds the lock until it is done
            for erasure in unfinished():
                _finish(Caller(store, SYSTEM, erasure.tenant), erasure.id)


def vacated_places(tx: ReadTransaction, erasure_id: str) -> list[str]:
    """The places in other tools' files that an erased memory had left before it was erased."""
    erasure = tx.maybe(ErasureRow, erasure_id)
    return _Work(**json.loads(erasure.plan)).vacated if erasure and erasure.plan else []


def _outside(caller: Caller, plan: Plan, scan: Paths) -> Residue:
    sources = [path for root in sorted(plan.import_roots) if (path := Path(root)).exists()]
    found = residue.scan([*residue.existing(scan), *sources], plan.matcher, caller.store.home)
    versions = (r for r in (*plan.erase, *plan.redact) if RecordKind.of(r) is RecordKind.VERSION)
    return with_hook_copies(found, plan.cascade.tx, versions, plan.cascade.sources())


def _start(
    tx: WriteTransaction,
    plan: Plan,
    request: Request,
    outside: Residue,
    code: str | None,
    idempotency: IdempotencyKey,
) -> str:
    subject = plan.cascade.subject
    waiting = requests.open_for(tx, subject)
    erasure = waiting or tx.insert(ErasureRow, id=new_id("x"), subject=subject)
    pseudonyms = [row.id for row in subjects.name_rows(tx, subject)] if subject else []

    slots = [tx.get(SealedRow, record).slot for record in (*plan.erase, *plan.redact)]
    if subject and subject in plan.erase:  # so that records in copies which we never saw die too
        slots.append(tx.get(OwnerRow, subject).slot)
    locators = _import_locators(tx, [*plan.erase, *plan.redact]) if plan.cause == "request" else []
    vacated = source_files.vacated(tx, [*plan.erase, *plan.redact]) if locators else []
    stood = positions.of_records(tx, [*plan.erase, *plan.redact]) if plan.cause == "request" else []
    work = _Work(timestamp(tx.now), plan.cause, plan.erase, plan.redact, slots, locators, vacated, stood)
    settled = requests.completed(tx, request, tx.read(RequestContent, waiting.id) if waiting else None)
    suppression = {
        "pseudonyms": pseudonyms,
        "cut_off": work.at if subject else None,
        "locators": work.locators,
    }
    draft = receipts.draft(
        tx, plan, erasure.id, settled, outside, code, keys_destroyed=len(slots), suppression=suppression
    )

    for snapshot in snapshots_with(tx, [*plan.erase, *plan.redact]):
        with suppress(OSError):  # it dies with the keys in any case
            snapshot.unlink()
    _redact(tx, plan)
    hiding.hide(tx, plan.erase, closing_runs=plan.cause == "request")
    hiding.cut_off(tx, pseudonyms)
    tx.seal(receipts.draft_id(erasure.id), draft, tx.project_owner())
    tx.update(erasure, pseudonyms=" ".join(pseudonyms), plan=canonical(vars(work)).decode())
    note = EventNote(request=idempotency.request)
    tx.log(
        "erasure.started",
        detail={"erasure": erasure.id},
        idempotency_key=idempotency.key,
        note=note,
        **_about(tx, plan),
    )
    return erasure.id


def _finish(caller: Caller, erasure_id: str) -> Receipt:
    keys = caller.store.keys
    with caller.reading() as reading:
        erasure = reading.get(ErasureRow, erasure_id)
        work = _Work(**json.loads(str(erasure.plan)))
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
        results = checks.after(tx, work.records, work.slots)
        hiding.drop_ciphertext(tx, work.records)
        tx.log("erasure.destroyed", subject=erasure.subject, detail={"erasure": erasure_id})
        body = receipts.complete(tx, erasure_id, results)
        tx.update(tx.get(ErasureRow, erasure_id), closed_by=tx.seq)
        detail = {"erasure": erasure_id, "receipt": verifier.digest(to_stored(body))}
        tx.log("erasure.completed", subject=erasure.subject, detail=detail)
    receipt = receipts.by_id(caller, erasure_id)
    receipts.keep_copy(keys, receipt)
    return receipt


def _redact(tx: WriteTransaction, plan: Plan) -> None:
    """Seal the cleaned content under a new key. The old key is on the list to destroy."""
    for record in plan.redact:
        tx.reseal(record, mentions.redacted(plan.cascade, plan.matcher, record))
        if RecordKind.of(record) is RecordKind.VERSION:
            tx.update(tx.get(MemoryRow, Ref.parse(record).id))  # touching it makes every index read it again
        elif RecordKind.of(record) is RecordKind.RUN:
            tx.update(tx.get(RunRow, record), label=None)
    hiding.close_runs_that_used(tx, plan.redact)


def _import_locators(tx: ReadTransaction, record_ids: Sequence[str]) -> list[str]:
    imported = (
        version.memory
        for version in tx.having_any(VersionRow, "id", record_ids)
        if tx.actor(version.author).kind == "import"
    )
    rows = [*tx.having_any(MemoryRow, "id", imported), *tx.having_any(RunRow, "id", record_ids)]
    # One for each record: write-back must know how many went from a place that several share.
    return sorted(locator for row in rows if (locator := vars(row)["locator"]))


def _about(tx: ReadTransaction, plan: Plan) -> EventLinks:
    target = plan.cascade.target
    match plan.target.kind:
        case "retention":
            return {}
        case "subject":
            return {"subject": target}
        case "run":
            return {"run": target, "subject": tx.get(RunRow, target).subject}
        case _:
            memory, number = Ref.parse(target)
            origin = tx.get(VersionRow, f"{memory}@{number or 1}").run
            return {
                "memory": memory,
                "version": number,
                "run": origin,
                "subject": tx.get(MemoryRow, memory).subject,
            }
