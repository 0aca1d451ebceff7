"""Who is in the store, and what is held on each of them."""

from dataclasses import dataclass
from itertools import islice

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import NotFoundError
from memdesk_store.core.views import Hold
from memdesk_store.memory import filters, subjects
from memdesk_store.memory.filters import Facets
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import requests
from memdesk_store.privacy.erasure.views import OpenRequest
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryRow, NameRow, OwnerRow, RunRow, SealedRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.tokenizer import searchable

MOST_SEARCHED = 20_000  # ids are sealed, so a search has to open each


@dataclass(frozen=True)
class Subject:
    """A subject, with how many memories and runs are stored on them."""

    id: str  # the internal id, which says nothing about the person
    subject: str
    memories: int
    runs: int


@dataclass(frozen=True)
class Profile(Subject):
    """A summary of all that is stored on one subject."""

    aliases: list[str]
    do_not_remember: bool
    facets: Facets  # of their memories
    holds: list[Hold]  # on them, or on one of their memories or runs
    request: OpenRequest | None


def listing(
    caller: Caller, *, containing: str | None = None, limit: int | None = None, after: str | None = None
) -> list[Subject]:
    """List subjects, newest first.

    `containing` is an exact id or alias, or else words to look for in the ids of the newest 20,000.
    """
    limit, words = inputs.limit(limit), searchable(inputs.optional_name(containing, "subject") or "").split()
    with caller.reading() as tx:
        if containing is not None and (exact := subjects.find(tx, containing)):
            return [] if after else [summary(tx, exact)]
        older = (
            [] if after is None else [OwnerRow.created_seq < tx.find(OwnerRow, after, "subject").created_seq]
        )
        is_person = sa.exists().where(col(NameRow.subject) == OwnerRow.id)
        newest = tx.where(
            OwnerRow,
            OwnerRow.tenant == tx.tenant,
            is_person,
            *older,
            order=[col(OwnerRow.created_seq).desc()],
            limit=MOST_SEARCHED if words else limit,
        )
        matching = (
            row.id
            for batch in batches(newest)
            for row in _preloaded(tx, batch)
            if (name := subjects.display_name(tx, row.id)) and all(word in searchable(name) for word in words)
        )
        return [summary(tx, subject) for subject in islice(matching, limit)]


def profile(caller: Caller, subject: str | None = None, *, record: str | None = None) -> Profile:
    """Return a summary of what is stored on a subject.

    Name them by their id or alias, or by a `record`: their internal id, or the id of a memory or run of
    theirs.
    """
    waiting = requests.listing(caller)
    with caller.reading() as tx:
        own = (
            _require_subject_of(tx, record)
            if record is not None
            else subjects.require(tx, inputs.name(subject, "subject"))
        )
        found = summary(tx, own)
        return Profile(
            **vars(found),
            aliases=subjects.names(tx, own)[1:],
            do_not_remember=any(row.do_not_remember for row in subjects.name_rows(tx, own)),
            facets=filters.facets(tx, {"subject": found.subject}),
            holds=[holds.view(tx, hold) for hold in holds.active(tx) if _subject_of(tx, hold.target) == own],
            request=next((each for each in waiting if each.subject == found.subject), None),
        )


def _preloaded(tx: ReadTransaction, rows: list[OwnerRow]) -> list[OwnerRow]:
    tx.preload(SealedRow, (row.id for row in rows))
    return rows


def summary(tx: ReadTransaction, subject: str) -> Subject:
    """Return a subject, by internal id, with the counts of their records."""
    name = subjects.display_name(tx, subject)
    if name is None:
        raise NotFoundError("This subject was erased.")
    memories = tx.count(MemoryRow, MemoryRow.subject == subject, MemoryRow.state != "erased")
    return Subject(subject, name, memories, tx.count(RunRow, RunRow.subject == subject))


def _require_subject_of(tx: ReadTransaction, record: str) -> str:
    subject = _subject_of(tx, inputs.name(record, "record"))
    if subject is None:
        raise NotFoundError(f"The record {record} is about nobody.")
    if not subjects.name_rows(tx, subject):
        raise NotFoundError("Nothing is held under this id: it is no subject's, or the subject was erased.")
    return subject


def _subject_of(tx: ReadTransaction, record: str) -> str | None:
    if record.startswith("m"):
        return tx.find(MemoryRow, record, "memory").subject
    if record.startswith("r"):
        return tx.find(RunRow, record, "run").subject
    return subjects.current(tx, tx.find(OwnerRow, record, "subject").id)
