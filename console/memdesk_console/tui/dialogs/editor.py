"""Rewriting a memory."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import TextArea

from memdesk import ConflictError, Desk, MemdeskError, Memory
from memdesk_console.render.layout import lines, quoted
from memdesk_console.render.words import ident, joined, state_label
from memdesk_console.tui.dialogs.dialog import Dialog
from memdesk_console.tui.keys import key
from memdesk_console.tui.widgets.detail import DetailPane
from memdesk_store.ids import version_id
from memdesk_store.text.display import from_editor, visible


class Editor(Dialog[Memory]):
    AUTO_FOCUS = "TextArea"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+s", "save", "Save", "Save as a new version", id="editor.save"),
        # Not Ctrl+A, which people press to reach the start of a line.
        key("ctrl+g", "approve", "Save and approve", "Save, and let it go live", id="editor.approve"),
    ]

    def __init__(self, desk: Desk, memory: Memory) -> None:
        live = ": it is active, so a saved edit is live at once" if memory.state == "active" else ""
        super().__init__(f"Edit {memory.id}{live}")
        self._desk = desk
        self._base = memory
        self._original = memory.text or ""
        self._draft = TextArea(visible(self._original), compact=True, highlight_cursor_line=False)
        self._theirs = DetailPane()
        self._may_discard = self._draft.text

    def compose_body(self) -> ComposeResult:
        yield self._draft
        yield self._theirs

    def on_mount(self) -> None:
        self._draft.move_cursor(self._draft.get_cursor_line_end_location())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "approve" or self._base.state != "active"

    def action_save(self) -> None:
        self._save(approve=False)

    def action_approve(self) -> None:
        self._save(approve=True)

    def action_cancel(self) -> None:
        if self._draft.text == self._may_discard:
            super().action_cancel()
        else:
            self._may_discard = self._draft.text
            self.say("Your changes are not saved. Press Escape again to discard them.")

    async def refused(self, error: MemdeskError) -> None:
        await super().refused(error)
        if isinstance(error, ConflictError):
            with suppress(MemdeskError):  # the conflict is on screen, and is the more useful message
                self._rebase(await asyncio.to_thread(self._newest))

    def _save(self, *, approve: bool) -> None:
        text = from_editor(self._draft.text, self._original)
        self.attempt(partial(self._desk.edit, self._base.ref, text, approve=approve, state=self._base.state))

    def _newest(self) -> Memory:
        memory = self._desk.show(self._base.id)
        return self._desk.show(version_id(memory.id, memory.pending_version or memory.version))

    def _rebase(self, newest: Memory) -> None:
        """Show the other version. Once it has been seen, saving again may replace it."""
        self._base = newest
        self._theirs.show(lines(joined(ident(newest.ref), state_label(newest.state)), quoted(newest.text)))
        self._theirs.display = True
        self.say(f"Not saved: the memory has changed. Save again to replace version {newest.version}, above.")
        self.refresh_bindings()
