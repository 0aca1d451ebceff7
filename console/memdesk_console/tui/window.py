"""A window onto a list of any length. Only the rows around the cursor are ever read or held."""

from dataclasses import dataclass, replace

from memdesk_console.tui.model import Listing, Page
from memdesk_console.tui.query import WINDOW, Cursor, parse

_MARGIN = WINDOW // 5
_MOST_WINDOWS_AHEAD = 20  # windows


@dataclass(frozen=True, eq=False)
class Window:
    page: Page
    typed: str = ""  # the filter
    starts: tuple[tuple[Cursor, int], ...] = ()  # of each window so far: its cursor, and the rows before it
    came_from: "Window | None" = None
    left_at: tuple[str | None, int] = (None, 0)  # the key and index of the row whose link was followed

    @property
    def trail(self) -> list[Page]:
        return [*(self.came_from.trail if self.came_from else ()), self.page]

    @property
    def offset(self) -> int:
        return self.starts[-1][1] if self.starts else 0

    def read(self) -> Listing:
        query = parse(self.typed, self.page.FILTERS)
        query = replace(query, after=self.starts[-1][0] if self.starts else None)
        listing = self.page.search(query) if query.words else self.page.fetch(query)
        return replace(listing, empty="Nothing matches. Escape clears the filter.") if self.typed else listing

    def around(self, listing: Listing, index: int) -> "Window":
        """This window or, if the row is near its edge, one that has the row further in."""
        if listing.more and index >= len(listing.entries) - _MARGIN:
            return self._past(listing, index - 2 * _MARGIN)
        return replace(self, starts=self.starts[:-1]) if self.starts and index < _MARGIN else self

    def holding(self, keys: set[str]) -> "tuple[Window, Listing]":
        """Read on until one of these rows appears, since new ones may have pushed them down."""
        window, listing = first = self, self.read()
        if self.starts and not listing.entries:
            return replace(self, starts=self.starts[:-1]).holding(keys)
        for _ in range(_MOST_WINDOWS_AHEAD):
            if any(entry.key in keys for entry in listing.entries):
                return window, listing
            if not (keys and listing.more):
                break
            window = window._past(listing, len(listing.entries) - 2 * _MARGIN)
            listing = window.read()
        return first

    def _past(self, listing: Listing, rows: int) -> "Window":
        for count in range(rows, 0, -1):
            if (cursor := listing.entries[count - 1].cursor) is not None:
                return replace(self, starts=(*self.starts, (cursor, self.offset + count)))
        return self
