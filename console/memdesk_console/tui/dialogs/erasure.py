"""The last question before an erasure."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Input, Static

from memdesk import Preview
from memdesk_console.render.erasure import preview_summary
from memdesk_console.render.mentions import outcomes
from memdesk_console.tui.dialogs.form import Field, Form
from memdesk_console.tui.model import Outcome
from memdesk_store.core.display import one_line


class Confirmation(Form):
    """Lists what will happen to each mention. `remember` gets the further fields' answers on a cancel."""

    BINDINGS = [("pagedown", "turn(1)"), ("pageup", "turn(-1)")]  # noqa: RUF012

    def __init__(
        self,
        preview: Preview,
        submit: Callable[..., Outcome],
        fields: Sequence[Field],
        remember: Callable[[list[str]], object],
    ) -> None:
        name = one_line(preview.target.id)
        warning = Text.assemble("This cannot be undone. Type ", (name, "bold"), " to erase.")
        super().__init__(
            "Erase for good",
            warning,
            submit,
            Field("Type the id", ""),
            *fields,
            doing="Erasing…",
            danger=True,
        )
        self._preview, self._remember = preview, remember

    def compose_body(self) -> ComposeResult:
        with VerticalScroll(id="outcomes", can_focus=False) as frame:
            yield Static(preview_summary(self._preview), markup=False)
            if self._preview.mentions:
                frame.border_subtitle = "PgUp and PgDn scroll"
                yield Static(outcomes(self._preview), markup=False)
        yield from super().compose_body()

    def action_turn(self, pages: int) -> None:
        frame = self.query_one("#outcomes")
        frame.scroll_relative(y=pages * frame.scrollable_content_region.height, animate=False)

    def action_cancel(self) -> None:
        self._remember([field.value for field in self.query(Input)][1:])
        super().action_cancel()
