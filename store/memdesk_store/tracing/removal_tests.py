"""The store's part in a removal test: handing out a step to replay, and keeping the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError, RefusedError
from memdesk_store.core.ids import attachment_id
from memdesk_store.core.views import Actor, VersionRef
from memdesk_store.memory import disclosures, run_history, sealed
from memdesk_store.memory.mappers import version_ref
from memdesk_store.recall.disclosure import said_in
from memdesk_store.recall.packing import record_of
from memdesk_store.recall.views import Said
from memdesk_store.storage.db.tables import EventRow, MemoryUseRow, RunRow, StepRow
from memdesk_store.storage.records import RemovalResult
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.own_words import FROM_AN_AGENT
from memdesk_store.tracing.views import Removal, RemovalTest, Tested

_NAME = "removal"
_UNLIKE = 0.5
_REPLAY = Actor(
    "agent", "the model of a removal test"
)  # the caller chooses it, and the store never learns which


@dataclass(frozen=True)
class Given(VersionRef):
    """A memory as it goes into a replay's prompt."""

    text: str
    note: str


@dataclass(frozen=True)
class Material:
    """All that is needed to replay an output."""

    output: str  # what was said
    messages: list[Said]
    memories: list[Given]  # in the order in which the run was given them
    model: str | None


def material(caller: Caller, output: str) -> Material:
    """Return an output with the messages and memories that came before it.

    This is logged, because the texts are about to be sent to a model. Refuses an output that was erased, one
    that no readable memory came before, and one with text of a subject who is set to "do not remember".
    """
    with caller.deciding() as tx:
        step, before = _output(tx, output)
        said, run = sealed.step(tx, step.id).text, tx.get(RunRow, step.run)
        records = {
            v: record_of(tx, v) for v in _in_prompt(run_history.given_in(tx, before)) if tx.is_readable(v)
        }
        if said is None:
            raise RefusedError(f"Output {step.id} was erased or never kept, so it cannot be replayed.")
        if not records:
            raise InputError(
                f"No readable memory reached the run before {step.id}, so there is nothing to remove."
            )
        if disclosures.is_run_withheld(tx, run) or disclosures.is_withheld(tx, *records):
            raise RefusedError(
                f"Output {step.id} is not replayed: its run, or a memory that it was given, comes from a "
                "subject who is set to 'do not remember'."
            )
        messages = _conversation(tx, before)
        disclosures.record(tx, [*records, *messages], _REPLAY)
        tx.log(
            "run.replayed", run=run.id, step=step.id, subject=run.subject, detail={"memories": list(records)}
        )
        given = [
            Given(**vars(version_ref(v)), text=record.text, note=record.note) for v, record in records.items()
        ]
        return Material(said, list(messages.values()), given, sealed.run_labels(tx, run.id).model)


def keep(caller: Caller, output: str, test: RemovalTest) -> None:
    """Store a test's result.

    Only ids and numbers are kept, since an answer may quote a memory erased later.
    """
    with caller.deciding() as tx:
        step, before = _output(tx, output)
        if not tx.is_readable(step.id):
            raise RefusedError(f"Output {step.id} was erased during the test, so the result was not saved.")
        given = {use.version for use in run_history.given_in(tx, before)}

        def refs(memories: Iterable[VersionRef]) -> list[str]:
            return [inputs.choice(memory.ref, "tested memory", sorted(given)) for memory in memories]

        by_id: dict[str, Any] = {
            "changed": [(refs(removal.memories), removal.effect) for removal in test.changed],
            "unchanged": refs(test.unchanged),
            "untested": refs(test.untested),
        }
        tx.attach(step.id, f"{_NAME}{tx.seq}", RemovalResult(**vars(test) | by_id))
        subject = tx.get(RunRow, step.run).subject
        tx.log("run.tested", run=step.run, step=step.id, subject=subject, detail={"calls": test.calls})


def newest(tx: ReadTransaction, output: StepRow) -> Tested | None:
    """Return the result of an output's latest removal test, or None."""
    events = tx.where(
        EventRow, EventRow.run == output.run, EventRow.step == output.id, EventRow.action == "run.tested"
    )
    event = max(events, key=lambda event: event.seq, default=None)
    content = event and tx.read(RemovalResult, attachment_id(output.id, f"{_NAME}{event.seq}"))
    if not (event and content):
        return None
    by_ref: dict[str, Any] = {
        "changed": [Removal(list(map(version_ref, refs)), effect) for refs, effect in content.changed],
        "unchanged": list(map(version_ref, content.unchanged)),
        "untested": list(map(version_ref, content.untested)),
    }
    test = RemovalTest(**vars(content) | by_ref)
    return Tested(**vars(test), at=event.at, by=tx.actor(event.actor), label=_label(test))


def _output(tx: ReadTransaction, output: str) -> tuple[StepRow, list[StepRow]]:
    step = tx.find(StepRow, output, "output")
    if step.kind != "output":
        raise InputError(f"Step {step.id} is not an output.")
    return step, [
        s
        for s in run_history.steps_of(tx, step.run)
        if run_history.step_order(s) < run_history.step_order(step)
    ]


def _conversation(tx: ReadTransaction, steps: list[StepRow]) -> dict[str, Said]:
    """What was said, by step. If the user said nothing, the last recall's query stands in."""
    messages = {step.id: said for step in steps if (said := said_in(tx, step))}
    messages |= {
        step: Said("user", said.text) for step, said in messages.items() if said.role == FROM_AN_AGENT
    }
    if not any(message.role == "user" for message in messages.values()):
        queries = [(step.id, sealed.step(tx, step.id).text) for step in steps if step.kind == "recall"]
        messages.update([(step, Said("user", query)) for step, query in queries if query][-1:])
    return messages


def _in_prompt(given: list[MemoryUseRow]) -> list[str]:
    """The versions that reached the prompt. If the agent placed some of a recall's, the others did not."""
    placed = {use.version for use in given if use.how == "placed"}
    sifted = {use.step for use in given if use.how == "returned" and use.version in placed}
    return list(dict.fromkeys(use.version for use in given if use.step not in sifted))


def _label(test: RemovalTest) -> str:
    changers = len({memory for removal in test.changed for memory in removal.memories})
    found = counted(changers, "memory", "memories") if changers else "No memory"
    parts = [
        f"{found} changed the answer, in {test.calls} of at most {test.budget} calls.",
        f"Replays with every memory differed by {test.noise:.0%}.",
    ]
    if test.reproduced < _UNLIKE:
        parts.append("They were unlike the recorded output, so this explains the replays and perhaps not it.")
    if test.untested:
        parts.append(f"The calls ran out with {counted(len(test.untested), 'memory', 'memories')} untested.")
    elif not test.complete:
        parts.append("The calls ran out while looking for memories that stand in for one another.")
    return " ".join(parts)
