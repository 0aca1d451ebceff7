"""Subjects: the people whom records are about.

Callers know a subject by a name, such as an e-mail address. Rows know them by an internal id, and a name
leads to that through its pseudonym, a keyed hash. A subject who was merged into another lives on only in
what cannot change, such as events and sealed scopes; `current` and `identities` translate such ids.
"""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError, RefusedError
from memdesk_store.core.ids import new_id
from memdesk_store.storage.db.tables import NameRow, OwnerRow, SealedRow
from memdesk_store.storage.records import NameContent, RecordKind
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction, WriteTransaction
from memdesk_store.text.tokenizer import fold


def pseudonym(tx: ReadTransaction, name: str) -> str:
    """Return the keyed hash of a name."""
    return tx.lookup("subject", name)


def name_row(tx: ReadTransaction, name: str) -> NameRow | None:
    """Return what is known of a name. The row remains after its subject's erasure."""
    return tx.maybe(NameRow, pseudonym(tx, inputs.name(name, "subject")))


def find(tx: ReadTransaction, name: str) -> str | None:
    """Return the internal id of the subject who has this name, or None."""
    row = name_row(tx, name)
    return row.subject if row else None


def current(tx: ReadTransaction, subject: str) -> str:
    """Return the internal id of the subject that this one was merged into, or else their own."""
    return tx.get(OwnerRow, subject).merged_into or subject


def identities(tx: ReadTransaction, subject: str) -> list[str]:
    """Return a subject's internal id, then the ids of all who were merged into them."""
    return [subject, *(row.id for row in tx.having(OwnerRow, "merged_into", subject))]


def key_slots(tx: ReadTransaction, subject: str) -> list[int]:
    """Return the slots of the keys that guard a subject's records."""
    return [tx.get(OwnerRow, identity).slot for identity in identities(tx, subject)]


def is_internal_id(record_id: str) -> bool:
    """Return whether a sealed record's id is a subject's own, rather than that of one of their names."""
    return RecordKind.of(record_id) is RecordKind.SUBJECT_NAME and "." not in record_id


def is_about(tx: ReadTransaction, column: Mapped[str | None], name: str) -> Condition:
    """Return the condition that a column holds this subject. An unknown name matches nothing."""
    subject = find(tx, name)
    return column == subject if subject else sa.false()


def require(tx: ReadTransaction, name: str) -> str:
    """Return the subject's internal id. Raises NotFoundError, which suggests names that look alike."""
    row = name_row(tx, name)
    if row and row.subject:
        return row.subject
    if row and row.erased_by is not None:
        raise NotFoundError(f"The subject {name!r} was erased, and nothing has been stored on them since.")
    similar = " or ".join(repr(other) for other in lookalikes(tx, name))
    raise NotFoundError(f"No subject has the id {name!r}." + (f" Did you mean {similar}?" if similar else ""))


def ensure(tx: WriteTransaction, name: str) -> str:
    """Return the subject's internal id, adding the subject if they are new. The caller logs that."""
    subject = find(tx, name)
    if subject is None:
        subject = tx.insert(OwnerRow, id=new_id("p"), slot=tx.keys.fresh().number, keys_hashes=True).id
        # Under its own id too, so that showing it takes one read.
        tx.seal(subject, NameContent(name), subject)
        attach(tx, subject, name)
    return subject


def check_may_write(tx: ReadTransaction, name: str, *, since: int) -> None:
    """Refuse a write about someone who has opted out, or was erased after event `since`."""
    row = name_row(tx, name)
    if row and row.do_not_remember:
        raise RefusedError("This subject is set to 'do not remember', so nothing about them was saved.")
    if row and row.erased_by is not None and row.erased_by > since:
        raise RefusedError(
            "This subject was erased after the run began, so nothing was saved. Start a new run."
        )


