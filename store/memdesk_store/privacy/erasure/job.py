"""Carrying out an erasure, in steps that can each be repeated after a crash.

1. Record the plan and hide the rows, in one transaction.
2. Add the erasure to the key store's own list.
3. Destroy the keys.
4. Check, drop the ciphertext and commit to the receipt, in one transaction.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from memdesk_store.core.canonical import canonical, timestamp
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import Ref, draft_id, new_id
from memdesk_store.core.views import Target
from memdesk_store.memory import rewordings, sealed, source_files, subjects
from memdesk_store.privacy.erasure import (
    counts,
    hiding,
    interruptions,
    lengths,
    mention_index,
    merges,
    positions,
    progress,
    receipts,
    requests,
    residue,
    verifier,
)
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.decisions import Decisions
from memdesk_store.privacy.erasure.finishing import Work
from memdesk_store.privacy.erasure.outside import with_known_copies
from memdesk_store.privacy.erasure.plan import Plan, make_plan
from memdesk_store.privacy.erasure.residue import Paths
from memdesk_store.privacy.erasure.views import Preview, Receipt, Request, Residue
from memdesk_store.storage.db.tables import ErasureRow, MemoryRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.log.events import new_salt
from memdesk_store.storage.records import EventNote, RecordKind, RunContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import EventLinks, ReadTransaction, WriteTransaction


def preview(
    caller: Caller,
    target: Target,
    *,
    decisions: Decisions | None = None,
    also: Sequence[str] = (),
    scan: Paths = (),
) -> Preview:
    """Show what `erase` would do with the same arguments, and change nothing."""
    with progress.followed(caller), caller.reading() as tx:
        plan = make_plan(tx, target, decisions or {}, also)
        return plan.preview(_outside(caller, plan, scan))


def find_residue(caller: Caller, target: Target, paths: Paths) -> Residue:
    """Copies of the target's text in these files or, if none are given, in the sources of past imports."""
    with caller.reading() as tx:
        if not paths:
            return _outside(caller, make_plan(tx, target, {}), ())
        cascade = Cascade.of(tx, target)
        matcher = cascade.matcher(cascade.ids(RecordKind.VERSION), cascade.names())
    return residue.scan(residue.existing(paths), matcher, caller.store.home)


def erase(
    caller: Caller,
    target: Target,
    *,
    request: Request | None = None,
    decisions: Decisions | None = None,
    also: Sequence[str] = (),
    confirm: str | None = None,
    scan: Paths = (),
    idempotency_key: str | None = None,
) -> Receipt:
    """Erase a target for good, and return the receipt. With `confirm`, only if the preview still holds."""
    caller.require()
    store = caller.store
    interruptions.finish_interrupted(store)
    # The slow searches come first, while others can still write.
    with progress.followed(caller), caller.reading() as reading:
        # The fingerprint outlasts the erasure. With the key mixed in, it confirms no guess at a run's label.
        named = reading.lookup("target", target.id, idempotency_key)
        idempotency = IdempotencyKey.of(reading, idempotency_key, "erase", target.kind, named)
        in_format_0001 = "erase", target.kind, reading.lookup("target", target.id)
        if earlier := idempotency.earlier(reading, [in_format_0001]):
            return receipts.by_id(caller, json.loads(str(earlier.detail))["erasure"])
        first = make_plan(reading, target, decisions or {}, also)
        position = reading.position()
        outside = _outside(caller, first, scan)
        mention_index.leave_out(reading, [*first.erase, *first.redact])
    with progress.followed(caller), store.locked():
        with interruptions.starting(caller) as tx:
            if tx.position() == position:
                tx.adopt(reading)
                plan = replace(first, cascade=replace(first.cascade, tx=tx))
            else:
                plan = make_plan(tx, target, decisions or {}, also)
            if confirm is not None and confirm != plan.confirm:
                raise ConflictError(
                    "The records have changed since the preview, so nothing was erased. Preview again."
                )
            code = verifier.new_code() if plan.cascade.subject else None
            erasure = _start(tx, plan, request or Request(), outside, code, idempotency)
        return replace(interruptions.finish(caller, erasure), customer_code=code)


def carry_out(caller: Caller, plan: Plan) -> Receipt:
    """Erase by a plan that was made under the write lock, which the caller still holds."""
    with interruptions.starting(caller) as tx:
        erasure = _start(
            tx,
            replace(plan, cascade=replace(plan.cascade, tx=tx)),
            Request(),
            Residue([], [], []),
            None,
            NO_KEY,
        )
    return interruptions.finish(caller, erasure)


