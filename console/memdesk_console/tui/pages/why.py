"""The memories that reached a run before one of its outputs."""

from functools import partial

from rich.console import RenderableType

from memdesk import Desk, Why
from memdesk_console import render
from memdesk_console.render.layout import paragraphs
from memdesk_console.render.provenance import NOT_A_CAUSE, influence_card
from memdesk_console.render.words import dim
from memdesk_console.tui import rows
from memdesk_console.tui.dialogs.prompt import Prompt
from memdesk_console.tui.links import ToMemory, ToRun, ToWhy
from memdesk_console.tui.pages.list_page import Listing, ListPage
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.provenance.views import Influence


def which_output(desk: Desk) -> Prompt[ToWhy]:
    return Prompt(
        "Why did the agent say that?",
        "Give an output's id, or a run's label or id for its last output.",
        lambda name: ToWhy(desk.why(name).output.id),
        placeholder="Output or run",
    )


class WhyPage(ListPage):
    SECTION = "Why"

    def __init__(self, desk: Desk, output: str) -> None:
        super().__init__(desk)
        self._output = output

    def fetch(self, limit: int, after: str | None) -> Listing:
        answer = self.desk.why(self._output)
        return Listing(
            "The output, then its memories, strongest first",
            [_output(answer), *map(_memory, answer.memories)],
        )

    def show(self, listing: Listing, *, more: bool = False) -> None:
        is_first = self.entries.selected is None
        super().show(listing, more=more)
        if is_first:
            self.entries.action_move(1)  # to the strongest memory, so that Enter goes on towards its origin


def _output(answer: Why) -> Entry:
    row = rows.row(dim("output"), rows.gist(answer.output.text))
    return Entry(answer.output.id, row, partial(render.why, answer), ToRun(answer.output.run_id))


def _memory(memory: Influence) -> Entry:
    def detail() -> RenderableType:
        return paragraphs(influence_card(memory), dim(NOT_A_CAUSE))

    latest = memory.evidence[-1].kind
    row = rows.row(dim(f"  {latest}"), rows.gist(memory.text))
    return Entry(memory.ref, row, detail, ToMemory(memory.id, memory.version))
