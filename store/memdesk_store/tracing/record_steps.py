"""Recording a run's messages, tool calls and outputs."""

from collections.abc import Iterator, Sequence

from memdesk_store.core import inputs
from memdesk_store.core.ids import Ref
from memdesk_store.core.vocabulary import ROLES, StepKind
from memdesk_store.memory import run_history, runs, subjects
from memdesk_store.recall.disclosure import recallable
from memdesk_store.recall.recall import visible_scopes
from memdesk_store.storage.db.tables import MemoryRow, RunRow, StepRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text import prompt
from memdesk_store.tracing.browse_runs import step_views
from memdesk_store.tracing.views import Step


def message(
    caller: Caller, run: str, text: str, *, role: str = "user", idempotency_key: str | None = None
) -> Step:
    """Record a message that the agent received or sent, and return the step."""
    content = StepContent(text=_text(text, "message"), name=inputs.choice(role, "role", ROLES))
    return _record(caller, run, "message", content, idempotency_key)


def tool_call(caller: Caller, run: str, name: str, text: str, *, idempotency_key: str | None = None) -> Step:
    """Record a call of the tool `name`, and return the step."""
    content = StepContent(text=_text(text, "tool call"), name=inputs.name(name, "tool's name"))
    return _record(caller, run, "tool_call", content, idempotency_key)


def output(
    caller: Caller, run: str, text: str, *, cites: Sequence[str] = (), idempotency_key: str | None = None
) -> Step:
    """Record what the agent answered, with the memories that it `cites`, and return the step."""
    return _record(
        caller, run, "output", StepContent(text=_text(text, "output")), idempotency_key, inputs.several(cites)
    )


def add_output(
    tx: WriteTransaction, run: RunRow, text: str, cites: Sequence[str], idempotency: IdempotencyKey
) -> StepRow:
    """Record an output in a write that is open, for a caller that has seen to repeats itself."""
    return _add(tx, run, "output", StepContent(text=_text(text, "output")), cites, idempotency)


def _text(text: str, what: str) -> str:
    return inputs.text(text, what, inputs.MAX_STEP, may_be_blank=True)


def _record(
    caller: Caller, run: str, kind: StepKind, content: StepContent, key: str | None, cites: Sequence[str] = ()
) -> Step:
    with runs.recording(caller, run) as (tx, row):
        idempotency = IdempotencyKey.of(tx, key, kind, row.subject, to_stored(content))
        if earlier := idempotency.earlier(tx, _before_merges(tx, row, kind, content)):
            step = tx.get(StepRow, str(earlier.step))
        else:
            step = _add(tx, row, kind, content, cites, idempotency)
        return step_views(tx, [step])[0]


def _add(
    tx: WriteTransaction,
    run: RunRow,
    kind: StepKind,
    content: StepContent,
    cites: Sequence[str],
    idempotency: IdempotencyKey,
) -> StepRow:
    cited = _cited(tx, run, cites, content.text or "") if kind == "output" else []
    step = runs.add_step(tx, run, kind, content, [runs.MemoryUse(version, "cited") for version in cited])
    runs.log_step(tx, run, step, idempotency)
    return step


def _before_merges(
    tx: ReadTransaction, run: RunRow, kind: StepKind, content: StepContent
) -> Iterator[Sequence[object]]:
    """Yield the request as it was fingerprinted if the run's subject has since been merged into another."""
    for subject in subjects.identities(tx, run.subject) if run.subject else ():
        yield kind, subject, to_stored(content)


def _cited(tx: ReadTransaction, run: RunRow, cites: Sequence[str], text: str) -> list[str]:
    """The versions in `cites`, and those that the run was given and the text mentions by id."""
    mentioned = prompt.citations(text)
    if not (cites or mentioned):
        return []
    uses = run_history.uses_in(tx, run_history.steps_of(tx, run.id))
    known = [c.version for c in reversed(uses) if run_history.is_given(c) or c.how == "wrote"]

    def among_known(ref: str) -> str | None:
        """A bare id means the version that this run had last, even if a newer one is live by now."""
        prefix, number = Ref.parse(ref)
        rows = tx.starting_with(MemoryRow, prefix, "memory")
        same = (v for v in known if len(rows) == 1 and Ref.parse(v).id == rows[0].id)
        return next((version for version in same if number in (None, Ref.parse(version).version)), None)

    named = [among_known(ref) or recallable(tx, ref, visible_scopes(tx, run)).id for ref in cites]
    given = {Ref.parse(use.version).id for use in uses if run_history.is_given(use)}
    in_text = [among_known(ref) for ref in dict.fromkeys(mentioned) if Ref.parse(ref).id in given]
    return list(dict.fromkeys(filter(None, [*named, *in_text])))
