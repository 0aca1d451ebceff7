"""What a page hands to the screen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from rich.console import RenderableType
from rich.text import Text

from memdesk import Desk
from memdesk_console.following import Progress
from memdesk_console.tui.query import Cursor, Query

MOST_SEARCHED = 5_000
_SEARCHED_AT_ONCE = 500


@dataclass(frozen=True)
class Link:
    """The page that Enter opens. It is named by kind, since importing its class would be circular."""

    to: Literal["memory", "run", "why", "subject"]
    id: str


@dataclass(frozen=True)
class Entry:
    """A row. `record` decides which keys apply to it."""

    key: str
    row: Text
    detail: Callable[[], RenderableType]
    record: object = None
    link: "Link | Page | None" = None
    aside: str = ""  # on the right, where there is room
    when: str = ""  # at the right edge
    cursor: Cursor = None  # for reading the rows after this one
    versions: Sequence[str] = ()  # the versions that are marked when the row is
    name: str | None = None  # what to copy, if not the id in its key
    folds: bool = False
    proposal: str | None = None  # the id of the memory on its card, which colleagues see is taken
    is_whole: bool = False  # the row shows all that there is to read before approving
    expand: "Callable[[], Entry] | None" = None  # reads the full record, once the row is selected

    @property
    def id(self) -> str:
        """A record that a page shows more than once has keys such as `STEP/ID`."""
        return self.name or self.key.rpartition("/")[2]


@dataclass(frozen=True)
class Listing:
    title: str
    entries: list[Entry]
    more: bool = False
    empty: RenderableType = ""
    start: str | None = None  # the key of the row to open on, if not the first
    record: object = None  # what the whole page is about; its keys apply on every row


@dataclass(frozen=True)
class Done:
    """The result of a change: a message for the status line, and the key of a row to select."""

    message: str
    select: str | None = None
    then: Callable[[], str] | None = None  # a slow call to make next, while the keys go on working


@dataclass(eq=False)
class Page:
    """A source of rows. It holds only what it needs to ask the store, since stored text may be erased."""

    NAME: ClassVar[str]
    FILTERS: ClassVar[Mapping[str, Sequence[str]]] = {}  # each with the values that Tab completes
    LIVE: ClassVar[bool] = True  # read again whenever the store changes
    IS_QUEUE: ClassVar[bool] = False  # a decision takes the row off it
    ENDS_TRAIL: ClassVar[bool] = False  # Back skips the pages that led here, which may show erased records

    desk: Desk = field(repr=False)
    progress: Progress | None = field(default=None, init=False)  # of a long call that the page is making

    def fetch(self, query: Query) -> Listing:
        """Read rows from the store. This runs in a thread."""
        raise NotImplementedError

    def search(self, query: Query) -> Listing:
        """The rows that show every word, for the lists that the store cannot search."""
        found: list[Entry] = []
        after, seen, words = query.after, 0, query.words.casefold().split()
        while True:
            listing = self.fetch(replace(query, after=after, limit=_SEARCHED_AT_ONCE))
            found += [entry for entry in listing.entries if _shows(entry, words)]
            seen += len(listing.entries)
            if not (listing.more and listing.entries) or len(found) >= query.limit:
                return replace(listing, entries=found)
            if seen >= MOST_SEARCHED:
                return replace(listing, title=f"Matches in {seen:,} rows only", entries=found, more=False)
            after = listing.entries[-1].cursor


Outcome = str | Done | Page
"""A change ends in a message, or on another page."""


def _shows(entry: Entry, words: list[str]) -> bool:
    shown = f"{entry.key} {entry.row} {entry.aside}".casefold()
    return all(word in shown for word in words)
