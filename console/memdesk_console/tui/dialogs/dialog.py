"""What the dialogs share."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from memdesk import MemdeskError
from memdesk_console.render import plain
from memdesk_console.tui.keys import key

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """Closes with the result of its call, or with None if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "cancel", "Cancel", "Close without changing anything", id="dialog.cancel"),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._message = Static(id="message")
        self._busy = False

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = Content(self._title)
            yield from self.compose_body()
            yield self._message
        yield Footer()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def say(self, message: str, *, problem: bool = True) -> None:
        self._message.update(plain(message))
        self._message.set_class(problem, "-problem")
        self._message.display = True

    def attempt(self, call: Callable[[], Result]) -> None:
        if not self._busy:
            self._busy = True
            self.say("Working…", problem=False)
            self._attempt(call)

    async def refused(self, error: MemdeskError) -> None:
        self.say(str(error))

    def action_cancel(self) -> None:
        if not self._busy:  # a call that has begun cannot be taken back, and its result must be seen
            self.dismiss(None)

    @work
    async def _attempt(self, call: Callable[[], Result]) -> None:
        try:
            result = await asyncio.to_thread(call)
        except MemdeskError as error:
            await self.refused(error)
            self._busy = False
        else:
            self.dismiss(result)
