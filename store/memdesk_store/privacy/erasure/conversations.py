"""Which conversation a record belongs to, so that one ticket can be one decision."""

from typing import NamedTuple

from memdesk_store.core.errors import StorageError
from memdesk_store.core.ids import LENGTH
from memdesk_store.memory import sealed
from memdesk_store.privacy.erasure import ownership
from memdesk_store.storage.db.tables import RunRow, VersionRow
from memdesk_store.storage.records import RecordKind, RunContent
from memdesk_store.storage.transaction import ReadTransaction


class Conversation(NamedTuple):
    id: str  # the same in every preview. It is a hash of the label, so it is never stored
    label: str | None
    subject: str | None  # the internal id


def of(tx: ReadTransaction, record: str) -> Conversation:
    """Return the conversation in which a record was written. One that was in none is a group by itself."""
    belongs = ownership.of(tx, record)
    is_version = RecordKind.of(record) is RecordKind.VERSION
    run_id = tx.get(VersionRow, record).run if is_version else belongs.run
    if run_id is None:
        return Conversation(_id(tx, belongs.memory or record), None, belongs.subject)
    run = tx.get(RunRow, run_id)
    while run.parent and not _labels(tx, run.id).conversation:
        parent = tx.get(RunRow, run.parent)
        if run.subject not in (None, parent.subject):
            break
        run = parent  # a helper's run is part of the conversation that started it
    labels = _labels(tx, run.id)
    label = labels.conversation or labels.label
    return Conversation(_id(tx, run.subject, label or run.id), label, run.subject)


def _labels(tx: ReadTransaction, run: str) -> RunContent:
    """A damaged run has none, so that it does not stop an erasure."""
    try:
        return sealed.run_labels(tx, run)
    except StorageError:
        return RunContent()


def _id(tx: ReadTransaction, *parts: str | None) -> str:
    return "g" + tx.lookup("conversation", *parts)[: LENGTH - 1]
