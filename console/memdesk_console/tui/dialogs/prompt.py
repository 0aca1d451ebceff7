"""A question that is answered in one line."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.console import RenderableType
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from memdesk_console.tui.dialogs.dialog import Dialog, Result


class Prompt(Dialog[Result]):
    """`submit` is given the answer, in a thread. If it raises a MemdeskError, the prompt stays open."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Confirm", tooltip="Go ahead", id="prompt.submit", priority=True),
    ]

    def __init__(
        self,
        title: str,
        question: RenderableType,
        submit: Callable[[str], Result],
        *,
        placeholder: str = "",
        value: str = "",
        classes: str = "",
    ) -> None:
        super().__init__(title)
        self.set_classes(classes)
        self._question = question
        self._submit = submit
        self._answer = Input(value, placeholder, compact=True)

    def compose_body(self) -> ComposeResult:
        yield Static(self._question, markup=False)
        yield self._answer

    def action_submit(self) -> None:
        self.attempt(partial(self._submit, self._answer.value.strip()))
