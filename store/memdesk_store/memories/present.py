"""Turning rows into the views that callers get."""

from collections.abc import Sequence
from os.path import isfile

from memdesk_store import subjects
from memdesk_store.db.tables import EventRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.ids import Ref, version_id
from memdesk_store.keys.sealing import Content
from memdesk_store.memories import versions
from memdesk_store.transaction import Reading
from memdesk_store.views import Memory, Source, VersionRef


def memory_view(tx: Reading, version: VersionRow) -> Memory:
    memory = tx.get(MemoryRow, version.memory)
    content = tx.unseal(version.id) or {}
    subject = subjects.display_name(tx, memory.subject)
    scope = content.get("scope", {})
    live = version_id(memory.id, memory.live) if memory.live and version.number == memory.pending else None
    return Memory(
        id=memory.id,
        version=version.number,
        text=content.get("text"),
        state=versions.state_of(tx, memory, version),
        layer=memory.layer,
        subject=subject,
        run=tx.field(version.run, "label"),
        run_id=version.run,
        flags=[],
        evidence=content.get("evidence"),
        scope=scope | {"user": subject} if "user" in scope else scope,
        key=content.get("key"),
        details=content.get("details", {}),
        source=_source(content),
        author=tx.actor(version.author),
        created_at=version.created_at,
        expires_at=memory.expires_at,
        live_version=memory.live,
        pending_version=memory.pending,
        replaces=tx.field(live, "text"),
    )


def memory_views(tx: Reading, version_ids: Sequence[str]) -> list[Memory]:
    """Many views, in a handful of queries."""
    tx.preload(VersionRow, version_ids)
    rows = [tx.get(VersionRow, version) for version in version_ids]
    tx.preload(MemoryRow, (row.memory for row in rows))
    about = (tx.get(MemoryRow, row.memory).subject for row in rows)
    tx.preload(SealedRow, [*version_ids, *(row.run for row in rows), *about])
    return [memory_view(tx, row) for row in rows]


def written_by(tx: Reading, event: EventRow) -> Memory:
    """The version that an earlier event was about, as it stands now."""
    return memory_view(tx, tx.get(VersionRow, f"{event.memory}@{event.version}"))


def version_ref(version: str) -> VersionRef:
    memory, number = Ref.parse(version)
    assert number is not None
    return VersionRef(memory, number)


def _source(content: Content) -> Source | None:
    source = content.get("source")
    if source is None:
        return None
    live = source["loaded"] and isfile(source["path"])  # noqa: PTH113 - never raises, unlike Path.is_file
    return Source(source["format"], source["path"], source["line"], live)
