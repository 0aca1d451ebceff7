"""A page with a list, and beside it the selected row in full."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.console import RenderableType
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from memdesk import Desk, MemdeskError, Memory, RunSummary
from memdesk_console.render import plain
from memdesk_console.tui.keys import key
from memdesk_console.tui.pages.page import Page
from memdesk_console.tui.widgets.detail import DetailPane
from memdesk_console.tui.widgets.entries import Entry, EntryList

PAGE_SIZE = 100
_READ_AHEAD = 20


@dataclass(frozen=True)
class Listing:
    title: str
    entries: list[Entry]
    after: str | None = None  # where the next page starts, if there may be one
    empty: RenderableType = ""


def next_page(records: Sequence[Memory | RunSummary], limit: int) -> str | None:
    return records[-1].id if len(records) == limit else None


class ListPage(Page):
    AUTO_FOCUS = "EntryList"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "follow", "Open", "Follow the selected row's link", id="page.follow"),
        key("tab", "app.focus_next", "Pane", "Switch between list and detail", id="page.pane", show=False),
        key("J", "scroll_detail(1)", "Down", "Scroll the detail", id="page.detail_down", show=False),
        key("K", "scroll_detail(-1)", "Up", "Scroll the detail", id="page.detail_up", show=False),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.entries = EntryList()
        self.detail = DetailPane()
        self._after: str | None = None
        self._empty: RenderableType = ""

    def fetch(self, limit: int, after: str | None) -> Listing:
        """Read the rows from the store. This runs in a thread, so it must not touch a widget."""
        raise NotImplementedError

    def compose_body(self) -> ComposeResult:
        yield self.entries
        yield self.detail

    def reload(self) -> None:
        super().reload()
        self.load(max(PAGE_SIZE, self.entries.option_count))

    @work(exclusive=True, group="rows")
    async def load(self, limit: int = PAGE_SIZE, after: str | None = None) -> None:
        self._after = None
        try:
            listing = await asyncio.to_thread(self.fetch, limit, after)
        except MemdeskError as error:
            self.load_failed(error)
        else:
            self.show(listing, more=after is not None)

    def load_failed(self, error: MemdeskError) -> None:
        self.show(Listing("Could not be read", [], empty=plain(str(error))))

    def show(self, listing: Listing, *, more: bool = False) -> None:
        self._after, self._empty = listing.after, listing.empty
        self.entries.border_title = Content(listing.title)
        if more:
            self.entries.extend(listing.entries)
        else:
            self.entries.replace(listing.entries)
        self.selection_changed()

    def say(self, outcome: str) -> None:
        """Confirm an action without covering the next card, as a toast would."""
        self.entries.border_subtitle = Content(outcome)

    def selection_changed(self) -> None:
        entry = self.entries.selected
        self.detail.show(entry.detail() if entry else self._empty)
        self.refresh_bindings()
        if self._after and self.entries.rows_below < _READ_AHEAD:
            self.load(after=self._after)

    def on_option_list_option_highlighted(self) -> None:
        self.selection_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self.entries.selected
        return action != "follow" or bool(entry and entry.link)

    def action_follow(self) -> None:
        if (entry := self.entries.selected) and entry.link:
            self.follow(entry.link)

    def action_scroll_detail(self, direction: int) -> None:
        self.detail.scroll_relative(y=direction * self.detail.size.height // 2, animate=False)
