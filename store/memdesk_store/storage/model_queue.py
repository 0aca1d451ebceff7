"""The queue of a model's work, and the count of its calls. Both hold no content, and are outside the log."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from memdesk_store.core.vocabulary import ModelTask
from memdesk_store.storage.db import rows
from memdesk_store.storage.db.tables import ModelDayRow, ModelJobRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

JOBS = rows.table_of(ModelJobRow)
MOST_TRIES = 3  # after which a run's bad message is skipped, and another job waits for a person to ask again
BEHIND_ALL_NEWS = 2**40  # added to the place of work on what is past, which nobody is waiting for


@contextmanager
def changing(caller: Caller) -> Iterator[WriteTransaction]:
    """Open a write that is committed even if it logs nothing."""
    with caller.writing() as tx:
        first = tx.seq
        yield tx
        if tx.seq == first and not tx.unlogged:
            tx.connection.commit()


def job(tx: ReadTransaction, target: str) -> ModelJobRow | None:
    """Return the job on a run or a version, if there is one."""
    return next(iter(tx.having(ModelJobRow, "id", target)), None)


def add(tx: WriteTransaction, task: ModelTask, target: str, place: int) -> None:
    """Queue a job. One that is there already keeps the earlier place, and is due again at once.

    It keeps the count of its tries too, unless it was given up, or a run that goes on would never use them
    up.
    """
    if known := job(tx, target):
        update(
            tx, target, place=min(place, known.place or place), tries=known.tries % MOST_TRIES, retry_at=None
        )
    else:
        columns = {"id": target, "tenant": tx.tenant, "task": task, "place": place}
        rows.insert(tx.connection, rows.make_row(ModelJobRow, columns))


def update(tx: WriteTransaction, target: str, **changes: object) -> None:
    """Change some columns of a job."""
    rows.update(tx.connection, ModelJobRow, target, changes)


def remove(tx: WriteTransaction, target: str) -> None:
    """Take a job out of the queue, and forget it."""
    tx.connection.execute(sa.delete(JOBS).where(JOBS.c.id == target))


def today(tx: ReadTransaction) -> ModelDayRow:
    """Return the tenant's count for this day."""
    day = f"{tx.tenant}/{tx.now:%Y-%m-%d}"
    return next(iter(tx.having(ModelDayRow, "id", day)), None) or rows.make_row(ModelDayRow, {"id": day})


def keep(tx: WriteTransaction, day: ModelDayRow) -> None:
    """Store a day's count as it now stands."""
    if tx.having(ModelDayRow, "id", day.id):
        rows.update(tx.connection, ModelDayRow, day.id, {k: v for k, v in vars(day).items() if k != "id"})
    else:
        rows.insert(tx.connection, day)
