"""Erasures that have started and are not finished: finishing them, and showing them until then.

After a kill, the next process to open the store finishes the erasure. A process that meets an error, or finds
what a killed one left, keeps trying for as long as it has the store open.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlmodel import col

from memdesk_store.core.errors import MemdeskError, StorageError
from memdesk_store.privacy.erasure import finishing, receipts, views
from memdesk_store.storage.db.tables import ErasureRow, EventRow
from memdesk_store.storage.store import DEFAULT_TENANT, SYSTEM, Caller, Store, storage_errors
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

_PROMISE = (
    "will be finished once the cause is mended, by this process if it keeps running, or else by the next one "
    "that opens the store"
)


@contextmanager
def starting(caller: Caller) -> Iterator[WriteTransaction]:
    """Open an erasure's first transaction. A commit that raises may have been saved all the same."""
    is_committing = False
    try:
        with caller.administering() as tx:
            yield tx
            is_committing = True
    except StorageError as error:
        if not is_committing:
            raise
        _try_again(caller.store, error)
        try:
            with caller.reading() as reading:
                started = unfinished(reading)
        except StorageError:
            raise StorageError(f"{error} If the erasure was started all the same, it {_PROMISE}.") from error
        if started:
            raise _not_finished(f"Erasure {started[-1].id}", error) from error
        raise


def finish(caller: Caller, erasure_id: str) -> views.Receipt:
    """Finish an erasure that the caller has just started, under the write lock, and return its receipt."""
    with _retried(caller.store, f"Erasure {erasure_id}"):
        receipt = finishing.finish(caller, erasure_id)
    with suppress(StorageError), _retried(caller.store, f"Erasure {erasure_id}"):  # it is complete even so
        receipts.keep_copy(caller.store.keys, receipt)
    return receipt


def finish_interrupted(store: Store) -> None:
    """Finish every erasure that was started, and give the key store each receipt that it lacks."""
    with store.reading(DEFAULT_TENANT) as tx:
        waiting = unfinished(tx)
        if not (waiting or _uncopied(tx)):
            return
    with _retried(store, f"An earlier erasure, {waiting[0].id}," if waiting else "An earlier erasure"):
        _finish_all(store)


def finish_on_opening(store: Store) -> None:
    """Like `finish_interrupted`, but quick if there is nothing to do. A failure leaves the store readable."""
    with store.reading(DEFAULT_TENANT) as tx:
        is_last = EventRow.seq == tx.position()
        if not (unfinished(tx) or tx.count(EventRow, is_last, EventRow.action == "erasure.completed")):
            return
    with suppress(StorageError):  # it is tried again, and shown until then
        finish_interrupted(store)


def unfinished(tx: ReadTransaction) -> list[ErasureRow]:
    """Return the erasures of all tenants that have started and have no receipt yet, oldest first."""
    is_open = col(ErasureRow.closed_by).is_(None)
    return tx.where(ErasureRow, is_open, col(ErasureRow.plan).is_not(None), order=[ErasureRow.updated_seq])


def watch(store: Store, tx: ReadTransaction) -> list[ErasureRow]:
    """Return the unfinished erasures, and see to it that they get finished even if their process has died."""
    found = unfinished(tx)
    if found and not store.warning:
        _try_again(store)
    return found


def _finish_all(store: Store) -> None:
    with store.locked():  # whoever is at work on an erasure holds the lock until it is done
        if store.is_behind():  # this is an older copy of the data, which only a restore may bring up to date
            return
        with store.reading(DEFAULT_TENANT) as tx:
            waiting, uncopied = unfinished(tx), _uncopied(tx)
        for erasure in uncopied:
            receipts.keep_copy(store.keys, receipts.by_id(Caller(store, SYSTEM, erasure.tenant), erasure.id))
        for erasure in waiting:
            receipt = finishing.finish(Caller(store, SYSTEM, erasure.tenant), erasure.id)
            receipts.keep_copy(store.keys, receipt)


def _uncopied(tx: ReadTransaction) -> list[ErasureRow]:
    """The finished erasures whose receipts only the data has."""
    missing = {entry.id for entry in tx.keys.erasures()} - {kept["id"] for kept in tx.keys.receipts()}
    return [row for row in tx.having_any(ErasureRow, "id", missing) if row.plan and row.closed_by]


@contextmanager
def _retried(store: Store, which: str) -> Iterator[None]:
    try:
        with storage_errors(store.home):
            yield
    except BaseException as error:
        _try_again(store, error)
        if isinstance(error, StorageError):
            raise _not_finished(which, error) from error
        raise


def _try_again(store: Store, error: BaseException | None = None) -> None:
    store.retry.start(partial(_finish_all, store), after=error)


def _not_finished(which: str, error: MemdeskError) -> StorageError:
    return StorageError(
        f"{which} was started and its records are hidden, but it is not finished. It {_PROMISE}. "
        f"The cause: {error}"
    )
