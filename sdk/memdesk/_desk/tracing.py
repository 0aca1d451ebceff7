"""Following runs, outputs and memories to one another."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack, overload

from memdesk import _removal
from memdesk._desk.part import DeskPart
from memdesk_store.recall import views as recalls
from memdesk_store.tracing import browse_runs, compare, graph, impact, run_search, why, why_not
from memdesk_store.tracing import views as traces
from memdesk_store.tracing.replay import agents, removal


class Tracing(DeskPart):
    @overload
    def runs(self, run: str, *, limit: int | None = None, after: str | None = None) -> traces.RunTrace: ...
    @overload
    def runs(
        self, *, limit: int | None = None, after: str | None = None, **filters: Unpack[run_search.RunFilters]
    ) -> list[traces.RunSummary]: ...
    def runs(
        self,
        run: str | None = None,
        *,
        limit: int | None = None,
        after: str | None = None,
        **filters: Unpack[run_search.RunFilters],
    ) -> traces.RunTrace | list[traces.RunSummary]:
        """Runs, newest first; or, given an id or label, that run with its steps. Either can be paged."""
        if run is None:
            return self._call(browse_runs.listing, limit=limit, after=after, **filters)
        return self._call(browse_runs.trace, run, limit=limit, after=after)

    def outputs(
        self, query: str | None = None, *, limit: int | None = None, after: str | None = None
    ) -> list[traces.Step]:
        """Outputs, newest first: all, or those that an id, a run's label or a piece of text finds."""
        return self._call(browse_runs.outputs, query, limit=limit, after=after)

    def why(
        self, output: str, *, test: agents.Agent | None = None, calls: int = removal.DEFAULT_CALLS
    ) -> traces.Why:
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

    def why_not(self, run: str, memory: str) -> recalls.WhyNot:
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
        index: bool = False,
        memory: bool = True,
        filters: dict[str, Any] | None = None,
    ) -> recalls.Rehearsal:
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
            index=index,
            memory=memory,
            filters=filters,
        )

    def impact(
        self,
        memory: str,
        *,
        limit: int | None = None,
        after: str | None = None,
        people: bool = True,
        through: int | None = None,
    ) -> traces.Impact:
        """What was made from a memory, the outputs that either reached, and the people who got those.

        Without `people` that list is left empty, which saves reading the outputs of other pages.
        With `ID@VERSION`, `through` is the number of another version; both are covered, with any in between.
        """
        return self._call(impact.impact, memory, limit=limit, after=after, people=people, through=through)

    def lineage(self, memory: str, *, limit: int = 200, grouped: bool = False) -> traces.Lineage:
        """Where a memory came from and where it went, as at most `limit` nodes and their edges.

        With `grouped`, many runs that were only given it become one node.
        """
        return self._call(graph.lineage, memory, limit=limit, grouped=grouped)

    def compare(self, first: str, second: str) -> traces.Comparison:
        """The memories that two runs were given, and why either missed one."""
        return self._call(compare.compare, first, second)
