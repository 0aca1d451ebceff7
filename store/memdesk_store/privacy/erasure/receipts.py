"""Writing a receipt, and finding it again."""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.display import counted
from memdesk_store.core.errors import NotFoundError
from memdesk_store.core.ids import draft_id, receipt_id
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import disclosures, subjects
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import checks, earlier, ownership, verifier
from memdesk_store.privacy.erasure.outside import paths_to_search
from memdesk_store.privacy.erasure.plan import Plan
from memdesk_store.privacy.erasure.views import Receipt, Residue
from memdesk_store.storage.db.tables import ErasureRow, RunRow, SealedRow
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.log.checkpoint import Checkpoint, to_base64
from memdesk_store.storage.log.events import leaf_of
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.record_fields import with_texts
from memdesk_store.storage.records import Check, Kept, ReceiptBody, ReceiptCount, RecordKind, RequestContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.mention_matcher import without_names
from memdesk_store.tracing.audit.trail import exports_of

NOT_COVERED = [
    "A copy of the keys made before the erasure, together with a copy of the data, can recover these "
    "records. Key backups that Memdesk made are listed; disks and file system snapshots may keep others.",
    "Text that was already sent to an agent, a model provider or an export is out of Memdesk's reach.",
    "Files outside the store were searched only where listed, and none was changed.",
    "Other records were searched for the subject's ids and for quotations of the erased memories. "
    "Paraphrases of them may remain.",
    "The sizes and times of the erased records, and the links between them, remain.",
]
NAMES_NOT_REPEATED = (
    "An earlier, partial erasure searched for further names, and this one did not. They may remain in the "
    "records that the earlier receipt lists as kept or held."
)
UNTIL_ROTATION = (
    "The keys are in a database, whose old pages, write-ahead log, replicas and backups may keep the "
    "destroyed ones, wrapped under the master key {}. With that key they can recover these records, until it "
    "has been rotated and every copy of it destroyed."
)
REOPENED = (
    "These other sources of an erased merge were not erased, and went back to the inbox for review: {}."
)
AFTER_A_RESTORE = (
    "This store was once restored from a backup. Records that exist only in the data which that replaced "
    "are unknown to it, and stay readable until that data is deleted."
)


def draft(
    tx: WriteTransaction,
    plan: Plan,
    erasure: str,
    request: RequestContent,
    outside: Residue,
    code: str | None,
    *,
    keys_destroyed: int,
    suppression: dict[str, Any],
) -> ReceiptBody:
    """Return all that can be known only while the records are readable. It holds none of their words."""
    clean = _cleaner(plan)
    kept = _kept(tx, plan)
    target = {"kind": plan.target.kind, "id": plan.cascade.target}
    if code:
        target["pseudonym"] = subjects.pseudonym(tx, plan.target.id)
        target["commitment"] = verifier.commitment(code, plan.target.id)
        if aliases := set(plan.cascade.names()) - {plan.target.id}:
            target["alias_commitments"] = " ".join(
                sorted(verifier.commitment(code, name) for name in aliases)
            )
    return ReceiptBody(
        format=verifier.FORMAT,
        id=erasure,
        status="complete" if all(item["why"] == "decision" for item in kept) else "partial",
        cause=plan.cause,
        target=target,
        request=vars(with_texts(request, clean)),
        erased_by=clean(tx.acting.name),
        started_at=timestamp(tx.now),
        counts={
            kind: ReceiptCount(found=c.found, erased=c.erased, remaining=c.remaining)
            for kind, c in plan.counts().items()
        },
        redacted=plan.redacted_mentions,
        keys_destroyed=keys_destroyed,
        kept=[item | {"reason": item["reason"] and clean(item["reason"])} for item in kept],
        checks=[checks.tally("readable_before", (plan.cascade.content[r] is not None for r in plan.erase))],
        recipients={kind: [clean(name) for name in names] for kind, names in _recipients(tx, plan).items()},
        copies={name: [clean(entry) for entry in listed] for name, listed in _copies(plan, outside).items()},
        key_backups=[timestamp(moment) for moment in tx.keys.backups()],
        suppression=suppression,
        not_covered=NOT_COVERED
        + _on_further_names(tx, plan)
        + list(plan.on_damage)
        + ([REOPENED.format(", ".join(reopened))] if (reopened := plan.reopen) else [])
        + ([AFTER_A_RESTORE] if _was_restored(tx) else []),
    )


def complete(tx: WriteTransaction, erasure: str, results: list[Check]) -> ReceiptBody:
    """Add the results of the checks to the draft, and seal it as the body that the receipt signs."""
    drafted, master = tx.require(ReceiptBody, draft_id(erasure)), tx.keys.master_key()
    body = replace(
        drafted,
        status="failed" if any(check["passed"] < check["tested"] for check in results) else drafted.status,
        completed_at=timestamp(tx.now),
        checks=drafted.checks + results,
        guarantee={"kind": "after_rotation" if master else "overwritten", "master_key": master},
        not_covered=([UNTIL_ROTATION.format(master)] if master else []) + drafted.not_covered,
    )
    tx.seal(receipt_id(erasure), body, tx.project_owner())
    return body


def by_id(caller: Caller, receipt: str) -> Receipt:
    with caller.reading() as tx:
        erasure = tx.find(ErasureRow, receipt, "receipt")
        found = of(caller, tx, erasure)
    if found is None:
        cause = (
            "is still open"
            if erasure.closed_by is None
            else "was withdrawn, or its receipt was lost in a restore"
        )
        raise NotFoundError(f"Request {erasure.id} has no receipt here: it {cause}.")
    return found


