"""Applying a draft of the policy, which a colleague may have changed meanwhile."""

import asyncio
from contextlib import suppress

from textual.widgets import Static

from memdesk import ConflictError, Desk, MemdeskError
from memdesk_console.tui.dialogs.form import REASON, Form
from memdesk_console.tui.pages.policy import PolicyShown, conflict
from memdesk_store.core import labels
from memdesk_store.core.display import counted


class ApplyPolicy(Form):
    DEFAULT_CSS = "ApplyPolicy #question { max-height: 50vh; }"  # so that the reason stays in sight

    def __init__(self, desk: Desk, draft: PolicyShown) -> None:
        super().__init__("Apply the policy", labels.LATER_WRITES, self._apply, REASON)
        self._desk, self._text, self._replaces = desk, draft.text, draft.based_on

    async def refused(self, error: Exception) -> None:
        """Show how the other policy differs. Once that has been seen, confirming again may replace it."""
        await super().refused(error)
        if isinstance(error, ConflictError):
            with suppress(MemdeskError):  # the conflict is on screen, and is the more useful message
                theirs = await asyncio.to_thread(self._desk.policy)
                self.query_one("#question", Static).update(conflict(theirs, self._text))
                self._replaces = theirs.version
                self.say("Not applied. Escape shows both texts in full. Enter replaces their policy.")

    def _apply(self, reason: str) -> str:
        applied = self._desk.apply_policy(self._text, reason=reason or None, replaces=self._replaces)
        return f"In force, with {counted(len(applied.rules), 'rule')}"
