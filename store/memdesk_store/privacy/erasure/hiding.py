"""Bringing the tables into line with a set of erased records."""

from collections.abc import Collection, Iterable

from memdesk_store.core.ids import Ref, version_id
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import subjects, versions
from memdesk_store.privacy.erasure import progress
from memdesk_store.storage.db.tables import (
    MemoryRow,
    MemoryUseRow,
    NameRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.log.events import new_salt
from memdesk_store.storage.records import RecordKind
from memdesk_store.storage.transaction import WriteTransaction


def hide(tx: WriteTransaction, record_ids: Collection[str], *, closing_runs: bool = True) -> None:
    """From this commit on, nothing returns these records, though their keys may still exist."""
    tx.preload(SealedRow, record_ids)
    for record in progress.counting("erasing", record_ids, len(record_ids)):
        tx.update(tx.get(SealedRow, record), erased=True)
        if RecordKind.of(record) is RecordKind.RUN:
            tx.update(tx.get(RunRow, record), label=None, locator=None, closed=True, salt=new_salt())
        elif RecordKind.of(record) is RecordKind.VERSION:
            tx.update(
                tx.get(VersionRow, record),
                kind=None,
                evidence_from=None,
                confidence=None,
                risk=0,
                scanned=None,
                checked=None,
                salt=new_salt(),
            )
        elif subjects.is_internal_id(record):
            for name in subjects.name_rows(tx, record):
                tx.update(name, subject=None, lookalike=None)
    erased = [record for record in record_ids if RecordKind.of(record) is RecordKind.VERSION]
    for memory in tx.having_any(MemoryRow, "id", (Ref.parse(version).id for version in erased)):
        _drop_erased_versions(tx, memory)
    close_runs_that_used(tx, erased if closing_runs else ())


def close_runs_that_used(tx: WriteTransaction, version_ids: Iterable[str]) -> None:
    """Such a run may still hold the words, and nothing could recognise them in a later write."""
    uses = (c for c in tx.having_any(MemoryUseRow, "version", version_ids) if c.how in (*SHOWN, "wrote"))
    steps = tx.having_any(StepRow, "id", (use.step for use in uses))
    for run in tx.having_any(RunRow, "id", (step.run for step in steps)):
        if not run.closed:
            tx.update(run, closed=True)


def cut_off(tx: WriteTransaction, pseudonyms: Iterable[str]) -> None:
    """Refuse writes about these subjects from any run that has already begun."""
    for pseudonym in pseudonyms:
        if tx.maybe(NameRow, pseudonym):
            tx.update(tx.get(NameRow, pseudonym), erased_by=tx.seq)
        else:
            tx.insert(NameRow, id=pseudonym, created_seq=tx.seq, do_not_remember=False, erased_by=tx.seq)


def drop_ciphertext(tx: WriteTransaction, record_ids: Collection[str]) -> None:
    tx.preload(SealedRow, record_ids)
    for record in record_ids:
        tx.update(tx.get(SealedRow, record), wrap=None, body=None)


def _drop_erased_versions(tx: WriteTransaction, memory: MemoryRow) -> None:
    def surviving(number: int | None) -> int | None:
        return number if number and not tx.get(SealedRow, version_id(memory.id, number)).erased else None

    live, pending = surviving(memory.live), surviving(memory.pending)
    if memory.pending and not pending:
        tx.update(
            tx.get(VersionRow, version_id(memory.id, memory.pending)), decision="withdrawn", decided_by=tx.seq
        )
    if any(surviving(number) for number in range(1, memory.latest + 1)):
        lost = (memory.live or memory.pending) and not (live or pending)
        versions.update_memory(tx, memory, "superseded" if lost else None, live=live, pending=pending)
    else:
        versions.update_memory(
            tx, memory, "erased", live=None, pending=None, locator=None, pinned=None, salt=new_salt()
        )