def listing(
    caller: Caller, *, subject: str | None = None, limit: int | None = None, after: str | None = None
) -> list[Receipt]:
    """Newest first. A subject's receipts are found by pseudonym, under any name that they had."""
    with caller.reading() as tx:
        closed = col(ErasureRow.closed_by)
        last = None if after is None else tx.find(ErasureRow, after, "receipt").closed_by
        older = closed.is_not(None) if last is None else closed < last
        rows = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, older, order=[closed.desc()])
        if subject is not None:
            pseudonym = subjects.pseudonym(tx, inputs.name(subject, "subject"))
            rows = [row for row in rows if pseudonym in row.pseudonyms.split()]
        found = (receipt for row in rows if (receipt := of(caller, tx, row)))
        return list(islice(found, inputs.limit(limit)))


def keep_copy(keys: KeyStore, receipt: Receipt) -> None:
    """In the key store, so that restoring older data loses none. Sealed, as it names paths and people."""
    sealed = sealing.seal(keys, receipt.id, json.loads(receipt.to_json()), keys.fresh().number)
    keys.add_receipt({"id": receipt.id} | sealed._asdict())


def _copies(plan: Plan, outside: Residue) -> dict[str, list[str]]:
    """The path of an import that has nothing to do with these records may name someone else, for good."""
    own = {path for source in plan.cascade.sources() for path in paths_to_search(source)}
    remaining = [copy.path for copy in outside.copies]
    others = tuple(
        root
        for root in outside.scanned
        if root in plan.import_roots
        and root not in own
        and not any(path.startswith(root) for path in remaining)
    )
    unnamed = [f"({counted(len(others), 'other source')} of imports)"] if others else []
    return {
        "scanned": [root for root in outside.scanned if root not in others] + unnamed,
        "remaining": remaining,
        "unread": [
            "(a file of another import)" if problem.startswith(others) else problem
            for problem in outside.unread
        ],
    }


def _on_further_names(tx: ReadTransaction, plan: Plan) -> list[str]:
    if plan.also:
        return [earlier.FURTHER_NAMES]
    return [NAMES_NOT_REPEATED] if earlier.with_further_names(tx, plan.cascade.subject) else []


def _cleaner(plan: Plan) -> Callable[[str], str]:
    names = [*plan.cascade.names(), *plan.also]
    return lambda text: without_names(plan.matcher.redact(text), names)


def of(caller: Caller, tx: ReadTransaction, erasure: ErasureRow) -> Receipt | None:
    """The proof is against the log as it stood at the closing event, so it is the same every time."""
    if erasure.closed_by is None:
        return None
    if tx.maybe(SealedRow, receipt_id(erasure.id)) is None:  # the data was restored to before the erasure
        return earlier.kept_receipt(tx.keys, erasure.id)
    tree, size, signer = Tree(tx.connection), erasure.closed_by + 1, caller.store.signer
    head = signer.public.open(tree.note())
    checkpoint = Checkpoint(head.origin, size, tree.frontier(size).root())
    tree.check_extends(checkpoint, head)  # never sign a root that the signed head does not vouch for
    proof = {
        "event": leaf_of(tree.event(erasure.closed_by)).decode(),
        "inclusion": [to_base64(node) for node in tree.inclusion_proof(erasure.closed_by, size)],
        "checkpoint": signer.sign(checkpoint),
    }
    return Receipt(**vars(tx.require(ReceiptBody, receipt_id(erasure.id))), proof=proof)


def _was_restored(tx: ReadTransaction) -> bool:
    return Tree(tx.connection).origin() != tx.keys.identity.name


def _kept(tx: ReadTransaction, plan: Plan) -> list[Kept]:
    kept = [
        Kept(
            id=h.id,
            kind="hold",
            why="hold",
            reason=holds.reason_of(tx, h),
            until=timestamp(h.until) if h.until else None,
        )
        for h in plan.holds()
    ]
    for outcome in plan.mentions:
        verdict, reason = outcome.decision
        if verdict in (None, "keep") and not outcome.hold:
            why: Literal["decision", "undecided"] = "decision" if verdict else "undecided"
            kept.append(
                Kept(id=outcome.candidate.id, kind=outcome.candidate.kind, why=why, reason=reason, until=None)
            )
    return kept


def _recipients(tx: ReadTransaction, plan: Plan) -> dict[str, list[str]]:
    cascade = plan.cascade
    agents = {tx.actor(run.agent).name for run, use in cascade.uses() if use.how in SHOWN}
    agents |= {tx.actor(run.agent).name for run in tx.having_any(RunRow, "id", cascade.ids(RecordKind.RUN))}
    sources = {source.format for source in cascade.sources()}
    models = disclosures.recipients(tx, [*cascade.content, *(each.candidate.id for each in plan.mentions)])
    return {"agents": sorted(agents), "exports": _exports(tx, plan), "sources": sorted(sources)} | models


def _exports(tx: ReadTransaction, plan: Plan) -> list[str]:
    """When the store, or one of these subjects, was exported while it held any of the records."""
    first = min(tx.get(SealedRow, record).updated_seq for record in plan.cascade.content)
    about = {ownership.of(tx, record).subject for record in plan.cascade.content}
    return exports_of(tx, about, since=first)
