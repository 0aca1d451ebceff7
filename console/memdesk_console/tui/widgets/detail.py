"""The pane that shows one record in full."""

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static


class Detail(VerticalScroll, can_focus=False):
    def __init__(self, content: RenderableType = "") -> None:
        super().__init__()
        self.key: str | None = None
        self._body = Static(content, markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, key: str | None, content: RenderableType) -> None:
        """A record that is shown again stays scrolled as it was."""
        self._body.update(content)
        if key != self.key:
            self.key = key
            self.scroll_home(animate=False, immediate=True)

    def page(self, direction: int) -> None:
        self.scroll_relative(y=direction * max(1, self.size.height // 2), animate=False, immediate=True)

    def watch_show_vertical_scrollbar(self, shown: bool) -> None:
        self.border_subtitle = "J K scroll · tab zoom" if shown else ""
