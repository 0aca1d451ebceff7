"""Following runs, outputs and memories to one another."""

from dataclasses import replace
from typing import overload

from memdesk import _removal
from memdesk._desk.part import DeskPart
from memdesk_store.recall.views import Rehearsal, WhyNot
from memdesk_store.tracing import browse_runs, compare, graph, impact, why, why_not
from memdesk_store.tracing.replay.agents import Agent
from memdesk_store.tracing.replay.removal import DEFAULT_CALLS
from memdesk_store.tracing.views import Comparison, Impact, Lineage, RunSummary, RunTrace, Step, Why


class Tracing(DeskPart):
    @overload
    def runs(self, run: str, *, limit: int | None = None, after: str | None = None) -> RunTrace: ...
    @overload
    def runs(
        self,
        *,
        query: str | None = None,
        agent: str | None = None,
        subject: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[RunSummary]: ...
    def runs(
        self,
        run: str | None = None,
        *,
        query: str | None = None,
        agent: str | None = None,
        subject: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> RunTrace | list[RunSummary]:
        """Runs, newest first; or, given an id or label, that run with its steps. Either can be paged."""
        if run is None:
            return self._call(
                browse_runs.listing, query=query, agent=agent, subject=subject, limit=limit, after=after
            )
        return self._call(browse_runs.trace, run, limit=limit, after=after)

    def outputs(
        self, query: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[Step]:
        """Outputs, newest first: all, or those that an id, a run's label or a piece of text finds."""
        return self._call(browse_runs.outputs, query, limit=limit, after=after)

    def why(self, output: str, *, test: Agent | None = None, calls: int = DEFAULT_CALLS) -> Why:
        """The memories behind an output, strongest first, with the evidence for each.

        `output` is its id, a run's id or label for that run's last output, or a piece of its text. `test`
        takes a `Replay` and returns the answer; it is called up to `calls` times with memories left out.
        """
        answer = self._call(why.why, output)
        if test is None:
            return answer
        changed = _removal.run(self._call, answer, test, calls)
        tested = self._call(why.why, answer.output.id)
        return replace(
            tested, test=tested.test and replace(tested.test, changed=changed), others=answer.others
        )

    def why_not(self, run: str, memory: str) -> WhyNot:
        """Why each of a run's recalls did not return a memory."""
        return self._call(why_not.why_not, run, memory)

    def rehearse(
        self,
        query: str,
        *,
        subject: str | None = None,
        agent: str | None = None,
        project: str | None = None,
        task: str | None = None,
        conversation: str | None = None,
        limit: int = 5,
        budget: int | None = None,
    ) -> Rehearsal:
        """What a run with these labels would recall now, and why not the rest. It is not logged."""
        return self._call(
            why_not.rehearse,
            query,
            subject=subject,
            agent=agent,
            project=project,
            task=task,
            conversation=conversation,
            limit=limit,
            budget=budget,
        )

    def impact(self, memory: str, *, limit: int | None = None, after: str | None = None) -> Impact:
        """What was made from a memory, and the outputs of runs that had been given either, oldest first."""
        return self._call(impact.impact, memory, limit=limit, after=after)

    def lineage(self, memory: str, *, limit: int = 200) -> Lineage:
        """Where a memory came from and where it went, as at most `limit` nodes and their edges."""
        return self._call(graph.lineage, memory, limit=limit)

    def compare(self, first: str, second: str) -> Comparison:
        """The memories that two runs were given, and why either missed one."""
        return self._call(compare.compare, first, second)
