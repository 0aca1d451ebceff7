"""The sections, and how much waits for review."""

from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.widgets import Label

from memdesk_console.render import plain
from memdesk_console.tui.rows import age
from memdesk_store.lifecycle.health import Pulse

_TABS = (("1", "Inbox"), ("2", "Memories"), ("3", "Runs"), ("4", "Erasure"), ("w", "Why"))


class SectionTab(Label):
    """Clicking it presses its key."""

    def __init__(self, key: str, section: str, *, current: bool) -> None:
        super().__init__(Content.assemble((key, "dim"), " ", section), classes="-current" if current else "")
        self._key = key

    def on_click(self) -> None:
        self.app.simulate_key(self._key)


class TopBar(VerticalGroup):
    def __init__(self, section: str) -> None:
        super().__init__()
        self._section = section
        self._waiting = Label(id="waiting")
        self._warning = Label(id="warning")

    def compose(self) -> ComposeResult:
        with HorizontalGroup():
            for key, section in _TABS:
                yield SectionTab(key, section, current=section == self._section)
            yield self._waiting
        yield self._warning

    def show(self, status: Pulse) -> None:
        oldest = f", oldest {age(status.oldest_pending)}" if status.oldest_pending else ""
        self._waiting.update(f"{status.pending:,} pending{oldest}")
        self._waiting.set_class(status.pending > 0, "-some")
        self._warning.update(plain(status.warning or ""))
        self._warning.display = bool(status.warning)
