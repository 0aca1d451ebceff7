"""What surrounds a proposal: the conversation that it came from, and the questions that it would answer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Span
from memdesk_store.memory import json_filters, run_history, sealed, versions
from memdesk_store.recall import indexes
from memdesk_store.recall.disclosure import said_in
from memdesk_store.recall.recall import MAX_QUERY, visible_scopes
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction
from memdesk_store.text.ranking import Sieve, best_matches
from memdesk_store.text.tokenizer import query_terms, terms, words

TURNS_AROUND = 2  # on each side of the evidence
MOST_QUESTIONS = 5
RECALLS_SEARCHED = 300

_TURNS_SEARCHED = 200
_MOST_RANKED = 20
_SHOWN_AROUND = 200  # characters of a long turn, on each side of the evidence
_LONGEST_SEARCHED = 100_000


@dataclass(frozen=True)
class Turn:
    """A message, a tool call or an output. A long one is cut, and "…" says where."""

    step_id: str
    role: str
    text: str
    evidence: Span | None  # where the evidence stands in `text`


@dataclass(frozen=True)
class Question:
    """A past recall's query."""

    step_id: str
    run_id: str
    text: str
    at: datetime


@dataclass(frozen=True)
class Context:
    """If no turn has the evidence, `turns` are the last ones before the write."""

    about_turns: str  # a heading that says which
    turns: list[Turn]
    questions: list[Question]  # that would recall the memory if it were approved and they were asked now


def context(caller: Caller, memory: str) -> Context:
    """Return a version's evidence in its conversation, and the recent questions that would recall it."""
    with caller.reading() as tx:
        version = versions.resolve(tx, memory)
        content = tx.read(MemoryContent, version.id)
        if content is None:
            return Context("", [], [])
        questions = () if content.retraction else _questions(tx, version, content)
        turns = _turns(tx, version, content.evidence)
        return Context(_heading(turns, content.evidence), turns, list(islice(questions, MOST_QUESTIONS)))


def _heading(turns: list[Turn], evidence: str | None) -> str:
    if any(turn.evidence for turn in turns):
        return "The evidence in its conversation"
    return "The evidence is not in the conversation word for word. " * bool(evidence) + "Said just before"


def _turns(tx: ReadTransaction, version: VersionRow, evidence: str | None) -> list[Turn]:
    steps = run_history.steps_of(tx, version.run) if version.run else []
    # A person's edit was written by no step, and comes after them all.
    written = run_history.steps_before_write(tx, version.id)
    before = len(written) if written or tx.actor(version.author).kind == "agent" else len(steps)
    # Words such as "Yes" may stand in many turns, and an extraction has logged which one it quotes.
    quoted = _quoted_step(tx, version)
    before = next((place for place, step in enumerate(steps, 1) if step.id == quoted), before)
    earlier = _spoken(tx, steps[:before][-_TURNS_SEARCHED:])
    turns = earlier + _spoken(tx, steps[before:][:_TURNS_SEARCHED])
    nearest_first = [*reversed(range(len(earlier))), *range(len(earlier), len(turns))]
    for index in nearest_first if evidence else ():
        if span := _find(evidence or "", turns[index].text):
            around = range(max(0, index - TURNS_AROUND), min(len(turns), index + TURNS_AROUND + 1))
            return [
                _ending(turns[each])
                if each < index and turns[each].role == "assistant"
                else _cut(turns[each], span if each == index else None)
                for each in around
            ]
    return [_cut(turn, None) for turn in earlier[-TURNS_AROUND:]]


def _quoted_step(tx: ReadTransaction, version: VersionRow) -> str | None:
    own = EventRow.memory == version.memory, EventRow.version == version.number
    first = tx.where(EventRow, *own, order=[EventRow.seq], limit=1)
    return json.loads(first[0].detail or "{}").get("quotes") if first else None


