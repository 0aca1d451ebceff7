"""Rewriting a text, in place or in $EDITOR."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from textual import work
from textual.app import ComposeResult, SuspendNotSupported
from textual.widgets import Label, TextArea

from memdesk import ConflictError, Desk, InputError, MemdeskError, Memory
from memdesk_console.render.layout import lines, quoted
from memdesk_console.render.memories import revived
from memdesk_console.render.words import ident, joined, state_label
from memdesk_console.tui.dialogs import external
from memdesk_console.tui.dialogs.dialog import CANCEL, Dialog, explain
from memdesk_console.tui.model import Done, Outcome
from memdesk_console.tui.widgets.bars import Hint
from memdesk_console.tui.widgets.detail import Detail
from memdesk_store.core import labels
from memdesk_store.core.display import from_editor, visible
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import Part
from memdesk_store.memory import parts


class Editor(Dialog):
    BINDINGS = [("ctrl+s", "save"), ("ctrl+o", "external")]  # noqa: RUF012

    def __init__(
        self,
        title: str,
        text: str,
        save: Callable[[str], Outcome],
        hints: Sequence[Hint],
        *,
        suffix: str = ".txt",
        outside: bool = False,
    ) -> None:
        super().__init__(title, [*hints, Hint("ctrl+o", "^o", "$EDITOR"), CANCEL])
        self._original, self._save, self._suffix, self._outside = text, save, suffix, outside
        self._draft = TextArea(visible(text), compact=True, highlight_cursor_line=False)
        self._others: dict[Part, TextArea] = {}  # edited with the text
        self._may_discard = self._typed()

    def compose_body(self) -> ComposeResult:
        yield self._draft

    def on_mount(self) -> None:
        self._draft.move_cursor(self._draft.get_cursor_line_end_location())
        if self._outside:
            self.call_after_refresh(self.action_external)

    @property
    def text(self) -> str:
        return from_editor(self._draft.text, self._original)

    def store_changed(self, *, page_is_gone: bool) -> None:
        """Stay open even if the page is gone, so that the draft is not lost."""

    def action_save(self) -> None:
        self.attempt(partial(self._save, self.text))

    def action_external(self) -> None:
        problem = None
        try:
            with self.app.suspend():  # which does not resume after an exception
                try:
                    self._draft.text = visible(external.edited(self._draft.text, self._suffix))
                except InputError as error:
                    problem = explain(error)
        except SuspendNotSupported:
            problem = "This terminal cannot hand over to another editor."
        self.say(problem or "This is the edited text. It is not saved yet.", problem=bool(problem))

    def action_cancel(self) -> None:
        if self._typed() == self._may_discard:
            super().action_cancel()
        else:
            self._may_discard = self._typed()
            self.say("Your changes are not saved. Press Escape again to discard them.")

    def _typed(self) -> list[str]:
        return [area.text for area in (self._draft, *self._others.values())]


class CorrectionEditor(Editor):
    """`correct` gets the text and the reason, which is "" if it was left blank."""

    def __init__(self, title: str, text: str, correct: Callable[[str, str], Outcome]) -> None:
        hints = [Hint("ctrl+s", "^s", "Save, live at once"), Hint("tab", "tab", "Next field")]
        self._reason = TextArea(compact=True, highlight_cursor_line=False, classes="-part")
        super().__init__(title, text, lambda new: correct(new, self._reason.text.strip()), hints)

    def compose_body(self) -> ComposeResult:
        yield self._draft
        yield Label("Reason (optional)")
        yield self._reason

    def _typed(self) -> list[str]:
        return [self._draft.text, self._reason.text]


class MemoryEditor(Editor):
    # Not Ctrl+A, which people press to reach the start of a line.
    BINDINGS = [("ctrl+g", "approve"), ("ctrl+r", "correct")]  # noqa: RUF012

    def __init__(self, desk: Desk, memory: Memory, *, outside: bool = False) -> None:
        if memory.state == "active":
            hints = [
                Hint("ctrl+s", "^s", "Save, live at once"),
                Hint("ctrl+r", "^r", "And re-review derived"),
            ]
        else:
            hints = [Hint("ctrl+g", "^g", "Save and approve"), Hint("ctrl+s", "^s", "Save for review")]
        self._parts = parts.editable(memory)
        hints += [Hint("tab", "tab", "Next field")] * bool(self._parts)
        super().__init__(f"Edit {memory.ref}", memory.text or "", self._edit, hints, outside=outside)
        self._desk, self._base, self._opened_on = desk, memory, memory.ref
        self._theirs = Detail()
        for name, value in self._parts.items():
            self._others[name] = TextArea(
                visible(value), compact=True, highlight_cursor_line=False, classes="-part"
            )
        self._may_discard = self._typed()

    def compose_body(self) -> ComposeResult:
        yield self._draft
        for name, area in self._others.items():
            yield Label(labels.PART[name].capitalize())
            yield area
        yield self._theirs

    def action_approve(self) -> None:
        self.attempt(partial(self._edit, self.text, approve=True))

    def action_correct(self) -> None:
        if self._base.state == "active":
            self.attempt(partial(self._edit, self.text, chain=True))

    def store_changed(self, *, page_is_gone: bool) -> None:
        self._close_if_erased()

    @work(exclusive=True, group="erased")
    async def _close_if_erased(self) -> None:
        for ref in {self._opened_on, self._base.ref}:
            with suppress(MemdeskError):
                if (await asyncio.to_thread(self._desk.show, ref)).text is None and self.is_current:
                    self.dismiss(f"{ref} has been erased, and your draft with it.")
                    return

    async def refused(self, error: Exception) -> None:
        await super().refused(error)
        if isinstance(error, ConflictError):
            with suppress(MemdeskError):  # the conflict is on screen, and is the more useful message
                self._rebase(await asyncio.to_thread(self._newest))

    def _edit(self, text: str, *, approve: bool = False, chain: bool = False) -> Done:
        typed = {name: from_editor(self._others[name].text, was) for name, was in self._parts.items()}
        changed = {name: value for name, value in typed.items() if value != self._parts[name]}
        new = self._desk.edit(
            self._base.ref,
            text,
            description=changed.get("description"),
            hint=changed.get("index"),
            approve=approve,
            chain=chain,
            state=self._base.state,
        )
        return Done(f"Saved {new.ref}, which is {new.state}{revived(self._base, new)}", new.ref)

    def _newest(self) -> Memory:
        memory = self._desk.show(self._base.id)
        return self._desk.show(version_id(memory.id, memory.pending_version or memory.version))

    def _rebase(self, newest: Memory) -> None:
        """Show the other version. Once it has been seen, saving again may replace it."""
        self._base = newest
        heading = joined(ident(newest.ref), state_label(newest.state))
        self._theirs.show(newest.ref, lines(heading, quoted(newest.text)))
        self._theirs.display = True
        self.say(f"Not saved: the memory has changed. Save again to replace version {newest.version}, above.")
