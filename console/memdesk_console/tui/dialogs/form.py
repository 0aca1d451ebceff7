"""Questions that are answered in a line each."""

from collections.abc import Callable
from typing import NamedTuple

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Input, Label, Static

from memdesk_console.tui.dialogs.dialog import CANCEL, Dialog
from memdesk_console.tui.model import Outcome
from memdesk_console.tui.widgets.bars import Hint


class Field(NamedTuple):
    label: str
    placeholder: str = "optional"
    value: str = ""


REASON = Field("Reason")


class Form(Dialog):
    """`submit` gets the answers in a thread, with "" for a blank. If it raises, the form stays open."""

    BINDINGS = [("down", "app.focus_next"), ("up", "app.focus_previous")]  # noqa: RUF012

    def __init__(
        self,
        title: str,
        question: RenderableType,
        submit: Callable[..., Outcome],
        *fields: Field,
        doing: str = "Working…",
        danger: bool = False,
    ) -> None:
        several = [Hint("tab", "tab", "Next field")] * (len(fields) > 1)
        super().__init__(title, [Hint("enter", "enter", "Confirm"), *several, CANCEL])
        self.set_class(danger, "-danger")
        self._question, self._submit, self._fields, self._doing = question, submit, fields, doing

    def compose_body(self) -> ComposeResult:
        if self._question:
            yield Static(self._question, markup=False, id="question")
        width = max((len(field.label) for field in self._fields), default=0) + 1
        for field in self._fields:
            with HorizontalGroup():
                yield Label(field.label.ljust(width))
                yield Input(field.value, field.placeholder, compact=True)

    def on_mount(self) -> None:
        if not self._fields:  # nothing to ask, so it only shows the progress
            self.on_input_submitted()

    def on_input_submitted(self) -> None:
        answers = [field.value.strip() for field in self.query(Input)]
        self.attempt(lambda: self._submit(*answers), self._doing)
