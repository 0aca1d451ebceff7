"""Logging what a run reads, once, though the request may be delivered twice."""

from collections.abc import Sequence

from memdesk_store.core.ids import Ref
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.memory import runs, versions
from memdesk_store.storage.db.tables import MemoryRow, MemoryUseRow, RunRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.transaction import WriteTransaction


def add_step(
    tx: WriteTransaction,
    run: RunRow,
    kind: StepKind,
    content: StepContent,
    uses: Sequence[runs.MemoryUse],
    idempotency_key: str | None,
) -> None:
    """Write and log the step of a read, unless it repeats one."""
    given = IdempotencyKey.of(tx, idempotency_key, kind, run.id, content.name, content.text)
    if idempotency := still_to_log(tx, given, uses):
        step = runs.add_step(tx, run, kind, content, uses)
        for use in uses:
            if use.how == "pending":
                versions.note_wanted(tx, tx.get(MemoryRow, Ref.parse(use.version).id))
        runs.log_step(tx, run, step, idempotency)


def still_to_log(
    tx: WriteTransaction, idempotency: IdempotencyKey, uses: Sequence[runs.MemoryUse]
) -> IdempotencyKey | None:
    """Return the key to log a read with, or None if it is in the log already.

    A repeated read is answered afresh. If it now gives a version that the first did not, it is a step of
    its own, so that nothing reaches an agent unlogged.
    """
    if not (earlier := idempotency.earlier(tx)):
        return idempotency
    logged = {(use.version, use.how) for use in tx.having(MemoryUseRow, "step", earlier.step)}
    return None if logged.issuperset((use.version, use.how) for use in uses) else NO_KEY
