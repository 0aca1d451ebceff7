"""What an erasure would do, and the receipt of one."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypedDict, cast

from rich.console import RenderableType
from rich.text import Text

from memdesk import Preview, Receipt, Request
from memdesk_console import render
from memdesk_console.following import following
from memdesk_console.render.layout import fields, lines, paragraphs
from memdesk_console.render.mentions import conversation, conversation_name, mention_card, verdict
from memdesk_console.render.words import dim, joined, line
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import aside, row, snippet
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Target
from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Mention, MentionGroup

_FOR_THE_REST = "A decision here covers every mention that has none of its own or of its conversation."


class _Named(TypedDict, total=False):
    subject: str
    memory: str
    version: str
    run: str
    project: str


@dataclass(frozen=True)
class Plan:
    """A preview with what it was made for. Its `confirm` holds for those decisions and names alone."""

    preview: Preview
    decisions: Mapping[str, str]
    also: Sequence[str]
    events: int  # the length of the log just before it was made

    @property
    def listed(self) -> int:
        return len(self.preview.mentions) + len(self.preview.quoting)


@dataclass(frozen=True)
class Mentions:
    """What a row's decision covers: one mention, a conversation, or all the rest."""

    key: str
    mentions: Sequence[Mention]


@dataclass(eq=False)
class PreviewPage(Page):
    """Keeps its last plan until the store changes, since making one searches every record."""

    NAME = "Preview"

    target: Target
    decisions: Mapping[str, str] = field(default_factory=dict)
    also: Sequence[str] = field(default=(), repr=False)
    request: Request = field(default_factory=Request)  # as typed into the confirmation so far
    _key: str = field(default_factory=secrets.token_hex)  # after a lost answer, a second try gets the receipt
    _last: Plan | None = field(default=None, repr=False)

    def plan(self, decisions: Mapping[str, str], also: Sequence[str]) -> Plan:
        def preview(decisions: Mapping[str, str]) -> Preview:
            return self.desk.erase(**self._named, decisions=decisions, also=also, dry_run=True)

        last, events = self._last, self.desk.pulse().events
        if last and (last.decisions, last.also, last.events) == (decisions, also, events):
            return last
        self._last = None
        with self._followed():
            self._last = made = Plan(*choices.previewed(preview, decisions), also, events)
        return made

    def adopt(self, decisions: Mapping[str, str], also: Sequence[str]) -> Plan:
        plan = self.plan(decisions, also)
        self.decisions, self.also = plan.decisions, plan.also
        return plan

    def erase(self, plan: Plan) -> Receipt:
        self._last = None  # if it is refused, as when a hold has run out, the next plan is a new one
        with self._followed():
            return self.desk.erase(
                **self._named,
                decisions=plan.decisions,
                also=plan.also,
                confirm=plan.preview.confirm,
                request=self.request,
                idempotency_key=self._key,
            )

    @contextmanager
    def _followed(self) -> Iterator[None]:
        try:
            with following(self.desk, partial(setattr, self, "progress")):
                yield
        finally:
            self.progress = None

    @property
    def _named(self) -> _Named:
        return cast(_Named, {self.target.kind: self.target.id})

    def fetch(self, query: Query) -> Listing:
        decisions = self.decisions
        plan, start = self.plan(decisions, self.also), query.after or 0
        if self.decisions is decisions:  # some may no longer apply, but a newer decision must stand
            self.decisions = plan.decisions
        rows = islice(_rows(plan), start, start + query.limit + 1)
        entries = [make(cursor=number) for number, make in enumerate(rows, start + 1)]
        more = len(entries) > query.limit
        return Listing("Preview: nothing has been erased yet", entries[: query.limit], more, record=plan)


def _rows(plan: Plan) -> Iterator[partial[Entry]]:
    """A maker for each row, so that only the rows in view are laid out."""
    preview = plan.preview
    yield partial(_summary, plan)
    if len(preview.groups) > 1 or "all" in plan.decisions:
        yield partial(_rest, preview.mentions)
    for group, mentions in choices.grouped(preview):
        if len(mentions) > 1 or group.id in plan.decisions:
            yield partial(_conversation, group, mentions)
            yield from (partial(_mention, "  mention", each, None) for each in mentions)
        else:
            yield partial(_mention, "mention", mentions[0], group)
    yield from (partial(_mention, "their step", each, None) for each in preview.quoting)


def _summary(plan: Plan, *, cursor: int) -> Entry:
    preview = plan.preview
    memories = counted(len(preview.memories) + len(preview.derived), "memory", "memories")
    found = dim(f"{memories}, {counted(len(preview.mentions), 'mention')}")
    also = fields(("Also searched for", joined(*map(line, plan.also), by=", ")))
    return Entry(
        f"preview/{preview.target.id}",
        row(preview.target.kind, line(preview.target.id), found, width=12),
        lambda: paragraphs(also, render.preview(preview, with_mentions=False)),
        cursor=cursor,
    )


def _rest(mentions: Sequence[Mention], *, cursor: int) -> Entry:
    shown = row("all the rest", choices.tally(mentions), width=12)
    return Entry("all", shown, lambda: Text(_FOR_THE_REST), Mentions("all", mentions), cursor=cursor)


def _conversation(group: MentionGroup, mentions: Sequence[Mention], *, cursor: int) -> Entry:
    shown = row("conversation", conversation_name(group), choices.tally(mentions), width=12)
    card = partial(conversation, group, mentions)
    return Entry(group.id, shown, card, Mentions(group.id, mentions), cursor=cursor)


def _mention(label: str, mention: Mention, alone_in: MentionGroup | None, *, cursor: int) -> Entry:
    return Entry(
        mention.id,
        row(label, verdict(mention), snippet(mention.excerpt), width=12),
        lambda: lines(
            conversation_name(alone_in) if alone_in else None, mention_card(mention, with_choices=True)
        ),
        Mentions(mention.id, [mention]),
        aside=aside(alone_in.label if alone_in else None),
        cursor=cursor,
    )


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
