"""Why an agent said something, why it did not get a memory, and what it would get now."""

from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Step, Why
from memdesk_console import render
from memdesk_console.render.layout import fields, lines, paragraphs, quoted, quoted_marked
from memdesk_console.render.marks import marked
from memdesk_console.render.provenance import influence_card, output_card
from memdesk_console.render.runs import use_card, use_label
from memdesk_console.render.words import GOOD, caution, dim, ident, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import ago, memory_entry, row, snippet
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.views import Memory
from memdesk_store.recall.views import Hit, Reason
from memdesk_store.tracing.views import Influence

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
        return found if found.entries else super().search(query)

    def _entry(self, output: Step) -> Entry:
        shown = row(line(output.run or output.run_id), snippet(output.text))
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
        output, run = why.output, Link("run", why.output.run_id)
        entries = [Entry(output.id, row("output", snippet(output.text)), partial(render.why, why), link=run)]
        entries += [
            Entry(
                memory.ref,
                row(_strongest(memory), snippet(memory.text)),
                partial(_influence, why, memory),
                link=Link("memory", memory.ref),
                aside=f"from {line(memory.run, 20)}" if memory.run else "",
            )
            for memory in why.memories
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
        start = why.memories[0].ref if why.memories else None  # so that Enter goes on towards the origin
        return Listing("The output and its memories, strongest first", entries, start=start, record=why)


def _strongest(memory: Influence) -> Text:
    kinds = {evidence.kind for evidence in memory.evidence}
    strong = next((kind for kind in ("changed", "supports", "cited") if kind in kinds), None)
    return Text(strong, GOOD) if strong else dim(memory.evidence[-1].kind)


def _influence(why: Why, memory: Influence) -> RenderableType:
    spans = [span for support in memory.support for span in support.in_output]
    said = quoted_marked(marked(why.output.text and why.output.text[:_LONGEST_MARKED], supporting=spans))
    return paragraphs(
        lines(Text("The agent said", "bold"), said), influence_card(memory), dim(labels.NOT_A_CAUSE)
    )


@dataclass(eq=False)
class WhyNotPage(Page):
    NAME = "Why not"

    run: str
    memory: str

    def fetch(self, query: Query) -> Listing:
        answer = self.desk.why_not(self.run, self.memory)
        entries = [
            replace(
                _left_out(answer.memory, reason),
                key=f"{number}/{answer.memory.ref}",
                row=row(_cause(reason), snippet(reason.query or reason.label)),
            )
            for number, reason in enumerate(answer.reasons)
        ]
        return Listing(
            f"{answer.memory.id} and each recall of {line(answer.run or answer.run_id, 24)}", entries
        )


class RehearsalPage(Page):
    NAME = "Rehearsal"
    FILTERS = dict.fromkeys(("subject", "agent", "project", "task", "conversation"), ())

    def fetch(self, query: Query) -> Listing:
        how = "Press / and type a run's labels and its query:\n\n  subject:ada@example.com seats"
        return Listing("What a run would recall now", [], empty=how)

    def search(self, query: Query) -> Listing:
        now = self.desk.rehearse(query.words, **query.where)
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
        return Listing("What a run would recall now", entries)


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
