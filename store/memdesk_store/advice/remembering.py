"""An agent's "remember this conversation": keep the messages, and have the model read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

from sqlmodel import col

from memdesk_store.advice import client, extraction, skipping, transcript, work
from memdesk_store.advice.messages import MOST_MESSAGES, Said, said_in
from memdesk_store.core import inputs, labels
from memdesk_store.core.errors import InputError, MemdeskError
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import ModelTask
from memdesk_store.memory import runs, sealed
from memdesk_store.memory.mappers import agents_view
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import ModelJobRow, RunRow, StepRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.records import EventNote, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

LONGEST_WAIT_SECONDS = 600
_MOST_COMPARED = 2 * MOST_MESSAGES  # other conversations may have come between
_GLANCE_SECONDS = 0.1


@dataclass(frozen=True)
class Remembered(Sequence[Memory]):
    """A sequence of the proposals that the model has made so far."""

    proposals: list[Memory]
    finished: bool  # if not, the rest is read in the background, or by `memdesk extract`
    problem: str | None  # why the model failed, if it did

    @overload
    def __getitem__(self, index: int) -> Memory: ...
    @overload
    def __getitem__(self, index: slice) -> list[Memory]: ...
    def __getitem__(self, index: int | slice) -> Memory | list[Memory]:
        return self.proposals[index]

    def __len__(self) -> int:
        return len(self.proposals)


def remember(
    caller: Caller,
    run: str,
    messages: Sequence[Mapping[str, Any]] = (),
    *,
    wait: float = inputs.MODEL_WAIT_SECONDS,
    idempotency_key: str | None = None,
) -> Remembered:
    """Record the messages, and give the model up to `wait` seconds to propose what is worth keeping.

    With no model set, the messages are kept for later, and InputError says what to set.
    """
    if isinstance(wait, bool) or not isinstance(wait, int | float) or not 0 <= wait <= LONGEST_WAIT_SECONDS:
        raise InputError(f"The wait must be from 0 to {LONGEST_WAIT_SECONDS} seconds, not {wait!r}.")
    run_id, position = keep(caller, run, list(said_in(messages)), idempotency_key)
    try:
        client.configured()
    except InputError as error:
        raise InputError(f"{error} The messages are kept, and the extract command will read them.") from None
    return have_read(caller, run_id, position, wait)


def have_read(caller: Caller, run_id: str, position: int, wait: float) -> Remembered:
    """Have the model read what `keep` queued, and return what it has proposed within `wait` seconds."""
    problems: list[str] = []
    caller.store.errands.start(lambda: _see_to(caller, run_id, position, problems)).wait(wait)
    with caller.store.reading(caller.tenant) as tx:
        job = model_queue.job(tx, run_id)
        made = (tx.get(VersionRow, version) for version in work.proposed_since(tx, run_id, position))
        proposals = [agents_view(tx, version) for version in made if tx.is_readable(version.id)]
        problem, failure = problems[-1] if problems else None, model_queue.today(tx).failure
        if problem and caller.token and problem not in (labels.MODEL_CAPPED, skipping.notice(run_id)):
            # An endpoint's own words may name a private address, or quote a memory.
            problem = (
                labels.MODEL_FAILURE[failure] if failure else "The server could not do the model's work."
            )
        return Remembered(proposals, not (job and job.place), problem)


def keep(caller: Caller, run: str, said: list[Said], key: str | None) -> tuple[str, int]:
    """Store the messages and queue the run, in one commit. Returns its id, and the event that queued it."""
    with runs.recording(caller, run) as (tx, row):
        extraction.check_may_extract(tx, row)
        idempotency = IdempotencyKey.of(tx, key, "remember", row.id, said)
        if earlier := idempotency.earlier(tx):
            return row.id, earlier.seq
        for role, text, tool in not_yet_kept(tx, row, said):
            content = StepContent(text=text, name=tool or role)
            runs.log_step(tx, row, runs.add_step(tx, row, "tool_call" if tool else "message", content))
        model_queue.add(tx, "extract", row.id, tx.seq)
        return row.id, tx.log(
            "model.requested",
            run=row.id,
            subject=row.subject,
            note=EventNote(request=idempotency.request),
            owner=row.owner,
            idempotency_key=idempotency.key,
        )


def pass_over(tx: WriteTransaction, job: ModelJobRow) -> None:
    """Count all of a run's messages as read. What the model is making of them just now is dropped."""
    read = {
        "steps_read": len(transcript.spoken(tx, job.id)),
        "characters_read": 0,
        "singly": None,
        "skipped": None,
    }
    model_queue.update(tx, job.id, **read, place=None, busy_until=None, turn=job.turn + 1)


