"""Following runs, outputs and memories to one another."""

from typing import overload

from memdesk._link import Linked
from memdesk_store.provenance import impact, traces, why
from memdesk_store.views import Impact, RunSummary, RunTrace, Why


class Tracing(Linked):
    @overload
    def runs(self, run: str) -> RunTrace: ...
    @overload
    def runs(
        self, *, subject: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[RunSummary]: ...
    def runs(
        self,
        run: str | None = None,
        *,
        subject: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> RunTrace | list[RunSummary]:
        """Runs, newest first; or, given an id or label, that run with its steps."""
        if run is None:
            return self._call(traces.listing, subject=subject, limit=limit, after=after)
        return self._call(traces.trace, run)

    def why(self, output: str) -> Why:
        """The memories that reached a run before this output, strongest first. A run means its last one."""
        return self._call(why.why, output)

    def impact(self, memory: str) -> Impact:
        """What was derived from a memory, and the outputs of runs that had been given either."""
        return self._call(impact.impact, memory)
