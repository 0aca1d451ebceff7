"""Why an agent said something, why it did not get a memory, and what it would get now."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import InputError, NotFoundError, Step, Why
from memdesk_console import render
from memdesk_console.render.layout import fields, lines, paragraphs, quoted, quoted_marked
from memdesk_console.render.marks import marked
from memdesk_console.render.provenance import influence_card, output_card
from memdesk_console.render.recalls import as_it_read, reason_line
from memdesk_console.render.runs import said, use_card, use_label
from memdesk_console.render.words import GOOD, caution, dim, ident, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import ago, memory_entry, row, snippet
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.views import Memory
from memdesk_store.recall.views import Hit, Reason, Rehearsal
from memdesk_store.tracing.views import Influence, within_reach
from memdesk_store.tracing.why_not import candidates, same_recall

_LONGEST_MARKED = 10_000


class OutputsPage(Page):
    NAME = "Why"

    def fetch(self, query: Query, words: str | None = None) -> Listing:
        outputs = self.desk.outputs(words, limit=query.limit, after=query.after)
        title, entries = "Outputs. Press / and paste a piece of an answer", list(map(self._entry, outputs))
        return Listing(title, entries, len(outputs) == query.limit, "No output is on record.")

    def search(self, query: Query) -> Listing:
        """The store finds whole words. Part of one is looked for in the newest rows."""
        found = self.fetch(query, query.words)
        found = found if found.entries else super().search(query)
        if not found.entries and query.after is None:
            with suppress(InputError, NotFoundError):
                nearest = self._entry(self.desk.why(query.words).output)
                return Listing("No output has those words. This is only the nearest", [nearest])
        return found

    def _entry(self, output: Step) -> Entry:
        shown = row(line(output.run or output.run_id), said(output.text, output.erased, 160))
        link, when = Link("why", output.id), ago(output.at)
        entry = Entry(output.id, shown, partial(output_card, output), link=link, when=when, cursor=output.id)
        return replace(
            entry, expand=lambda: replace(entry, detail=partial(render.why, self.desk.why(output.id)))
        )


@dataclass(eq=False)
class WhyPage(Page):
    NAME = "Output"

    output: str

    def fetch(self, query: Query) -> Listing:
        why = self.desk.why(self.output)
        memories = within_reach(why)
        output, run = why.output, Link("run", why.output.run_id)
        entries = [
            Entry(
                output.id,
                row("output", said(output.text, output.erased, 160)),
                partial(render.why, why),
                link=run,
            )
        ]
        entries += [
            Entry(f"warning/{number}", row(caution("warning"), caution(note)), partial(caution, note))
            for number, note in enumerate(why.warnings)
        ]
        entries += [
            Entry(
                memory.ref,
                row(_strongest(memory), snippet(memory.text)),
                partial(_influence, why, memory),
                memory,
                link=Link("memory", memory.ref),
                aside=labels.ROUTE[memory.route]
                if memory.given_in
                else f"from {line(memory.run, 20)}"
                if memory.run
                else "",
            )
            for memory in memories
        ]
        entries += [
            Entry(
                f"withheld/{use.ref}",
                row(caution("withheld"), snippet(use.text)),
                partial(use_card, use),
                link=WhyNotPage(self.desk, output.run_id, use.id),
                aside=use_label(use.how).plain.removeprefix("withheld: "),
            )
            for use in why.withheld
        ]
        # On the first memory, so that Enter goes on towards the origin, unless there is something to read
        # first.
        start = "warning/0" if why.warnings else memories[0].ref if memories else None
        entries += [
            Entry(
                f"other/{other.id}",
                row("or else", line(other.run or other.run_id, 24), said(other.text, other.erased, 160)),
                partial(output_card, other),
                link=Link("why", other.id),
            )
            for other in why.others
        ]
        return Listing("The output and its memories, strongest first", entries, start=start, record=why)


def _strongest(memory: Influence) -> Text:
    kinds = {evidence.kind for evidence in memory.evidence}
    strong = next((kind for kind in ("changed", "supports", "cited") if kind in kinds), None)
    return Text(strong, GOOD) if strong else dim(memory.evidence[-1].kind)


def _influence(why: Why, memory: Influence) -> RenderableType:
    spans = [span for support in memory.support for span in support.in_output]
    answer = quoted_marked(marked(why.output.text and why.output.text[:_LONGEST_MARKED], supporting=spans))
    return paragraphs(
        lines(Text("The agent said", "bold"), answer if why.output.text else output_card(why.output)),
        influence_card(memory),
        dim(labels.NOT_A_CAUSE),
    )


@dataclass(eq=False)
class WhyNotPage(Page):
    NAME = "Why not"

    run: str
    memory: str

    def fetch(self, query: Query) -> Listing:
        answer = self.desk.why_not(self.run, self.memory)
        entries = [
            Entry(
                f"{number}/{answer.memory.ref}",
                row(_cause(reason), snippet(reason.query or reason.label)),
                partial(_reason_card, answer.memory, reason),
                link=Link(
                    "memory", f"{reason.memory_id}@{reason.version}" if reason.version else answer.memory.ref
                ),
            )
            for number, reason in enumerate(answer.reasons)
        ]
        return Listing(
            f"{answer.memory.id} and each recall of {line(answer.run or answer.run_id, 24)}", entries
        )


def _reason_card(memory: Memory, reason: Reason) -> RenderableType:
    return paragraphs(reason_line(reason), as_it_read(reason, memory) or render.memory_card(memory))


@dataclass(eq=False)
class MissingMemoryPage(Page):
    """The memories that some words may mean. Each leads to why a run was not given it."""

    NAME = "Which"

    run: str
    words: str

    def fetch(self, query: Query) -> Listing:
        found = candidates(self.desk.search, self.words, self.desk.runs(self.run, limit=1).subject)
        entries = [
            replace(memory_entry(memory), link=WhyNotPage(self.desk, self.run, memory.id), cursor=None)
            for memory in found
        ]
        return Listing("Which memory do you mean?", entries, empty="No memory has that id or those words.")


class RehearsalPage(Page):
    NAME = "Rehearsal"
    FILTERS = dict.fromkeys(("subject", "agent", "project", "task", "conversation"), ())

    def fetch(self, query: Query) -> Listing:
        how = "Press / and type a run's labels and its query:\n\n  subject:ada@example.com seats"
        return Listing("What a run would recall now", [], empty=how)

    def search(self, query: Query) -> Listing:
        return Listing(
            "What a run would recall now", _rehearsed(self.desk.rehearse(query.words, **query.where))
        )


@dataclass(eq=False)
class RecallAgainPage(Page):
    NAME = "Today"

    run: str
    step: str

    def fetch(self, query: Query) -> Listing:
        trace = self.desk.runs(self.run)
        arguments = same_recall(trace, next(step for step in trace.steps if step.id == self.step))
        if arguments is None:
            raise NotFoundError("The recall's query is no longer on record.")
        entries = _rehearsed(self.desk.rehearse(**arguments))
        return Listing("What the same recall would get now", entries, empty="No memory matches.")


def _rehearsed(now: Rehearsal) -> list[Entry]:
    entries = [
        Entry(
            hit.ref,
            row(Text("returned", GOOD), snippet(hit.text)),
            partial(_hit, hit),
            link=Link("memory", hit.ref),
        )
        for hit in now.hits
    ]
    entries += [_left_out(left.memory, left.reason) for left in now.left_out]
    if now.hits:
        entries.append(
            Entry("prompt", row("prompt", f"about {now.tokens:,} tokens"), partial(quoted, now.prompt))
        )
    return entries


def _cause(reason: Reason) -> Text:
    return caution(labels.spaced(reason.kind).replace("out of ", "other "))


def _left_out(memory: Memory, reason: Reason) -> Entry:
    def card() -> RenderableType:
        return paragraphs(caution(line(reason.label).plain), render.memory_card(memory))

    return replace(memory_entry(memory, _cause(reason)), detail=card)


def _hit(hit: Hit) -> RenderableType:
    return lines(
        ident(hit.ref),
        quoted(hit.text),
        fields(("Score", f"{hit.score:.2f}"), ("Because", line(hit.parts.label))),
    )
