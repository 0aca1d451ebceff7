"""One run, as a timeline."""

from collections.abc import Iterator
from functools import partial

from memdesk import Desk, RunTrace, Step
from memdesk_console import render
from memdesk_console.render.runs import contact_label, met_card, run_card, run_notes, step_card
from memdesk_console.render.words import dim, line
from memdesk_console.tui import rows
from memdesk_console.tui.links import Link, ToMemory, ToRun, ToWhy
from memdesk_console.tui.pages.list_page import Listing
from memdesk_console.tui.pages.review_page import ReviewPage, memory_entry
from memdesk_console.tui.widgets.entries import Entry


class RunPage(ReviewPage):
    SECTION = "Runs"

    def __init__(self, desk: Desk, run_id: str) -> None:
        super().__init__(desk)
        self._run_id = run_id

    def fetch(self, limit: int, after: str | None) -> Listing:
        trace = self.desk.runs(self._run_id)
        return Listing(f"Run {line(trace.label or trace.id, 40)}", list(_entries(trace)))


def _entries(trace: RunTrace) -> Iterator[Entry]:
    has_parent = "Enter opens its parent" if trace.parent_id else None
    row = rows.row(dim("run"), line(trace.agent), run_notes(trace), has_parent)
    parent = ToRun(trace.parent_id) if trace.parent_id else None
    yield Entry(trace.id, row, partial(render.run_trace, trace), parent)
    for step in trace.steps:
        yield Entry(step.id, rows.step(step), partial(step_card, step), _link(step))
        for met in step.memories if step.kind == "recall" else ():
            row = rows.row("", dim("└"), contact_label(met.how), rows.gist(met.text))
            yield Entry(f"{step.id} {met.ref}", row, partial(met_card, met), ToMemory(met.id, met.version))
    for memory in trace.wrote:
        row = rows.row(dim("wrote"), render.state_label(memory.state), rows.gist(memory.text))
        yield memory_entry(memory, row)
    for child in trace.children:
        yield Entry(
            child.id, rows.row(dim("child run"), rows.run(child)), partial(run_card, child), ToRun(child.id)
        )


def _link(step: Step) -> Link | None:
    if step.kind == "output":
        return ToWhy(step.id)
    if len(step.memories) == 1:
        return ToMemory(step.memories[0].id, step.memories[0].version)
    return None