def _spoken(tx: ReadTransaction, steps: list[StepRow]) -> list[Turn]:
    tx.preload(SealedRow, (step.id for step in steps))
    return [Turn(step.id, said.role, said.text, None) for step in steps if (said := said_in(tx, step))]


def _find(evidence: str, text: str) -> Span | None:
    """Where a text has the words of the evidence in a row, whatever their case and punctuation."""
    if (start := text.find(evidence)) >= 0:
        return Span(start, start + len(evidence))
    sought, said = [token.term for token in words(evidence)], words(text[:_LONGEST_SEARCHED])
    found = [token.term for token in said]
    for start in range(len(said) - len(sought) + 1) if sought else ():
        if found[start] == sought[0] and found[start : start + len(sought)] == sought:
            return Span(said[start].start, said[start + len(sought) - 1].end)
    return None


def _ending(turn: Turn) -> Turn:
    """The question that the evidence answers stands at the end of the agent's turn."""
    start = max(0, len(turn.text) - 2 * _SHOWN_AROUND)
    return Turn(turn.step_id, turn.role, "…" * (start > 0) + turn.text[start:], None)


def _cut(turn: Turn, span: Span | None) -> Turn:
    kept = span or Span(0, _SHOWN_AROUND)
    start, end = max(0, kept.start - _SHOWN_AROUND), kept.end + _SHOWN_AROUND
    text = "…" * (start > 0) + turn.text[start:end] + "…" * (end < len(turn.text))
    shift = (start > 0) - start
    return Turn(turn.step_id, turn.role, text, span and Span(span.start + shift, span.end + shift))


def _questions(tx: ReadTransaction, version: VersionRow, content: MemoryContent) -> Iterator[Question]:
    memory, own = tx.get(MemoryRow, version.memory), set(terms(indexes.indexed_text(content)))
    recalls: list[Condition] = [StepRow.kind == "recall"]
    if "user" in content.scope:
        recalls.append(
            col(StepRow.run).in_(sa.select(col(RunRow.id)).where(col(RunRow.subject) == memory.subject))
        )
    else:
        recalls.append(StepRow.tenant == tx.tenant)
    steps = tx.where(StepRow, *recalls, order=[col(StepRow.at).desc()], limit=RECALLS_SEARCHED)
    tx.preload(SealedRow, (step.id for step in steps))
    tried: set[tuple[str, ...]] = set()
    for step in steps:
        asked = sealed.step(tx, step.id)
        query = tuple(query_terms((asked.text or "")[:MAX_QUERY])) if asked.name in (None, "index") else ()
        if own.isdisjoint(query) or query in tried:
            continue
        scope_ids = visible_scopes(tx, tx.get(RunRow, step.run))
        if memory.scope not in scope_ids:
            continue
        try:
            wanted = json_filters.parse(asked.filters, tx.now)
        except InputError:  # a redaction has broken it
            continue
        sieve = partial(wanted.keeps, tx) if wanted else None
        if sieve and not sieve([version.id]):
            continue
        tried.add(query)
        if _would_return(tx, version, scope_ids, query, asked.limit or 5, sieve):
            yield Question(
                step.id, step.run, _cut(Turn(step.id, "", asked.text or "", None), None).text, step.at
            )
        if len(tried) == _MOST_RANKED:
            return


def _would_return(
    tx: ReadTransaction,
    version: VersionRow,
    scope_ids: list[str],
    query: tuple[str, ...],
    limit: int,
    sieve: Sieve | None,
) -> bool:
    """Whether fewer than `limit` of the other approved memories rank above the version, by keywords."""
    with indexes.current(tx, "scope", scope_ids, ["approved", "waiting"]) as found:
        matches = best_matches(
            [*found["approved"], *found["waiting"]], query, tx.now.timestamp(), limit, sieve=sieve
        )
    ranked = [match.version for match in matches if not match.lapsed]
    if version.id not in ranked:
        return False
    above = tx.having_any(VersionRow, "id", ranked[: ranked.index(version.id)])
    return sum(row.decision != "pending" and row.memory != version.memory for row in above) < limit