def _outside(caller: Caller, plan: Plan, scan: Paths) -> Residue:
    progress.report("copies")
    sources = [path for root in sorted(plan.import_roots) if (path := Path(root)).exists()]
    found = residue.scan([*residue.existing(scan), *sources], plan.matcher, caller.store.home)
    versions = (r for r in (*plan.erase, *plan.redact) if RecordKind.of(r) is RecordKind.VERSION)
    return with_known_copies(found, plan.cascade.tx, versions, plan.cascade.sources())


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
    facts = requests.completed(tx, request, requests.for_receipt(tx, waiting) if waiting else None)
    # While a hold keeps the subject on record, their request stays open, so this needs a row of its own.
    is_partial = subject in plan.held
    if subject and is_partial and not waiting and request != Request():
        requests.add(tx, subject, facts)
    erasure = (
        waiting if waiting and not is_partial else tx.insert(ErasureRow, id=new_id("x"), subject=subject)
    )
    pseudonyms = [row.id for row in subjects.name_rows(tx, subject)] if subject else []

    slots = [tx.get(SealedRow, record).slot for record in (*plan.erase, *plan.redact)]
    if subject and not is_partial:  # so that records in copies which we never saw die too
        slots += subjects.key_slots(tx, subject)
    locators = _import_locators(tx, [*plan.erase, *plan.redact]) if plan.cause == "request" else []
    vacated = source_files.vacated(tx, [*plan.erase, *plan.redact]) if locators else []
    stood = positions.of_records(tx, [*plan.erase, *plan.redact]) if plan.cause == "request" else []
    sizes = lengths.of_records(tx, [*plan.erase, *plan.redact]) if locators else []
    work = Work(
        timestamp(tx.now), plan.cause, plan.erase, plan.redact, slots, locators, vacated, stood, sizes
    )
    suppression = {
        "pseudonyms": pseudonyms,
        "cut_off": work.at if subject else None,
        "locators": work.locators,
    }
    draft = receipts.draft(
        tx, plan, erasure.id, facts, outside, code, keys_destroyed=len(slots), suppression=suppression
    )

    for snapshot in counts.snapshots_with(tx, [*plan.erase, *plan.redact]):
        with suppress(OSError):  # it dies with the keys in any case
            snapshot.unlink()
    reopened = plan.reopen
    _redact(tx, plan)
    hiding.hide(tx, plan.erase, closing_runs=plan.cause == "request")
    hiding.cut_off(tx, pseudonyms)
    tx.seal(draft_id(erasure.id), draft, tx.project_owner())
    tx.update(erasure, pseudonyms=" ".join(pseudonyms), plan=canonical(vars(work)).decode())
    note = EventNote(request=idempotency.request)
    tx.log(
        "erasure.started",
        detail={"erasure": erasure.id},
        idempotency_key=idempotency.key,
        note=note,
        **_about(tx, plan),
    )
    merges.send_back(tx, reopened)
    return erasure.id


def _redact(tx: WriteTransaction, plan: Plan) -> None:
    """Seal the cleaned content under a new key. The old key is on the list to destroy."""
    for record, content in plan.rewritten.items():
        label = sealed.run_labels(tx, record).label if isinstance(content, RunContent) else None
        tx.reseal(record, content)
        if RecordKind.of(record) is RecordKind.VERSION:
            tx.update(tx.get(MemoryRow, Ref.parse(record).id))  # touching it makes every index read it again
        elif isinstance(content, RunContent) and content.label != label:
            tx.update(tx.get(RunRow, record), label=None, salt=new_salt())
    hiding.close_runs_that_used(tx, plan.redact)


def _import_locators(tx: ReadTransaction, record_ids: Sequence[str]) -> list[str]:
    imported = (
        version.memory
        for version in tx.having_any(VersionRow, "id", record_ids)
        if rewordings.is_in_source(tx, version)
    )
    memories, runs = tx.having_any(MemoryRow, "id", imported), tx.having_any(RunRow, "id", record_ids)
    in_sources = (locator for memory in memories for locator in rewordings.locators_in_source(tx, memory))
    # One for each record: write-back must know how many went from a place that several share.
    return sorted([*in_sources, *(run.locator for run in runs if run.locator)])


def _about(tx: ReadTransaction, plan: Plan) -> EventLinks:
    target = plan.cascade.target
    match plan.target.kind:
        case "retention" | "project":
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
