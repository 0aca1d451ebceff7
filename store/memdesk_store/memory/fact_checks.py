"""An agent's checks on what is stored: observing an external fact, and reporting a memory right or wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import ConflictError, RefusedError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import REPORTS, REVIEWED_LAYERS
from memdesk_store.memory import propose, restrictions, runs, scopes, sealed, subjects, versions
from memdesk_store.memory.mappers import agents_view, version_of, wordless_view
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db.tables import MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import NO_KEY, IdempotencyKey
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import WriteTransaction


@dataclass(frozen=True)
class Observation:
    """What a system of record says about one thing, and where."""

    text: str
    system: str
    reference: str
    subject: str | EllipsisType | None = ...
    scope: Sequence[str] | None = None
    metadata: dict[str, Any] | None = None


@gives_way
def observe(caller: Caller, run: str, seen: Observation, idempotency_key: str | None = None) -> Memory:
    """Record what a system of record says now. The same value renews the fact; another is a new version."""
    where = [inputs.name(seen.system, "system"), inputs.name(seen.reference, "reference")]
    new = propose.NewMemory(
        seen.text,
        subject=seen.subject,
        scope=seen.scope,
        key=canonical(where).decode(),
        kind="fact",
        evidence_from="tool",
        metadata=seen.metadata,
    )
    content = replace(new.content(), system=seen.system, reference=seen.reference)
    with runs.recording(caller, run) as (tx, row):
        propose.check_may_write(row)
        fact = _stored_fact(tx, row, new)
        if fact and (same := _version_that_says(tx, fact, content)):
            idempotency = IdempotencyKey.of(tx, idempotency_key, "renewal", same.id)
            is_repeat = idempotency.event(tx) is not None  # of a renewal, or of the write itself
            if same.number == fact.live and not (is_repeat or versions.is_quarantined(tx, row.id)):
                _confirm(tx, row, fact, same, None, idempotency)
                _withdraw_outdated(tx, row, fact)
            return replace(wordless_view(tx, same), text=seen.text, metadata=content.metadata or {})
        return agents_view(tx, propose.write(tx, row, new, "external", idempotency_key, content))


def report(
    caller: Caller,
    run: str,
    memory: str,
    verdict: str,
    *,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Memory:
    """Record that a live memory proved wrong or was confirmed.

    A wrong note expires. For a wrong long-term memory a retraction is proposed, and a person decides.
    """
    verdict, reason = inputs.choice(verdict, "report", REPORTS), inputs.remark(reason, "reason")
    with runs.recording(caller, run) as (tx, row):
        propose.check_may_write(row)
        if versions.is_quarantined(tx, row.id):
            raise RefusedError(f"Run {row.id} is in quarantine, so its report was not recorded.")
        target = propose.writable_memory(tx, row, memory)
        restrictions.check_scope(tx.restrictions, versions.labels_of(tx, target))
        idempotency = IdempotencyKey.of(tx, idempotency_key, "report", target.id, verdict, reason)
        if earlier := idempotency.earlier(tx):
            return wordless_view(tx, version_of(tx, earlier))
        live = versions.get(tx, target, target.current)
        if versions.state_of(tx, target, live) != "active" or Ref.parse(memory).version not in (
            None,
            live.number,
        ):
            raise ConflictError(f"{memory} is not live, so there is nothing to report on.")
        if verdict == "confirmed":
            _confirm(tx, row, target, live, reason, idempotency)
        else:
            _dispute(tx, row, target, live, reason, idempotency)
        return wordless_view(tx, live)


def _stored_fact(tx: WriteTransaction, run: RunRow, new: propose.NewMemory) -> MemoryRow | None:
    if new.subject is not ...:
        restrictions.check_name(tx, tx.restrictions, new.subject)
    subject = run.subject if new.subject is ... else new.subject and subjects.find(tx, new.subject)
    if subject is None and isinstance(new.subject, str):
        return None
    labels = scopes.choose(runs.labels(tx, run) | {"user": subject}, "external", new.scope)
    restrictions.check_scope(tx.restrictions, labels)
    return propose.keyed(tx, versions.key_locator(tx, "external", subject, labels, str(new.key)))


def _version_that_says(tx: WriteTransaction, fact: MemoryRow, seen: MemoryContent) -> VersionRow | None:
    numbers = () if versions.has_expired(tx, fact) else (fact.live, fact.pending)
    in_use = (versions.get(tx, fact, number) for number in numbers if number)
    for version in in_use:
        stored = tx.read(MemoryContent, version.id)
        if stored and stored.text == seen.text and seen.metadata in (None, stored.metadata or {}):
            return version
    return None


def _withdraw_outdated(tx: WriteTransaction, run: RunRow, fact: MemoryRow) -> None:
    """Withdraw an agent's pending value of a fact, now that the live value has been observed again."""
    between = versions.get(tx, fact, fact.pending) if fact.pending and fact.waiting else None
    if between and tx.actor(between.author).kind == "agent" and not sealed.is_retraction(tx, between.id):
        versions.close_pending(tx, fact, "withdrawn", "superseded")
        versions.log(tx, "memory.withdrawn", between, run=run.id)


def _confirm(
    tx: WriteTransaction,
    run: RunRow,
    memory: MemoryRow,
    live: VersionRow,
    reason: str | None,
    idempotency: IdempotencyKey,
) -> None:
    tx.update(live, reported="confirmed")
    versions.update_memory(tx, memory, checked_at=tx.now)
    versions.log(tx, "memory.confirmed", live, reason=reason, idempotency=idempotency, run=run.id)


def _dispute(
    tx: WriteTransaction,
    run: RunRow,
    memory: MemoryRow,
    live: VersionRow,
    reason: str | None,
    idempotency: IdempotencyKey,
) -> None:
    tx.update(live, reported="wrong")
    if memory.layer not in REVIEWED_LAYERS:
        versions.update_memory(tx, memory, expires_at=tx.now)
    versions.note_wanted(tx, memory)
    versions.log(tx, "memory.reported", live, reason=reason, idempotency=idempotency, run=run.id)
    if memory.layer in REVIEWED_LAYERS and memory.pending is None:
        _retract(tx, run, memory, reason)


def _retract(tx: WriteTransaction, run: RunRow, memory: MemoryRow, reason: str | None) -> None:
    """Propose that a long-term memory or an external fact be recalled no more."""
    live = versions.readable(tx, versions.get(tx, memory, memory.current))
    retraction = MemoryContent(live.text, evidence=reason, retraction=True).following(live)
    propose.submit(
        tx, run, versions.append(tx, memory, versions.Draft(retraction, tx.acting, run.id)), NO_KEY
    )
