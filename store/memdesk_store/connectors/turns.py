"""One turn of a conversation in two operations, for an agent that pays a round trip for each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, NotFoundError, RefusedError
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import REVIEWED_LAYERS, Layer
from memdesk_store.memory import (
    json_filters,
    propose,
    restrictions,
    run_history,
    runs,
    scopes,
    similarity,
    subjects,
    unnamed,
)
from memdesk_store.memory.json_filters import Filter
from memdesk_store.memory.mappers import agents_view
from memdesk_store.memory.propose import NewMemory, NewNote
from memdesk_store.memory.runs import NewRun
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.recall import disclosure, matching, recall
from memdesk_store.recall.matching import Matches
from memdesk_store.recall.views import Recall
from memdesk_store.storage.db.tables import RunRow
from memdesk_store.storage.idempotency import IdempotencyKey, key_of_part
from memdesk_store.storage.records import MemoryContent, Statement
from memdesk_store.storage.store import Caller
from memdesk_store.storage.together import recording_together
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.flags.analysis import Analysis
from memdesk_store.tracing import record_steps

MOST_PROPOSALS = 100
_SUBJECT = 'the turn\'s "subject", or "subject": null in a proposal that is about nobody'


@dataclass(frozen=True, kw_only=True)
class TurnProposal(Statement, NewNote):
    """A proposal about the run's own subject."""

    subject: Literal[""] | None = ""  # the run's, or None for nobody
    scope: Sequence[str] | None = None
    replaces: str | None = None


@dataclass(frozen=True)
class StartedTurn:
    run: str
    prompt: str  # empty if nothing was recalled
    recall: Recall


@dataclass(frozen=True)
class EndedTurn:
    output: str  # the id of the step, which `why` takes
    proposals: list[Memory]
    warnings: list[str]


class _Checked(NamedTuple):
    new: NewMemory
    layer: Layer
    content: MemoryContent


def start(
    caller: Caller,
    new: NewRun,
    message: str,
    *,
    query: str | None = None,
    limit: int = 5,
    budget: int | None = None,
    filters: dict[str, Any] | None = None,
    idempotency_key: str | None = None,
) -> StartedTurn:
    """Start a run, record the user's message, and recall a block for the prompt: all of that, or none.

    The `query` is the message unless it is given.
    """
    inputs.text(message, "message", inputs.MAX_STEP, may_be_blank=True)
    query = message if query is None else query
    asked, wanted = recall.checked(query, limit, budget), json_filters.parse(filters, caller.store.clock())
    found = _ranked(caller, new, asked, limit, wanted)
    with recording_together(caller) as together:
        idempotency = IdempotencyKey.of(
            together.tx,
            idempotency_key,
            "turn",
            vars(new),
            message,
            query,
            limit,
            budget,
            wanted and wanted.logged,
        )
        if earlier := idempotency.earlier(together.tx):
            run = str(earlier.run)
        else:
            run = runs.start(together, new)
            record_steps.message(together, run, message)
        with runs.own_run(together, run) as (tx, row):  # a repeat may come after the turn has ended
            runs.check_open(row)
            recalled = recall.give(tx, row, query, found, idempotency, limit=limit, budget=budget)
            refs = [hit.ref for hit in recalled]
            block = disclosure.place(tx, row, refs, key_of_part(idempotency_key, "prompt"))
        return StartedTurn(run, block, recalled)


