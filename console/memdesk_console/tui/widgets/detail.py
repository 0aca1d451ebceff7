"""The pane that shows one record in full."""

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from memdesk_console.render.marks import FLAGGED


class Detail(VerticalScroll, can_focus=False):
    def __init__(self, content: RenderableType = "") -> None:
        super().__init__()
        self.key: str | None = None
        self._content = content
        self._body = Static(content, markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, key: str | None, content: RenderableType) -> None:
        """A record that is shown again stays scrolled as it was."""
        self._content = content
        self._body.update(content)
        if key != self.key:
            self.key = key
            self.scroll_home(animate=False, immediate=True)

    def page(self, direction: int) -> None:
        self.scroll_relative(y=direction * max(1, self.size.height // 2), animate=False, immediate=True)

    def jump_to_flagged(self) -> None:
        """Scroll to the next line with flagged words, or from the last back to the first."""
        console = self.app.console
        drawn = console.render_lines(
            self._content, console.options.update_width(self._body.size.width).reset_height()
        )
        flagged = [y for y, segments in enumerate(drawn) if any(each.style == FLAGGED for each in segments)]
        stops = [min(max(y - 1, 0), self.max_scroll_y) for y in flagged]
        y = next((y for y in stops if y > self.scroll_y), stops[0] if stops else self.scroll_y)
        self.scroll_to(y=y, animate=False, immediate=True)

    def watch_show_vertical_scrollbar(self, shown: bool) -> None:
        self.border_subtitle = "J K scroll · tab zoom" if shown else ""
