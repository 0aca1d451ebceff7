"""Open erasure requests, past receipts, and the start of a new erasure."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from memdesk import Receipt
from memdesk_console import render
from memdesk_console.render.erasure import receipt_status, request_card
from memdesk_console.render.words import caution, dim, ident, line, when
from memdesk_console.tui import rows
from memdesk_console.tui.dialogs.prompt import Prompt
from memdesk_console.tui.keys import key
from memdesk_console.tui.links import ToPreview, ToReceipt
from memdesk_console.tui.pages.list_page import Listing, ListPage
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.erasure.views import OpenRequest

_NOTHING = Text(
    "No request is open, and nothing has been erased. Press s to erase a subject or m for a memory."
)
_FIRST_A_PREVIEW = "You will see a preview before anything is erased."


class ErasurePage(ListPage):
    SECTION = "Erasure"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "subject", "Erase a subject", "Preview erasing all about a person", id="erasure.subject"),
        key("m", "memory", "Erase a memory", "Preview erasing one memory, by its id", id="erasure.memory"),
    ]

    def fetch(self, limit: int, after: str | None) -> Listing:
        entries = [*map(_request, self.desk.requests()), *map(_receipt, self.desk.receipts(limit=limit))]
        return Listing("Open requests, then the latest receipts", entries, empty=_NOTHING)

    def action_subject(self) -> None:
        def find(subject: str) -> ToPreview:
            return ToPreview(subject=self.desk.erase(subject=subject, dry_run=True).target.id)

        self.ask(Prompt("Erase a subject", _FIRST_A_PREVIEW, find, placeholder="Id or alias"), self.follow)

    def action_memory(self) -> None:
        def find(memory: str) -> ToPreview:
            return ToPreview(memory=self.desk.show(memory).id)

        self.ask(Prompt("Erase a memory", _FIRST_A_PREVIEW, find, placeholder="Memory id"), self.follow)


def _request(request: OpenRequest) -> Entry:
    row = rows.row(caution("request"), line(request.subject), dim(f"due {when(request.due)}"))
    link = ToPreview(subject=request.subject) if request.subject else None
    return Entry(request.id, row, partial(request_card, request), link)


def _receipt(receipt: Receipt) -> Entry:
    row = rows.row(
        dim("receipt"),
        ident(receipt.id),
        receipt_status(receipt),
        receipt.target["kind"],
        dim(when(receipt.completed_at)),
    )
    return Entry(receipt.id, row, partial(render.receipt, receipt), ToReceipt(receipt))
