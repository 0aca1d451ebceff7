"""Turning rows into the views that callers get."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memdesk_store.core.ids import Ref, note_id, version_id
from memdesk_store.core.views import Event, External, Flag, Memory, Proposal, Source, VersionRef
from memdesk_store.memory import competing_proposals, screening, source_files, subjects, versions
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.scopes import Labels
from memdesk_store.storage.db.tables import EventRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.diff import word_diff
from memdesk_store.text.flags.evidence import supporting


def memory_view(tx: ReadTransaction, version: VersionRow) -> Memory:
    memory = tx.get(MemoryRow, version.memory)
    content = tx.unseal(version.id) or {}
    is_pending = bool(content) and version.number == memory.pending
    flags = screening.flags_of(tx, version)
    return Memory(
        id=memory.id,
        version=version.number,
        text=content.get("text"),
        state=versions.state_of(tx, memory, version),
        layer=memory.layer,
        subject=subjects.display_name(tx, memory.subject),
        run=tx.field(version.run, "label"),
        run_id=version.run,
        flags=flags,
        kind=content.get("kind"),
        owner=content.get("owner"),
        sensitivity=content.get("sensitivity"),
        confidence=content.get("confidence"),
        evidence=content.get("evidence"),
        evidence_from=content.get("evidence_from"),
        supporting=supporting(content["text"], content["evidence"]) if "evidence" in content else [],
        scope=scope_view(tx, memory, content),
        key=content.get("key"),
        details=content.get("details", {}),
        source=_source(tx, memory, version),
        external=external_view(tx, memory, content),
        author=tx.actor(version.author),
        agent=tx.actor(version.agent).name if version.agent else None,
        created_at=version.created_at,
        expires_at=memory.expires_at,
        pinned=bool(memory.pinned),
        reported=version.reported,
        live_version=memory.live,
        pending_version=memory.pending,
        replaces=tx.field(version_id(memory.id, memory.live), "text") if is_pending and memory.live else None,
        proposal=_proposal(tx, memory, version, content, flags) if is_pending else None,
    )


def memory_views(tx: ReadTransaction, version_ids: Sequence[str]) -> list[Memory]:
    """Many views, in a handful of queries."""
    tx.preload(VersionRow, version_ids)
    rows = [tx.get(VersionRow, version) for version in version_ids]
    tx.preload(MemoryRow, (row.memory for row in rows))
    about = (tx.get(MemoryRow, row.memory).subject for row in rows)
    tx.preload(SealedRow, [*version_ids, *(row.run for row in rows), *(row.scanned for row in rows), *about])
    return [memory_view(tx, row) for row in rows]


def agents_view(tx: ReadTransaction, version: VersionRow) -> Memory:
    """What a writer gets back. It holds no word of any other version, since it is no logged recall."""
    memory = memory_view(tx, version)
    proposal = memory.proposal and replace(memory.proposal, diff=[], against=None)
    return replace(memory, replaces=None, proposal=proposal)


def standing_view(tx: ReadTransaction, version: VersionRow) -> Memory:
    """For an agent that did not write the version: how it stands, and none of its words."""
    unsaid: dict[str, Any] = dict.fromkeys(
        ("text", "evidence", "subject", "run", "run_id", "key", "source", "owner")
    )
    return replace(agents_view(tx, version), flags=[], supporting=[], scope={}, details={}, **unsaid)


def version_of(tx: ReadTransaction, event: EventRow) -> VersionRow:
    return tx.get(VersionRow, f"{event.memory}@{event.version}")


def version_ref(version: str) -> VersionRef:
    memory, number = Ref.parse(version)
    assert number is not None
    return VersionRef(memory, number)


def scope_view(tx: ReadTransaction, memory: MemoryRow, content: Content) -> Labels:
    """With the subject's name in place of their internal id."""
    scope: Labels = content.get("scope", {})
    return scope | {"user": tx.field(memory.subject, "name")} if "user" in scope else scope


def external_view(tx: ReadTransaction, memory: MemoryRow, content: Content) -> External | None:
    if memory.layer != "external":
        return None
    system = content.get("system")
    fresh_for = in_force(tx).external.stale_after_for(system)
    stale = fresh_for is not None and tx.now - memory.checked_at > fresh_for
    return External(system, content.get("reference"), memory.checked_at, stale)


def _proposal(
    tx: ReadTransaction, memory: MemoryRow, version: VersionRow, content: Content, flags: list[Flag]
) -> Proposal:
    retraction = "retraction" in content
    others = [flag.other for flag in flags if flag.other and flag.kind != "rejected_before"]
    live = competing_proposals.to_replace(tx, memory)
    against = version_ref(live.id) if live else next(iter(others), None)
    old = tx.field(against.ref, "text") if against else None
    new = "" if retraction else content["text"]
    return Proposal(
        diff=word_diff(old, new) if old not in (None, new) else [],
        against=against,
        retraction=retraction,
        group=f"duplicate:{memory.twin_of or memory.id}",
        wanted=memory.wanted,
        snoozed_until=memory.snoozed_until
        if memory.snoozed_until and memory.snoozed_until > tx.now
        else None,
        referred_by=tx.actor(version.referred_by).name if version.referred_by else None,
        needs_two=bool(version.needs_two),
        endorsed_by=tx.actor(version.endorsed_by).name if version.endorsed_by else None,
    )


def _source(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> Source | None:
    source = tx.field(version.id, "source")
    if source is None:
        return None
    # The version that stands for the memory answers for an older wording too, which the tool goes on loading.
    numbers = range(memory.latest, 0, -1) if version.number == memory.current else [version.number]
    texts = filter(None, (tx.field(version_id(memory.id, number), "text") for number in numbers))
    details = tx.field(version.id, "details") or tx.field(version_id(memory.id, 1), "details") or {}
    return Source(
        source["format"], source["path"], source["line"], source_files.holds(tx, source, details, texts)
    )


def event_views(tx: ReadTransaction, rows: Sequence[EventRow]) -> list[Event]:
    noted = {note.id for note in tx.having_any(SealedRow, "id", (note_id(row.seq) for row in rows))}
    tx.preload(SealedRow, (record for row in rows for record in (row.run, row.subject)))
    return [
        Event(
            seq=row.seq,
            at=row.at,
            action=row.action,
            actor=tx.actor(row.actor),
            reason=tx.field(note_id(row.seq), "reason") if note_id(row.seq) in noted else None,
            run=tx.field(row.run, "label"),
            run_id=row.run,
            step_id=row.step,
            memory_id=row.memory,
            version=row.version,
            subject=subjects.display_name(tx, row.subject),
            detail=json.loads(row.detail or "{}"),
        )
        for row in rows
    ]
