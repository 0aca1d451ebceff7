"""Turning rows into the views that callers get."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from memdesk_store.core.display import entry_key
from memdesk_store.core.ids import Ref, note_id, version_id
from memdesk_store.core.views import Event, External, Flag, Memory, Proposal, Source, VersionRef
from memdesk_store.core.vocabulary import PARTS, REPEAT_FLAGS
from memdesk_store.memory import (
    absorbing,
    checked_flags,
    competing_proposals,
    disclosures,
    merge_flags,
    moves,
    parts,
    relisting,
    screening,
    sealed,
    sending_back,
    source_files,
    subjects,
    versions,
)
from memdesk_store.memory.policy import coverage
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.referrals import was_undecided, why_left
from memdesk_store.memory.scopes import Labels, are_alike
from memdesk_store.storage.db.tables import EventRow, MemoryColumns, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.log.events import detail_of
from memdesk_store.storage.record_fields import content_fields
from memdesk_store.storage.records import EventNote, MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.diff import word_diff
from memdesk_store.text.flags.evidence import supporting

_ERASED = MemoryContent("")


def memory_view(tx: ReadTransaction, version: VersionRow, *, for_agent: bool = False) -> Memory:
    """Return a memory as one of its versions reads."""
    memory, readable = tx.get(MemoryRow, version.memory), tx.read(MemoryContent, version.id)
    content = readable or _ERASED
    is_pending = readable is not None and version.number == memory.pending
    flags, state = screening.flags_of(tx, version), versions.state_of(tx, memory, version)
    is_open_to_correction = version.number == (memory.pending or memory.current) and state in (
        "pending",
        "active",
    )
    return Memory(
        id=memory.id,
        version=version.number,
        text=readable.text if readable else None,
        state=state,
        layer=memory.layer,
        subject=subjects.display_name(tx, memory.subject),
        run=sealed.run_labels(tx, version.run).label,
        run_id=version.run,
        flags=flags if for_agent else merge_flags.with_words(tx, content, flags),
        kind=content.kind,
        owner=content.owner,
        sensitivity=content.sensitivity,
        confidence=content.confidence,
        metadata=deepcopy(content.metadata or {}),
        evidence=content.evidence,
        evidence_from=content.evidence_from,
        supporting=supporting(content.text, content.evidence) if content.evidence else [],
        scope=scope_view(tx, memory, content),
        key=entry_key(content.key) if content.key and content.frame else content.key,
        details={
            name: value for name, value in (content.details or {}).items() if value or name not in PARTS
        },
        source=_source(tx, memory, version, content),
        external=external_view(tx, memory, content),
        author=tx.actor(version.author),
        agent=tx.actor(version.agent).name if version.agent else None,
        created_at=version.created_at,
        expires_at=memory.expires_at,
        pinned=bool(memory.pinned),
        reported=version.reported,
        live_version=memory.live,
        pending_version=memory.pending,
        replaces=sealed.memory_text(tx, version_id(memory.id, memory.live))
        if is_pending and memory.live
        else None,
        proposal=_proposal(tx, memory, version, content, flags, for_agent) if is_pending else None,
        corrected=checked_flags.corrected_text(content, flags) if is_open_to_correction else None,
    )


def memory_views(tx: ReadTransaction, version_ids: Sequence[str]) -> list[Memory]:
    """Return the views of these versions, using a handful of queries for all of them."""
    tx.preload(VersionRow, version_ids)
    rows = [tx.get(VersionRow, version) for version in version_ids]
    tx.preload(MemoryRow, (row.memory for row in rows))
    about = (tx.get(MemoryRow, row.memory).subject for row in rows)
    tx.preload(
        SealedRow,
        [
            *version_ids,
            *(row.run for row in rows),
            *(flags for row in rows for flags in (row.scanned, row.checked)),
            *about,
        ],
    )
    return [memory_view(tx, row) for row in rows]


def agents_view(tx: ReadTransaction, version: VersionRow) -> Memory:
    """Return the view for the agent that wrote a version.

    It quotes no other version, because an agent may read those only through a recall, which is logged.
    """
    memory = memory_view(tx, version, for_agent=True)
    proposal = memory.proposal and replace(
        memory.proposal, diff=[], changed_parts={}, against=None, repeats=None, sent_back=None
    )
    return replace(memory, replaces=None, proposal=proposal)


def wordless_view(tx: ReadTransaction, version: VersionRow) -> Memory:
    """Return the view for an agent that did not write a version: its state, and none of its words."""
    view = agents_view(tx, version)
    hidden: dict[str, Any] = {
        name: {} if isinstance(value, dict) else None
        for name, value in vars(view).items()
        if name in content_fields(MemoryContent)
    }
    return replace(
        view, subject=None, run=None, run_id=None, flags=[], supporting=[], corrected=None, **hidden
    )


def version_of(tx: ReadTransaction, event: EventRow) -> VersionRow:
    """Return the version that an event is about."""
    return tx.get(VersionRow, f"{event.memory}@{event.version}")


def version_ref(version: str) -> VersionRef:
    """Split a version's id, `ID@VERSION`."""
    memory, number = Ref.parse(version)
    assert number is not None
    return VersionRef(memory, number)


def scope_view(tx: ReadTransaction, memory: MemoryColumns, content: MemoryContent | None) -> Labels:
    """Return a memory's scope, with the subject's name in place of their internal id."""
    scope = dict(content.scope) if content else {}
    if "user" in scope:
        scope["user"] = subjects.display_name(tx, memory.subject) or ""
    if "project" in scope:
        scope["project"] = moves.project_today(tx, scope["project"])
    return scope


