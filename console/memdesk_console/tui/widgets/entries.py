"""The list on a page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

from rich.console import RenderableType
from rich.text import Text
from textual.binding import BindingType
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from memdesk import Memory
from memdesk_console.tui.keys import key
from memdesk_console.tui.links import Link


@dataclass(frozen=True)
class Entry:
    key: str
    row: Text
    detail: Callable[[], RenderableType]
    link: Link | None = None  # where Enter leads
    memory: Memory | None = None  # what the review keys act on


class EntryList(OptionList, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "move(1)", "Down", "Move by a row", id="list.down", show=False),
        key("up,k", "move(-1)", "Up", "Move by a row", id="list.up", show=False),
        key("pagedown", "page_down", "Page down", "Move by a page", id="list.page_down", show=False),
        key("pageup", "page_up", "Page up", "Move by a page", id="list.page_up", show=False),
        key("home,g", "first", "First", "Move to either end", id="list.first", show=False),
        key("end,G", "last", "Last", "Move to either end", id="list.last", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, Entry] = {}

    @property
    def selected(self) -> Entry | None:
        option = self.highlighted_option
        return self._entries[str(option.id)] if option else None

    @property
    def rows_below(self) -> int:
        return self.option_count - (self.highlighted or 0) - 1

    def select(self, entry_key: str) -> None:
        self.highlighted = self.get_option_index(entry_key)

    def replace(self, entries: Iterable[Entry]) -> None:
        """The cursor stays on its entry or, if that has gone, at its place."""
        before, place, offset = self.selected, self.highlighted or 0, self.scroll_y
        self._entries.clear()
        self.clear_options()
        self._append(entries)
        self.scroll_y = offset
        if before and before.key in self._entries:
            self.select(before.key)
        else:
            self.highlighted = place

    def extend(self, entries: Iterable[Entry]) -> None:
        self._append(entries)
        self.highlighted = self.highlighted or 0

    def discard(self, entry_key: str) -> None:
        if self._entries.pop(entry_key, None):
            self.remove_option(entry_key)

    def action_move(self, rows: int) -> None:
        self.highlighted = (self.highlighted or 0) + rows

    def action_page_down(self) -> None:
        self.action_move(self.scrollable_content_region.height)

    def action_page_up(self) -> None:
        self.action_move(-self.scrollable_content_region.height)

    def _append(self, entries: Iterable[Entry]) -> None:
        new = {entry.key: entry for entry in entries if entry.key not in self._entries}
        self._entries |= new
        self.add_options(Option(entry.row, id=entry.key) for entry in new.values())
