"""The pane that shows one record in full."""

from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from memdesk_console.tui.keys import key


class DetailPane(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "scroll_down", "Down", "Scroll down", id="detail.down", show=False),
        key("up,k", "scroll_up", "Up", "Scroll up", id="detail.up", show=False),
    ]

    def __init__(self, content: RenderableType = "") -> None:
        super().__init__()
        self._body = Static(content, markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, content: RenderableType) -> None:
        self._body.update(content)
        self.scroll_home(animate=False, immediate=True)
