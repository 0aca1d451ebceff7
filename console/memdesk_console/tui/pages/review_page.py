"""The keys that act on a memory, for every page that lists memories."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from memdesk import MemdeskError, Memory
from memdesk_console.render import memory_card
from memdesk_console.render.layout import paragraphs, quoted
from memdesk_console.tui.dialogs.editor import Editor
from memdesk_console.tui.dialogs.prompt import Prompt
from memdesk_console.tui.keys import key
from memdesk_console.tui.links import ToMemory, ToPreview
from memdesk_console.tui.pages.list_page import ListPage
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.views import Version
from memdesk_store.vocabulary import NOTE_LAYERS

# Only which keys the footer offers. Whether a change is allowed is for the store to say.
_OFFERED: dict[str, Callable[[Memory], bool]] = {
    "approve": lambda memory: memory.state == "pending",
    "reject": lambda memory: memory.state == "pending",
    "edit": lambda memory: memory.state != "erased",
    "roll_back": lambda memory: memory.version > 1 and memory.state not in ("pending", "erased"),
    "expire": lambda memory: memory.state in ("pending", "active", "expired"),
    "promote": lambda memory: memory.layer in NOTE_LAYERS and memory.state == "active",
    "erase": lambda memory: memory.state != "erased",
}


def memory_entry(memory: Memory, row: Text) -> Entry:
    return Entry(memory.ref, row, partial(memory_card, memory), ToMemory(memory.id, memory.version), memory)


class ReviewPage(ListPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "approve", "Approve", "Approve this version, so that agents recall it", id="memory.approve"),
        key("r", "reject", "Reject", "Reject this version, with an optional reason", id="memory.reject"),
        key("e", "edit", "Edit", "Write a new version", id="memory.edit"),
        key("b", "roll_back", "Roll back", "Make an earlier text live again", id="memory.roll_back"),
        key("t", "expire", "Expire", "Stop recalling it, now or at a time", id="memory.expire"),
        key("p", "promote", "Promote", "Propose this note as a long-term memory", id="memory.promote"),
        key("x", "erase", "Erase", "Preview erasing this memory for good", id="memory.erase"),
    ]

    @property
    def memory(self) -> Memory | None:
        entry = self.entries.selected
        return entry.memory if entry else None

    @property
    def earlier_version(self) -> Version | None:
        """The version that a rollback goes to, on a page where one can be selected."""
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in _OFFERED:
            return self.memory is not None and _OFFERED[action](self.memory)
        return super().check_action(action, parameters)

    def changed(self, outcome: str) -> None:
        self.say(outcome)
        self.reload()

    def approval_ended(self, memory: Memory, *, approved: bool) -> None:
        self.changed(f"Approved {memory.ref}" if approved else f"Could not approve {memory.ref}")

    def action_approve(self) -> None:
        if self.memory:
            # The app's worker, so that a refusal is still reported after the page has been left.
            self.app.run_worker(self._approve(self.memory))

    def action_reject(self) -> None:
        if memory := self.memory:
            self._confirm(
                f"Reject {memory.ref}",
                memory,
                "Agents will not recall this version.",
                lambda reason: self.desk.reject(memory.ref, reason=reason),
                lambda rejected: f"Rejected {rejected.ref}",
            )

    def action_edit(self) -> None:
        if self.memory:
            self.ask(
                Editor(self.desk, self.memory), lambda new: self.changed(f"Saved {new.ref}: {new.state}")
            )

    def action_roll_back(self) -> None:
        if memory := self.memory:
            earlier = self.earlier_version
            to = earlier.version if earlier else None
            self._confirm(
                f"Roll back {memory.ref}",
                earlier or memory,
                "This text becomes live again." if earlier else "The approved text before this becomes live.",
                lambda reason: self.desk.rollback(memory.ref, to=to, reason=reason),
                lambda restored: f"Rolled back, as {restored.ref}",
            )

    def action_expire(self) -> None:
        if memory := self.memory:
            self._confirm(
                f"Expire {memory.ref}",
                memory,
                "When should agents stop recalling it?",
                lambda moment: self.desk.expire(memory.ref, at=moment),
                lambda new: f"Expired {new.id}" if new.state == "expired" else f"Set the expiry of {new.id}",
                placeholder="Empty for now, or a time such as 30d or 2031-01-31",
            )

    def action_promote(self) -> None:
        if memory := self.memory:
            self._confirm(
                f"Promote {memory.ref}",
                memory,
                "A long-term copy will wait in the inbox.",
                lambda reason: self.desk.promote(memory.ref, reason=reason),
                lambda copy: f"{copy.ref} waits in the inbox",
            )

    def action_erase(self) -> None:
        if self.memory:
            self.follow(ToPreview(memory=self.memory.id))

    async def _approve(self, memory: Memory) -> None:
        approved = True
        try:
            await asyncio.to_thread(self.desk.approve, memory.ref)
        except MemdeskError as error:
            self.report(error)
            approved = False
        if self.is_attached:
            self.approval_ended(memory, approved=approved)

    def _confirm(
        self,
        title: str,
        shown: Memory | Version,
        consequence: str,
        change: Callable[[str | None], Memory],
        outcome: Callable[[Memory], str],
        placeholder: str = "Reason (optional)",
    ) -> None:
        question = paragraphs(quoted(shown.text, brief=True), Text(consequence))
        prompt = Prompt(title, question, lambda answer: change(answer or None), placeholder=placeholder)
        self.ask(prompt, lambda memory: self.changed(outcome(memory)))
