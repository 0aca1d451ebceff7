"""What an erasure would do: decide the mentions, then confirm."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from memdesk import Desk, InputError, MemdeskError, Preview, Receipt
from memdesk_console import render
from memdesk_console.render.erasure import mention_card, preview_summary, verdict
from memdesk_console.render.layout import paragraphs, quoted
from memdesk_console.render.words import dim, line
from memdesk_console.tui import rows
from memdesk_console.tui.dialogs.prompt import Prompt
from memdesk_console.tui.keys import key
from memdesk_console.tui.links import Erased, ToPreview
from memdesk_console.tui.pages.list_page import Listing, ListPage
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.erasure.views import Mention
from memdesk_store.text.display import counted, one_line


@dataclass(frozen=True, kw_only=True)
class _Plan(Listing):
    """A preview with the decisions that it was made for. Its `confirm` holds for those alone."""

    preview: Preview
    decisions: dict[str, str]


class PreviewPage(ListPage):
    SECTION = "Erasure"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("x", "confirm", "Erase…", "Carry out the erasure, after a confirmation", id="preview.confirm"),
        key("e", "take", "Erase this too", "Erase the whole record with this mention", id="mention.erase"),
        key("r", "redact", "Redact", "Take only the matching words out of it", id="mention.redact"),
        key("p", "keep", "Keep", "Keep it, with a reason for the receipt", id="mention.keep"),
        key("u", "undecide", "Undo", "Leave this mention undecided", id="mention.undo"),
    ]

    def __init__(self, desk: Desk, target: ToPreview) -> None:
        super().__init__(desk)
        self._subject, self._memory = target.subject, target.memory
        self._decisions: dict[str, str] = {}
        self._plan: _Plan | None = None

    def fetch(self, limit: int, after: str | None) -> Listing:
        decisions = self._decisions
        preview = self.desk.erase(
            subject=self._subject, memory=self._memory, decisions=decisions, dry_run=True
        )
        entries = [_overview(preview), *map(_mention, preview.mentions)]
        return _Plan("Preview: nothing has been erased yet", entries, preview=preview, decisions=decisions)

    def show(self, listing: Listing, *, more: bool = False) -> None:
        self._plan = listing if isinstance(listing, _Plan) else None
        super().show(listing, more=more)

    def load_failed(self, error: MemdeskError) -> None:
        if self._plan and self._plan.decisions != self._decisions:  # it was the new decision that was refused
            self._decisions = self._plan.decisions
            self.report(error)
        else:
            super().load_failed(error)

    @property
    def mention(self) -> Mention | None:
        entry = self.entries.selected
        mentions = self._plan.preview.mentions if self._plan else []
        return next((mention for mention in mentions if entry and mention.id == entry.key), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        mention = self.mention
        offered = {
            "confirm": self._plan is not None,
            "take": mention is not None,
            "redact": mention is not None and mention.redactable,
            "keep": mention is not None,
            "undecide": mention is not None and mention.id in self._decisions,
        }
        return offered.get(action, super().check_action(action, parameters))

    def action_take(self) -> None:
        self._decide(self.mention, "erase")

    def action_redact(self) -> None:
        self._decide(self.mention, "redact")

    def action_undecide(self) -> None:
        self._decide(self.mention, None)

    def action_keep(self) -> None:
        if mention := self.mention:
            question = paragraphs(quoted(mention.excerpt, brief=True), Text("The receipt will say why."))
            prompt = Prompt(f"Keep {mention.id}", question, _keep_because, placeholder="Reason")
            self.ask(prompt, partial(self._decide, mention))

    def action_confirm(self) -> None:
        if self._plan is None or self._plan.decisions != self._decisions:
            self.say("Wait for the preview to show your last decision")
            return
        name = one_line(self._plan.preview.target.id)
        request = Text.assemble("This cannot be undone. Type ", (name, "bold"), " to erase.")
        question = paragraphs(preview_summary(self._plan.preview), request)
        erase = partial(self._erase, self._plan)
        prompt = Prompt("Erase for good", question, erase, placeholder="Type the id", classes="-danger")
        self.ask(prompt, lambda receipt: self.post_message(Erased(receipt)))

    def _decide(self, mention: Mention | None, decision: str | None) -> None:
        if mention:
            decided = {**self._decisions, mention.id: decision}
            self._decisions = {record: choice for record, choice in decided.items() if choice}
            self.load()

    def _erase(self, plan: _Plan, typed: str) -> Receipt:
        name = plan.preview.target.id
        if typed not in (name, one_line(name)):
            raise InputError("That is not the id, so nothing was erased.")
        return self.desk.erase(
            subject=self._subject, memory=self._memory, decisions=plan.decisions, confirm=plan.preview.confirm
        )


def _keep_because(reason: str) -> str:
    if not reason:
        raise InputError("Give a reason for keeping it.")
    return f"keep: {reason}"


def _overview(preview: Preview) -> Entry:
    memories = counted(len(preview.memories) + len(preview.derived), "memory", "memories")
    summary = dim(f"{memories}, {counted(len(preview.mentions), 'mention')}")
    row = rows.row(dim(preview.target.kind), line(preview.target.id), summary)
    return Entry("preview", row, partial(render.preview, preview))


def _mention(mention: Mention) -> Entry:
    row = rows.row(dim("mention"), verdict(mention), rows.gist(mention.excerpt))
    return Entry(mention.id, row, partial(mention_card, mention))
