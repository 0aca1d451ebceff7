"""One piece of work with the model, from reading what it is to be sent to storing what it answered.

No lock is held while the model thinks. So each disclosure is logged before it is made, and before each call
and before the result is stored, all that was read must still be as it was. Otherwise the answers are dropped.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from threading import Event, Thread
from typing import TypeVar

from memdesk_store.advice.client import Answer, Model, ModelError, Request
from memdesk_store.advice.questions import Question
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.views import Actor
from memdesk_store.core.vocabulary import ModelFailure
from memdesk_store.memory import disclosures, scope_texts, scopes
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.scopes import Labels
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import ModelDayRow, ModelJobRow, SealedRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import EventLinks, ReadTransaction, WriteTransaction

CLAIM = timedelta(seconds=30)  # unless it is renewed, the process that made it is taken to have died
_GLANCE_SECONDS = 0.1
_GREETING = Request([{"role": "user", "content": "Answer with the one word OK."}])

_Result = TypeVar("_Result")

Asked = tuple[Question, str, str]
"""A question, with the text that it is about and the other text."""


class StoppedError(Exception):
    """The store is being closed. The job stays in the queue."""


class OverCapError(Exception):
    """The day's calls are used up."""


class Sitting:
    """One piece of work with the model.

    It raises ConflictError once something that it has read is erased or rewritten, or its job is another's.
    """

    def __init__(self, caller: Caller, model: Model, stopping: Event, job: ModelJobRow | None = None) -> None:
        # What the model proposes is an agent's proposal like any other: it waits, and the policy sees it.
        self.caller = replace(caller, actor=Actor("agent", model.label))
        self.links = EventLinks()  # for the events of its disclosures
        self.check: Callable[[ReadTransaction], object] = lambda _: None  # one more test, which may raise
        self._model, self._stopping, self._job = model, stopping, job
        self._sources: dict[str, int] = {}  # each record that was read, with the event that last wrote it

    def note_read(self, tx: ReadTransaction, records: Iterable[str]) -> None:
        """Name the records whose text is about to go into a request."""
        for row in tx.having_any(SealedRow, "id", records):
            self._sources.setdefault(row.id, row.updated_seq)

    def answers(self, asked: Sequence[Asked]) -> list[bool]:
        """Return whether the answer to each question is Yes."""
        return self.ask([(question.about(text, other), question.is_yes) for question, text, other in asked])

    def ask(self, requests: Sequence[tuple[Request, Callable[[Answer], _Result]]]) -> list[_Result]:
        """Send each request, and return its answer as the function beside it reads that."""
        if not requests:
            return []
        day, sent, answers, results = self._disclose(len(requests)), 0, list[Answer](), list[_Result]()
        failure: ModelFailure | None = None

        def send(request: Request) -> Answer:
            nonlocal sent
            self._hold_on()
            sent = len(results) + 1  # asking again is no further call
            answers.append(self._await(request))
            return answers[-1]

        try:
            for request, read in requests:
                results.append(self._model.consult(request, read, send))
        except ModelError as error:
            failure = error.failure
            raise
        finally:
            self._settle(day, len(requests) - sent, answers, failure)
        return results

    def is_model_up(self) -> bool:
        """Return whether the model answers a request that holds nothing from the store."""
        try:
            self._await(_GREETING)
        except (ModelError, StoppedError, ConflictError):
            return False
        return True

    @contextmanager
    def concluding(self, compared_in: Labels | None = None) -> Iterator[WriteTransaction]:
        """Open the write that stores the result. First index the scope in which it will compare texts."""
        if compared_in is not None:
            with self.caller.store.reading(self.caller.tenant) as reading:
                scope_texts.build(
                    reading, scopes.visible_to(reading, scopes.current(reading, compared_in)), "whole"
                )
        with model_queue.changing(self.caller) as tx:
            self._check_unchanged(tx)
            yield tx

    def _disclose(self, calls: int) -> str:
        """Log what is about to be sent, and take the calls from the day's. Returns the day's id."""
        with model_queue.changing(self.caller) as tx:
            self._check_unchanged(tx)
            day, cap = model_queue.today(tx), in_force(tx).model.daily_calls
            if is_allowed := day.calls + calls <= cap:
                day.calls += calls
                disclosures.record(tx, self._sources, tx.acting)
                tx.log("model.asked", detail={"records": list(self._sources), "calls": calls}, **self.links)
            else:
                day.stopped_at = cap
            model_queue.keep(tx, day)
        if not is_allowed:
            raise OverCapError
        return day.id

    def _settle(self, day_id: str, unused: int, answers: list[Answer], failure: ModelFailure | None) -> None:
        with model_queue.changing(self.caller) as tx:
            for day in tx.having(ModelDayRow, "id", day_id):  # a restore may have taken it
                day.calls -= unused
                day.input_tokens += sum(answer.input_tokens for answer in answers)
                day.output_tokens += sum(answer.output_tokens for answer in answers)
                day.failures += failure is not None
                day.failure = failure or (None if answers else day.failure)
                model_queue.keep(tx, day)

    def _await(self, request: Request) -> Answer:
        """The call has its own thread, so that meanwhile the claim can be renewed and the store closed."""
        answer = Future[Answer]()

        def call() -> None:
            try:
                answer.set_result(self._model.ask(request))
            except Exception as error:
                answer.set_exception(error)

        Thread(target=call, name="model", daemon=True).start()
        while not wait([answer], _GLANCE_SECONDS).done:
            if self._stopping.is_set() or self._is_due_for_renewal():
                self._hold_on()
        return answer.result()

    def _hold_on(self) -> None:
        if self._stopping.is_set():
            raise StoppedError
        if self._job and self._is_due_for_renewal():
            with self.concluding() as tx:
                self._job.busy_until = tx.now + CLAIM
                model_queue.update(tx, self._job.id, busy_until=self._job.busy_until)
        else:
            with self.caller.store.reading(self.caller.tenant) as reading:
                self._check_unchanged(reading)

    def _is_due_for_renewal(self) -> bool:
        until = self._job.busy_until if self._job else None
        return until is not None and until - self.caller.store.clock() < CLAIM * 2 / 3

    def _check_unchanged(self, tx: ReadTransaction) -> None:
        if self._job and not is_still_ours(tx, self._job):
            raise ConflictError("Another process has taken the job over.")
        intact = {row.id: row.updated_seq for row in tx.peek(SealedRow, self._sources) if not row.erased}
        if intact != self._sources:
            raise ConflictError("A text was erased while the model read it, so nothing was saved.")
        if disclosures.is_withheld(tx, *self._sources):
            raise ConflictError("A subject was set to 'do not remember' meanwhile, so nothing was saved.")
        self.check(tx)


def is_still_ours(tx: ReadTransaction, claimed: ModelJobRow) -> bool:
    """Return whether nobody has claimed or finished a job since this claim."""
    now = model_queue.job(tx, claimed.id)
    return now is not None and now.turn == claimed.turn
