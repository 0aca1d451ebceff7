"""Everything that is held on one person, for an access request."""

from dataclasses import fields
from typing import Any

from memdesk_store.core.views import MemoryHistory
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import disclosures, sealed, subjects
from memdesk_store.memory.browse import history
from memdesk_store.privacy import holds
from memdesk_store.storage.db.tables import MemoryRow, MemoryUseRow, OwnerRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.record_fields import content_fields
from memdesk_store.storage.records import MemoryContent, Statement
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.audit.trail import exports_of
from memdesk_store.tracing.browse_runs import trace_view
from memdesk_store.tracing.views import RunTrace

FORMAT = 1


def export(caller: Caller, name: str) -> dict[str, Any]:
    """Return a subject's memories, runs, holds and recipients, and log the export. Only an admin may."""
    with caller.administering() as writing:
        subject = subjects.require(writing, name)
        owners = writing.having_any(OwnerRow, "id", subjects.identities(writing, subject))
        earlier = exports_of(writing, {subject}, since=min(owner.created_seq for owner in owners))
        writing.log("export.subject", subject=subject)
    with caller.reading() as tx:
        rows = sorted(tx.having(MemoryRow, "subject", subject), key=lambda row: row.created_seq)
        memories = [_memory(tx, shown) for row in rows if (shown := history(tx, row)).state != "erased"]
        started = sorted(tx.having(RunRow, "subject", subject), key=lambda row: row.started_at)
        runs = [_run(tx, trace) for row in started if not (trace := trace_view(tx, row)).erased]
        theirs = {subject, *(record["id"] for record in (*memories, *runs))}
        agents = {run["agent"] for run in runs} | {
            agent for memory in memories for agent in memory["recipients"]
        }
        steps = tx.having_any(StepRow, "run", (row.id for row in started))
        texts = (*steps, *tx.having_any(VersionRow, "memory", (row.id for row in rows)))
        models = disclosures.recipients(tx, (row.id for row in texts))
        first, *aliases = subjects.names(tx, subject)
        return {
            "format": FORMAT,
            "exported_at": tx.now,
            "subject": first,
            "aliases": aliases,
            "do_not_remember": any(row.do_not_remember for row in subjects.name_rows(tx, subject)),
            "recipients": {"agents": sorted(agents), "exports": earlier} | models,
            "holds": [holds.view(tx, hold) for hold in holds.active(tx) if hold.target in theirs],
            "memories": memories,
            "runs": runs,
        }


def _memory(tx: ReadTransaction, memory: MemoryHistory) -> dict[str, Any]:
    uses = tx.having_any(MemoryUseRow, "version", (version.ref for version in memory.versions))
    steps = tx.having_any(StepRow, "id", (use.step for use in uses if use.how in SHOWN))
    agents = {tx.actor(run.agent).name for run in tx.having_any(RunRow, "id", (step.run for step in steps))}
    shown = {
        name: getattr(memory, name)
        for name in ("id", "text", "state", "layer", "scope", "details", "versions")
    }
    # Whatever else the writer said of it, or can hold words. Evidence is with each version.
    content = tx.require(MemoryContent, memory.ref)
    others = dict.fromkeys([*(each.name for each in fields(Statement)), *content_fields(MemoryContent)])
    return {
        **shown,
        "attributes": {
            name: value
            for name in others
            if name not in (*shown, "evidence", "source") and (value := getattr(content, name)) is not None
        },
        "source": {
            "run": memory.run,
            "run_id": memory.run_id,
            "author": memory.author,
            "import": memory.source,
        },
        "recipients": sorted(agents),
        "retention": {"recalled_until": memory.expires_at, "kept": "until it is erased"},
    }


def _run(tx: ReadTransaction, trace: RunTrace) -> dict[str, Any]:
    """A run with its steps. Memories appear by id alone, since a recalled one may be about someone else."""
    steps = [
        {name: getattr(step, name) for name in ("id", "kind", "at", "name", "text", "erased")}
        | {
            name: value
            for name in ("filters", "metadata", "tags")
            if (value := getattr(sealed.step(tx, step.id), name))
        }
        | {"memories": [{"id": use.id, "version": use.version, "how": use.how} for use in step.memories]}
        for step in trace.steps
    ]
    about = {
        name: getattr(trace, name) for name in ("id", "label", "agent", "model", "started_at", "ended_at")
    }
    return about | {"retention": {"kept": "until it is erased"}, "steps": steps}
