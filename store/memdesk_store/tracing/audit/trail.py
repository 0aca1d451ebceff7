"""Reading the log."""

import json
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Actor, Event
from memdesk_store.core.vocabulary import ActorKind
from memdesk_store.memory import runs, subjects
from memdesk_store.memory.mappers import event_views
from memdesk_store.storage.db.tables import IS_EXPORT, ErasureRow, EventRow, MemoryRow
from memdesk_store.storage.log.checkpoint import to_base64
from memdesk_store.storage.log.events import ACTIONS, leaf_of
from memdesk_store.storage.log.merkle import leaf_hash
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction


def events(
    caller: Caller,
    *,
    actor: str | None = None,
    action: str | None = None,
    memory: str | None = None,
    run: str | None = None,
    subject: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    limit: int | None = None,
    before: int | None = None,
) -> list[Event]:
    """List events, newest first. `before` is the `seq` of the last event on the previous page."""
    with caller.reading() as tx:
        conditions: list[Condition] = [EventRow.tenant == tx.tenant]
        if actor is not None:
            of_any_kind = [tx.actor_id(Actor(kind, actor)) for kind in get_args(ActorKind)]
            conditions.append(col(EventRow.actor).in_(of_any_kind))
        if action is not None:
            conditions.append(col(EventRow.action).in_(_actions(action)))
        if memory is not None:
            conditions.append(EventRow.memory == tx.find(MemoryRow, Ref.parse(memory).id, "memory").id)
        if run is not None:
            named = runs.labelled(tx, run) or [runs.find(tx, run)]
            conditions.append(col(EventRow.run).in_([row.id for row in named]))
        if subject is not None:
            conditions.append(col(EventRow.subject).in_(_identities(tx, subject)))
        if since is not None:
            conditions.append(EventRow.at >= inputs.moment(since, tx.now, past=True))
        if until is not None:
            conditions.append(EventRow.at <= inputs.moment(until, tx.now, past=True))
        if before is not None:
            conditions.append(EventRow.seq < min(max(before, 0), 2**62))
        found = tx.where(EventRow, *conditions, order=[col(EventRow.seq).desc()], limit=inputs.limit(limit))
        return event_views(tx, found)


def exports_of(tx: ReadTransaction, about: Collection[str | None], *, since: int) -> list[str]:
    """Return the times at which the tenant, or one of these subjects, was exported after event `since`."""
    found = tx.where(
        EventRow, EventRow.tenant == tx.tenant, EventRow.seq > since, sa.text(IS_EXPORT), order=[EventRow.seq]
    )
    return [
        timestamp(event.at)
        for event in found
        if event.subject is None or subjects.current(tx, event.subject) in about
    ]


def leaves(caller: Caller) -> Iterator[str]:
    """Yield the log exactly as it is hashed, oldest first, and then its checkpoint. It holds no content."""
    with caller.reading() as tx:
        for event in tx.stream(EventRow, order=[EventRow.seq]):
            leaf = leaf_of(event)
            own = event.tenant == tx.tenant
            yield json.dumps({"leaf": leaf.decode()} if own else {"hash": to_base64(leaf_hash(leaf))}) + "\n"
        yield json.dumps({"checkpoint": Tree(tx.connection).note()}) + "\n"


def checkpoint(caller: Caller) -> str:
    """Return the log's current signed checkpoint."""
    with caller.reading() as tx:
        return Tree(tx.connection).note()


def public_key(caller: Caller) -> str:
    """Return the key that verifies this store's checkpoints and receipts."""
    return str(caller.store.signer.public)


def _actions(wanted: str) -> list[str]:
    """The actions that a filter names: `memory.approved` by its full name, or by either half."""
    matching: list[str] = [action for action in ACTIONS if wanted in (action, *action.split("."))]
    if not matching:
        raise InputError(f"There is no action {wanted!r}. The actions are: {', '.join(ACTIONS)}.")
    return matching


def _identities(tx: ReadTransaction, name: str) -> list[str]:
    """The subject's internal ids: today's, and those that were erased."""
    erasures = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, ErasureRow.pseudonyms != "")
    pseudonym, current = subjects.pseudonym(tx, name), subjects.find(tx, name)
    found = [row.subject for row in erasures if row.subject and pseudonym in row.pseudonyms.split()]
    if current or not found:
        found.append(subjects.require(tx, name))
    return [identity for subject in found for identity in subjects.identities(tx, subject)]
