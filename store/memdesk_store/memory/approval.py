"""Making a pending version live, and all that follows from that.

A reviewer, a policy's rule and an import all approve through `approve`. Whether they may is theirs to check.
"""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from memdesk_store.memory import (
    absorbing,
    competing_proposals,
    expiry_tags,
    overrides,
    relisting,
    screening,
    sealed,
    similarity,
    versions,
)
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import Action
from memdesk_store.storage.transaction import Detail, WriteTransaction


class Log(Protocol):
    """Logs one change to a memory, in the name of whoever approves."""

    def __call__(
        self, action: Action, version: VersionRow, *, detail: Detail | None = None, reason: str | None = None
    ) -> None:
        """Append the event."""


def approve(
    tx: WriteTransaction,
    memory: MemoryRow,
    *,
    log: Log | None = None,
    action: Action = "memory.approved",
    detail: Detail | None = None,
) -> VersionRow:
    """Approve a memory's pending version, log that as `action`, and return the version.

    An approved retraction expires the memory. An approved entry supersedes the one that was live under its
    key, and a narrowed replacement the one before it. A merge supersedes its sources. A shorter index gives
    each of its memories a new version. An approved external fact sends the memories that disagree with it
    back to review. A reviewer passes a `log` whose events can be undone.
    """
    log = log or partial(versions.log, tx)
    if relisted := relisting.sources(tx, memory):
        return _relist(tx, memory, relisted, log, action, detail)
    absorbed = absorbing.unchanged_sources(tx, memory)
    version = versions.decide_pending(tx, memory, "approved")
    if sealed.is_retraction(tx, version.id):
        versions.update_memory(tx, memory, "expired", live=None, pending=None, expires_at=tx.now)
    else:
        if (ends := expiry_tags.once_approved(tx, memory, version)) != memory.expires_at:
            versions.update_memory(tx, memory, expires_at=ends)
        versions.update_memory(tx, memory, live=version.number, pending=None, checked_at=tx.now)
    log(action, version, detail=detail)
    for source in absorbed:
        versions.update_memory(tx, tx.get(MemoryRow, source.memory), "superseded", live=None, pinned=None)
        log("memory.superseded", source, detail={"by": version.id})
    for superseded in _supersede_competitors(tx, memory):
        log("memory.superseded", superseded, detail={"by": version.id})
    for reopened, reason in _reopen_contradicted(tx, memory):
        log("memory.reopened", reopened, reason=reason)
    return version


def import_may_approve(tx: WriteTransaction, memory: MemoryRow) -> bool:
    """Return whether a version waits in the inbox, and has not expired, and does not need two reviewers."""
    if memory.pending is None or not memory.waiting or versions.has_expired(tx, memory):
        return False
    return not versions.get(tx, memory, memory.pending).needs_two


def approve_on_import(tx: WriteTransaction, memory: MemoryRow) -> None:
    """Approve what waits in the inbox, if an import may."""
    if import_may_approve(tx, memory):
        approve(tx, memory, detail={"on_import": True})


def approve_on_arrival(tx: WriteTransaction, memory: MemoryRow) -> None:
    """Approve a version that an import has just written. The one event stands for both; see `is_import`."""
    approve(tx, memory, detail={"on_import": True, "imported": True})


def _supersede_competitors(tx: WriteTransaction, memory: MemoryRow) -> Iterator[VersionRow]:
    """Yields each version as it stops being live, so that its event can be logged before the next change."""
    for competitor in (*competing_proposals.of(tx, memory), *overrides.earlier(tx, memory)):
        if competitor.live:
            version = versions.get(tx, competitor, competitor.live)
            versions.update_memory(tx, competitor, "superseded", live=None, pinned=None)
            yield version


def _reopen_contradicted(tx: WriteTransaction, fact: MemoryRow) -> Iterator[tuple[VersionRow, str]]:
    """An external fact outranks other memories. Yields each version that goes back to review, and why."""
    if fact.layer != "external" or fact.live is None:
        return
    content = versions.readable(tx, versions.get(tx, fact, fact.live))
    # Only memories about the same subject: one customer's late delivery does not refute a general rule.
    opposed = [
        similar.version
        for similar in similarity.related(tx, content.scope, content.text, "whole")
        if similar.likeness.relation == "contradicts" and similar.memory.subject == fact.subject
    ]
    earlier = [row.id for row in tx.having(VersionRow, "memory", fact.id) if row.number < fact.live]
    derived = tx.having_any(
        VersionRow, "id", (link.child for link in tx.having_any(LineageRow, "parent", earlier))
    )
    for version in (*opposed, *derived):
        memory = tx.get(MemoryRow, version.memory)
        if memory.layer == "long_term" and versions.state_of(tx, memory, version) == "active":
            versions.reopen(tx, memory)
            screening.record(
                tx, version, screening.screen_again(tx, memory, version, versions.readable(tx, version))
            )
            versions.update_memory(tx, memory)
            how = "It contradicts" if version in opposed else "It was derived from an earlier value of"
            yield version, f"{how} the external fact {fact.id}@{fact.live}."


def _relist(
    tx: WriteTransaction,
    index: MemoryRow,
    sources: list[str],
    log: Log,
    action: Action,
    detail: Detail | None,
) -> VersionRow:
    text = versions.readable(tx, versions.get(tx, index, index.current)).text
    drafts = list(relisting.drafts(tx, sources, text))
    version = versions.decide_pending(tx, index, "approved")
    versions.update_memory(tx, index, "superseded", pending=None)
    log(action, version, detail=detail)
    for source, content in drafts:
        memory = tx.get(MemoryRow, source.memory)
        versions.append(tx, memory, versions.Draft(content, tx.acting, source.run))
        relisted = versions.decide_pending(tx, memory, "approved")
        versions.update_memory(tx, memory, live=relisted.number, pending=None)
        log("memory.edited", relisted, detail={"approved": True, "part_of": version.id})
    return version