def _see_to(caller: Caller, run: str, position: int, problems: list[str]) -> None:
    """Extract, and then check what a rule waits for: the agent's process may be the only one there is."""
    stopping = caller.store.errands.stopping

    def finish(task: ModelTask, only: list[str]) -> None:
        while set(problems) <= {skipping.notice(run)} and not stopping.is_set():
            done = work.next_job(caller, stopping, task, only)
            problems.extend(filter(None, [done.problem]))
            if done.result == "idle" or not done.left:
                return
            stopping.wait(_GLANCE_SECONDS if done.result == "elsewhere" else 0)

    try:
        finish("extract", [run])
        with caller.store.reading(caller.tenant) as tx:
            awaited = [v for v in work.proposed_since(tx, run, position) if tx.get(VersionRow, v).awaited_by]
        if awaited and not stopping.is_set():
            work.queue_checks(caller, awaited)
            finish("check", awaited)
    except MemdeskError as error:
        problems.append(str(error))


def not_yet_kept(
    tx: ReadTransaction,
    run: RunRow,
    said: list[Said],
    others: Sequence[RunRow] = (),
    *,
    verbatim: bool = False,
) -> list[Said]:
    """Leave out the leading messages that the run and `others` hold in that order: agents pass them again.

    One statement alone may well be said anew, so it is left out only if the run ends with it.
    Messages that were kept word for word count only with `verbatim`, since the model does not read them.
    """
    places = [place for place, message in enumerate(said) if _is_talk(message[:2])]
    talk = [said[place][:2] for place in places]
    if not talk:
        return said
    if is_one_statement(said):
        known = _talk_in(tx, [run], verbatim)
        repeated = next((n for n in range(min(len(known), len(talk)), 0, -1) if known[-n:] == talk[:n]), 0)
    else:
        rest = iter(_talk_in(tx, [run, *others], verbatim))  # each search goes on where the last one ended
        repeated = next((n for n, message in enumerate(talk) if message not in rest), len(talk))
    return said[places[repeated - 1] + 1 :] if repeated else said


def is_one_statement(said: list[Said]) -> bool:
    """Return whether the user speaks at most once in these messages."""
    return sum(message.role == "user" for message in said) < 2


def _is_talk(message: tuple[str | None, str | None]) -> bool:
    return message[0] in ("user", "assistant") and bool(message[1])


def _talk_in(
    tx: ReadTransaction, held_by: list[RunRow], verbatim: bool
) -> list[tuple[str | None, str | None]]:
    """The latest messages of the user and the assistant in these runs, oldest first."""
    steps = tx.where(
        StepRow,
        col(StepRow.run).in_([run.id for run in held_by]),
        col(StepRow.kind).in_(["message", "output"]),
        order=[col(StepRow.created_seq).desc()],
        limit=_MOST_COMPARED,
    )
    contents = ((step, sealed.step(tx, step.id)) for step in sorted(steps, key=transcript.place_of))
    contents = ((step, content) for step, content in contents if verbatim or not content.verbatim)
    return list(
        filter(_is_talk, (("assistant" if s.kind == "output" else c.name, c.text) for s, c in contents))
    )
