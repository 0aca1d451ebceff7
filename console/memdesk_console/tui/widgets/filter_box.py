"""Where a filter is typed. It stays in sight for as long as it applies."""

from textual.suggester import Suggester
from textual.widgets import Input

from memdesk_console.tui.query import Filters, complete
from memdesk_console.tui.widgets.bars import Hint


class _Completion(Suggester):
    def __init__(self, filters: Filters) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._filters = filters

    async def get_suggestion(self, value: str) -> str | None:
        return complete(value, self._filters)


class FilterBox(Input):
    BINDINGS = [("tab", "cursor_right")]  # noqa: RUF012
    HINTS = (Hint("enter", "enter", "Keep"), Hint("tab", "tab", "Complete"), Hint("escape", "esc", "Clear"))

    def __init__(self) -> None:
        super().__init__(compact=True, select_on_focus=False)
        self.cursor_blink = False

    def reset(self, typed: str, filters: Filters) -> None:
        with self.prevent(Input.Changed):
            self.value = typed
        self.placeholder = " ".join(["words", *(f"{name}:" for name in filters)])
        self.suggester = _Completion(filters)
        self.close()

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self)
        self.cursor_position = len(self.value)

    def close(self) -> None:
        self.screen.set_focus(None)
        self.display = bool(self.value.strip())

    def on_input_submitted(self) -> None:
        self.close()
