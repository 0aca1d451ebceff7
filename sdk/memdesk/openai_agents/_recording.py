"""Turning a trace into runs, in order, and off the event loop."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple, Self, TypeVar
from uuid import UUID

from agents import tracing

from memdesk import _backlog
from memdesk._run import Run
from memdesk.openai_agents._items import Heard
from memdesk_store.core.errors import MemdeskError

Result = TypeVar("Result")

_log = logging.getLogger("memdesk")


class About(NamedTuple):
    """Whose conversation it is, and what it is called."""

    label: str
    subject: str | None = None
    task: str | None = None

    def given(self, group_id: object, metadata: object) -> Self:
        """Return these labels, overridden by those that a trace or a RunConfig has."""
        named = metadata if isinstance(metadata, Mapping) else {}
        return self._replace(
            label=_name(group_id) or self.label,
            subject=_name(named.get("subject")) or self.subject,
            task=_name(named.get("task")) or self.task,
        )


class Traced:
    """A trace that has open spans. It gets a run for each subject, since one trace may serve several."""

    def __init__(self, trace: tracing.Trace, start: Callable[..., Run]) -> None:
        self.id, self.open_spans, self._start = trace.trace_id, 0, start
        self.about = About(self.id).given(getattr(trace, "group_id", None), getattr(trace, "metadata", None))
        self._runs: dict[About, Run] = {}

    def then(self, about: About, model: str | None, work: Callable[[Run], Result]) -> Future[Result]:
        """Do some work in a run, after all of the trace's earlier work."""
        return _backlog.add(self.id, lambda: work(self._run(about, model)))

    def end(self) -> None:
        _backlog.add(self.id, partial(_unattended, self._end))

    def later(self, about: About, model: str | None, step: Heard) -> None:
        _backlog.add(self.id, partial(_unattended, lambda: _store(step, self._run(about, model))))

    def _run(self, about: About, model: str | None) -> Run:
        if about not in self._runs:
            # With the key, a resumed trace carries on its earlier run.
            other = "" if about == self.about else " " + sha256(repr(about).encode()).hexdigest()
            self._runs[about] = self._start(**about._asdict(), model=model, idempotency_key=self.id + other)
        return self._runs[about]

    def _end(self) -> None:
        for run in self._runs.values():
            run.end()


class Conversation:
    """One call of the Runner.

    Inside a trace of the application's own, the SDK shows the RunConfig to tools alone. So while the subject
    is unknown, steps are held back: stored under nobody, they would be out of reach of that person's erasure.
    """

    def __init__(self, traced: Traced, root: str) -> None:
        self.traced, self.root, self.about = traced, root, traced.about
        self.model: str | None = None
        self.is_hooked = False  # the hooks record the model's input and output, so its spans are skipped
        self.recorded_by_model: set[str] = set()
        self._held: list[Heard] = []

    def hold(self, steps: Iterable[Heard]) -> None:
        self._held += (s for s in steps if s.kind != "output" or s.text not in self.recorded_by_model)

    def record(self, steps: Iterable[Heard]) -> None:
        self.hold(steps)
        if self.about.subject:
            self.flush()

    def flush(self) -> None:
        held, self._held = self._held, []
        for step in held:
            self.traced.later(self.about, self.model, step)

    async def use(self, config: Any, work: Callable[[About, Run], Result]) -> Result:
        """Do a tool's work. An agent that another runs as a tool may have a subject of its own."""
        about = self.about.given(getattr(config, "group_id", None), getattr(config, "trace_metadata", None))
        if self.about.subject in (None, about.subject):
            self.about = about
        self.flush()  # the RunConfig was the last place to look
        return await asyncio.wrap_future(self.traced.then(about, self.model, partial(work, about)))


def _store(step: Heard, run: Run) -> None:
    if step.kind == "tool_call":
        run.tool_call(step.tool, step.text)
    else:
        (run.output if step.kind == "output" else run.message)(step.text)


def _unattended(work: Callable[[], None]) -> None:
    """Nobody waits for a step. Only our own messages are known to hold no content."""
    try:
        work()
    except Exception as error:
        cause = str(error) if isinstance(error, MemdeskError) else type(error).__name__
        _log.error("Memdesk could not record a part of an agent's run: %s", cause)


def _name(value: object) -> str | None:
    """An id as applications have them: text, a number or a UUID."""
    is_id = isinstance(value, str | int | UUID) and not isinstance(value, bool)
    return str(value) if is_id and str(value).strip() else None
