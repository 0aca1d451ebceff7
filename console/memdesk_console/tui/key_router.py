"""Which action a key runs: it waits for the rows, and runs none that the person may not have meant."""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from textual import events

from memdesk_console.tui.actions import BoundAction
from memdesk_console.tui.attention import ROW_CHANGED, Attention
from memdesk_console.tui.dialogs.dialog import KEY_TIMEOUT
from memdesk_console.tui.dialogs.form import StrayKeys
from memdesk_console.tui.widgets.bars import StatusLine

if TYPE_CHECKING:
    from memdesk_console.tui.browser import Browser

_KEY_REFUSED = "An earlier key did nothing, so those typed after it were not used."
_STORE_IS_SLOW = "The store has not answered yet, so the rows may be about to change."


class KeyRouter:
    def __init__(self, browser: "Browser", attention: Attention, status: StatusLine) -> None:
        self._browser, self._attention, self._status = browser, attention, status
        self.doubt: str | None = None  # while a key runs: why the person may not have meant this row
        self.opening: Awaitable[object] | None = None  # a dialog that is on its way

    async def run_key(self, event: events.Key) -> bool:
        """Run the action for a key, if one applies. Returns whether the key was handled."""
        browser, key = self._browser, event.key
        if browser.focused is browser.filter:  # its `has_focus` lags behind a burst of keys
            return self._in_filter(key)
        is_behind = False
        if key != "q":
            try:
                await asyncio.wait_for(self._caught_up(key), KEY_TIMEOUT)
            except TimeoutError:
                is_behind = browser.is_expecting or not browser.ready.is_set()
        await self._dialog_opened()
        if browser.app.screen is not browser:  # the change that the key waited for has asked a question
            return key == "enter"
        bound = self._action_for(key)
        if stray := self._why_stray(event, bound, is_behind):
            browser.ask(StrayKeys(stray))
        elif bound:
            self._run(bound, event.time)
        self._attention.is_displaced = False
        await self._dialog_opened()
        return bound is not None and not stray

    def _in_filter(self, key: str) -> bool:
        if key == "escape":
            self._browser.end_filter()
        elif key in ("up", "down"):
            self._browser.rows.move(1 if key == "down" else -1)
        return key in ("escape", "up", "down")

    def _why_stray(self, event: events.Key, bound: BoundAction | None, is_behind: bool) -> str | None:
        """Why this key, and those typed after it, should not be used, if there is a reason."""
        may_change = bound.action.needs != "auditor" if bound else event.key.isalpha() and event.is_printable
        if self._attention.followed_a_refusal(event.time):
            return _KEY_REFUSED
        if may_change and is_behind:
            return _STORE_IS_SLOW
        return ROW_CHANGED if may_change and not bound and self._attention.is_displaced else None

    def _run(self, bound: BoundAction, typed_at: float) -> None:
        entry = self._browser.rows.selected
        if entry and bound.target is entry.record and bound.action.needs != "auditor":
            ahead = typed_at if self._browser.page.IS_QUEUE else float("inf")
            self.doubt = self._attention.doubt(entry, ahead, approves=bound.action.approves)
        self._status.clear()
        try:
            bound.run()
        finally:
            self.doubt = None

    async def _dialog_opened(self) -> None:
        """Wait for a dialog that is on its way, so that the next key reaches it."""
        if opening := self.opening:
            self.opening = None
            await opening

    def _action_for(self, key: str) -> BoundAction | None:
        return next((bound for bound in self._browser.available_actions() if key in bound.action.keys), None)

    async def _caught_up(self, key: str) -> None:
        browser, rows = self._browser, self._browser.rows
        await browser.ready.wait()
        while browser.is_expecting or (not self._action_for(key) and rows.selected and rows.selected.expand):
            await asyncio.sleep(0.01)
