"""Opt-outs: subjects who are set to "do not remember", about whom nothing more is stored."""

from memdesk_store.memory import subjects
from memdesk_store.storage.db.tables import NameRow, RunRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import WriteTransaction


def set_do_not_remember(caller: Caller, subject: str, *, on: bool = True) -> None:
    """Works for someone the store has never seen, and keeps nothing of them but a pseudonym."""
    with caller.administering() as tx:
        known = subjects.name_row(tx, subject)
        if known is None and not on:
            subjects.require(tx, subject)
        known = known or tx.insert(
            NameRow, id=subjects.pseudonym(tx, subject), created_seq=tx.seq, do_not_remember=on
        )
        mark_do_not_remember(tx, subjects.name_rows(tx, known.subject) if known.subject else [known], on=on)


def mark_do_not_remember(tx: WriteTransaction, names: list[NameRow], *, on: bool) -> None:
    subject = names[0].subject
    for row in names:
        tx.update(row, do_not_remember=on)
    for run in tx.having(RunRow, "subject", subject) if on and subject else ():
        tx.update(run, closed=True)  # in case it is still going, or is continued
    tx.log("subject.do_not_remember" if on else "subject.remember", subject=subject)
