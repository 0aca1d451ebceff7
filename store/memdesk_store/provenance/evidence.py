"""The kinds of evidence that tie a memory to an output, and the gaps in a trace, in plain words."""

from collections.abc import Iterator, Sequence

from sqlmodel import col

from memdesk_store import inputs
from memdesk_store.db.tables import ContactRow, RunRow, SealedRow, StepRow
from memdesk_store.memories import sightings
from memdesk_store.provenance.views import Evidence, Removal, Support
from memdesk_store.recall import scores
from memdesk_store.recall.recall import MAX_QUERY
from memdesk_store.text.display import counted, one_line
from memdesk_store.transaction import Reading
from memdesk_store.vocabulary import SHOWN

_RELATED_RUNS = 20
_LABELS = {
    "placed": "It was placed in the prompt.",
    "loaded": "Its line in the memory index was placed in the prompt.",
    "read": "The agent read its file.",
    "draft": "The agent read it as its conversation's own draft, which nobody had approved.",
    "cited": "The agent cited it.",
}


def of_contact(tx: Reading, contact: ContactRow) -> Evidence:
    kind, step = inputs.choice(contact.how, "evidence", SHOWN), tx.unseal(contact.step) or {}
    inexact = "" if contact.exact else " The run saw a text that no stored version has."
    if kind == "expanded":
        depth = step.get("name", "").removeprefix("expand ") or "text"
        return Evidence(kind, f"The agent asked for its {depth}.", contact.step)
    if kind != "returned":
        return Evidence(kind, _LABELS[kind] + inexact, contact.step, exact=contact.exact)
    query, match = step.get("text"), scores.restored(step).get(contact.version)
    what = "its opening words" if step.get("name") == "index" else "it"
    label = f"A recall returned {what} at rank {contact.rank}"
    label += f" for “{one_line(query, 100)}”." if query else "."
    parts = match and scores.explained(match, (query or "")[:MAX_QUERY], tx.field(contact.version, "text"))
    return Evidence(
        kind, label + inexact, contact.step, query, contact.rank, contact.score, parts, contact.exact
    )


def of_support(support: Sequence[Support], output: str) -> Evidence:
    numbers = ", ".join(str(found.sentence + 1) for found in support[:10]) + (", …" if support[10:] else "")
    how = "wording" if any(found.kind == "words" for found in support) else "meaning"
    return Evidence("supports", f"Its {how} supports sentence{'s' if support[1:] else ''} {numbers}.", output)


def of_removal(removal: Removal, version: str, output: str) -> Evidence:
    others = " and ".join(memory.ref for memory in removal.memories if memory.ref != version)
    label = (
        f"In replays, the answer changed only when {others} went too: they stand in for one another."
        if others
        else "In replays, the answer changed without it."
    )
    return Evidence("changed", label, output, score=removal.effect)


def gaps(tx: Reading, run: RunRow, steps: Sequence[StepRow], contacts: Sequence[ContactRow]) -> Iterator[str]:
    """`steps` end with the output, and `contacts` are what they were shown."""
    given = {contact.version for contact in contacts if sightings.is_given(contact)}
    tx.preload(SealedRow, (step.id for step in steps))
    if not run.recorded:
        yield "The run's subject is not to be remembered, so none of its words were kept."
    if not run.has_transcript:
        yield "The run's transcript is gone."
    elif run.locator and not given:
        yield "The run was imported, and its source may not record what memory it loaded."
    if erased := sum(tx.get(SealedRow, step.id).erased for step in steps):
        yield f"{counted(erased, 'step')} of the run {'has' if erased == 1 else 'have'} been erased."
    if any(tx.unseal(contact.version) is None for contact in contacts):
        yield "A memory that the run had been given has been erased."
    if not all(contact.exact for contact in contacts):
        yield "The run saw a memory with a text that no stored version has."
    for version in sorted({contact.version for contact in contacts} - given):
        yield f"The agent cited {version}, but nothing shows how it got it."
    if others := _related_with_memory(tx, run, steps[-1], given):
        yield (
            f"Related runs had been given other memories, which may have been passed on: {', '.join(others)}."
        )


def _related_with_memory(tx: Reading, run: RunRow, output: StepRow, given: set[str]) -> list[str]:
    """Its parent and children, and earlier runs with its label, such as the other turns of a chat."""
    same = [RunRow.label == run.label, RunRow.subject == run.subject, RunRow.born < run.born]
    newest = [col(RunRow.born).desc()]
    earlier = tx.where(RunRow, *same, order=newest, limit=_RELATED_RUNS) if run.label else []
    family = [*tx.having_any(RunRow, "id", [run.parent]), *tx.having(RunRow, "parent", run.id)]
    related = sorted((*earlier, *family), key=lambda row: -row.born)[:_RELATED_RUNS]
    steps = [
        step for step in tx.having_any(StepRow, "run", (row.id for row in related)) if step.at <= output.at
    ]
    met = (contact for contact in sightings.given_in(tx, steps) if contact.version not in given)
    return list(dict.fromkeys(tx.get(StepRow, contact.step).run for contact in met))
