"""All runs, one as a timeline, and two side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Memory, RunSummary, RunTrace, Step
from memdesk_console import render
from memdesk_console.render.layout import Block, lines, paragraphs, quoted, section
from memdesk_console.render.recalls import rewordings
from memdesk_console.render.runs import (
    run_card,
    run_counts,
    run_notes,
    run_trouble,
    step_card,
    step_time,
    use_card,
    use_label,
)
from memdesk_console.render.words import caution, dim, ident, joined, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import STEPS_PREVIEWED, ago, aside, memory_entry, row, snippet
from memdesk_console.tui.query import YES_NO, Query
from memdesk_store.core import labels
from memdesk_store.core.vocabulary import WITHHELD
from memdesk_store.tracing.views import Difference, Side
from memdesk_store.tracing.why_not import same_recall

_NO_RUNS = "No run is on record. Runs come from agents that use the SDK, and from imported transcripts."


@dataclass(frozen=True)
class PastRecall:
    """A step that can be tried again."""

    run: str
    step: str


class RunsPage(Page):
    NAME = "Runs"
    FILTERS = {  # noqa: RUF012
        **dict.fromkeys(("agent", "subject", "project", "since", "until"), ()),
        **dict.fromkeys(("recalled", "wrote"), YES_NO),
    }

    def fetch(self, query: Query) -> Listing:
        runs = self.desk.runs(query=query.words or None, limit=query.limit, after=query.after, **query.where)
        entries = [replace(entry, expand=partial(self._with_timeline, entry)) for entry in map(_run, runs)]
        return Listing("Newest first", entries, len(runs) == query.limit, _NO_RUNS)

    search = fetch

    def _with_timeline(self, entry: Entry) -> Entry:
        return replace(
            entry, detail=partial(render.run_trace, self.desk.runs(entry.key, limit=STEPS_PREVIEWED))
        )


def _run(run: RunSummary) -> Entry:
    first = line(run.first_message, 60) if run.first_message else dim(line(run.agent).plain)
    shown = row(line(run.label or run.id), run_notes(run), run_trouble(run), first, run_counts(run), width=20)
    link, when = Link("run", run.id), ago(run.started_at)
    return Entry(run.id, shown, partial(run_card, run), run, link, aside(run.subject), when, cursor=run.id)


@dataclass(eq=False)
class RunPage(Page):
    NAME = "Run"

    run: str

    def fetch(self, query: Query) -> Listing:
        trace = self.desk.runs(self.run, limit=query.limit, after=query.after)
        entries, more = list(_timeline(trace)), len(trace.steps) == query.limit
        entries = [_heading(trace)] * (query.after is None) + entries + ([] if more else list(_rest(trace)))
        return Listing(f"Run {line(trace.label or trace.id, 40)}", entries, more, record=trace)


def _heading(trace: RunTrace) -> Entry:
    shown = row("run", line(trace.agent), trace.subject and line(trace.subject), run_notes(trace))
    parent = Link("run", trace.parent_id) if trace.parent_id else None
    return Entry(
        trace.id, shown, partial(render.run_trace, trace), link=parent, aside="a child" if parent else ""
    )


def _timeline(trace: RunTrace) -> Iterator[Entry]:
    wrote = {memory.ref: memory for memory in trace.wrote}
    for step in trace.steps:
        written = [
            _write(wrote[m.ref], step) for m in step.memories if step.kind == "write" and m.ref in wrote
        ]
        *rest, last = written or _step(trace, step)
        yield from (*rest, replace(last, cursor=step.id))


def _rest(trace: RunTrace) -> Iterator[Entry]:
    """Writes that have no step, as where a transcript is gone, and child runs."""
    if len(trace.steps) == trace.total_steps:
        listed = {use.ref for step in trace.steps if step.kind == "write" for use in step.memories}
        yield from (_write(memory, None) for memory in trace.wrote if memory.ref not in listed)
    for child in trace.children:
        shown = row("● child run", line(child.label or child.id), run_notes(child))
        yield replace(_run(child), row=shown, cursor=None)


def _write(memory: Memory, step: Step | None) -> Entry:
    shown = row("● wrote", render.state_label(memory.state), snippet(memory.text))
    key, when = (f"{step.id}/{memory.ref}", step_time(step)) if step else (memory.ref, "")
    return replace(memory_entry(memory), key=key, row=shown, aside="", when=when, cursor=None)


def _step(trace: RunTrace, step: Step) -> Iterator[Entry]:
    kind = step.name if step.kind == "message" and step.name else labels.STEP[step.kind]
    label = Text(f"● {line(kind)}", "bold" if step.kind == "output" else "dim")
    tool = dim(line(step.name).plain) if step.name and step.kind != "message" else None
    shown = row(label, tool, snippet(step.text) if step.text or step.erased else None)
    link = Link("why", step.id) if step.kind == "output" else None
    again = PastRecall(trace.id, step.id) if same_recall(trace, step) else None
    yield Entry(step.id, shown, partial(step_card, step), again, link, when=step_time(step))
    for use in step.memories if step.kind != "output" else ():
        how = use_label(use.how) if use.how in WITHHELD else dim(use_label(use.how).plain)
        shown = row("│", joined(dim("└"), how, snippet(use.text), by=" "))
        yield Entry(f"{step.id}/{use.ref}", shown, partial(use_card, use), link=Link("memory", use.ref))


@dataclass(eq=False)
class ComparePage(Page):
    NAME = "Compare"

    first: str
    second: str

    def fetch(self, query: Query) -> Listing:
        both = self.desk.compare(self.first, self.second)
        names = [line(run.label or run.id, 24).plain for run in (both.first, both.second)]
        entries = [
            Entry(
                each.id,
                row(
                    (dim if each.kind == "same" else caution)(labels.DIFFERENCE[each.kind]),
                    snippet(each.first.text or each.second.text),
                    width=18,
                ),
                partial(_sides, names, each),
                link=Link("memory", (each.second.versions or each.first.versions)[-1].ref),
            )
            for each in both.memories
        ]
        return Listing(" against ".join(names), entries, empty="Neither run was given a memory.")


def _sides(names: list[str], difference: Difference) -> RenderableType:
    def side(name: str, fared: Side) -> Block:
        given = (lines(ident(seen.ref), quoted(seen.text, brief=bool(diffs))) for seen in fared.versions)
        return section(name, lines(line(fared.reason.label), *given))

    diffs = rewordings(difference)
    return paragraphs(diffs, *map(side, names, (difference.first, difference.second)))
