"""One operation's view of the store: rows, sealed records and, when writing, the log."""

from memdesk_store.storage.transaction.reading import NO_SLOT, Condition, ReadTransaction
from memdesk_store.storage.transaction.writing import Detail, EventLinks, WriteTransaction

__all__ = ["NO_SLOT", "Condition", "Detail", "EventLinks", "ReadTransaction", "WriteTransaction"]
