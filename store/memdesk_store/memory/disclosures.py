"""Which models were sent which records, and which versions none may be sent."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.views import Actor
from memdesk_store.storage.db.tables import DisclosureRow, MemoryRow, NameRow, RunRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def record(tx: WriteTransaction, records: Iterable[str], recipient: Actor) -> None:
    """Note that these records are about to be sent. The caller logs it."""
    actor = tx.enrol(recipient)
    ids = {f"{each}>{actor}": each for each in records}
    known = {row.id for row in tx.having_any(DisclosureRow, "id", ids)}
    for row_id in sorted(ids.keys() - known):
        tx.insert(DisclosureRow, id=row_id, record=ids[row_id], recipient=actor)


def recipients(tx: ReadTransaction, records: Iterable[str]) -> dict[str, list[str]]:
    """Return an entry for a list of recipients that names the models sent any of these records, if any."""
    names = {tx.actor(row.recipient).name for row in tx.having_any(DisclosureRow, "record", records)}
    return {"models": sorted(names)} if names else {}


def withheld() -> sa.Exists:
    """Return the condition that a version's subject, or its run's, is set to "do not remember"."""
    owners = (
        sa.select(col(MemoryRow.subject)).where(col(MemoryRow.id) == VersionRow.memory),
        sa.select(col(RunRow.subject)).where(col(RunRow.id) == VersionRow.run),
    )
    subjects = [owner.correlate(VersionRow).scalar_subquery() for owner in owners]
    return sa.exists().where(col(NameRow.subject).in_(subjects), col(NameRow.do_not_remember))


def is_withheld(tx: ReadTransaction, *version_ids: str) -> bool:
    """Return whether any of these is a version that no model may be sent."""
    return bool(tx.count(VersionRow, col(VersionRow.id).in_(version_ids), withheld()))


def is_run_withheld(tx: ReadTransaction, run: RunRow) -> bool:
    """Return whether a run's subject is set to "do not remember", so that no model may be sent its steps."""
    return run.subject is not None and any(
        name.do_not_remember for name in tx.having(NameRow, "subject", run.subject)
    )