@gives_way
def end(
    caller: Caller,
    run: str,
    output: str,
    *,
    cites: Sequence[str] = (),
    proposals: Sequence[TurnProposal] = (),
    idempotency_key: str | None = None,
) -> EndedTurn:
    """Record the agent's answer, make its proposals, and end the run: all of that, or none.

    A run that may not write memories still gets its output and ends. `warnings` then says so.
    """
    if len(proposals) > MOST_PROPOSALS:
        raise InputError(f"That is {len(proposals):,} proposals; the limit for one turn is {MOST_PROPOSALS}.")
    checked = [_checked(number, proposal) for number, proposal in enumerate(proposals, 1)]
    analyses = _screened(caller, run, checked)
    with recording_together(caller) as together, runs.own_run(together, run) as (tx, row):
        runs.check_open(row)
        tx.analyses = analyses
        # Each proposal has a key of its own, whose fingerprint is erased with it.
        idempotency = IdempotencyKey.of(
            tx, idempotency_key, "end of turn", row.id, output, cites, len(checked)
        )
        step = earlier = _earlier_output(tx, row, idempotency)
        if step is None:
            with runs.recording(together, row.id):
                step = record_steps.add_output(tx, row, output, cites, idempotency).id
        warnings = _why_none_is_saved(row) if checked else []
        if not (warnings or row.subject or earlier):
            _check_about_nobody([each.new for each in checked])
        made = []
        for index, (new, layer, content) in enumerate([] if warnings else checked):
            with _naming(index + 1):
                made.append(propose.write(tx, row, new, layer, key_of_part(idempotency_key, index), content))
        similarity.keep_up(tx)
        if earlier is None:
            runs.end(together, row.id)
        return EndedTurn(step, [agents_view(tx, version) for version in made], warnings)


def _ranked(caller: Caller, new: NewRun, query: str, limit: int, wanted: Filter | None) -> Matches:
    """Rank for a run that is yet to start, before the write lock is taken."""
    caller.require("agent")
    allowed = caller.restrictions
    own_name = caller.actor.name if caller.access == "agent" else "agent"
    with caller.store.preparing(caller.tenant) as tx:
        restrictions.check_name(tx, allowed, new.subject)
        scope_ids = scopes.visible_to(
            tx,
            {
                "user": subjects.find(tx, new.subject) if new.subject else None,
                "project": restrictions.label("project", new.project, allowed.projects),
                "agent": restrictions.label("agent", new.agent, allowed.agents) or own_name,
                "task": new.task or new.label,
                "conversation": new.conversation or new.label,
            },
        )
    return matching.with_models(caller, scope_ids if new.memory else [], query, limit, wanted)


def _screened(caller: Caller, run: str, proposals: list[_Checked]) -> dict[str, Analysis]:
    """Screen the proposals before the write lock is taken."""
    if proposals:
        with suppress(RefusedError), runs.reading(caller, run) as (tx, row):  # a repeat finds its run ended
            for new, layer, content in proposals:
                propose.prepare(tx, row, new, layer, content)
            return tx.analyses
    return {}


def _checked(number: int, proposal: TurnProposal) -> _Checked:
    with _naming(number):
        new = replace(NewMemory(**vars(proposal)), subject=None if proposal.subject is None else ...)
        layer = inputs.choice(new.layer or "long_term", "proposal's layer", REVIEWED_LAYERS)
        return _Checked(new, layer, new.content())


@contextmanager
def _naming(number: int) -> Iterator[None]:
    """Say which proposal an error is about."""
    try:
        yield
    except (InputError, NotFoundError, RefusedError) as error:
        raise type(error)(f"Proposal {number}: {error}") from None


def _check_about_nobody(proposals: list[NewMemory]) -> None:
    for number, new in enumerate(proposals, 1):
        if new.subject is ... and "conversation" not in (new.scope or ()):
            with _naming(number):
                unnamed.check_statement(new.text, new.evidence, new.kind, new.sensitivity, where=_SUBJECT)


def _earlier_output(tx: ReadTransaction, run: RunRow, idempotency: IdempotencyKey) -> str | None:
    """The output's step, if this request has been carried out already."""
    if idempotency.key and run.ended_at and not run.recorded:  # such a run keeps no keys
        outputs = [step.id for step in run_history.steps_of(tx, run.id) if step.kind == "output"]
        return outputs[-1] if outputs else None
    event = idempotency.earlier(tx)
    return event.step if event else None


def _why_none_is_saved(run: RunRow) -> list[str]:
    try:
        propose.check_may_write(run)
    except RefusedError as refusal:
        return [str(refusal)]
    return []
