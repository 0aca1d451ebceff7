"""The kinds of evidence that tie a memory to an output, and the gaps in a trace, in plain words."""

from collections.abc import Iterator, Sequence

from memdesk_store.core import inputs, labels
from memdesk_store.core.display import counted, one_line
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import run_history, sealed
from memdesk_store.recall import scores
from memdesk_store.recall.recall import MAX_QUERY
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, SealedRow, StepRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.views import Evidence, GapKind, Removal, Support


def of_use(tx: ReadTransaction, use: MemoryUseRow) -> Evidence:
    """Return the evidence that a step's use of a memory gives."""
    kind, step = inputs.choice(use.how, "evidence", SHOWN), sealed.step(tx, use.step)
    inexact = "" if use.exact else " The run saw a text that no stored version has."
    if kind == "expanded":
        depth = (step.name or "").removeprefix("expand ") or "text"
        return Evidence(kind, f"The agent asked for its {depth}.", use.step)
    if kind != "returned":
        return Evidence(kind, labels.EVIDENCE_SENTENCE[kind] + inexact, use.step, exact=use.exact)
    query, match = step.text, scores.restored(step).get(use.version)
    what = "its opening words" if step.name == "index" else "it"
    label = f"A recall returned {what} at rank {use.rank}"
    label += f" for “{one_line(query, 100)}”." if query else "."
    parts = match and scores.explained(match, (query or "")[:MAX_QUERY], sealed.memory_text(tx, use.version))
    return Evidence(kind, label + inexact, use.step, query, use.rank, use.score, parts, use.exact)


def of_support(support: Sequence[Support], output: str) -> Evidence:
    """Return the evidence that a memory says what some sentences of the output say."""
    numbers = ", ".join(str(found.sentence + 1) for found in support[:10]) + (", …" if support[10:] else "")
    how = "wording" if any(found.kind == "words" for found in support) else "meaning"
    return Evidence("supports", f"Its {how} supports sentence{'s' if support[1:] else ''} {numbers}.", output)


def of_removal(removal: Removal, version: str, output: str) -> Evidence:
    """Return the evidence that replays without a version changed the answer."""
    others = " and ".join(memory.ref for memory in removal.memories if memory.ref != version)
    label = (
        f"In replays, the answer changed only when {others} went too: they stand in for one another."
        if others
        else "In replays, the answer changed without it."
    )
    return Evidence("changed", label, output, score=removal.effect)


def gaps(
    tx: ReadTransaction,
    run: RunRow,
    steps: Sequence[StepRow],
    uses: Sequence[MemoryUseRow],
    related: Sequence[MemoryUseRow],
) -> Iterator[tuple[GapKind, str]]:
    """Yield a kind and a sentence for each thing that the trace cannot show.

    `steps` end with the output, and `uses` are the memories that those steps were shown. `related` are
    the other memories that related runs had been given.
    """
    given = {use.version for use in uses if run_history.is_given(use)}
    tx.preload(SealedRow, (step.id for step in steps))
    if not run.recorded:
        yield "not_kept", "The run's subject is set to “do not remember”, so none of its words were kept."
    if not run.has_transcript:
        yield "no_transcript", "The run's transcript is gone."
    elif run.locator and not given:
        yield "imported", "The run was imported, and its source may not record what memory it loaded."
    if erased := sum(tx.get(SealedRow, step.id).erased for step in steps):
        yield (
            "erased",
            f"{counted(erased, 'step')} of the run {'has' if erased == 1 else 'have'} been erased.",
        )
    if any(not tx.is_readable(use.version) for use in uses):
        yield "erased", "A memory that the run had been given has been erased."
    if not all(use.exact for use in uses):
        yield "inexact", "The run saw a memory with a text that no stored version has."
    for version in sorted({use.version for use in uses} - given - {use.version for use in related}):
        yield "cited_only", f"The agent cited {version}, but nothing shows how it got it."
    if others := dict.fromkeys(tx.get(StepRow, use.step).run for use in related):
        runs = ", ".join(others)
        yield (
            "related_runs",
            f"Related runs had been given other memories, which may have been passed on: {runs}.",
        )
