"""Questions that are answered in a line each."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from rich.console import RenderableType
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widgets import Input, Label, Static

from memdesk_console.tui.dialogs.dialog import CANCEL, Dialog, explain
from memdesk_console.tui.model import Outcome
from memdesk_console.tui.widgets.bars import Hint


class Field(NamedTuple):
    label: str
    placeholder: str = "optional"
    value: str = ""


REASON = Field("Reason")
Plan = TypeVar("Plan")


def is_yes(answer: str) -> bool:
    return answer.lower().startswith("y")


class Form(Dialog):
    """`submit` gets the answers in a thread, with "" for a blank. If it raises, the form stays open."""

    BINDINGS = [  # noqa: RUF012
        Binding("enter", "confirm", priority=True),
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
    ]
    TYPING_REPLACES = True  # a field's first value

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
                yield Input(
                    field.value, field.placeholder, compact=True, select_on_focus=self.TYPING_REPLACES
                )

    def on_mount(self) -> None:
        if not self._fields:  # nothing to ask, so it only shows the progress
            self.action_confirm()

    def action_confirm(self) -> None:
        self._confirm([field.value.strip() for field in self.query(Input)])

    def _confirm(self, answers: list[str]) -> None:
        self.attempt(partial(self._submit, *answers), self._doing)


class PlannedForm(Form, Generic[Plan]):
    """Opens at once, to catch what is typed, and then asks the store what confirming would do.

    `submit` gets that plan before the answers, and is not called until the plan is on the screen.
    """

    def __init__(
        self,
        title: str,
        plan: Callable[[], Plan],
        describe: Callable[[Plan], RenderableType],
        submit: Callable[..., Outcome],
        *fields: Field,
    ) -> None:
        super().__init__(title, "Working out what this would do…", submit, *fields)
        self._make_plan, self._describe = plan, describe
        self._is_shown = False

    def on_mount(self) -> None:
        self._show_plan()

    @work
    async def _show_plan(self) -> None:
        question = self.query_one("#question", Static)
        try:
            plan = await asyncio.to_thread(self._make_plan)
        except Exception as error:
            question.update("This cannot be done.")
            self.say(explain(error))
        else:
            question.update(self._describe(plan))
            self._submit, self._is_shown = partial(self._submit, plan), True

    def _confirm(self, answers: list[str]) -> None:
        if self._is_shown:
            super()._confirm(answers)


class StrayKeys(Form):
    """Takes the rest of a burst of typing whose first key did nothing, so that no letter runs as a key."""

    TYPING_REPLACES = False

    def __init__(self, why: str, so_far: str = "") -> None:
        def submit(typed: str) -> str:
            return f"Nothing was done with: {typed}" if typed else "Nothing was done."

        super().__init__("Nothing was done", why, submit, Field("You typed", "", so_far))
