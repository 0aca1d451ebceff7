"""Giving an agent as much as it asks for: a summary, one memory in depth, or a block for its prompt."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import NotFoundError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import filters, reads, run_history, runs, scopes, sealed, versions
from memdesk_store.memory.policy.current import in_force
from memdesk_store.recall.packing import memory_of, preload, recallable_text, record_of
from memdesk_store.recall.recall import visible_scopes
from memdesk_store.recall.views import Depth, Expansion, Said, Summary
from memdesk_store.storage.db.tables import MemoryRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.prompt import block

TRACE_STEPS, TRACE_CHARACTERS = 20, 2_000

_ANOTHERS = "Its evidence and trace come from a run for another subject or project, so they are left out."
_QUARANTINED = "The run that wrote it is in quarantine, so its evidence and trace are left out."
_PARTLY = (
    "Outputs and tool calls are left out from where that run saw a memory which this one may not recall."
)


def summary(caller: Caller, run: str, *, idempotency_key: str | None = None) -> Summary:
    """Count the memories that the run could recall, by layer and kind, without showing any."""
    with runs.recording(caller, run) as (tx, row):
        groups = col(MemoryRow.layer), col(VersionRow.kind), col(MemoryRow.pinned)
        counted = tx.connection.execute(
            sa.select(*groups, sa.func.count(), sa.func.max(VersionRow.created_at))
            .join_from(MemoryRow, VersionRow, col(VersionRow.memory) == MemoryRow.id)
            .where(
                col(VersionRow.number) == MemoryRow.live, col(MemoryRow.scope).in_(visible_scopes(tx, row))
            )
            .where(filters.in_state(tx, "active"))
            .group_by(*groups)
        ).all()
        layers: Counter[str] = Counter()
        kinds: Counter[str] = Counter()
        for layer, kind, _, count, _ in counted:
            layers[layer] += count
            kinds.update({kind: count} if kind else {})
        reads.add_step(tx, row, "tool_call", StepContent(name="memory summary", text=""), [], idempotency_key)
        pinned = sum(count for _, _, is_pinned, count, _ in counted if is_pinned)
        newest = max((group[-1] for group in counted), default=None)
        purpose = in_force(tx).purpose.of(runs.labels(tx, row))
        return Summary(layers.total(), pinned, dict(layers), dict(kinds), newest, purpose)


def expand(
    caller: Caller, run: str, memory: str, *, to: Depth = "text", idempotency_key: str | None = None
) -> Expansion:
    """Return a memory's text, then its evidence, then the steps that led to it, as far as `to` says.

    Evidence and steps are left out if they come from a run for another subject or project, or one that is in
    quarantine.
    """
    to = inputs.choice(to, "depth", get_args(Depth))
    with runs.recording(caller, run) as (tx, row):
        scope_ids = visible_scopes(tx, row)
        version = recallable(tx, memory, scope_ids)
        omitted = None if to == "text" else _barred(tx, row, version)
        to = "text" if omitted else to
        trace, omitted = _trace(tx, version, scope_ids) if to == "trace" else ([], omitted)
        uses = [runs.MemoryUse(version.id, "expanded")]
        reads.add_step(tx, row, "recall", StepContent(name=f"expand {to}"), uses, idempotency_key)
        content = tx.require(MemoryContent, version.id)
        evidence = None if to == "text" else content.evidence
        return Expansion(version.memory, version.number, content.text, evidence, trace, omitted)


def prompt(
    caller: Caller,
    run: str,
    memories: Sequence[str],
    *,
    index: bool = False,
    idempotency_key: str | None = None,
) -> str:
    """Return a prompt block of these memories, and log that. Any that is no longer active is left out."""
    with runs.recording(caller, run) as (tx, row):
        return place(tx, row, inputs.several(memories), idempotency_key, index=index)


def place(
    tx: WriteTransaction,
    run: RunRow,
    refs: Sequence[str],
    idempotency_key: str | None,
    *,
    index: bool = False,
) -> str:
    """Do the work of `prompt`, in a write that is open."""
    scope_ids = visible_scopes(tx, run)
    _preload_named(tx, refs)
    named = dict.fromkeys(within(tx, ref, scope_ids).id for ref in refs)
    placed = [version for version in named if recallable_text(tx, version, scope_ids)]
    if placed:
        uses = [runs.MemoryUse(version, "placed") for version in placed]
        reads.add_step(tx, run, "message", StepContent(name="prompt", text=""), uses, idempotency_key)
    return block(record_of(tx, version, index=index) for version in placed)


def within(tx: ReadTransaction, ref: str, scope_ids: Sequence[str]) -> VersionRow:
    """Return a version of a memory in these scopes. One outside them is reported as if it did not exist."""
    prefix, number = Ref.parse(ref)
    found = tx.starting_with(MemoryRow, prefix, "memory")
    if len(found) != 1 or found[0].scope not in (*scope_ids, scopes.ERASED):
        raise _unavailable(ref)
    return versions.get(tx, found[0], found[0].current if number is None else number)


def recallable(tx: ReadTransaction, ref: str, scope_ids: Sequence[str]) -> VersionRow:
    """Return a version that may be recalled in these scopes. Raises NotFoundError for any other."""
    version = within(tx, ref, scope_ids)
    if not recallable_text(tx, version.id, scope_ids):
        raise _unavailable(ref)
    return version


def said_in(tx: ReadTransaction, step: StepRow) -> Said | None:
    """Return a step as a chat message, or None if it is a recall or a write, or has no text."""
    text, name = sealed.step(tx, step.id).text, sealed.step(tx, step.id).name
    if not text or step.kind not in ("message", "tool_call", "output"):
        return None
    if step.kind == "tool_call":
        return Said("tool", f"{name}: {text}")
    return Said("assistant" if step.kind == "output" else name or "user", text)


def _preload_named(tx: ReadTransaction, refs: Sequence[str]) -> None:
    """Read in three queries the memories that are named by their whole ids, as a recall's hits are."""
    whole = [ref.id for ref in map(Ref.parse, refs) if ref.id.isascii() and ref.id.isalnum()]
    memories = tx.having_any(MemoryRow, "id", whole)
    preload(tx, [version_id(memory.id, memory.current) for memory in memories])


