"""The frame around every page."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Footer

from memdesk import Desk, MemdeskError
from memdesk_console.tui.dialogs.dialog import Dialog, Result
from memdesk_console.tui.links import Follow, Link
from memdesk_console.tui.widgets.top_bar import TopBar
from memdesk_store.text.display import visible


class Page(Screen[None]):
    SECTION: ClassVar[str]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self._top_bar = TopBar(self.SECTION)

    def compose(self) -> ComposeResult:
        yield self._top_bar
        with Container(id="body"):
            yield from self.compose_body()
        yield Footer(compact=True)

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.reload()

    def reload(self) -> None:
        """Read again all that the page shows."""
        self.reload_status()

    @work(exclusive=True, group="status")
    async def reload_status(self) -> None:
        try:
            self._top_bar.show(await asyncio.to_thread(self.desk.pulse))
        except MemdeskError as error:
            self.report(error)

    def follow(self, link: Link) -> None:
        self.post_message(Follow(link))

    def ask(self, dialog: Dialog[Result], then: Callable[[Result], object]) -> None:
        """A cancelled dialog reloads the page, since a conflict is a likely reason to give up."""

        def closed(result: Result | None) -> None:
            if result is None:
                self.reload()
            else:
                then(result)

        self.app.push_screen(dialog, closed)

    def report(self, error: MemdeskError) -> None:
        self.app.notify(visible(str(error)), severity="error", timeout=10, markup=False)
