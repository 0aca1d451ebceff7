"""The receipt of an erasure."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from memdesk import Desk, InputError, Receipt
from memdesk_console import render
from memdesk_console.tui.dialogs.prompt import Prompt
from memdesk_console.tui.keys import key
from memdesk_console.tui.pages.page import Page
from memdesk_console.tui.widgets.detail import DetailPane
from memdesk_store.text.display import one_line


class ReceiptPage(Page):
    SECTION = "Erasure"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "save", "Save as JSON", "Write the signed receipt to a file", id="receipt.save"),
    ]

    def __init__(self, desk: Desk, receipt: Receipt) -> None:
        super().__init__(desk)
        self._receipt = receipt

    def compose_body(self) -> ComposeResult:
        yield DetailPane(render.receipt(self._receipt))

    def action_save(self) -> None:
        question = "The file holds none of the erased text, nor the customer code."
        prompt = Prompt("Save the receipt", question, self._write, value=f"receipt-{self._receipt.id}.json")
        self.ask(prompt, lambda path: self.notify(one_line(f"Saved {path}"), markup=False))

    def _write(self, name: str) -> Path:
        try:
            path = Path(name).expanduser().absolute()
            with path.open("x", encoding="utf-8") as file:
                file.write(self._receipt.to_json())
        except FileExistsError as error:
            raise InputError("That file exists already. Choose another name.") from error
        except (OSError, RuntimeError, ValueError) as error:  # the last two: an unknown ~user, a NUL
            raise InputError(f"The receipt was not saved: {error}") from error
        return path
