"""From the outputs that a memory reached to the people who got them, one row each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

from memdesk_store.core.vocabulary import ROUTES
from memdesk_store.memory import related_runs, run_history, sealed, subjects
from memdesk_store.memory.mappers import version_ref
from memdesk_store.memory.related_runs import Arrival
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import support
from memdesk_store.text.prompt import without_citations
from memdesk_store.tracing.views import AffectedPerson, Tie

_TIES: tuple[Tie, ...] = get_args(Tie)


class LaterOutput(NamedTuple):
    """An output, and the versions that were within its reach."""

    output: StepRow
    via: Mapping[str, Arrival]
    cited: list[str]


class Weighed(NamedTuple):
    """An output, with the version that it is most closely tied to."""

    output: StepRow
    arrival: Arrival
    tie: Tie
    likeness: float  # of their wording
    supported: bool


def weigh(tx: ReadTransaction, found: LaterOutput) -> Weighed:
    """Compare an output with the versions that came before it."""
    sources = [support.MemoryText(sealed.memory_text(tx, version) or "") for version in found.via]
    claims, strengths = support.compare(
        without_citations(sealed.step(tx, found.output.id).text or ""), sources
    )
    backing = {each.source for claim in claims for each in claim.backings}
    opposed = {source for claim in claims for source in claim.opposed} - backing
    candidates = [
        Weighed(
            found.output,
            arrival,
            "cited" if version in found.cited else "supported" if number in backing else "given",
            0.0 if number in opposed else strengths[number],
            bool(backing),
        )
        for number, (version, arrival) in enumerate(found.via.items())
    ]
    return min(candidates, key=_likeliest_first)


def affected(tx: ReadTransaction, outputs: Iterable[Weighed]) -> list[AffectedPerson]:
    """Return each person's likeliest output, likeliest first. A run for nobody counts by its ticket."""
    theirs = defaultdict(list)
    for each in outputs:
        ticket = _ticket(tx, tx.get(RunRow, each.output.run))
        theirs[recipient(tx, each.output)].append((each, ticket))

    def closest(pair: tuple[Weighed, RunRow]) -> tuple[object, ...]:
        """A child run speaks to its parent, so the person is likelier to have read the parent's answer."""
        each, ticket = pair
        return _TIES.index(each.tie), each.output.run != ticket.id, _likeliest_first(each)

    best = sorted(
        ((*min(pairs, key=closest), len(pairs)) for pairs in theirs.values()),
        key=lambda row: _likeliest_first(row[0]),
    )
    steps = defaultdict(list)
    for step in tx.having_any(StepRow, "run", (ticket.id for _, ticket, _ in best)):
        steps[step.run].append(step)
    tx.preload(SealedRow, (record for _, ticket, _ in best for record in (ticket.id, ticket.subject)))
    return [
        AffectedPerson(
            subject=subjects.display_name(tx, ticket.subject),
            tie=each.tie,
            question=_question(tx, steps[ticket.id], each.output),
            answer=sealed.step(tx, each.output.id).text,
            erased=not tx.is_readable(each.output.id),
            memory=version_ref(each.arrival.version),
            route=each.arrival.route,
            run=sealed.run_labels(tx, ticket.id).label,
            run_id=ticket.id,
            output=each.output.id,
            at=each.output.at,
            outputs=count,
        )
        for each, ticket, count in best
    ]


def recipient(tx: ReadTransaction, output: StepRow) -> str:
    """Return what tells the person who got an output from the others."""
    ticket = _ticket(tx, tx.get(RunRow, output.run))
    return ticket.subject or ticket.label or ticket.id


def _likeliest_first(each: Weighed) -> tuple[object, ...]:
    age = run_history.age(each.output)
    return _TIES.index(each.tie), -each.likeness, ROUTES.index(each.arrival.route), age


def _ticket(tx: ReadTransaction, run: RunRow) -> RunRow:
    """The outermost run that served the same person. A child run often names nobody itself."""
    for above in related_runs.ancestors(tx, run):
        if run.subject not in (None, above.subject):
            break
        run = above
    return run


def _question(tx: ReadTransaction, steps: Sequence[StepRow], output: StepRow) -> str | None:
    """The user's last message before an output or, where the agent records none, its last query."""
    order = run_history.step_order if steps and steps[0].run == output.run else run_history.age
    earlier = sorted((step for step in steps if order(step) < order(output)), key=order, reverse=True)
    messages = (sealed.step(tx, step.id) for step in earlier if step.kind == "message")
    if asked := next((each.text for each in messages if each.name == "user" and each.text), None):
        return asked
    return next(filter(None, (sealed.step(tx, s.id).text for s in earlier if s.kind == "recall")), None)