def external_view(tx: ReadTransaction, memory: MemoryRow, content: MemoryContent) -> External | None:
    """Return where an external fact is on record and whether it is due for a check; None for any other."""
    if memory.layer != "external":
        return None
    system = content.system
    fresh_for = in_force(tx).external.stale_after_for(system)
    stale = fresh_for is not None and tx.now - memory.checked_at > fresh_for
    return External(system, content.reference, memory.checked_at, stale)


def _proposal(
    tx: ReadTransaction,
    memory: MemoryRow,
    version: VersionRow,
    content: MemoryContent,
    flags: list[Flag],
    for_agent: bool,
) -> Proposal:
    retraction = bool(content.retraction)
    others = [flag.other for flag in flags if flag.other and flag.kind != "rejected_before"]
    live = competing_proposals.to_replace(tx, memory)
    against = version_ref(live.id) if live else next(iter(others), None)
    old = sealed.memory_text(tx, against.ref) if against else None
    if absorbed := absorbing.sources(tx, memory):
        old = "\n".join(filter(None, [old, *(sealed.memory_text(tx, source) for source in absorbed)]))
    if relisted := relisting.sources(tx, memory):
        against, old = None, relisting.lines_before(tx, relisted)
    new = "" if retraction else content.text
    rule = tx.actor(version.referred_by).name if version.referred_by else None
    is_undecided, awaited_by = was_undecided(tx, version), version.awaited_by
    checks_matter = version.checked or any(each.checked for each in in_force(tx).rule)
    return Proposal(
        diff=word_diff(old, new) if old is not None and old != new else [],
        against=against,
        retraction=retraction,
        group=f"duplicate:{memory.twin_of or memory.id}",
        wanted=memory.wanted,
        snoozed_until=memory.snoozed_until
        if memory.snoozed_until and memory.snoozed_until > tx.now
        else None,
        referred_by=None if is_undecided else rule,
        needs_two=bool(version.needs_two),
        endorsed_by=tx.actor(version.endorsed_by).name if version.endorsed_by else None,
        checked=version.checked is not None,
        awaited_by=tx.actor(awaited_by).name
        if awaited_by and not disclosures.is_withheld(tx, version.id)
        else None,
        absorbs=list(map(version_ref, absorbed)),
        relists=list(map(version_ref, relisted)),
        beyond_checks=coverage.left_out(content) if checks_matter else None,
        undecided_by=rule if is_undecided else None,
        repeats=next(_repeated(tx, memory, flags), None),
        changed_parts=parts.diffs(tx, live, version) if live and live.memory == memory.id else {},
        sent_back=sending_back.of(tx, version),
        rewritten=absorbing.is_models(tx, version),
        obstacle=absorbing.obstacle(tx, absorbed) or relisting.obstacle(tx, relisted),
        left_because=None if for_agent else why_left(tx, version),  # an agent would learn how to pass a rule
    )


def _repeated(tx: ReadTransaction, memory: MemoryRow, flags: list[Flag]) -> Iterator[VersionRef]:
    for flag in flags:
        if flag.kind in REPEAT_FLAGS and flag.other and flag.other.id != memory.id:
            other = tx.get(MemoryRow, flag.other.id)
            state = versions.state_of(tx, other, tx.get(VersionRow, flag.other.ref))
            if state == "active" and are_alike(memory, other):
                yield flag.other


def _source(
    tx: ReadTransaction, memory: MemoryRow, version: VersionRow, content: MemoryContent
) -> Source | None:
    if content.source is None:
        return None
    source = moves.today(tx, content.source, memory.created_seq)
    # For the current version, look for older wordings too: the tool may still be loading one.
    numbers = range(memory.latest, 0, -1) if version.number == memory.current else [version.number]
    texts = filter(None, (sealed.memory_text(tx, version_id(memory.id, number)) for number in numbers))
    details = content.details or (tx.read(MemoryContent, version_id(memory.id, 1)) or _ERASED).details or {}
    is_live = source_files.loads(tx, source, details, texts)
    return Source(source.format, source.path, source.line, is_live, _is_undated(tx, memory, version))


def _is_undated(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> bool:
    """An import that finds no date gives a version the very time of the event that stores it."""
    if tx.actor(version.author).kind != "import":
        return False
    stored = memory.created_seq if version.number == 1 else tx.get(SealedRow, version.id).updated_seq
    return any(event.at == version.created_at for event in tx.having(EventRow, "seq", stored))


def event_views(tx: ReadTransaction, rows: Sequence[EventRow]) -> list[Event]:
    """Return these events with their names and reasons unsealed."""
    notes = tx.having_any(SealedRow, "id", (note_id(row.seq) for row in rows))
    reasons = {row.id: note.reason for row in notes if (note := tx.read(EventNote, row.id))}
    tx.preload(SealedRow, (record for row in rows for record in (row.run, row.subject)))
    return [
        Event(
            seq=row.seq,
            at=row.at,
            action=row.action,
            actor=tx.actor(row.actor),
            reason=reasons.get(note_id(row.seq)),
            run=sealed.run_labels(tx, row.run).label,
            run_id=row.run,
            step_id=row.step,
            memory_id=row.memory,
            version=row.version,
            subject=subjects.display_name(tx, row.subject),
            detail=detail_of(row),
        )
        for row in rows
    ]
