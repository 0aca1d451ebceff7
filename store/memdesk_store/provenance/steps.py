"""Recording what a run heard, did and said."""

from collections.abc import Sequence

from memdesk_store import inputs, runs
from memdesk_store.db.tables import MemoryRow, RunRow, StepRow
from memdesk_store.idempotency import Once
from memdesk_store.ids import Ref
from memdesk_store.keys.sealing import Content
from memdesk_store.memories import sightings
from memdesk_store.provenance.traces import step_views
from memdesk_store.provenance.views import Step
from memdesk_store.recall.disclosure import recallable
from memdesk_store.recall.recall import reach_of
from memdesk_store.store import Caller
from memdesk_store.text import prompt
from memdesk_store.transaction import Reading
from memdesk_store.vocabulary import ROLES, StepKind


def message(
    caller: Caller, run: str, text: str, *, role: str = "user", idempotency_key: str | None = None
) -> Step:
    content = {"text": _text(text, "message"), "name": inputs.choice(role, "role", ROLES)}
    return _record(caller, run, "message", content, idempotency_key)


def tool_call(caller: Caller, run: str, name: str, text: str, *, idempotency_key: str | None = None) -> Step:
    content = {"text": _text(text, "tool call"), "name": inputs.name(name, "tool's name")}
    return _record(caller, run, "tool_call", content, idempotency_key)


def output(
    caller: Caller, run: str, text: str, *, cites: Sequence[str] = (), idempotency_key: str | None = None
) -> Step:
    return _record(
        caller, run, "output", {"text": _text(text, "output")}, idempotency_key, inputs.several(cites)
    )


def _text(text: str, what: str) -> str:
    return inputs.text(text, what, inputs.MAX_STEP, may_be_blank=True)


def _record(
    caller: Caller, run: str, kind: StepKind, content: Content, key: str | None, cites: Sequence[str] = ()
) -> Step:
    with runs.recording(caller, run) as (tx, row):
        once = Once.of(tx, key, kind, row.subject, content)
        if earlier := once.earlier(tx):
            step = tx.get(StepRow, str(earlier.step))
        else:
            cited = _cited(tx, row, cites, content["text"]) if kind == "output" else []
            step = runs.add_step(tx, row, kind, content, [runs.Met(version, "cited") for version in cited])
            runs.log_step(tx, row, step, once)
        return step_views(tx, [step])[0]


def _cited(tx: Reading, run: RunRow, cites: Sequence[str], text: str) -> list[str]:
    """Those that are named, and those that the run was given and the text mentions by id."""
    mentioned = prompt.citations(text)
    if not (cites or mentioned):
        return []
    met = sightings.contacts_in(tx, sightings.steps_of(tx, run.id))
    known = [c.version for c in reversed(met) if sightings.is_given(c) or c.how == "wrote"]

    def among_known(ref: str) -> str | None:
        """A bare id means the version that this run had last, even if a newer one is live by now."""
        prefix, number = Ref.parse(ref)
        rows = tx.starting_with(MemoryRow, prefix, "memory")
        same = (v for v in known if len(rows) == 1 and Ref.parse(v).id == rows[0].id)
        return next((version for version in same if number in (None, Ref.parse(version).version)), None)

    named = [among_known(ref) or recallable(tx, ref, reach_of(tx, run)).id for ref in cites]
    given = {Ref.parse(contact.version).id for contact in met if sightings.is_given(contact)}
    in_text = [among_known(ref) for ref in dict.fromkeys(mentioned) if Ref.parse(ref).id in given]
    return list(dict.fromkeys(filter(None, [*named, *in_text])))
