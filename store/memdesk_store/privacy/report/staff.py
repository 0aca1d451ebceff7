"""The names of the team's own people, which are the only free text in a report."""

import re

from memdesk_store.core.errors import VerificationError
from memdesk_store.core.views import Actor
from memdesk_store.memory import subjects
from memdesk_store.storage.transaction import ReadTransaction

_LONGEST = 100
_PIECE = re.compile(r"[^\W_]+|\S")


def actor(tx: ReadTransaction, actor_id: str) -> Actor:
    """Return an event's actor. Its id is a hash of its kind and name, which shows a change to either."""
    found = tx.actor(actor_id)
    if tx.actor_id(found) != actor_id:
        raise VerificationError("An actor was changed, so no report was signed. Run `memdesk verify`.")
    return found


def name_of(tx: ReadTransaction, who: Actor) -> str:
    """Return how a report names someone: a person by name, unless that holds a subject's id."""
    if who.kind != "person":
        return f"({who.kind})"
    if len(who.name) > _LONGEST or _holds_a_subject(tx, who.name):
        return f"(name withheld, {tx.actor_id(who)[:8]})"
    return who.name


def _holds_a_subject(tx: ReadTransaction, name: str) -> bool:
    """Each run of words is looked up by its pseudonym, which also finds subjects who were erased."""
    pieces = list(_PIECE.finditer(name))
    runs = {name[first.start() : last.end()] for n, first in enumerate(pieces) for last in pieces[n:]}
    return any(
        subjects.name_row(tx, run) or subjects.name_row(tx, run.lower()) or subjects.lookalikes(tx, run)
        for run in runs
        if any(map(str.isalnum, run))
    )
