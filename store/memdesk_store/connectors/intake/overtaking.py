"""What becomes of a decision when its source changes the memory before a sync has written it there."""

from dataclasses import dataclass, field, replace

from memdesk_store.connectors.intake.comparing import agrees
from memdesk_store.connectors.source_records import SourceMemory
from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, Part
from memdesk_store.memory import parts, sealed, versions
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.log.events import is_import
from memdesk_store.storage.store import SYSTEM
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.whitespace import tidy

_EDITABLE: dict[Part, str] = {"description": "description", "index": "hint"}
_KEPT = "Its source changed another part, so the reviewer's edit was kept."


@dataclass(frozen=True)
class Standing:
    """How the decisions on a memory stand against a changed record."""

    overtaken: str | None = None  # the decision that approving the record would undo
    text: str | None = None  # this and the next are a reviewer's, where the source has changed nothing
    parts: dict[Part, str] = field(default_factory=dict)

    @property
    def keeps_edit(self) -> bool:
        return self.text is not None or bool(self.parts)

    @property
    def flags(self) -> list[Flag]:
        reason = f"Its source has changed it, and approving this would undo {self.overtaken}."
        return [Flag("overtaken", reason)] if self.overtaken else []


def against(tx: ReadTransaction, memory: MemoryRow, record: SourceMemory) -> Standing:
    """Compare a changed record with what its source last held, and with what was decided since."""
    base = last_in_source(tx, memory)
    if base is None or memory.layer not in REVIEWED_LAYERS:
        return Standing()
    if "rejected" in (memory.state, base.decision):
        return Standing("its rejection")
    if memory.state == "superseded" and base.decision != "lapsed":
        return Standing("its replacement by another memory")
    if versions.has_expired(tx, memory):
        was_live = any(row.decision == "approved" for row in tx.having(VersionRow, "memory", memory.id))
        return Standing("its expiry" if was_live and not record.expires_at else None)
    in_use = (versions.get(tx, memory, n) for n in (memory.pending, memory.live) if n and n > base.number)
    edit = next((row for row in in_use if tx.actor(row.author).kind in ("person", "system")), None)
    return _edited(tx, base, edit, record) if edit else Standing()


def last_in_source(tx: ReadTransaction, memory: MemoryRow) -> VersionRow | None:
    """Return the version that was last read from a memory's source, or written to it."""
    events = [
        event
        for event in tx.having(EventRow, "memory", memory.id)
        if is_import(event) or (event.action == "memory.synced" and '"rewritten"' in (event.detail or ""))
    ]
    last = max(events, key=lambda event: event.seq, default=None)
    return versions.get(tx, memory, last.version) if last and last.version else None


def keep_edit(tx: WriteTransaction, imported: VersionRow, standing: Standing) -> VersionRow:
    """Put what survives of an edit on top of a version that was just imported, and return what now waits."""
    if not standing.keeps_edit:
        return imported
    content = versions.readable(tx, imported)
    details = (parts.only(content) or {}) | {str(name): value for name, value in standing.parts.items()}
    both = replace(content, text=standing.text or content.text, details=details or None)
    draft = versions.Draft(both, SYSTEM, imported.run)
    version = versions.append(tx, tx.get(MemoryRow, imported.memory), draft)
    versions.log(tx, "memory.edited", version, reason=_KEPT)
    return version


def _edited(tx: ReadTransaction, base: VersionRow, edit: VersionRow, record: SourceMemory) -> Standing:
    lost, kept_text, kept = [], None, dict[Part, str]()
    old, new = sealed.memory_text(tx, base.id) or "", sealed.memory_text(tx, edit.id)
    if new and tidy(new) not in (tidy(old), tidy(record.text)):
        if tidy(record.text) == tidy(old) and record.path.suffix.lower() == ".md":
            kept_text = new
        else:
            lost.append("text")
    was, wanted = parts.standing(tx, base), parts.standing(tx, edit)
    for name, called in _EDITABLE.items():
        if name not in wanted or wanted[name] == was.get(name, "") or agrees(name, wanted[name], record):
            continue
        if agrees(name, was.get(name, ""), record):
            kept[name] = wanted[name]
        else:
            lost.append(called)
    return Standing(f"the edit of its {' and '.join(lost)} in {edit.id}" if lost else None, kept_text, kept)
