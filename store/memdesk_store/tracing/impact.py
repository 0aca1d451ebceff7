"""From a memory to what was made from it, and to every output that came after either was shown."""

from collections.abc import Iterable, Mapping, Sequence

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import lineage, run_history, sealed, subjects, versions
from memdesk_store.memory.mappers import memory_view, memory_views, version_ref
from memdesk_store.memory.related_runs import Arrival, Reach
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.people import LaterOutput, Weighed, affected, recipient, weigh
from memdesk_store.tracing.views import AffectedOutput, Impact, Loop

MOST_ALONGSIDE = 100
MOST_FOLLOWED = 2_000  # how many uses of a memory are followed for a page or a drawing


def impact(
    caller: Caller,
    memory: str,
    *,
    limit: int | None = None,
    after: str | None = None,
    people: bool = True,
    through: int | None = None,
) -> Impact:
    """Return the memories that were derived from a memory, the outputs that any reached, and who got those.

    An id without a version covers all of the memory's versions. With one, `through` is the number of another,
    and both are covered with those in between.

    `limit` and `after` page through the outputs.
    With a limit, only 2,000 of the times that runs were given it are followed, and `capped` says so. Without
    `people`, that list is left empty, which saves reading the outputs of other pages.
    """
    limit = inputs.limit(limit)
    most = limit and max(limit, MOST_FOLLOWED)
    with caller.reading() as tx:
        version, roots = starting_from(tx, memory, through)
        spread = lineage.spread(tx, roots, most)
        chain = [*roots, *(row.id for row in spread.versions)]
        newest = {
            row.memory: row.id
            for row in sorted(spread.versions, key=lambda row: (row.created_at, row.number))
        }
        derived = memory_views(tx, list(newest.values()))
        declared = {row.memory for row in lineage.descendants(tx, roots)}

        everything, capped = reached(tx, chain, most)
        page = _page(everything, limit, after)
        compared = everything if people else page
        tx.preload(SealedRow, (found.output.id for found in compared))
        weighed = {found.output.id: weigh(tx, found) for found in compared}
        others, others_capped = _others(tx, version, roots, everything, most) if people else (0, False)
        about = {tx.get(RunRow, found.output.run).subject for found in everything}
        tx.preload(SealedRow, about)
        names = {*(subjects.display_name(tx, subject) for subject in about), *(m.subject for m in derived)}
        return Impact(
            memory=memory_view(tx, version),
            outputs=_views(tx, page, weighed),
            derived=derived,
            inferred=[memory_id for memory_id in newest if memory_id not in declared],
            alongside=memory_views(tx, sorted(spread.alongside)[:MOST_ALONGSIDE]),
            loops=_loops(tx, chain, most),
            subjects=sorted(filter(None, names)),
            total_outputs=len(everything),
            capped=capped
            or others_capped
            or (most is not None and len(lineage.times_shown(tx, chain, most + 1)) > most),
            people=affected(tx, weighed.values()) if people else [],
            in_use=memory_views(tx, [row.id for row in spread.versions if lineage.is_in_use(tx, row)]),
            versions=sorted(version_ref(root).version for root in roots),
            other_people=others,
        )


def starting_from(
    tx: ReadTransaction, memory: str, through: int | None = None
) -> tuple[VersionRow, list[str]]:
    """Return the version that an id names, and those to follow: that one, or all for a bare id."""
    version = versions.resolve(tx, memory)
    if not Ref.parse(memory).version:
        if through is not None:
            raise InputError("Name the version to start from, as ID@VERSION. A bare id covers them all.")
        return version, [row.id for row in tx.having(VersionRow, "memory", version.memory)]
    last = version
    if through is not None:
        last = versions.resolve(tx, version_id(version.memory, inputs.count(through, "version")))
    low, high = sorted((version.number, last.number))
    return version, [version_id(version.memory, number) for number in range(low, high + 1)]


def _others(
    tx: ReadTransaction, version: VersionRow, roots: list[str], listed: list[LaterOutput], most: int | None
) -> tuple[int, bool]:
    """How many more people the memory's other versions reached, and whether there may be yet more."""
    rest = [row.id for row in tx.having(VersionRow, "memory", version.memory) if row.id not in roots]
    if not rest:
        return 0, False
    chain = [*rest, *(row.id for row in lineage.spread(tx, rest, most).versions)]
    found, capped = reached(tx, chain, most)
    capped |= most is not None and len(lineage.times_shown(tx, chain, most + 1)) > most
    theirs, ours = ({recipient(tx, each.output) for each in outputs} for outputs in (found, listed))
    return len(theirs - ours), capped


def outputs_after(tx: ReadTransaction, version_ids: Iterable[str]) -> list[str]:
    """Return the outputs of runs that had themselves been shown one of these versions, oldest first."""
    return [
        found.output.id
        for found in reached(tx, version_ids)[0]
        if any(arrival.route == "same_run" for arrival in found.via.values())
    ]


def reached(
    tx: ReadTransaction, version_ids: Iterable[str], most: int | None = None
) -> tuple[list[LaterOutput], bool]:
    """Return the outputs that had one of these versions within reach, oldest first.

    With them comes whether there were more related runs than `most`.
    """
    by_run = lineage.shown_by_run(tx, version_ids, most)
    reach = Reach(tx, by_run, most)
    steps = [step for step in tx.having_any(StepRow, "run", [*by_run, *reach.runs]) if step.kind == "output"]
    found = []
    for step in sorted(steps, key=run_history.age):
        cited = [use.version for use in by_run.get(step.run, ()) if use.step == step.id]
        if via := {version: Arrival(version, "same_run", step) for version in cited} | reach.before(step):
            found.append(LaterOutput(step, dict(sorted(via.items())), cited))
    return found, reach.capped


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


def _views(
    tx: ReadTransaction, page: Sequence[LaterOutput], weighed: Mapping[str, Weighed]
) -> list[AffectedOutput]:
    tx.preload(SealedRow, (record for found in page for record in (found.output.id, found.output.run)))
    views = []
    for step, via, cited in page:
        closest = weighed.get(step.id)
        arrival = closest.arrival if closest else next(iter(via.values()))
        views.append(
            AffectedOutput(
                id=step.id,
                run=sealed.run_labels(tx, step.run).label,
                run_id=step.run,
                subject=subjects.display_name(tx, tx.get(RunRow, step.run).subject),
                at=step.at,
                text=sealed.step(tx, step.id).text,
                via=[version_ref(version) for version in via],
                cited=bool(cited),
                supported=bool(closest and closest.supported),
                route=arrival.route,
                given_in=arrival.step.run,
                erased=not tx.is_readable(step.id),
            )
        )
    return views
