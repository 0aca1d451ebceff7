"""Task state: a run checkpoints it, and a later run of the same task takes up from there."""

import json
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.views import Memory
from memdesk_store.memory import filters, propose, reads, runs, scopes, versions
from memdesk_store.memory.mappers import agents_view
from memdesk_store.storage.db.tables import MemoryRow
from memdesk_store.storage.records import MemoryContent, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition

MOST_NOTES = 100
_KEY = "checkpoint"


@dataclass(frozen=True)
class TaskState:
    """What earlier runs of a task left for the next."""

    state: Any  # the last checkpoint, or None
    saved_at: datetime | None
    saved_by: str | None  # the run's id
    notes: list[Memory]  # the task's newest notes, in the order in which they were written


def checkpoint(caller: Caller, run: str, state: Any, idempotency_key: str | None = None) -> Memory:
    """Save the state of the run's task, as any JSON value, in place of the last."""
    new = propose.NewMemory(inputs.json_text(state, "task's state"), key=_KEY)
    with runs.recording(caller, run) as (tx, row):
        content = replace(new.content(), is_json=True)
        return agents_view(tx, propose.write(tx, row, new, "task", idempotency_key, content))


def resume(caller: Caller, run: str, idempotency_key: str | None = None) -> TaskState:
    """Return the task's last state and its notes. It is logged as a recall, so that `why` can name them."""
    with runs.recording(caller, run) as (tx, row):
        labels = runs.labels(tx, row)
        scope_ids = scopes.visible_to(tx, labels) if row.memory else []
        active: list[Condition] = [
            col(MemoryRow.scope).in_(scope_ids),
            MemoryRow.layer == "task",
            filters.in_state(tx, "active"),
        ]
        key = versions.key_locator(tx, "task", row.subject, scopes.choose(labels, "task"), _KEY)
        saved = tx.where(MemoryRow, *active, MemoryRow.locator == key)
        newest = tx.where(MemoryRow, *active, order=[col(MemoryRow.updated_seq).desc()], limit=MOST_NOTES)
        rows = {memory.id: memory for memory in (*saved, *reversed(newest))}.values()
        found = [agents_view(tx, versions.get(tx, memory, memory.current)) for memory in rows]
        found = [memory for memory in found if memory.state == "active"]

        uses = [runs.MemoryUse(memory.ref, "returned") for memory in found]
        reads.add_step(tx, row, "recall", StepContent(name="resume"), uses, idempotency_key)
        if not (saved and found and found[0].id == saved[0].id):
            return TaskState(None, None, None, found)
        last, *notes = found
        return TaskState(_value_of(tx.require(MemoryContent, last.ref)), last.created_at, last.run_id, notes)


def _value_of(content: MemoryContent) -> Any:
    """A reviewer's edit or a redaction may have left a JSON value as plain text."""
    try:
        return json.loads(content.text) if content.is_json else content.text
    except (ValueError, RecursionError):
        return content.text
