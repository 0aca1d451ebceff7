"""Finding an output: by its id, by its run, or by a piece of what it said."""

import heapq
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import one_line
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.memory import runs
from memdesk_store.memory.run_history import steps_of
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.tokenizer import CJK, fold

MOST_SEARCHED, MOST_FOUND = 100_000, 6
_MIN_LETTERS, _MIN_WORDS, _NEARLY = 4, 4, 0.8
_LONGEST_PIECE = 2_000
_UNIT = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")


def find(tx: ReadTransaction, named: str) -> list[StepRow]:
    """Return the outputs that an id, a run or a piece of text names, newest first. Raises NotFoundError.

    A run stands for its last output; only a piece of text can find several.
    """
    inputs.text(named, "output", inputs.MAX_STEP)
    if len(named) <= inputs.MAX_NAME and (step := _by_name(tx, named)):
        return [step]
    if found := list(islice(_by_words(tx, named), MOST_FOUND)):
        return found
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
    return iter(found) if found else _by_words(tx, query)


def age(step: StepRow) -> tuple[datetime, int]:
    """Return the key that sorts steps from oldest to newest."""
    return step.at, step.created_seq


def _by_name(tx: ReadTransaction, name: str) -> StepRow | None:
    labelled = runs.labelled(tx, name)
    if not labelled and tx.starting_with(StepRow, name, "output"):
        step = tx.find(StepRow, name, "output")
        if step.kind != "output":
            raise InputError(f"Step {step.id} is a {step.kind.replace('_', ' ')}, not an output.")
        return step
    if not labelled and not tx.starting_with(RunRow, name, "run"):
        return None
    for run in labelled or [tx.find(RunRow, name, "run")]:
        if outputs := [step for step in steps_of(tx, run.id) if step.kind == "output"]:
            return outputs[-1]
    raise NotFoundError(f"The run {name!r} has no recorded output.")


def _by_words(tx: ReadTransaction, piece: str) -> Iterator[StepRow]:
    """Yield the outputs that contain a piece of text, or else the one that has most of its words.

    Case, punctuation and line breaks are ignored, since they get lost in pasting.
    """
    units = _UNIT.findall(fold(piece[:_LONGEST_PIECE]))[: -1 if len(piece) > _LONGEST_PIECE else None]
    if len("".join(units).encode()) < _MIN_LETTERS:
        return
    phrase, wanted = f" {' '.join(units)} ", set(units)
    any_exact = False
    nearest: tuple[float, list[StepRow]] = 0.0, []
    for step, text in newest_texts(tx, ["output"], MOST_SEARCHED):
        folded = fold(text)
        if sum(unit in folded for unit in wanted) < _NEARLY * len(wanted):
            continue
        theirs = _UNIT.findall(folded)
        if phrase in f" {' '.join(theirs)} ":
            any_exact = True
            yield step
        elif (
            len(wanted) >= _MIN_WORDS
            and (part := len(wanted.intersection(theirs)) / len(wanted)) > nearest[0]
        ):
            nearest = part, [step]
    if not any_exact and nearest[0] >= _NEARLY:
        yield from nearest[1]


def newest_texts(tx: ReadTransaction, kinds: Sequence[StepKind], limit: int) -> Iterator[tuple[StepRow, str]]:
    """Yield the newest steps of these kinds with their texts, without tracking the rows."""
    newest_first = [col(StepRow.at).desc(), col(StepRow.created_seq).desc()]
    own = StepRow.tenant == tx.tenant
    # Kind by kind, as the index has them: together they would all have to be sorted.
    by_kind = [tx.stream(StepRow, own, StepRow.kind == k, order=newest_first, limit=limit) for k in kinds]
    for batch in batches(islice(heapq.merge(*by_kind, key=age, reverse=True), limit)):
        records = {row.id: row for row in tx.peek(SealedRow, (s.id for s in batch)) if not row.erased}
        for step in batch:
            content = tx.open(StepContent, records[step.id]) if step.id in records else None
            if content and content.text:
                yield step, content.text
