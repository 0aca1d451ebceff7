"""The keys that apply, as their bindings describe them."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from memdesk_console.render.layout import fields, lines
from memdesk_console.tui.dialogs.dialog import Dialog
from memdesk_console.tui.keys import key
from memdesk_console.tui.widgets.detail import DetailPane


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,question_mark,f1,q", "cancel", "Close", "Close the help", id="help.close"),
    ]

    def __init__(self, bindings: Iterable[Binding]) -> None:
        super().__init__("Keys")
        self._keys: dict[str, list[Binding]] = {}
        for binding in sorted(bindings, key=lambda binding: not binding.show):
            if binding.id and binding.tooltip:
                self._keys.setdefault(binding.tooltip, []).append(binding)

    def compose_body(self) -> ComposeResult:
        rows = (
            (" ".join(map(self.app.get_key_display, bindings)), Text(tooltip))
            for tooltip, bindings in self._keys.items()
        )
        yield DetailPane(lines(fields(*rows)))
