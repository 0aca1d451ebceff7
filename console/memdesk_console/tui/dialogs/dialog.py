"""What the dialogs share."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import ProgressBar, Static

from memdesk import MemdeskError
from memdesk_console.following import Progress
from memdesk_console.tui.attention import now
from memdesk_console.tui.model import Outcome
from memdesk_console.tui.widgets.bars import Hint, Hints
from memdesk_store.core.display import visible

CANCEL = Hint("escape", "esc", "Cancel", essential=True)
KEY_TIMEOUT = 2  # seconds for which a key waits until the store has answered


def explain(error: Exception) -> str:
    """A message for an error. Another library's may quote stored text, so only its type is named."""
    if isinstance(error, MemdeskError):
        return visible(str(error))
    return f"Memdesk failed unexpectedly ({type(error).__name__}). `memdesk doctor` checks the store."


class Dialog(ModalScreen[Outcome | None]):
    """Closes with the outcome of its call, or with None if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel")]

    def __init__(self, title: str, hints: Sequence[Hint]) -> None:
        super().__init__()
        self._title, self._keys = title, hints
        self._message, self._hints = Static(id="message"), Hints()
        self._hints.show(hints)
        self._bar = ProgressBar(show_eta=False, show_percentage=False)
        self._busy = False
        self._warning: str | None = None
        self._answered = asyncio.Event()
        self._refused_at = 0.0
        self.unused = ""  # what was typed after a confirmation, and could not wait for its result
        self.closed: Callable[[Outcome | None], None] = lambda _: None

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = Content(self._title)
            yield from self.compose_body()
            yield self._message
        yield self._hints

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def on_mount(self) -> None:
        for first in self.focus_chain[:1]:  # at once: by the next refresh, keys may have been typed
            self.set_focus(first)
        if self._warning:
            self.say(self._warning)

    async def run_key(self, event: events.Key) -> bool:
        """Keep keys in order, so that those after a confirmation never change its answers.

        Returns whether the key was handled. If not, it is for a field, or for the screen that is now on top.
        """
        if self._busy and not self.unused:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), KEY_TIMEOUT)
        if not self.is_active:
            return False
        if self._busy or event.time < self._refused_at:
            self.unused += event.character if event.is_printable and event.character else ""
            if self.unused and not self._busy:
                self._hints.show([*self._keys, Hint("", "not used:", visible(self.unused), essential=True)])
            return True
        if event.is_printable or not (bound := self.active_bindings.get(event.key)):
            return False
        caught_up = asyncio.Event()  # once the field has taken the letters before this key
        if (self.focused or self).call_later(caught_up.set):
            await caught_up.wait()
        return await self.app.run_action(bound.binding.action, bound.node)

    def dismiss(self, result: Outcome | None = None) -> AwaitComplete:
        closing = super().dismiss(result)
        self.closed(result)  # now, since Textual's own callback would come after the keys that are waiting
        self._answered.set()
        return closing

    def warn(self, warning: str) -> None:
        """Have the person confirm twice, since they may not have seen what the dialog is about."""
        self._warning = warning

    def say(self, message: str, *, problem: bool = True) -> None:
        self._message.update(Content(message))
        self._message.set_class(problem, "-problem")
        self._message.display = True
        self._message.scroll_visible(animate=False)

    def attempt(self, call: Callable[[], Outcome], doing: str = "Working…") -> None:
        if warning := self._warning:
            self._warning = None
            self.say(f"Nothing is done yet. {warning} Confirm again to go on.")
        elif not self._busy:
            self._busy, self.unused = True, ""
            self._answered.clear()
            self._attempt(call, doing)

    def progress(self, done: int, total: int) -> None:
        """Move the progress bar. The running call may use this from its own thread."""
        self.app.call_from_thread(self._bar.update, total=total, progress=done)

    def show_progress(self, now: Progress) -> None:
        if self._busy and self._bar.is_mounted:
            self.say(now.words, problem=False)
            self._bar.update(total=now.total or None, progress=now.done)

    def store_changed(self, *, page_is_gone: bool) -> None:
        """Close if the page's record is gone, so that no erased text stays on the screen."""
        if page_is_gone and not self._busy:
            self.dismiss(None)

    async def refused(self, error: Exception) -> None:
        self.say(explain(error))

    def action_cancel(self) -> None:
        if not self._busy:  # a call that has begun cannot be taken back, and its result must be seen
            self.dismiss(None)

    @work
    async def _attempt(self, call: Callable[[], Outcome], doing: str) -> None:
        running = asyncio.ensure_future(asyncio.to_thread(call))
        if not (await asyncio.wait([running], timeout=0.2))[0]:
            self.say(doing, problem=False)
            await self.query_one("#dialog").mount(self._bar)
        try:
            self.dismiss(await running)
        except Exception as error:
            await self.query(ProgressBar).remove()
            self._bar = ProgressBar(show_eta=False, show_percentage=False)
            await self.refused(error)
            self._busy, self._refused_at = False, now()
            self._answered.set()
