"""mem0's `update`, `delete` and `delete_all`. An agent proposes each, and a rule or a person decides."""

from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

from memdesk_store.connectors.mem0 import arguments, conversations, items, reading
from memdesk_store.connectors.mem0.arguments import Ids
from memdesk_store.connectors.mem0.items import Shape
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError, NotFoundError, RefusedError
from memdesk_store.memory import expiry_tags, json_values, propose, restrictions, sealed, subjects, versions
from memdesk_store.memory.mappers import version_of
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.privacy.erasure import requests
from memdesk_store.privacy.erasure.views import Request
from memdesk_store.recall.recall import visible_scopes
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

_ALL_DELETED = "Memories deleted successfully!"
_WHY_DELETED = "The agent asked to delete it."


@dataclass(frozen=True)
class Update:
    """What is to change in a memory. The metadata is merged into what it has."""

    text: str | None = None
    metadata: dict[str, Any] | None = None
    expiration_date: str | EllipsisType | None = ...  # None takes it away


@gives_way
def update(caller: Caller, memory_id: str, change: Update, idempotency_key: str | None = None) -> Shape:
    """Propose a new version of a memory. The approved one stays live meanwhile."""
    if change == Update():
        raise InputError("Give at least one of text, metadata and expiration_date.")
    with conversations.about(caller, memory_id) as found:
        if found is None:
            raise _not_found(memory_id)
        tx, run, memory = found
        idempotency = IdempotencyKey.of(tx, idempotency_key, "mem0 update", memory.id, repr(change))
        if earlier := idempotency.earlier(tx):
            return _outcome(version_of(tx, earlier), "Memory updated successfully!", "The update")
        if _pending_retraction(tx, memory) and _live(tx, run, memory):
            raise InputError(f"The deletion of memory {memory_id} waits for review, so it cannot be updated.")
        base = _own_proposal(tx, run, memory) or _live(tx, run, memory)
        if base is None:
            raise _not_found(memory_id)
        version = _propose(
            tx, run, memory, _changed(tx, memory, versions.readable(tx, base), change), idempotency
        )
        return _outcome(version, "Memory updated successfully!", "The update")


def delete(caller: Caller, memory_id: str, idempotency_key: str | None = None) -> Shape:
    """Propose a retraction. A proposal of the caller's own that was never approved is withdrawn instead."""
    with conversations.about(caller, memory_id) as found:
        if found is None:
            raise _not_found(memory_id)
        tx, run, memory = found
        idempotency = IdempotencyKey.of(tx, idempotency_key, "mem0 delete", memory.id)
        earlier = idempotency.earlier(tx)
        version = version_of(tx, earlier) if earlier else _retract(tx, run, memory, idempotency)
        if version is None:
            raise _not_found(memory_id)
        return _outcome(version, "Memory deleted successfully!", "The deletion")


def delete_all(caller: Caller, ids: Ids) -> Shape:
    """For a user_id alone, ask for their erasure and hold their memories back. Else `delete` each match."""
    caller.require("agent")
    ids = ids.checked()
    if ids.user_id and not (ids.agent_id or ids.run_id):
        _request_erasure(caller, ids.user_id)
        return {"message": _ALL_DELETED}
    with caller.store.reading(caller.tenant) as snapshot:
        whose, wanted = conversations.completed(snapshot, ids), reading.filter_for(snapshot, ids, {})
    conversations.drop_unread(
        caller, whose, ids
    )  # first, so that no memory arrives after the others have gone
    with conversations.joining(caller, whose) as (together, run):
        tx = together.tx
        matches = [memory for memory in reading.passing(tx, run, wanted) if memory.layer == "long_term"]
        made = list(filter(None, (_retract(tx, run, memory, NO_KEY) for memory in matches)))
        waiting = sum(version.decision == "pending" for version in made)
    if waiting:
        return {"message": f"Of {counted(len(made), 'deletion')}, review is still to decide on {waiting:,}."}
    is_whole = whose.user_id or whose.run_id
    return {"message": _ALL_DELETED if is_whole else f"{_ALL_DELETED} Any about a user need that user_id."}


