"""From a memory to what was made from it, and to every output that came after either was shown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import Ref
from memdesk_store.memory import lineage, run_history, sealed, subjects, versions
from memdesk_store.memory.mappers import memory_view, memory_views, version_ref
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import support
from memdesk_store.tracing.views import AffectedOutput, Impact, Loop

MOST_ALONGSIDE = 100
MOST_FOLLOWED = 2_000  # how many uses of a memory are followed for a page or a drawing


class LaterOutput(NamedTuple):
    """An output, and the versions that its run had been shown before it."""

    output: StepRow
    via: list[str]
    cited: bool


def impact(caller: Caller, memory: str, *, limit: int | None = None, after: str | None = None) -> Impact:
    """Return the memories that were derived from a memory, and the outputs that came after any was shown.

    An id without a version covers all of the memory's versions. `limit` and `after` page through the outputs.
    With a limit, only 2,000 of the times that runs were given it are followed, and `capped` says so.
    """
    limit = inputs.limit(limit)
    most = limit and max(limit, MOST_FOLLOWED)
    with caller.reading() as tx:
        version, roots = starting_from(tx, memory)
        spread = lineage.spread(tx, roots, most)
        chain = [*roots, *(row.id for row in spread.versions)]
        newest = {
            row.memory: row.id
            for row in sorted(spread.versions, key=lambda row: (row.created_at, row.number))
        }
        newest.pop(version.memory, None)
        derived = memory_views(tx, list(newest.values()))
        declared = {row.memory for row in lineage.descendants(tx, roots)}

        everything = reached(tx, chain, most)
        about = {tx.get(RunRow, found.output.run).subject for found in everything}
        tx.preload(SealedRow, about)
        names = {*(subjects.display_name(tx, subject) for subject in about), *(m.subject for m in derived)}
        return Impact(
            memory=memory_view(tx, version),
            outputs=_views(tx, _page(everything, limit, after), compare=True),
            derived=derived,
            inferred=[memory_id for memory_id in newest if memory_id not in declared],
            alongside=memory_views(tx, sorted(spread.alongside)[:MOST_ALONGSIDE]),
            loops=_loops(tx, chain, most),
            subjects=sorted(filter(None, names)),
            total_outputs=len(everything),
            capped=most is not None and len(lineage.times_shown(tx, chain, most + 1)) > most,
        )


def starting_from(tx: ReadTransaction, memory: str) -> tuple[VersionRow, list[str]]:
    """Return the version that an id names, and those to follow: that one, or all for a bare id."""
    version = versions.resolve(tx, memory)
    roots = [version] if Ref.parse(memory).version else tx.having(VersionRow, "memory", version.memory)
    return version, [row.id for row in roots]


def outputs_after(tx: ReadTransaction, version_ids: Iterable[str]) -> list[AffectedOutput]:
    """Return the views of the outputs that `reached` finds."""
    return _views(tx, reached(tx, version_ids), compare=False)


def reached(tx: ReadTransaction, version_ids: Iterable[str], most: int | None = None) -> list[LaterOutput]:
    """Return the outputs of runs that had been shown one of these versions, oldest first."""
    by_run = lineage.shown_by_run(tx, version_ids, most)
    tx.preload(RunRow, by_run)
    steps = [step for step in tx.having_any(StepRow, "run", by_run) if step.kind == "output"]
    found = []
    for step in sorted(steps, key=lambda step: (step.at, step.created_seq)):
        cited = [use for use in by_run[step.run] if use.step == step.id]
        given = [
            use
            for use in by_run[step.run]
            if run_history.is_given(use)
            and run_history.step_order(tx.get(StepRow, use.step)) < run_history.step_order(step)
        ]
        if via := sorted({use.version for use in cited + given}):
            found.append(LaterOutput(step, via, bool(cited)))
    return found


def _loops(tx: ReadTransaction, version_ids: Iterable[str], most: int | None) -> list[Loop]:
    return [
        Loop(
            output,
            tx.get(StepRow, output).run,
            version_ref(version),
            len(lineage.shown_by_run(tx, [version], most)),
        )
        for version in version_ids
        if (output := lineage.echoed_output(tx, version))
    ]


def _page(everything: list[LaterOutput], limit: int | None, after: str | None) -> list[LaterOutput]:
    ids = [found.output.id for found in everything]
    if after is not None and after not in ids:
        raise InputError(f"{after!r} is not one of the outputs that this memory reached.")
    return everything[0 if after is None else ids.index(after) + 1 :][:limit]


def _views(tx: ReadTransaction, page: Sequence[LaterOutput], *, compare: bool) -> list[AffectedOutput]:
    tx.preload(SealedRow, (record for found in page for record in (found.output.id, found.output.run)))
    return [
        AffectedOutput(
            id=step.id,
            run=sealed.run_labels(tx, step.run).label,
            run_id=step.run,
            subject=subjects.display_name(tx, tx.get(RunRow, step.run).subject),
            at=step.at,
            text=sealed.step(tx, step.id).text,
            via=[version_ref(version) for version in via],
            cited=cited,
            supported=compare and _is_supported(tx, step, via),
        )
        for step, via, cited in page
    ]


def _is_supported(tx: ReadTransaction, output: StepRow, via: list[str]) -> bool:
    sources = [support.MemoryText(sealed.memory_text(tx, version) or "") for version in via]
    return any(
        claim.backings for claim in support.compare(sealed.step(tx, output.id).text or "", sources).claims
    )
