"""From a memory to what was derived from it, and to every output that came after either was shown."""

from collections import defaultdict
from collections.abc import Iterable

from memdesk_store import subjects
from memdesk_store.db.tables import ContactRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.ids import Ref
from memdesk_store.memories import versions
from memdesk_store.memories.lineage import descendants
from memdesk_store.memories.present import memory_view, memory_views, version_ref
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading
from memdesk_store.views import AffectedOutput, Impact
from memdesk_store.vocabulary import SHOWN


def impact(caller: Caller, ref: str) -> Impact:
    """A bare id covers all of a memory's versions."""
    with caller.reading() as tx:
        version = versions.resolve(tx, ref)
        roots = [version] if Ref.parse(ref).version else tx.having(VersionRow, "memory", version.memory)
        derived = descendants(tx, (row.id for row in roots))
        newest = {row.memory: row.id for row in sorted(derived, key=lambda row: (row.created_at, row.number))}
        newest.pop(version.memory, None)
        outputs = outputs_after(tx, (row.id for row in (*roots, *derived)))
        return Impact(memory_view(tx, version), outputs, memory_views(tx, list(newest.values())))


def outputs_after(tx: Reading, version_ids: Iterable[str]) -> list[AffectedOutput]:
    """The outputs of runs that had been shown one of these versions, oldest first."""
    contacts = [row for row in tx.having_any(ContactRow, "version", version_ids) if row.how in SHOWN]
    tx.preload(StepRow, (contact.step for contact in contacts))
    by_run: dict[str, list[ContactRow]] = defaultdict(list)
    for contact in contacts:
        by_run[tx.get(StepRow, contact.step).run].append(contact)
    steps = [step for step in tx.having_any(StepRow, "run", by_run) if step.kind == "output"]
    tx.preload(RunRow, by_run)
    tx.preload(SealedRow, [*by_run, *(step.id for step in steps)])

    outputs = []
    for step in sorted(steps, key=lambda step: (step.at, step.born)):
        cited = [contact for contact in by_run[step.run] if contact.step == step.id]
        given = [c for c in by_run[step.run] if c.how != "cited" and tx.get(StepRow, c.step).born < step.born]
        if via := sorted({contact.version for contact in cited + given}):
            outputs.append(
                AffectedOutput(
                    id=step.id,
                    run=tx.field(step.run, "label"),
                    run_id=step.run,
                    subject=subjects.display_name(tx, tx.get(RunRow, step.run).subject),
                    at=step.at,
                    text=tx.field(step.id, "text"),
                    via=[version_ref(version) for version in via],
                    cited=bool(cited),
                )
            )
    return outputs