def _request_erasure(caller: Caller, user: str) -> None:
    with model_queue.changing(caller) as tx:
        restrictions.check_name(tx, caller.restrictions, user)
        if (subject := subjects.find(tx, user)) is None:
            return
        request = requests.open_for(tx, subject) or requests.add(
            tx, subject, requests.completed(tx, Request(reference="delete_all"))
        )
        conversations.close_all(tx, subject)
        projects = caller.restrictions.projects
        for memory in tx.having(MemoryRow, "subject", subject):
            for number in filter(None, (memory.live, memory.pending)):
                version = versions.get(tx, memory, number)
                if not projects or sealed.scope(tx, version.id).get("project") in projects:
                    requests.hold_back(tx, request, version)


def _live(tx: ReadTransaction, run: RunRow, memory: MemoryRow) -> VersionRow | None:
    version = items.readable(tx, memory, visible_scopes(tx, run), expired=True)
    return tx.get(VersionRow, version) if version else None


def _pending_retraction(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    pending = versions.get(tx, memory, memory.pending) if memory.pending else None
    return pending if pending and sealed.is_retraction(tx, pending.id) else None


def _own_proposal(tx: ReadTransaction, run: RunRow, memory: MemoryRow) -> VersionRow | None:
    """The caller's own pending text. To build on anyone else's would put it before the rules unreviewed."""
    if not (memory.pending and memory.waiting):
        return None
    version = versions.get(tx, memory, memory.pending)
    is_own = (
        version.run
        and tx.actor(version.author).kind == "agent"
        and tx.get(RunRow, version.run).writer == run.writer
    )
    return version if is_own and not sealed.is_retraction(tx, version.id) else None


def _changed(tx: ReadTransaction, memory: MemoryRow, old: MemoryContent, change: Update) -> MemoryContent:
    user = subjects.display_name(tx, memory.subject)
    given, tags = arguments.own_metadata(change.metadata, old.tags | {"user_id": user or ""}), old.tags
    day = given.pop("expiration_date", ...)
    if (day := day if change.expiration_date is ... else change.expiration_date) is not ...:
        if not expiry_tags.is_the_writers(tx, memory):
            raise RefusedError(
                "Only a reviewer can change this memory's expiration_date, since one has set it."
            )
        tags["expiration_date"] = arguments.last_day(day)
    new = replace(old.as_content(), metadata=(old.metadata or {}) | given or None, details=tags or None)
    if change.text not in (None, old.text):
        new = replace(new, text=change.text, evidence=None, evidence_from=None, confidence=None)
        json_values.check_edit(old, new.checked().text)
    return new.checked().following(old)


def _retract(
    tx: WriteTransaction, run: RunRow, memory: MemoryRow, idempotency: IdempotencyKey
) -> VersionRow | None:
    """Return the retraction or the withdrawn proposal. None if the caller has nothing to delete."""
    if live := _live(tx, run, memory):
        if pending := _pending_retraction(tx, memory):
            return pending
        old = versions.readable(tx, live)
        retraction = MemoryContent(old.text, evidence=_WHY_DELETED, retraction=True).following(old)
        return _propose(tx, run, memory, retraction, idempotency)
    if memory.live or not _own_proposal(tx, run, memory):
        return None
    version = versions.close_pending(tx, memory, "withdrawn", "superseded")
    versions.log(tx, "memory.withdrawn", version, idempotency=idempotency, run=run.id)
    return version


def _propose(
    tx: WriteTransaction, run: RunRow, memory: MemoryRow, content: MemoryContent, idempotency: IdempotencyKey
) -> VersionRow:
    if memory.layer != "long_term":
        raise RefusedError(f"Memory {memory.id} is in the {memory.layer} layer, which these calls only read.")
    propose.check_may_write(run)
    propose.writable_memory(tx, run, memory.id)
    version = versions.append(tx, memory, versions.Draft(content, tx.acting, run.id))
    propose.submit(tx, run, version, idempotency)
    return version


def _outcome(version: VersionRow, done: str, what: str) -> Shape:
    if version.decision in ("approved", "withdrawn"):
        return {"message": done}
    if version.decision == "rejected":
        return {"message": f"{what} was rejected.", "state": "rejected"}
    return {"message": f"{what} waits for review.", "state": "pending"}


def _not_found(memory_id: str) -> NotFoundError:
    return NotFoundError(f"Memory with id {memory_id} not found, or not approved.")