def name_rows(tx: ReadTransaction, subject: str) -> list[NameRow]:
    """Return the rows of all of a subject's names, oldest first."""
    return sorted(tx.having(NameRow, "subject", subject), key=lambda row: row.created_seq)


def names(tx: ReadTransaction, subject: str) -> list[str]:
    """Return the subject's id, then their aliases."""
    found = [name for row in name_rows(tx, subject) if (name := name_in(tx, row))]
    return sorted(found, key=lambda name: name != display_name(tx, subject))


def name_in(tx: ReadTransaction, row: NameRow) -> str | None:
    """Return the name that a pseudonym stands for, or None if it belongs to no subject now."""
    record = tx.read(NameContent, _name_record(row.subject, row.id)) if row.subject else None
    return record.name if record else None


def display_name(tx: ReadTransaction, subject: str | None) -> str | None:
    """Return the id that a subject was first given by, or None if they were erased."""
    record = tx.read(NameContent, subject)
    return record.name if record else None


def lookalikes(tx: ReadTransaction, name: str) -> list[str]:
    """Return other subjects' ids that differ from this one only in case, width, spacing or punctuation."""
    own = find(tx, name)
    alike = tx.having(NameRow, "lookalike", _lookalike(tx, name))
    return [other for row in alike if row.subject != own and (other := name_in(tx, row))]


def add_alias(caller: Caller, subject: str, alias: str) -> list[str]:
    """Let `alias` stand for the subject everywhere, and return all of their names."""
    with caller.administering() as tx:
        owner, taken = require(tx, subject), name_row(tx, alias)
        if taken and taken.subject not in (None, owner):
            raise ConflictError(
                f"{alias!r} is already another subject, with records of its own. "
                "If the two are one person, merge the subjects."
            )
        if not (taken and taken.subject):
            check_may_write(tx, subject, since=tx.seq)
            check_may_write(tx, alias, since=tx.seq)
            attach(tx, owner, alias)
            tx.log("subject.aliased", subject=owner)
        return names(tx, owner)


def remove_alias(caller: Caller, subject: str, alias: str) -> list[str]:
    """Stop `alias` from standing for the subject, and return their other names. They keep every record.

    The alias stays sealed under the subject's key, where their erasure finds it.
    """
    with caller.administering() as tx:
        owner, row = require(tx, subject), name_row(tx, alias)
        if row is None or row.subject != owner:
            raise NotFoundError(f"{alias!r} is not an alias of {subject!r}.")
        if alias == display_name(tx, owner):
            raise InputError(f"{alias!r} is the subject's own id. Only an alias can be removed.")
        tx.update(row, subject=None, lookalike=None)
        tx.log("subject.unaliased", subject=owner)
        return names(tx, owner)


def attach(tx: WriteTransaction, subject: str, name: str) -> None:
    """Give a subject one more name. The caller checks that it is free, and logs the change."""
    hashed, lookalike = pseudonym(tx, name), _lookalike(tx, name)
    if known := name_row(tx, name):
        tx.update(known, subject=subject, created_seq=tx.seq, lookalike=lookalike)
    else:
        tx.insert(
            NameRow,
            id=hashed,
            subject=subject,
            created_seq=tx.seq,
            lookalike=lookalike,
            do_not_remember=False,
        )
    if not has_had_name(tx, subject, name):
        tx.seal(_name_record(subject, hashed), NameContent(name), subject)


def has_had_name(tx: ReadTransaction, subject: str, name: str) -> bool:
    """Return whether a name is the subject's, or was their alias until someone removed it."""
    return tx.maybe(SealedRow, _name_record(subject, pseudonym(tx, name))) is not None


def _name_record(subject: str, pseudonym: str) -> str:
    """The id under which a name is sealed. A subject who starts afresh after an erasure gets new records."""
    return f"{subject}.{pseudonym}"


def _lookalike(tx: ReadTransaction, name: str) -> str:
    return tx.lookup("lookalike", "".join(filter(str.isalnum, fold(name))))
