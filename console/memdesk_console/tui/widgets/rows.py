"""The list. It draws only the lines that are on the screen."""

from collections.abc import Mapping

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from memdesk_console.render.words import line
from memdesk_console.tui.model import Entry

_ROOM_FOR_ROW = 80
_CONTEXT = 1  # rows that stay in sight beyond the cursor


class Rows(Widget):
    COMPONENT_CLASSES = {"rows--cursor", "rows--gutter"}  # noqa: RUF012
    ALLOW_SELECT = False

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.index = 0
        self.marked: dict[str, None] = {}  # versions, in the order of marking
        self.taken: Mapping[str, str] = {}  # by a memory's id: the colleagues who have it open
        self._top = 0

    @property
    def selected(self) -> Entry | None:
        return self.entries[self.index] if self.entries else None

    @property
    def in_sight(self) -> list[Entry]:
        return self.entries[self._top : self._top + (self.size.height or len(self.entries))]

    def reset(self, index: int) -> None:
        self.entries, self.index, self._top = [], index, 0

    def show(self, entries: list[Entry], select: str | None = None) -> None:
        """Replace the rows. The cursor stays on its row, or the next that is free, at the same height."""
        indexes = {entry.key: index for index, entry in enumerate(entries)}
        following = self.entries[self.index :] or entries[self.index :]
        wanted = (
            select,
            self.selected and self.selected.key,
            *(entry.key for entry in sorted(following, key=self._is_taken)),
        )
        height = self.index - self._top if self.entries else self.size.height // 2
        resized = len(entries) != len(self.entries)
        self.index = next((indexes[key] for key in wanted if key in indexes), self.index)
        self.entries, self.index = entries, max(0, min(self.index, len(entries) - 1))
        self._top = self.index - height
        self._keep_in_sight()
        self.refresh(layout=resized)

    def move(self, rows: int) -> None:
        self.index = max(0, min(self.index + rows, len(self.entries) - 1))
        self._keep_in_sight()
        self.refresh()
        self.post_message(self.Moved())

    def step(self, direction: int) -> None:
        """Move to the nearest row that no colleague has open."""
        ahead = range(self.index + direction, len(self.entries) if direction > 0 else -1, direction)
        self.move(next((n for n in ahead if not self._is_taken(self.entries[n])), self.index) - self.index)

    def is_marked(self, entry: Entry) -> bool:
        return bool(entry.versions) and all(ref in self.marked for ref in entry.versions)

    def mark(self, entries: list[Entry], *, on: bool) -> None:
        refs = dict.fromkeys(ref for entry in entries for ref in entry.versions)
        self.marked = self.marked | refs if on else {ref: None for ref in self.marked if ref not in refs}

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.entries)

    def render_line(self, y: int) -> Strip:
        width, index = self.size.width, self._top + y
        if index >= len(self.entries):
            return Strip.blank(width, self.rich_style)
        entry, is_cursor = self.entries[index], index == self.index
        marks = ("▌" if is_cursor else " ") + ("✓" if self.is_marked(entry) else " ")
        has_room = width - cell_len(entry.aside + entry.when) >= min(entry.row.cell_len + 5, _ROOM_FOR_ROW)
        note = line(f"open: {self.taken[str(entry.proposal)]}", 24) if self._is_taken(entry) else None
        aside = Text(f" {note or entry.aside * has_room} {entry.when}".rstrip() + " ", "dim")
        gutter = Style(color=self.get_component_rich_style("rows--gutter").color)
        shown = Text.assemble((marks, gutter), entry.row)
        shown.truncate(width - aside.cell_len, overflow="ellipsis", pad=True)
        style = self.get_component_rich_style("rows--cursor") if is_cursor else self.rich_style
        return Strip(Text.assemble(shown, aside).render(self.app.console)).apply_style(style)

    def on_resize(self) -> None:
        self._keep_in_sight()
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and self._top + at.y < len(self.entries):
            if event.chain == 1:
                self.move(self._top + at.y - self.index)
            else:
                self.app.simulate_key("enter")

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def _is_taken(self, entry: Entry) -> bool:
        return entry.proposal in self.taken

    def _keep_in_sight(self) -> None:
        height = self.size.height or len(self.entries)
        context = _CONTEXT if height > 2 * _CONTEXT else 0
        top = min(max(self._top, self.index + context + 1 - height), self.index - context)
        self._top = max(0, min(top, len(self.entries) - height))
