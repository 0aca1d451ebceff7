"""Reading the log."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import InputError, VerificationError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Actor, Event
from memdesk_store.core.vocabulary import SHOWN, ActorKind
from memdesk_store.memory import past, runs, subjects
from memdesk_store.memory.mappers import event_views
from memdesk_store.storage.db.tables import (
    IS_EXPORT,
    ErasureRow,
    EventRow,
    MemoryRow,
    MemoryUseRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.log.checkpoint import to_base64
from memdesk_store.storage.log.events import ACTIONS, APPROVED_ON_ARRIVAL, leaf_of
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
            conditions.append(_has_action(action))
        if memory is not None:
            conditions.append(_concerns(tx.find(MemoryRow, Ref.parse(memory).id, "memory")))
        if run is not None:
            named = runs.labelled(tx, run) or [runs.find(tx, run)]
            conditions.append(col(EventRow.run).in_([row.id for row in named]))
        if subject is not None:
            conditions.append(col(EventRow.subject).in_(_identities(tx, subject)))
        conditions += past.within(tx, col(EventRow.at), since, until)
        if before is not None:
            conditions.append(EventRow.seq < min(max(before, 0), 2**62))
        limit = inputs.limit(limit)
        with decoding():
            found = tx.where(EventRow, *conditions, order=[col(EventRow.seq).desc()], limit=limit)
            return [
                view if _is_intact(row) else replace(view, detail={"damaged": True})
                for row, view in zip(found, event_views(tx, found), strict=True)
            ]


@contextmanager
def decoding() -> Iterator[None]:
    """Turn a failure to read events, which only a change behind the store's back causes, into an error."""
    try:
        yield
    except (ValueError, TypeError, LookupError) as error:
        raise VerificationError(
            "An event has been altered since it was signed, and no longer decodes. Run `memdesk verify`."
        ) from error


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
    with caller.reading() as tx, decoding():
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


def _is_intact(event: EventRow) -> bool:
    """Whether an event matches the hash that is stored with it. Only `verify` checks that hash in turn."""
    with suppress(ValueError, TypeError):
        return event.nodes.startswith(leaf_hash(leaf_of(event)))
    return False


def _concerns(memory: MemoryRow) -> Condition:
    """A memory's own events, and those of the steps that were given it or cited it."""
    own = sa.select(col(EventRow.seq)).where(col(EventRow.memory) == memory.id).correlate(None)
    uses = (
        sa.select(col(StepRow.created_seq))
        .join(MemoryUseRow, col(MemoryUseRow.step) == StepRow.id)
        .join(VersionRow, col(VersionRow.id) == MemoryUseRow.version)
        .where(col(VersionRow.memory) == memory.id, col(MemoryUseRow.how).in_(SHOWN))
    )
    return col(EventRow.seq).in_(sa.union_all(own, uses))


def _has_action(wanted: str) -> Condition:
    """The events that a filter names: `memory.approved` by its full name, or by either half."""
    matching: list[str] = [action for action in ACTIONS if wanted in (action, *action.split("."))]
    if not matching:
        raise InputError(f"There is no action {wanted!r}. The actions are: {', '.join(ACTIONS)}.")
    named = col(EventRow.action).in_(matching)
    return named | APPROVED_ON_ARRIVAL if "memory.imported" in matching else named


def _identities(tx: ReadTransaction, name: str) -> list[str]:
    """The subject's internal ids: today's, and those that were erased."""
    erasures = tx.where(ErasureRow, ErasureRow.tenant == tx.tenant, ErasureRow.pseudonyms != "")
    pseudonym, current = subjects.pseudonym(tx, name), subjects.find(tx, name)
    found = [row.subject for row in erasures if row.subject and pseudonym in row.pseudonyms.split()]
    if current or not found:
        found.append(subjects.require(tx, name))
    return [identity for subject in found for identity in subjects.identities(tx, subject)]
