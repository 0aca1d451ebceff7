"""Counting the decisions that no sync has carried to their files yet, quickly enough for every page."""

from collections.abc import Container
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.connectors.intake import roots
from memdesk_store.connectors.sync import changes, restoring, undone
from memdesk_store.connectors.sync.changes import Erased
from memdesk_store.core.ids import Ref, receipt_id, version_id
from memdesk_store.core.labels import MOST_UNSYNCED
from memdesk_store.core.views import Actor
from memdesk_store.memory import filters, moves, parts, sealed, source_files, versions
from memdesk_store.storage.db.tables import MAY_DIFFER, EventRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import is_import
from memdesk_store.storage.records import MemoryContent, Origin, ReceiptBody
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

SHOWN_FORMATS = tuple(format for format in roots.WRITABLE if format != "mem0")
"""What the consoles sync. mem0 needs a configuration, which only a command or a program can give."""


def count(caller: Caller) -> int:
    """Return how many decisions wait to be synced to files on this machine, up to MOST_UNSYNCED.

    No source is parsed, so a dry run may find that its tool has rewritten some of them meanwhile.
    """
    with caller.reading() as tx:
        here = [r for r in roots.listing(tx) if r.format in SHOWN_FORMATS and r.path.exists()]
        if not here:
            return 0
        waiting = len({erasure for root in here for erasure in _erasures(tx, root.path)})
        waiting += len({each.version.id for root in here for each in restoring.missing(tx, root)})
        for memory in _decided(tx):
            waiting += _waits_for(tx, memory) is not None
            if waiting >= MOST_UNSYNCED:
                break
        return min(waiting, MOST_UNSYNCED)


def give_up_on(caller: Caller, root: Path, besides: Container[str | None]) -> list[str]:
    """Log the decisions that seem to wait for a source, but for which its sync found nothing to write.

    Their words are then part of some other passage, which has come for review, or they were merged away and
    the offer to remove them was not taken. They are no longer counted. Returns the ids of their memories.
    """
    with caller.reading() as tx:
        waiting = ((memory, _waits_for(tx, memory)) for memory in _decided(tx) if memory.id not in besides)
        left = [version_id(m.id, m.current) for m, source in waiting if source and source.root == str(root)]
    give_up(caller, left)
    return [Ref.parse(version).id for version in left]


def give_up(caller: Caller, version_ids: list[str]) -> None:
    """Log that sync cannot write these versions, so that it says so only once."""
    if version_ids:
        with caller.deciding() as tx:
            for version in filter(tx.is_readable, version_ids):
                versions.log(tx, "memory.unmatched", tx.get(VersionRow, version))


def _erasures(tx: ReadTransaction, root: Path) -> list[str]:
    """The erasures that have not been carried to a source in which their receipts list a copy."""
    receipts = ((e.id, tx.read(ReceiptBody, receipt_id(e.id))) for e in Erased(tx, str(root)).entries)
    return [
        erasure
        for erasure, receipt in receipts
        if receipt and any(Path(copy).is_relative_to(root) for copy in receipt.copies.get("remaining", ()))
    ]


def _decided(tx: ReadTransaction) -> list[MemoryRow]:
    """The imported memories with more than a plain approval, and no sync since their last change."""
    importers = [tx.actor_id(Actor("import", format)) for format in SHOWN_FORMATS]
    is_imported = sa.exists().where(
        col(VersionRow.memory) == MemoryRow.id, col(VersionRow.author).in_(importers)
    )
    is_out = sa.or_(col(MemoryRow.state).in_(("rejected", "superseded")), filters.in_state(tx, "expired"))
    is_synced = sa.exists().where(
        col(EventRow.memory) == MemoryRow.id,
        col(EventRow.action).in_(("memory.synced", "memory.unmatched")),
        col(EventRow.seq) >= MemoryRow.updated_seq,
        col(MemoryRow.expires_at).is_(None),
    )
    is_overruled = sa.exists().where(
        col(VersionRow.memory) == MemoryRow.id,
        sa.or_(col(VersionRow.author).not_in(importers), col(VersionRow.decision) == "rejected"),
    )
    is_undone = sa.exists().where(
        col(EventRow.memory) == MemoryRow.id, col(EventRow.action) == "memory.undone"
    )
    is_changed = sa.or_(is_out, sa.and_(col(MemoryRow.latest) > 1, sa.or_(is_overruled, is_undone)))
    candidates = MemoryRow.tenant == tx.tenant, sa.text(MAY_DIFFER)
    return tx.where(MemoryRow, *candidates, is_changed, is_imported, ~is_synced)


def _waits_for(tx: ReadTransaction, memory: MemoryRow) -> Origin | None:
    """The file that still holds a wording which a decision has overruled."""
    rows = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)
    imported = [row for row in rows if tx.actor(row.author).kind == "import"][-1]
    events = tx.having(EventRow, "memory", memory.id)
    since = memory.expires_at if versions.has_expired(tx, memory) else None
    given_up = (e for e in events if e.action == "memory.unmatched" and e.seq >= memory.updated_seq)
    if any(since is None or since <= event.at for event in given_up):
        return None
    last = max(
        (e for e in events if is_import(e) or e.action == "memory.synced"),
        key=lambda e: e.seq,
        default=None,
    )
    in_source = versions.get(tx, memory, last.version) if last and last.version else imported
    if last and last.action == "memory.synced" and '"rewritten"' not in (last.detail or ""):
        return None
    content, text = tx.read(MemoryContent, imported.id), sealed.memory_text(tx, in_source.id)
    if not (content and content.source and text and changes.cause_for(tx, memory, in_source)):
        return None
    is_active = memory.state == "active" and not versions.has_expired(tx, memory)
    if memory.live and is_active and not undone.reversal(tx, memory):
        live = versions.get(tx, memory, memory.live)
        is_same = tidy(sealed.memory_text(tx, live.id) or "") == tidy(text)
        is_to_be_joined = live.id != in_source.id and versions.readable(tx, live).follows
        if is_same and not (is_to_be_joined or parts.diffs(tx, in_source, live)):
            return None
    source = replace(moves.today(tx, content.source, memory.created_seq), loaded=True)
    return source if source_files.holds(tx, source, content.details or {}, [text]) else None
