"""A tenant's subjects, runs and memories as JSON Lines, which `import` reads back."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.display import to_json
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Version
from memdesk_store.memory import browse, subjects
from memdesk_store.memory.mappers import scope_view
from memdesk_store.privacy import holds
from memdesk_store.privacy.exports import format as lines
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import (
    LineageRow,
    Listed,
    MemoryRow,
    MemoryUseRow,
    OwnerRow,
    RunRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_Row = TypeVar("_Row", bound=Listed)


def export(caller: Caller) -> Iterator[str]:
    with caller.administering() as writing:
        writing.log("export.store")
    with caller.reading() as tx:
        for line in _lines(tx):
            yield to_json(line.model_dump(), indent=None) + "\n"


def _lines(tx: ReadTransaction) -> Iterator[lines.Line]:
    def in_batches(model: type[_Row]) -> Iterator[list[_Row]]:
        for batch in batches(tx.stream(model, model.tenant == tx.tenant, order=[col(model.created_seq)])):
            yield batch
            tx.forget()

    yield lines.Header(exported_at=tx.now)
    yield from (line for batch in in_batches(OwnerRow) for row in batch if (line := _subject(tx, row)))
    yield from (run_line(tx, row) for batch in in_batches(RunRow) for row in batch)
    yield from (line for batch in in_batches(MemoryRow) for line in memory_lines(tx, batch))
    is_own = sa.exists().where(col(SealedRow.id) == LineageRow.child, col(SealedRow.tenant) == tx.tenant)
    for link in tx.stream(LineageRow, is_own, order=[LineageRow.updated_seq]):
        yield lines.LineageLine(child=link.child, parent=link.parent)
    yield from (step_line(tx, row) for batch in in_batches(StepRow) for row in batch)
    for hold in holds.active(tx):
        yield lines.HoldLine.model_validate(vars(holds.view(tx, hold)))
    yield lines.Footer()


def _subject(tx: ReadTransaction, owner: OwnerRow) -> lines.SubjectLine | None:
    names = subjects.names(tx, owner.id)
    refused = any(row.do_not_remember for row in subjects.name_rows(tx, owner.id))
    return lines.SubjectLine(names=names, do_not_remember=refused) if names else None


def run_line(tx: ReadTransaction, run: RunRow) -> lines.RunLine:
    content = tx.unseal(run.id)
    known = {
        "erased": content is None,
        "agent": tx.actor(run.agent).name,
        "subject": subjects.display_name(tx, run.subject),
    }
    return lines.RunLine.model_validate(
        vars(run) | {"label": None, "locator": None} | (content or {}) | known
    )


def memory_lines(tx: ReadTransaction, memories: Sequence[MemoryRow]) -> Iterator[lines.MemoryLine]:
    wanted = [version_id(memory.id, number) for memory in memories for number in range(1, memory.latest + 1)]
    versions = iter(browse.version_views(tx, wanted))
    for memory in memories:
        known = {
            "subject": subjects.display_name(tx, memory.subject),
            "scope": scope_view(tx, memory, tx.unseal(browse.shown(tx, memory)) or {}),
            "versions": [_version_entry(tx, version) for version in islice(versions, memory.latest)],
        }
        yield lines.MemoryLine.model_validate(vars(memory) | known)


def _version_entry(tx: ReadTransaction, version: Version) -> Content:
    row = tx.get(VersionRow, version.ref)
    people = {
        "author": version.author,
        "decided_by": version.decided_by,
        "endorsed_by": row.endorsed_by and tx.actor(row.endorsed_by),
        "referred_by": row.referred_by and tx.actor(row.referred_by),
    }
    named = {role: person and vars(person) for role, person in people.items()}
    return vars(row) | (tx.unseal(row.id) or {}) | vars(version) | named | {"run": version.run_id}


def step_line(tx: ReadTransaction, step: StepRow) -> lines.StepLine:
    content = tx.unseal(step.id)
    met = [vars(row) for row in sorted(tx.having(MemoryUseRow, "step", step.id), key=lambda row: row.rank)]
    return lines.StepLine.model_validate(
        vars(step) | (content or {}) | {"erased": content is None, "memories": met}
    )
