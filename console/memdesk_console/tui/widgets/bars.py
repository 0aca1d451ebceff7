"""The lines above and below the page."""

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Label

from memdesk_console.render.words import age
from memdesk_console.tui.model import Page
from memdesk_console.tui.pages import SECTIONS
from memdesk_store.core import labels
from memdesk_store.core.display import visible
from memdesk_store.service.health import Pulse


class Hint(NamedTuple):
    key: str
    shown: str
    label: str
    current: bool = False
    essential: bool = False

    def content(self, *, tight: bool) -> Content:
        if self.current:
            return Content.styled(f" {self.shown} {self.label} ", "bold reverse $primary")
        return Content.assemble((f" {self.shown} ", "bold $primary"), self.label, "" if tight else " ")


class Hints(Widget):
    """Keys and what they do, as many as fit. Clicking one presses it."""

    ALLOW_SELECT = False
    _hints: Sequence[Hint] = ()

    def show(self, hints: Sequence[Hint]) -> None:
        if hints != self._hints:
            self._hints = hints
            self.refresh()

    def render(self) -> Content:
        return Content("").join(content for _, content in self._fitting())

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for hint, content in self._fitting():
            edge += content.cell_length
            if event.x < edge:
                self.app.simulate_key(hint.key)
                return

    def _fitting(self) -> list[tuple[Hint, Content]]:
        def overflows() -> bool:
            return sum(hint.content(tight=False).cell_length for hint in hints) > self.size.width

        hints = list(self._hints)
        for hint in reversed(self._hints):
            if not hint.essential and overflows():
                hints.remove(hint)
        tight = overflows()
        for place, hint in enumerate(hints):  # shorten the first ones, which are the best known
            if (
                sum(each.content(tight=True).cell_length for each in hints) > self.size.width
                and not hint.current
            ):
                hints[place] = hint._replace(label=hint.label[:3])
        return [(hint, hint.content(tight=tight)) for hint in hints]


class TopBar(VerticalGroup):
    def __init__(self) -> None:
        super().__init__()
        self._tabs, self._waiting, self._warning = Hints(), Label(id="waiting"), Label(id="warning")
        self._unsynced = Label(id="unsynced")

    def compose(self) -> ComposeResult:
        with HorizontalGroup():
            yield self._tabs
            yield self._waiting
        yield self._warning
        yield self._unsynced

    def show_unsynced(self, count: int) -> None:
        self._unsynced.display = count > 0
        self._unsynced.update(f"{labels.unsynced(count)} W shows the diff.")

    def show_section(self, page: Page) -> None:
        self._tabs.show(
            [
                Hint(str(number), str(number), section.NAME, current=type(page) is section, essential=True)
                for number, section in enumerate(SECTIONS, 1)
            ]
        )

    def show_queue_stats(self, stats: Pulse) -> None:
        oldest = f" · {age(stats.oldest_pending)}" if stats.oldest_pending else ""
        waiting = f"{stats.pending:,}{'+' * stats.capped} pending{oldest}"
        if waiting != self._waiting.content:
            self._waiting.update(waiting)
        self._waiting.set_class(stats.pending > 0, "-some")
        self._warning.display = bool(stats.warning)
        if stats.warning:
            self._warning.update(Content(visible(stats.warning)))


class StatusLine(Label):
    """Shows what the last key did, until the next key. A toast would cover the next card."""

    @property
    def has_problem(self) -> bool:
        return self.has_class("-problem")

    def say(self, message: str, *, problem: bool = False) -> None:
        """Show a message. An error on show is replaced only by another error."""
        if problem or not self.has_problem:
            self.update(Content(visible(message)))
            self.set_class(problem, "-problem")

    def clear(self) -> None:
        if self.content:
            self.remove_class("-problem").update("")
