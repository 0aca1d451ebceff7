"""Giving an agent as much as it asks for: a summary, one memory in depth, or a block for its prompt."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store import inputs, runs
from memdesk_store.db.tables import MemoryRow, RunRow, StepRow, VersionRow
from memdesk_store.errors import NotFoundError
from memdesk_store.ids import Ref
from memdesk_store.memories import filters, sightings, versions
from memdesk_store.recall.packing import memory_of, recallable_text, record_of
from memdesk_store.recall.recall import reach_of
from memdesk_store.recall.views import Depth, Expansion, Said, Summary
from memdesk_store.store import Caller
from memdesk_store.text.prompt import block
from memdesk_store.transaction import Reading

TRACE_STEPS, TRACE_CHARACTERS = 20, 2_000

_ANOTHERS = "Its evidence and trace come from a run for another subject or project, so they are left out."
_HELD = "The run that wrote it is in quarantine, so its evidence and trace are left out."
_PARTLY = (
    "Outputs and tool calls are left out from where that run saw a memory which this one may not recall."
)


def summary(caller: Caller, run: str) -> Summary:
    with runs.recording(caller, run) as (tx, row):
        groups = col(MemoryRow.layer), col(VersionRow.kind), col(MemoryRow.pinned)
        counted = tx.connection.execute(
            sa.select(*groups, sa.func.count(), sa.func.max(VersionRow.created_at))
            .join_from(MemoryRow, VersionRow, col(VersionRow.memory) == MemoryRow.id)
            .where(col(VersionRow.number) == MemoryRow.live, col(MemoryRow.scope).in_(reach_of(tx, row)))
            .where(filters.in_state(tx, "active"))
            .group_by(*groups)
        ).all()
        layers: Counter[str] = Counter()
        kinds: Counter[str] = Counter()
        for layer, kind, _, count, _ in counted:
            layers[layer] += count
            kinds.update({kind: count} if kind else {})
        runs.log_step(tx, row, runs.add_step(tx, row, "tool_call", {"name": "memory summary", "text": ""}))
        pinned = sum(count for _, _, is_pinned, count, _ in counted if is_pinned)
        newest = max((group[-1] for group in counted), default=None)
        return Summary(layers.total(), pinned, dict(layers), dict(kinds), newest)


def expand(caller: Caller, run: str, memory: str, *, to: Depth = "text") -> Expansion:
    """Each depth includes those before it."""
    to = inputs.choice(to, "depth", get_args(Depth))
    with runs.recording(caller, run) as (tx, row):
        reach = reach_of(tx, row)
        version = recallable(tx, memory, reach)
        omitted = None if to == "text" else _barred(tx, row, version)
        to = "text" if omitted else to
        trace, omitted = _trace(tx, version, reach) if to == "trace" else ([], omitted)
        step = runs.add_step(tx, row, "recall", {"name": f"expand {to}"}, [runs.Met(version.id, "expanded")])
        runs.log_step(tx, row, step)
        evidence = None if to == "text" else tx.field(version.id, "evidence")
        return Expansion(
            version.memory, version.number, tx.field(version.id, "text"), evidence, trace, omitted
        )


def prompt(caller: Caller, run: str, memories: Sequence[str], *, index: bool = False) -> str:
    """A block of these memories, logged as placed in the prompt. Any that was withdrawn is left out."""
    with runs.recording(caller, run) as (tx, row):
        reach = reach_of(tx, row)
        named = dict.fromkeys(within(tx, ref, reach).id for ref in inputs.several(memories))
        placed = [version for version in named if recallable_text(tx, version, reach)]
        if placed:
            met = [runs.Met(version, "placed") for version in placed]
            runs.log_step(tx, row, runs.add_step(tx, row, "message", {"name": "prompt", "text": ""}, met))
        return block(record_of(tx, version, index=index) for version in placed)


def within(tx: Reading, ref: str, reach: Sequence[str]) -> VersionRow:
    """An agent learns nothing of a memory outside its scope, not even that there is one."""
    prefix, number = Ref.parse(ref)
    found = tx.starting_with(MemoryRow, prefix, "memory")
    if len(found) != 1 or found[0].scope not in reach:
        raise _unavailable(ref)
    return versions.get(tx, found[0], found[0].current if number is None else number)


def recallable(tx: Reading, ref: str, reach: Sequence[str]) -> VersionRow:
    version = within(tx, ref, reach)
    if not recallable_text(tx, version.id, reach):
        raise _unavailable(ref)
    return version


def said_in(tx: Reading, step: StepRow) -> Said | None:
    text, name = tx.field(step.id, "text"), tx.field(step.id, "name")
    if not text or step.kind not in ("message", "tool_call", "output"):
        return None
    if step.kind == "tool_call":
        return Said("tool", f"{name}: {text}")
    return Said("assistant" if step.kind == "output" else name or "user", text)


def _unavailable(ref: str) -> NotFoundError:
    return NotFoundError(f"No memory that this run may recall has the id {ref!r}.")


def _barred(tx: Reading, run: RunRow, version: VersionRow) -> str | None:
    """A memory may be shared more widely than the conversation that it came from."""
    if version.run is None:
        return None if memory_of(tx, version.id).subject == run.subject else _ANOTHERS
    writer = tx.get(RunRow, version.run)
    same_project = tx.field(writer.id, "project") == tx.field(run.id, "project")
    if not (writer.subject == run.subject and same_project and writer.recorded and run.recorded):
        return _ANOTHERS
    return _HELD if writer.quarantined else None


def _trace(tx: Reading, version: VersionRow, reach: Sequence[str]) -> tuple[list[Said], str | None]:
    steps = sightings.steps_before_write(tx, version.id)
    foreign = [
        sightings.place(tx.get(StepRow, contact.step))
        for contact in sightings.given_in(tx, steps)
        if not recallable_text(tx, contact.version, reach)
    ]
    trace, omitted = [], None
    for step in [step for step in steps if step.kind not in ("recall", "write")][-TRACE_STEPS:]:
        said = said_in(tx, step)
        if said and said.role != "user" and foreign and sightings.place(step) >= foreign[0]:
            omitted = _PARTLY
        elif said:
            trace.append(Said(said.role, said.text[:TRACE_CHARACTERS]))
    return trace, omitted
