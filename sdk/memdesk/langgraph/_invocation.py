"""The runs that record one invocation of a graph."""

import threading
from collections.abc import Callable

from memdesk._run import Run

Start = Callable[..., Run]


class Invocation:
    """A run has one subject, so an invocation gets a run for each subject whose namespace it uses.

    If no subject was given, the conversation is recorded in the run of the first such subject.
    """

    def __init__(
        self, start: Start, thread: object, subject: str | None = None, input_text: str = ""
    ) -> None:
        self.subject = subject
        self.last_output: str | None = None
        self._start = start
        self._thread = None if thread is None else str(thread)
        self._input_text = input_text
        self._runs: dict[str | None, Run] = {}
        self._lock = threading.RLock()  # nodes run side by side

    def run_about(self, subject: str | None) -> Run:
        """The run for a subject, started on first use. None is for namespaces that have no subject."""
        subject = subject or self.subject
        with self._lock:
            if subject not in self._runs:
                parent = next((run.id for run in self._runs.values()), None)
                self._runs[subject] = self._start(self._thread, subject=subject, parent=parent)
            if subject and self.subject in (None, subject):
                self._record_input(self._runs[subject])
            return self._runs[subject]

    def conversation(self) -> Run:
        with self._lock:
            run = self.run_about(self.subject or next(filter(None, self._runs), None))
            self._record_input(run)
            return run

    def end(self, error: BaseException | None = None) -> None:
        if self._input_text:
            self.conversation()
        for run in self._runs.values():
            run.__exit__(None, error, None)

    def _record_input(self, run: Run) -> None:
        """Record the graph's input, once. It is held back until its subject is known."""
        if self._input_text:
            run.message(self._input_text)
            self._input_text = ""
