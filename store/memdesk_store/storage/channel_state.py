"""Changing how far notifications have got. That is outside the log, so it works when the log is damaged."""

from contextlib import suppress

import sqlalchemy as sa

from memdesk_store.core.errors import StorageError
from memdesk_store.storage.db import engine
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import ChannelRow
from memdesk_store.storage.store import DEFAULT_TENANT, Store

CHANNELS = table_of(ChannelRow)


def update(store: Store, *which: sa.ColumnElement[bool], **changes: object) -> bool:
    """Change the channels that meet the conditions, and return whether any did."""
    with store.locked(), engine.transaction(store.engine, write=True) as connection:
        changed = connection.execute(sa.update(CHANNELS).where(*which).values(**changes)).rowcount
        connection.commit()
    return bool(changed)


def note_failed_verification(store: Store) -> None:
    """Leave word for every tenant's channels, as all share the log. A store without any is not written to."""
    with suppress(StorageError):  # the failed verification is the error that matters
        with store.reading(DEFAULT_TENANT) as tx:
            has_channels = tx.count(ChannelRow)
        if has_channels:
            update(store, unverified_at=tx.now)
