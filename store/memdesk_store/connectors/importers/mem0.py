"""mem0: what `get_all` returned, saved as JSON, and its history.db."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from memdesk_store.connectors.parsing import database, standing
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_metadata,
    as_object,
    as_text,
    bare,
    converted,
    converted_json,
    named_run,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import (
    Deleted,
    Earlier,
    Format,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
)

_HISTORY = "history.db"
_NO_USERS = (
    "history.db does not say whose a memory is. To keep subjects and runs, import the result of get_all() "
    "from the same folder instead."
)
# The Node library writes these as userId and so on.
_NAMES = {
    bare(name): name
    for name in ("user_id", "agent_id", "run_id", "actor_id", "created_at", "updated_at", "expiration_date")
}
_ONLY_A_RUN = "mem0 keeps some memories for one run, and names no user or agent for them."
_MAYBE_CUT = "get_all() returns only 20 memories unless it is given top_k, and this file has just that many."


def _recognises(file: File) -> bool:
    return _is_history(database.inside(file, _HISTORY)) or bool(_exports(file))


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    exports, history = _exports(source), _history_of(source)
    if not (exports or history):
        exports = [source]
    texts: dict[str, list[Earlier]] = defaultdict(list)
    if history:
        yield from converted(history, database.rows(history, "history"), partial(_replay, history, texts))
    for export in exports:
        count = 0
        for record in converted_json(
            export, progress, partial(_memory, export, texts), "results", "memories"
        ):
            count += 1
            yield record
        if count == 20:
            yield Remark(_MAYBE_CUT)
    if history and not exports:
        for own_id, (*earlier, (text, at)) in ((own_id, said) for own_id, said in texts.items() if said):
            yield SourceMemory(
                text,
                ("mem0", own_id),
                history.path,
                created_at=at,
                details={"id": own_id},
                earlier=earlier,
                unplaced=_NO_USERS,
            )


def _replay(file: File, texts: dict[str, list[Earlier]], event: Fields) -> Iterator[SourceRecord]:
    """Gather each memory's texts. One that was deleted is left with none."""
    own_id = event.id("memory_id")
    if event.get("event") == "DELETE":
        texts[own_id].clear()
        yield Deleted(("mem0", own_id), file.path, own_id)
    elif (text := as_text(event.get("new_memory"))) and all(text != last.text for last in texts[own_id][-1:]):
        texts[own_id].append(Earlier(text, event.time("updated_at", "created_at")))


def _memory(file: File, texts: dict[str, list[Earlier]], fields: Fields) -> Iterator[SourceRecord]:
    for name, value in (*fields.items(), *as_object(fields.get("metadata")).items()):
        if (own := _NAMES.get(bare(name))) and not fields.get(own) and (name in fields or own == "user_id"):
            fields[own] = value
    own_id, status = fields.id(), standing.of(fields)
    if status.deleted:
        yield Deleted(("mem0", own_id), file.path, own_id, status.deleted)
        return
    text, subject, agent = fields.text("memory"), fields.word("user_id"), fields.word("agent_id")
    history = texts.get(own_id)
    if history == []:  # deleted since this export was made
        return
    said = [earlier.text for earlier in history or ()]
    reached = max((place for place, other in enumerate(said) if other == text), default=len(said))
    last_day = fields.time("expiration_date")
    yield SourceMemory(
        text,
        ("mem0", own_id),
        file.path,
        fields.line,
        subject=subject,
        created_at=fields.time("updated_at", "created_at"),
        expires_at=last_day and last_day.replace(hour=23, minute=59, second=59, microsecond=0),
        run=named_run(
            "mem0",
            fields.word("run_id"),
            agent=agent,
            subject=subject,
            started_at=fields.time("created_at"),
        ),
        details=fields.details(
            *("id", "agent_id", "run_id", "actor_id", "role", "attributed_to", "categories", "metadata"),
            expiration_date=last_day and last_day.date().isoformat(),
            state=status.state,
        ),
        metadata=as_metadata(fields.get("metadata")),
        earlier=(history or [])[:reached],
        agent=agent,
        unplaced=_ONLY_A_RUN if fields.get("run_id") and not agent else None,
        doubt=status.doubt,
    )


def _exports(source: File) -> list[File]:
    files = map(File, sorted(source.path.glob("*.json"))) if source.is_folder else [source]
    return [
        file
        for file in files
        if "results.memory" in file.keys
        or "memories.memory" in file.keys
        or {"id", "memory", "hash"} <= file.keys
    ]


def _history_of(source: File) -> File | None:
    """mem0's history.db: the given file itself, or the one in that folder or beside that export."""
    places = [database.inside(source, _HISTORY)]
    if source.data is None and not source.is_folder:
        places.append(File(source.path.with_name(_HISTORY)))
    return next(filter(_is_history, places), None)


def _is_history(file: File) -> bool:
    return {"memory_id", "new_memory", "event"} <= database.columns(file, "history")


FORMAT = Format("mem0", "get_all() as JSON, history.db, or a folder with both", _recognises, _read)
