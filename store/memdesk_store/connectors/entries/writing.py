"""Putting and deleting entries. In the long-term layer, both wait for review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from memdesk_store.connectors.entries import evidence, paths
from memdesk_store.connectors.entries.visibility import ENTRY_LAYERS, EntryLayer, Visibility, VisibleEntry
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, RefusedError
from memdesk_store.core.vocabulary import EvidenceSource
from memdesk_store.memory import (
    json_values,
    propose,
    restrictions,
    runs,
    similarity,
    subjects,
    unnamed,
    versions,
)
from memdesk_store.memory.mappers import version_of
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey, key_of_part
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import WriteTransaction

MOST_CHANGES = 1_000

WriteOutcome = Literal["done", "waiting", "rejected"]  # "rejected" is by a rule of the policy


@dataclass(frozen=True)
class EntryChange:
    """One put or delete."""

    namespace: Sequence[str]
    key: str
    value: Any = None  # None deletes
    layer: EntryLayer = "long_term"
    shared: bool = False  # it is about nobody, and for the whole project
    expires_at: datetime | str | None = None
    derived_from: Sequence[str] = ()


@gives_way
def write(
    caller: Caller, run: str, changes: list[EntryChange], idempotency_key: str | None = None
) -> list[WriteOutcome]:
    """Make all of the changes, in order, or none of them. Returns the outcome of each."""
    if len(changes) > MOST_CHANGES:
        raise InputError(f"That is {len(changes):,} changes; the limit for one write is {MOST_CHANGES:,}.")
    with runs.recording(caller, run) as (tx, row):
        propose.check_may_write(row)
        keys = [_key(tx, row, change, key_of_part(idempotency_key, n)) for n, change in enumerate(changes)]
        earlier = [key.earlier(tx) for key in keys]
        call = _Call(tx, row, changes)
        writes = (_Write(call, change, key) for change, key in zip(changes, keys, strict=True))
        if any(earlier):  # a change that made no difference has no event
            return [each.outcome_of(event) for each, event in zip(writes, earlier, strict=True)]
        outcomes = [each.carry_out() for each in writes]
        similarity.keep_up(tx)
        return outcomes


def _key(tx: WriteTransaction, run: RunRow, change: EntryChange, key: str | None) -> IdempotencyKey:
    value = inputs.json_text(change.value, "value") if key else None
    return IdempotencyKey.of(tx, key, "entry", run.id, vars(change) | {"value": value})


def _outcome(version: VersionRow) -> WriteOutcome:
    return (
        "rejected"
        if version.decision == "rejected"
        else "waiting"
        if version.decision == "pending"
        else "done"
    )


def _check_about_nobody(value: MemoryContent, live: MemoryContent | None) -> None:
    """Lines that were approved already do not stand in the way of an edit."""
    approved = set(live.text.splitlines() if live else ())
    added = "\n".join(line for line in value.text.splitlines() if line not in approved)
    unnamed.check_words(added, where="the run's `subject`")


def _place(change: EntryChange) -> tuple[EntryLayer, str]:
    return inputs.choice(change.layer, "entry's layer", ENTRY_LAYERS), paths.join(
        change.namespace, change.key
    )


class _Call:
    """What the changes of one call have in common, read once so that their rows are inserted together."""

    def __init__(self, tx: WriteTransaction, run: RunRow, changes: list[EntryChange]) -> None:
        self.tx, self.run = tx, run
        self.visibility = {shared: Visibility(tx, run, shared) for shared in (False, True)}
        times = Counter(map(_place, changes))  # a key that comes twice is taken the second time
        for shared, visibility in self.visibility.items():
            places = (_place(change) for change in changes if bool(change.shared) == shared)
            visibility.look_up(place for place in places if times[place] == 1)

    @cached_property
    def heard(self) -> list[tuple[str, EvidenceSource]]:
        return list(evidence.heard(self.tx, self.run))


class _Write:
    def __init__(self, call: _Call, change: EntryChange, idempotency: IdempotencyKey) -> None:
        tx = call.tx
        self.call, self.tx, self.run, self.change, self.idempotency = call, tx, call.run, change, idempotency
        self.layer, self.path = _place(change)
        self.visibility = call.visibility[bool(change.shared)]
        rows = self.visibility.under_key(self.layer, self.path)
        seen = self.visibility.seen(rows)
        self.labels = versions.labels_of(tx, seen.memory) if seen else self.visibility.home(self.layer)
        self.subject = self.labels.get("user")
        self.locator = versions.key_locator(tx, self.layer, self.subject, self.labels, self.path)
        self.rows = [row for row in rows if row.locator == self.locator]
        self.draft, self.live = seen if seen and seen.is_draft else None, self.visibility.live(self.rows)

    def carry_out(self) -> WriteOutcome:
        if name := subjects.display_name(self.tx, self.subject):
            subjects.check_may_write(self.tx, name, since=self.run.created_seq)
        value = None if self.change.value is None else json_values.stored(self.change.value)
        if self.layer != "long_term":
            return self._store(value) if value else self._drop_note()
        if self.live and self.change.expires_at:
            self._expiry(self.live.memory)
        live = self._value(self.live)
        content = value or (live and replace(live, retraction=True))
        if content is None or content == live:
            return self._withdraw_draft()
        if value and self.subject is None and not self.change.shared:
            _check_about_nobody(value, live)
        return "waiting" if content == self._value(self.draft) else self._store(content)

    def outcome_of(self, event: EventRow | None) -> WriteOutcome:
        """Return the outcome of the change's first delivery, which logged this event."""
        outcome = _outcome(version_of(self.tx, event)) if event else "done"
        return "waiting" if outcome == "done" and self.draft else outcome

    def _value(self, seen: VisibleEntry | None) -> MemoryContent | None:
        """The part of a version that a put or a delete decides, to tell whether it would change anything."""
        if seen is None:
            return None
        content = versions.readable(self.tx, seen.version)
        return MemoryContent(content.text, frame=content.frame, retraction=content.retraction)

    def _store(self, content: MemoryContent) -> WriteOutcome:
        tx, target = self.tx, self._target()
        existing = self.live.memory if self.live else target
        parents = propose.parents(tx, self.change.derived_from)
        parents += [self.live.version.id] if self.live and not target else []
        draft = versions.Draft(
            replace(self._with_evidence(content), key=self.path), tx.acting, self.run.id, parents
        )
        expires_at = self._expiry(existing)
        if target:
            version = versions.append(tx, target, draft)
            versions.update_memory(tx, target, expires_at=expires_at)
        else:
            version = versions.create(
                tx,
                draft,
                layer=self.layer,
                subject=self.subject,
                labels=self.labels,
                locator=self.locator,
                expires_at=expires_at,
            )
        if any(versions.get(tx, row, n).needs_two for row in self.rows for n in (row.current, row.latest)):
            tx.update(version, needs_two=True)  # a competing proposal must not get around two reviewers
        propose.submit(tx, self.run, version, self.idempotency)
        return _outcome(version)

    def _with_evidence(self, content: MemoryContent) -> MemoryContent:
        """A put names no evidence, so look for it in the run. Nobody's words go into an entry for others."""
        is_own = self.subject is not None and self.subject == self.run.subject
        if self.layer != "long_term" or content.retraction or not is_own:
            return content
        return evidence.added(self.call.heard, content, self._value(self.live))

    def _target(self) -> MemoryRow | None:
        """The memory that gets the new version. None for a new entry, or for a competing proposal."""
        if self.draft:
            return self.draft.memory
        rows = [row for row in self.rows if row.live] or self.rows
        free = (row for row in rows if not row.waiting or versions.has_expired(self.tx, row))
        return next(free, None)

    def _expiry(self, existing: MemoryRow | None) -> datetime | None:
        tx, given = self.tx, self.change.expires_at
        asked = None if given is None else inputs.moment(given, tx.now)
        latest = propose.default_expiry(tx, self.layer)
        if self.layer == "long_term" and existing and not versions.has_expired(tx, existing):
            latest = existing.expires_at
            if existing.live and asked and not (latest and latest <= asked):
                raise InputError(f"Only a reviewer can make the approved memory {existing.id} expire sooner.")
        return min(filter(None, (asked, latest)), default=None)

    def _drop_note(self) -> WriteOutcome:
        if self.live:
            self._check_may_take_back(self.live)
            versions.update_memory(self.tx, self.live.memory, expires_at=self.tx.now)
            versions.log(
                self.tx, "memory.expired", self.live.version, idempotency=self.idempotency, run=self.run.id
            )
        return "done"

    def _withdraw_draft(self) -> WriteOutcome:
        """Withdraw the draft, if there is one: the write has put the entry back as it was approved."""
        if self.draft:
            self._check_may_take_back(self.draft)
            version = versions.close_pending(self.tx, self.draft.memory, "withdrawn", "superseded")
            versions.log(self.tx, "memory.withdrawn", version, idempotency=self.idempotency, run=self.run.id)
        return "done"

    def _check_may_take_back(self, seen: VisibleEntry) -> None:
        restrictions.check_write(self.tx, seen.version.id)
        if versions.is_quarantined(self.tx, self.run.id):
            raise RefusedError(f"Run {self.run.id} is in quarantine, so nothing was deleted.")
