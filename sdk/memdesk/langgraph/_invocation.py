"""One invocation of a graph as Memdesk's runs."""

import threading
from collections.abc import Callable

from memdesk._run import Run

Start = Callable[..., Run]


class Invocation:
    """A run is about one person, so a graph that reaches into another's namespace gets a further run.

    Where the subject is not given, the conversation is filed under the first whose namespace it uses.
    """

    def __init__(self, start: Start, thread: object, subject: str | None = None, heard: str = "") -> None:
        self.subject = subject
        self.last_output: str | None = None
        self._start = start
        self._thread = None if thread is None else str(thread)
        self._heard = heard
        self._runs: dict[str | None, Run] = {}
        self._lock = threading.RLock()  # nodes run side by side

    def run_about(self, subject: str | None) -> Run:
        """For None, the run that reads and writes what is about nobody."""
        subject = subject or self.subject
        with self._lock:
            if subject not in self._runs:
                parent = next((run.id for run in self._runs.values()), None)
                self._runs[subject] = self._start(self._thread, subject=subject, parent=parent)
            if subject and self.subject in (None, subject):
                self._tell(self._runs[subject])
            return self._runs[subject]

    def conversation(self) -> Run:
        with self._lock:
            run = self.run_about(self.subject or next(filter(None, self._runs), None))
            self._tell(run)
            return run

    def end(self, error: BaseException | None = None) -> None:
        if self._heard:
            self.conversation()
        for run in self._runs.values():
            run.__exit__(None, error, None)

    def _tell(self, run: Run) -> None:
        """The input waits until it is known whose words they are."""
        if self._heard:
            run.message(self._heard)
            self._heard = ""
