"""The versions that wait for review."""

from dataclasses import replace

from rich.text import Text

from memdesk import Desk, Memory
from memdesk_console.tui import rows
from memdesk_console.tui.pages.list_page import Listing, next_page
from memdesk_console.tui.pages.review_page import ReviewPage, memory_entry
from memdesk_console.tui.pages.welcome import WELCOME

_ALL_DECIDED = Text("Nothing waits for review. Press 2 for all memories.")


class InboxPage(ReviewPage):
    """An approved row leaves at once, before the store has answered, and returns if the store refuses."""

    SECTION = "Inbox"

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._approved: set[str] = set()

    def fetch(self, limit: int, after: str | None) -> Listing:
        waiting = self.desk.inbox(limit=limit, after=after)
        return Listing(
            "Waiting for review, oldest first",
            [memory_entry(memory, rows.waiting(memory)) for memory in waiting],
            next_page(waiting, limit),
            _ALL_DECIDED if waiting or self.desk.list(limit=1) else WELCOME,
        )

    def show(self, listing: Listing, *, more: bool = False) -> None:
        # The rows may have been read just before an approval was committed.
        entries = [entry for entry in listing.entries if entry.key not in self._approved]
        super().show(replace(listing, entries=entries), more=more)

    def action_approve(self) -> None:
        if memory := self.memory:
            super().action_approve()
            self._approved.add(memory.ref)
            self.entries.discard(memory.ref)
            self.selection_changed()

    def approval_ended(self, memory: Memory, *, approved: bool) -> None:
        if approved:  # without a reload, which could swap the next card while it is being read
            self.say(f"Approved {memory.ref}")
            self.reload_status()
        else:
            self._approved.discard(memory.ref)
            super().approval_ended(memory, approved=False)
