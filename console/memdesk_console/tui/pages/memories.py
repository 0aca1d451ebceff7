"""All memories, and searching them."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Input

from memdesk import Desk, Memory
from memdesk_console.tui import rows
from memdesk_console.tui.keys import key
from memdesk_console.tui.pages.list_page import Listing, next_page
from memdesk_console.tui.pages.review_page import ReviewPage, memory_entry
from memdesk_console.tui.pages.welcome import WELCOME
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.text.display import counted


class SearchBox(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter,down", "submit", "Results", "Move to the results", id="search.results"),
    ]


class MemoriesPage(ReviewPage):
    SECTION = "Memories"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "search", "Search", "Search the text of all memories", id="memories.search"),
        key("escape", "end_search", "Clear", "End the search", id="memories.end_search"),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._search = SearchBox(placeholder="Search all memories", compact=True, disabled=True)
        self._words = ""

    def compose_body(self) -> ComposeResult:
        with Vertical(id="searchable"):
            yield self._search
            yield self.entries
        yield self.detail

    def fetch(self, limit: int, after: str | None) -> Listing:
        if words := self._words:
            found = self.desk.search(words, limit=limit)
            title = (
                f"The best {limit} matches"
                if len(found) == limit
                else counted(len(found), "match", "matches")
            )
            return Listing(title, _entries(found), empty=Text("No memory has any of these words."))
        memories = self.desk.list(limit=limit, after=after)
        return Listing("Memories, newest first", _entries(memories), next_page(memories, limit), WELCOME)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "end_search":
            return not self._search.disabled
        if action == "search":
            return self.focused is not self._search
        return super().check_action(action, parameters)

    def action_search(self) -> None:
        self._search.disabled = False
        self.set_focus(self._search)

    def action_end_search(self) -> None:
        self.set_focus(self.entries)
        self._search.clear()
        self._search.disabled = True

    def on_input_changed(self, event: Input.Changed) -> None:
        self._words = event.value.strip()
        self.entries.highlighted = None  # so that the cursor lands on the best match
        self.load()

    def on_input_submitted(self) -> None:
        self.set_focus(self.entries)


def _entries(memories: list[Memory]) -> list[Entry]:
    return [memory_entry(memory, rows.memory(memory)) for memory in memories]
