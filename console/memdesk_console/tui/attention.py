"""What the person has had a chance to read, so that a key decides nothing else.

Keys wait in a queue while the screen changes. Each is therefore judged by the time at which it was typed.
"""

from collections.abc import Iterable

from textual.message import Message

from memdesk_console.tui.model import Entry

ROW_CHANGED = "The selected row has changed elsewhere. Read this one before you decide."
TOO_EARLY = "The key came before this card could be read."


class Attention:
    def __init__(self) -> None:
        self.is_displaced = False  # someone else's change has moved the cursor to a different row
        self._listed_at: dict[str, float] = {}  # by a row's key: since when it has been in sight
        self._card: str | None = None
        self._card_at = 0.0
        self._refused_at = 0.0

    def note(self, in_sight: Iterable[Entry], selected: Entry | None) -> None:
        """Record what the screen shows from now on."""
        moment, card = now(), selected.key if selected else None
        self._listed_at = {entry.key: self._listed_at.get(entry.key, moment) for entry in in_sight}
        if card != self._card:
            self._card, self._card_at = card, moment

    def doubt(self, entry: Entry | None, typed_at: float, *, approves: bool) -> str | None:
        """Return why a key should not decide on the selected row, if there is a reason.

        A key that was typed ahead may approve only a row that says all there is to read.
        """
        if self.is_displaced:
            return ROW_CHANGED
        if entry is None or (entry.key == self._card and typed_at >= self._card_at):
            return None
        was_listed = self._listed_at.get(entry.key, now()) <= typed_at
        return None if was_listed and (entry.is_whole or not approves) else TOO_EARLY

    def refuse(self) -> None:
        self._refused_at = now()

    def followed_a_refusal(self, typed_at: float) -> bool:
        """Whether a key was typed in the belief that an earlier one, which was refused, had worked."""
        return typed_at < self._refused_at


def now() -> float:
    """The time by the clock that stamps keys."""
    return Message().time
