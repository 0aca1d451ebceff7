"""Subjects: the people whom records are about, found by the keyed hash of any of their names."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, NotFoundError, RefusedError
from memdesk_store.core.ids import new_id
from memdesk_store.storage.db.tables import NameRow, OwnerRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction, WriteTransaction
from memdesk_store.text.tokenizer import fold


def pseudonym(tx: ReadTransaction, name: str) -> str:
    return tx.lookup("subject", name)


def name_row(tx: ReadTransaction, name: str) -> NameRow | None:
    return tx.maybe(NameRow, pseudonym(tx, inputs.name(name, "subject")))


def find(tx: ReadTransaction, name: str) -> str | None:
    row = name_row(tx, name)
    return row.subject if row else None


def is_about(tx: ReadTransaction, column: Mapped[str | None], name: str) -> Condition:
    """A filter for listings, in which an unknown subject matches nothing."""
    subject = find(tx, name)
    return column == subject if subject else sa.false()


def require(tx: ReadTransaction, name: str) -> str:
    row = name_row(tx, name)
    if row and row.subject:
        return row.subject
    if row and row.erased_by is not None:
        raise NotFoundError(f"The subject {name!r} was erased, and nothing has been stored on them since.")
    similar = " or ".join(repr(other) for other in lookalikes(tx, name))
    raise NotFoundError(f"No subject has the id {name!r}." + (f" Did you mean {similar}?" if similar else ""))


def ensure(tx: WriteTransaction, name: str) -> str:
    subject = find(tx, name)
    if subject is None:
        subject = tx.insert(OwnerRow, new_id("p"), slot=tx.keys.fresh().number).id
        tx.seal(subject, {"name": name}, subject)  # under its own id too, so that showing it takes one read
        attach(tx, subject, name)
    return subject


def check_may_write(tx: ReadTransaction, name: str, *, since: int) -> None:
    """Refuse a write about this subject by work that began at event `since`."""
    row = name_row(tx, name)
    if row and row.do_not_remember:
        raise RefusedError("This subject is set to 'do not remember', so nothing about them was saved.")
    if row and row.erased_by is not None and row.erased_by > since:
        raise RefusedError(
            "This subject was erased after the run began, so nothing was saved. Start a new run."
        )


def name_rows(tx: ReadTransaction, subject: str) -> list[NameRow]:
    return sorted(tx.having(NameRow, "subject", subject), key=lambda row: row.created_seq)


def names(tx: ReadTransaction, subject: str) -> list[str]:
    """The subject's id, then its aliases."""
    found = [name for row in name_rows(tx, subject) if (name := tx.field(name_record(subject, row), "name"))]
    return sorted(found, key=lambda name: name != display_name(tx, subject))


def name_record(subject: str, row: NameRow) -> str:
    """Where a name is sealed. A subject who starts afresh after an erasure gets new records."""
    return f"{subject}.{row.id}"


def display_name(tx: ReadTransaction, subject: str | None) -> str | None:
    name: str | None = tx.field(subject, "name")
    return name


def lookalikes(tx: ReadTransaction, name: str) -> list[str]:
    """Other subjects' ids that differ from this one only in case, width, spacing or punctuation."""
    own = find(tx, name)
    return [
        other
        for row in tx.having(NameRow, "lookalike", _lookalike(tx, name))
        if row.subject and row.subject != own and (other := tx.field(name_record(row.subject, row), "name"))
    ]


def add_alias(caller: Caller, subject: str, alias: str) -> list[str]:
    """Let `alias` stand for the subject everywhere. Returns all of its names."""
    with caller.administering() as tx:
        owner, taken = require(tx, subject), name_row(tx, alias)
        if taken and taken.subject not in (None, owner):
            raise ConflictError(f"{alias!r} is already another subject, with records of its own.")
        if not (taken and taken.subject):
            check_may_write(tx, subject, since=tx.seq)
            check_may_write(tx, alias, since=tx.seq)
            attach(tx, owner, alias)
            tx.log("subject.aliased", subject=owner)
        return names(tx, owner)


def attach(tx: WriteTransaction, subject: str, name: str) -> None:
    values = {"subject": subject, "created_seq": tx.seq, "lookalike": _lookalike(tx, name)}
    if known := name_row(tx, name):
        row = tx.update(NameRow, known.id, **values)
    else:
        row = tx.insert(NameRow, pseudonym(tx, name), do_not_remember=False, **values)
    tx.seal(name_record(subject, row), {"name": name}, subject)


def _lookalike(tx: ReadTransaction, name: str) -> str:
    return tx.lookup("lookalike", "".join(filter(str.isalnum, fold(name))))
