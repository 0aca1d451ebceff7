"""Finding an output: by its id, by its run, or by a piece of what it said."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import one_line
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.memory import runs, subjects
from memdesk_store.memory.run_history import age, steps_of
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.tokenizer import CJK, fold

MOST_SEARCHED, MOST_FOUND = 100_000, 6
_MIN_LETTERS, _MIN_WORDS, _NEARLY = 4, 4, 0.75
_LONGEST_PIECE = 2_000
_UNIT = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")


class Found(NamedTuple):
    """The output that a person most likely means."""

    output: StepRow
    others: list[StepRow]
    doubt: str | None  # why it may be the wrong one


def find(tx: ReadTransaction, named: str) -> Found:
    """Return the output that an id, a run or a piece of text names. Raises NotFoundError.

    A run stands for its last output, and a piece of text for the newest that has it, or else the nearest.
    """
    inputs.text(named, "output", inputs.MAX_STEP)
    if len(named) <= inputs.MAX_NAME and (by_name := _by_name(tx, named)):
        return by_name
    piece = _Piece(named)
    if found := list(islice(piece.outputs(tx), MOST_FOUND)):
        return Found(found[0], found[1:], None)
    if piece.nearest:
        doubt = "No output has those words. This one is only the nearest, so it may be another answer."
        return Found(piece.nearest, [], doubt)
    raise NotFoundError(
        f"No output or run has the id or label {one_line(named, 80)!r}, and none of the last "
        f"{MOST_SEARCHED:,} outputs has those words."
    )


def matching(tx: ReadTransaction, query: str) -> Iterator[StepRow]:
    """Return, newest first, the output with this id, those of the runs it names, or those with its words."""
    is_name = len(query) <= inputs.MAX_NAME
    named = [*runs.labelled(tx, query), *tx.starting_with(RunRow, query, "run")] if is_name else []
    steps = [
        *tx.starting_with(StepRow, query, "output"),
        *tx.having_any(StepRow, "run", (run.id for run in named)),
    ]
    found = sorted((step for step in steps if step.kind == "output"), key=age, reverse=True)
    return iter(found) if found else _Piece(query).outputs(tx)


def contents(tx: ReadTransaction, steps: Iterable[StepRow]) -> Iterator[tuple[StepRow, StepContent]]:
    """Yield the steps that are readable with their contents, without tracking any rows."""
    for batch in batches(steps):
        records = {row.id: row for row in tx.peek(SealedRow, (s.id for s in batch)) if not row.erased}
        for step in batch:
            if step.id in records and (content := tx.open(StepContent, records[step.id])):
                yield step, content


def _by_name(tx: ReadTransaction, name: str) -> Found | None:
    labelled = runs.labelled(tx, name)
    if not labelled and tx.starting_with(StepRow, name, "output"):
        step = tx.find(StepRow, name, "output")
        if step.kind != "output":
            raise InputError(f"Step {step.id} is a {step.kind.replace('_', ' ')}, not an output.")
        return Found(step, [], None)
    if not labelled and not tx.starting_with(RunRow, name, "run"):
        return None
    last: dict[str | None, StepRow] = {}  # for each subject
    for run in labelled or [tx.find(RunRow, name, "run")]:
        if run.subject not in last and len(last) < MOST_FOUND:
            said = [step for step in steps_of(tx, run.id) if step.kind == "output"]
            last |= {run.subject: said[-1]} if said else {}
    if not last:
        raise NotFoundError(f"The run {name!r} has no recorded output.")
    (subject, newest), *others = last.items()
    sharing, whom = len({run.subject for run in labelled}), subjects.display_name(tx, subject)
    doubt = (
        f"Runs for {sharing:,} subjects have this label. This is the newest output, for "
        f"{one_line(whom, 80) if whom else 'no subject'}. Give a run's id to choose another."
    )
    return Found(newest, [step for _, step in others], doubt if sharing > 1 else None)


class _Piece:
    """A piece of an output. Case, punctuation and line breaks are ignored, since they get lost in pasting."""

    def __init__(self, text: str) -> None:
        self._units = _UNIT.findall(fold(text[:_LONGEST_PIECE]))[: -1 if len(text) > _LONGEST_PIECE else None]
        self.nearest: StepRow | None = None  # once all outputs have been read: the one with most of the words

    def outputs(self, tx: ReadTransaction) -> Iterator[StepRow]:
        """Yield, newest first, the outputs that have it. Failing whole words, its ends may be cut."""
        if len("".join(self._units).encode()) < _MIN_LETTERS:
            return
        phrase, wanted = " ".join(self._units), set(self._units)
        # A number is never taken to be cut: "30 days" is not what "130 days" says.
        within_words = re.compile(rf"(?!(?<=\d)\d){re.escape(phrase)}(?!(?<=\d)\d)")
        cut, any_whole, best = [], False, 0.0
        newest_first = [col(StepRow.at).desc(), col(StepRow.created_seq).desc()]
        own = StepRow.tenant == tx.tenant, StepRow.kind == "output"
        for step, content in contents(tx, tx.stream(StepRow, *own, order=newest_first, limit=MOST_SEARCHED)):
            folded = fold(content.text or "")
            if sum(unit in folded for unit in wanted) < _NEARLY * len(wanted):
                continue
            theirs = _UNIT.findall(folded)
            said, part = f" {' '.join(theirs)} ", len(wanted.intersection(theirs)) / len(wanted)
            if f" {phrase} " in said:
                any_whole = True
                yield step
            elif within_words.search(said):
                cut.append(step)
            elif len(wanted) >= _MIN_WORDS and part >= _NEARLY and part > best:
                best, self.nearest = part, step
        yield from () if any_whole else cut
