"""Recording what a run heard, did and said."""

from collections.abc import Sequence

from memdesk_store import inputs, runs
from memdesk_store.db.tables import ContactRow, RunRow, StepRow
from memdesk_store.idempotency import Once
from memdesk_store.ids import Ref
from memdesk_store.keys.sealing import Content
from memdesk_store.memories import versions
from memdesk_store.provenance.traces import step_views
from memdesk_store.store import Caller
from memdesk_store.transaction import Reading
from memdesk_store.views import Step
from memdesk_store.vocabulary import ROLES, StepKind


def message(
    caller: Caller, run_id: str, text: str, *, role: str = "user", idempotency_key: str | None = None
) -> Step:
    content = {"text": _text(text, "message"), "name": inputs.choice(role, "role", ROLES)}
    return _record(caller, run_id, "message", content, idempotency_key)


def tool_call(
    caller: Caller, run_id: str, name: str, text: str, *, idempotency_key: str | None = None
) -> Step:
    content = {"text": _text(text, "tool call"), "name": inputs.name(name, "tool's name")}
    return _record(caller, run_id, "tool_call", content, idempotency_key)


def output(
    caller: Caller, run_id: str, text: str, *, cites: Sequence[str] = (), idempotency_key: str | None = None
) -> Step:
    return _record(
        caller, run_id, "output", {"text": _text(text, "output")}, idempotency_key, inputs.several(cites)
    )


def _text(text: str, what: str) -> str:
    return inputs.text(text, what, inputs.MAX_STEP, may_be_blank=True)


def _record(
    caller: Caller, run_id: str, kind: StepKind, content: Content, key: str | None, cites: Sequence[str] = ()
) -> Step:
    with runs.recording(caller, run_id) as (tx, run):
        once = Once.of(tx, key, kind, run.subject, content)
        if earlier := once.earlier(tx):
            step = tx.get(StepRow, str(earlier.step))
        else:
            cited = dict.fromkeys(_cited(tx, run, ref) for ref in cites)
            step = runs.add_step(tx, run, kind, content, [runs.Met(version, "cited") for version in cited])
            runs.log_step(tx, run, step, once)
        return step_views(tx, [step])[0]


def _cited(tx: Reading, run: RunRow, ref: str) -> str:
    """A bare id means the version that this run was given, even if a newer one is live by now."""
    version = versions.resolve(tx, ref)
    if Ref.parse(ref).version is None:
        recalls = tx.where(StepRow, StepRow.run == run.id, StepRow.kind == "recall")
        given = [
            contact
            for contact in tx.having_any(ContactRow, "step", (step.id for step in recalls))
            if contact.how == "returned" and Ref.parse(contact.version).id == version.memory
        ]
        if given:
            return max(given, key=lambda contact: contact.written).version
    return version.id
