"""A tenant's subjects, runs and memories as JSON Lines, which `import` reads back."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.display import to_json
from memdesk_store.core.views import Version
from memdesk_store.memory import browse, moves, sealed, subjects
from memdesk_store.memory.mappers import scope_view
from memdesk_store.memory.policy.referrals import was_undecided
from memdesk_store.privacy import holds
from memdesk_store.privacy.exports import format as lines
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import (
    LineageRow,
    Listed,
    MemoryColumns,
    MemoryRow,
    MemoryUseRow,
    OwnerRow,
    RunColumns,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import MemoryContent, Record, RunContent, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_Row = TypeVar("_Row", bound=Listed)


def export(caller: Caller) -> Iterator[str]:
    """Log the export, then yield its lines from one snapshot. Only an admin may."""
    with caller.administering() as writing:
        writing.log("export.store")
    with caller.reading() as tx:
        for line in _lines(tx):
            yield to_json(line.model_dump(), indent=None) + "\n"


def _lines(tx: ReadTransaction) -> Iterator[lines.Line]:
    def in_batches(rows: Iterator[_Row]) -> Iterator[list[_Row]]:
        for batch in batches(rows):
            yield batch
            tx.forget()

    yield lines.Header(exported_at=tx.now)
    for owners in in_batches(tx.stream(OwnerRow, OwnerRow.tenant == tx.tenant, order=[OwnerRow.created_seq])):
        yield from (line for row in owners if (line := _subject(tx, row)))
    for runs in in_batches(tx.stream(RunRow, RunRow.tenant == tx.tenant, order=[RunRow.created_seq])):
        yield from (run_line(tx, row) for row in runs)
    for memories in in_batches(
        tx.stream(MemoryRow, MemoryRow.tenant == tx.tenant, order=[MemoryRow.created_seq])
    ):
        yield from memory_lines(tx, memories)
    is_own = sa.exists().where(col(SealedRow.id) == LineageRow.child, col(SealedRow.tenant) == tx.tenant)
    for link in tx.stream(LineageRow, is_own, order=[LineageRow.updated_seq]):
        yield lines.LineageLine(child=link.child, parent=link.parent)
    for steps in in_batches(tx.stream(StepRow, StepRow.tenant == tx.tenant, order=[StepRow.created_seq])):
        yield from (step_line(tx, row) for row in steps)
    for hold in holds.active(tx):
        yield lines.HoldLine.model_validate(vars(holds.view(tx, hold)))
    yield lines.Footer()


def _subject(tx: ReadTransaction, owner: OwnerRow) -> lines.SubjectLine | None:
    names = subjects.names(tx, owner.id)
    opted_out = any(row.do_not_remember for row in subjects.name_rows(tx, owner.id))
    return lines.SubjectLine(names=names, do_not_remember=opted_out) if names else None


def run_line(tx: ReadTransaction, run: RunColumns) -> lines.RunLine:
    """Return a run as it is exported."""
    content = tx.read(RunContent, run.id)
    content = content and moves.as_today(tx, content, run.created_seq)
    known = {
        "erased": content is None,
        "agent": tx.actor(run.agent).name,
        "subject": subjects.display_name(tx, run.subject),
    }
    return lines.RunLine.model_validate(
        vars(run) | {"label": None, "locator": None} | _stored(content) | known
    )


def memory_lines(tx: ReadTransaction, memories: Sequence[MemoryColumns]) -> Iterator[lines.MemoryLine]:
    """Yield memories as they are exported, each with all of its versions."""
    wanted = [version for memory in memories for version in sealed.version_ids(memory)]
    versions = iter(browse.version_views(tx, wanted))
    for memory in memories:
        known = {
            "subject": subjects.display_name(tx, memory.subject),
            "scope": scope_view(tx, memory, tx.read(MemoryContent, browse.shown(tx, memory))),
            "versions": [_version_entry(tx, version) for version in islice(versions, memory.latest)],
        }
        yield lines.MemoryLine.model_validate(vars(memory) | known)


def _version_entry(tx: ReadTransaction, version: Version) -> dict[str, Any]:
    row = tx.get(VersionRow, version.ref)
    people = {
        "author": version.author,
        "decided_by": version.decided_by,
        "endorsed_by": row.endorsed_by and tx.actor(row.endorsed_by),
        "referred_by": None if was_undecided(tx, row) else row.referred_by and tx.actor(row.referred_by),
    }
    named = {role: person and vars(person) for role, person in people.items()}
    content = tx.read(MemoryContent, row.id)
    content = content and moves.as_today(tx, content, tx.get(MemoryRow, row.memory).created_seq)
    return vars(row) | _stored(content) | vars(version) | named | {"run": version.run_id}


def _stored(content: Record | None) -> dict[str, Any]:
    return to_stored(content) if content else {}


def step_line(tx: ReadTransaction, step: StepRow) -> lines.StepLine:
    """Return a step as it is exported, with the memories that it used."""
    content = tx.read(StepContent, step.id)
    uses = [vars(row) for row in sorted(tx.having(MemoryUseRow, "step", step.id), key=lambda row: row.rank)]
    return lines.StepLine.model_validate(
        vars(step) | _stored(content) | {"erased": content is None, "memories": uses}
    )
