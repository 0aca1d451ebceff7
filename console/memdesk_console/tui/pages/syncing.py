"""What a sync would write, file by file, and then what it wrote."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath

from rich.text import Text

from memdesk._syncing import console_sync
from memdesk_console.render.layout import lines, paragraphs
from memdesk_console.render.syncing import unified, write_back
from memdesk_console.render.words import line, plain
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import row
from memdesk_console.tui.query import Query
from memdesk_store.connectors.sync.plan import Options
from memdesk_store.connectors.sync.reports import SyncReport, summary
from memdesk_store.core import labels
from memdesk_store.core.display import counted

_KEYS = {"merged": "m", "relinked": "l"}


@dataclass(frozen=True)
class Shown:
    """The dry run that is on the screen. Its plans are what a sync may write."""

    page: "SyncPage"
    options: Options
    reports: list[SyncReport]

    def offers(self, cause: str) -> bool:
        return any(one.cause == cause for each in self.reports for one in (*each.offered, *each.written))


@dataclass(eq=False)
class SyncPage(Page):
    """`within` is a folder, for only its source."""

    NAME = "Sync"
    LIVE = False  # the diff must not change under the key that accepts it

    within: str | None = None
    options: Options = field(default_factory=Options)

    def fetch(self, query: Query) -> Listing:
        options = self.options
        reports = console_sync(self.desk, options, self.within)
        entries = [entry for report in reports for entry in _entries(report)]
        files = sum(len(report.diffs) for report in reports)
        empty = (
            "The files have every decision." if reports else "Nothing that can be synced has been imported."
        )
        title = f"Sync would change {counted(files, 'file')}" if files else "Sync"
        return Listing(title, entries, empty=empty, record=Shown(self, options, reports) if reports else None)

    def write(self, shown: Shown) -> str:
        plans = [report.plan for report in shown.reports if report.plan]
        return summary(console_sync(self.desk, shown.options, self.within, plans))


def _entries(report: SyncReport) -> Iterator[Entry]:
    stuck = [write_back(one, dry_run=True) for one in report.written if one.problem]
    for number, problem in enumerate(filter(None, (report.problem, *stuck))):
        yield Entry(f"{report.path}!{number}", row("problem", line(problem)), partial(plain, problem))
    for number, remark in enumerate(report.remarks):
        yield Entry(f"{report.path}?{number}", row("note", line(remark)), partial(plain, remark))
    for cause, key in _KEYS.items():
        if offered := [line(write_back(one, dry_run=True)) for one in report.offered if one.cause == cause]:
            words = f"{labels.SYNC_OFFER[cause]}: {len(offered):,}"
            card = partial(paragraphs, Text(f"{words}. Press {key} to see it in the diff."), lines(*offered))
            yield Entry(f"{report.path}!{cause}", row("offer", words), card)
    for path, diff in report.diffs.items():
        verb = "remove" if diff.split("\n")[1] == "+++ /dev/null" else "change"
        folder = PurePath(path).parent.name
        yield Entry(
            path, row(verb, line(PurePath(path).name)), partial(unified, diff), aside=folder, name=path
        )