def _unavailable(ref: str) -> NotFoundError:
    return NotFoundError(f"No memory that this run may recall has the id {ref!r}.")


def _barred(tx: ReadTransaction, run: RunRow, version: VersionRow) -> str | None:
    """Why this run may not see the version's evidence and trace, or None if it may.

    A memory may be shared more widely than the conversation that it came from.
    """
    if version.run is None:
        return None if memory_of(tx, version.id).subject == run.subject else _ANOTHERS
    writer = tx.get(RunRow, version.run)
    same_project = sealed.run_labels(tx, writer.id).project == sealed.run_labels(tx, run.id).project
    if not (writer.subject == run.subject and same_project and writer.recorded and run.recorded):
        return _ANOTHERS
    return _QUARANTINED if writer.quarantined else None


def _trace(
    tx: ReadTransaction, version: VersionRow, scope_ids: Sequence[str]
) -> tuple[list[Said], str | None]:
    steps = run_history.steps_before_write(tx, version.id)
    foreign = [
        run_history.step_order(tx.get(StepRow, use.step))
        for use in run_history.given_in(tx, steps)
        if not recallable_text(tx, use.version, scope_ids)
    ]
    trace, omitted = [], None
    for step in [step for step in steps if step.kind not in ("recall", "write")][-TRACE_STEPS:]:
        said = said_in(tx, step)
        if said and said.role != "user" and foreign and run_history.step_order(step) >= foreign[0]:
            omitted = _PARTLY
        elif said:
            trace.append(Said(said.role, said.text[:TRACE_CHARACTERS]))
    return trace, omitted
