"""The app: its theme, its command palette, and where a key goes."""

import traceback
from typing import Literal

from rich.text import Text
from textual import events
from textual.app import App
from textual.command import DiscoveryHit, Hit, Hits, Provider

from memdesk import Desk
from memdesk_console.tui import themes
from memdesk_console.tui.actions import BoundAction
from memdesk_console.tui.browser import Browser
from memdesk_console.tui.dialogs.dialog import Dialog
from memdesk_console.tui.widgets.rows import Rows


class Commands(Provider):
    """The actions that apply to the selected row, by what they do."""

    def _commands(self) -> list[tuple[str, BoundAction]]:
        applicable = self.screen.available_actions() if isinstance(self.screen, Browser) else []
        return [(f"{o.action.help}  ({o.action.shown})", o) for o in applicable if o.action.on is not Rows]

    async def discover(self) -> Hits:
        for name, bound in self._commands():
            yield DiscoveryHit(name, bound.run)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, bound in self._commands():
            if score := matcher.match(name):
                yield Hit(score, matcher.highlight(name), bound.run)


class Console(App[Literal["demo"]]):
    """The terminal console. It exits with "demo" when the person asks to open the demo."""

    TITLE = "Memdesk"
    CSS_PATH = "console.tcss"
    COMMANDS = {Commands}  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012

    def __init__(self, desk: Desk) -> None:
        theme = themes.preferred()
        super().__init__(ansi_color=theme.ansi)
        self.ansi_theme_dark = themes.named_colours(themes.DARK)
        self.ansi_theme_light = themes.named_colours(themes.LIGHT)
        for each in (themes.DARK, themes.LIGHT, themes.PLAIN):
            self.register_theme(each)
        self.theme = theme.name
        self.browser = Browser(desk)

    def get_default_screen(self) -> Browser:
        return self.browser

    async def on_event(self, event: events.Event) -> None:
        """Handle keys here, in order. If they bubbled, an `a` meant for the reject dialog could approve."""
        if not (isinstance(event, events.Key) and not event.is_forwarded and await self._run_key(event)):
            await super().on_event(event)

    async def _run_key(self, key: events.Key) -> bool:
        if isinstance(dialog := self.screen, Dialog) and await dialog.run_key(key):
            return True
        return self.screen is self.browser and await self.browser.router.run_key(key)

    async def action_quit(self) -> None:
        self.browser.leave()

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and with them stored text."""
        self.panic(Text(traceback.format_exc()))
