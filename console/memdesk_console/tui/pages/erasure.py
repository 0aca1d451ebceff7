"""What an erasure would do, and the receipt of one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypedDict, cast

from rich.console import RenderableType
from rich.text import Text

from memdesk import Preview, Receipt, Request
from memdesk_console import render
from memdesk_console.render.erasure import mention_card, verdict
from memdesk_console.render.layout import fields, lines
from memdesk_console.render.words import dim, line
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import row, snippet
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Target


class _Named(TypedDict, total=False):
    subject: str
    memory: str
    version: str
    run: str


@dataclass(frozen=True)
class Plan:
    """A preview with the decisions that it was made for. Its `confirm` holds for those alone."""

    preview: Preview
    decisions: Mapping[str, str]


@dataclass(eq=False)
class PreviewPage(Page):
    NAME = "Preview"

    target: Target
    decisions: Mapping[str, str] = field(default_factory=dict)

    def plan(self, decisions: Mapping[str, str]) -> Plan:
        return Plan(self.desk.erase(**self._named, decisions=decisions, dry_run=True), decisions)

    def erase(self, plan: Plan, request: Request) -> Receipt:
        return self.desk.erase(
            **self._named, decisions=plan.decisions, confirm=plan.preview.confirm, request=request
        )

    @property
    def _named(self) -> _Named:
        return cast(_Named, {self.target.kind: self.target.id})

    def fetch(self, query: Query) -> Listing:
        plan = self.plan(self.decisions)
        preview = plan.preview
        memories = counted(len(preview.memories) + len(preview.derived), "memory", "memories")
        first = Entry(
            f"preview/{preview.target.id}",
            row(
                preview.target.kind,
                line(preview.target.id),
                dim(f"{memories}, {counted(len(preview.mentions), 'mention')}"),
            ),
            partial(render.preview, preview),
        )
        mentions = (
            Entry(
                each.id,
                row("mention", verdict(each), snippet(each.excerpt)),
                partial(mention_card, each),
                each,
            )
            for each in preview.mentions
        )
        return Listing("Preview: nothing has been erased yet", [first, *mentions], record=plan)


@dataclass(eq=False)
class ReceiptPage(Page):
    """Holds the receipt itself, since the customer's code cannot be read again. It has no stored text."""

    NAME = "Receipt"
    ENDS_TRAIL = True

    receipt: Receipt

    def fetch(self, query: Query) -> Listing:
        return Listing("Receipt", [], empty=render.receipt(self.receipt), record=self.receipt)


class SweepPage(Page):
    NAME = "Retention"

    def fetch(self, query: Query) -> Listing:
        sweep = self.desk.sweep(dry_run=True)
        due = labels.records(sweep.erased)
        facts = fields(
            ("Erases", due or "nothing"),
            ("Lets lapse", counted(sweep.lapsed, "proposal")),
            ("Held", f"{counted(sweep.held, 'record')} under a legal hold" if sweep.held else None),
        )
        card: RenderableType = lines(Text("What a sweep would do, by the policy's retention", "bold"), facts)
        return Listing("Retention", [], empty=card, record=sweep if due or sweep.lapsed else None)
