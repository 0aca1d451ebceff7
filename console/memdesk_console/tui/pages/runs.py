"""All runs."""

import asyncio
from functools import partial

from rich.text import Text
from textual import work

from memdesk import MemdeskError
from memdesk_console import render
from memdesk_console.render.runs import run_card
from memdesk_console.tui import rows
from memdesk_console.tui.links import ToRun
from memdesk_console.tui.pages.list_page import Listing, ListPage, next_page
from memdesk_console.tui.widgets.entries import Entry

_NO_RUNS = Text("No run is on record. Runs come from agents that use the SDK, and from imported transcripts.")


class RunsPage(ListPage):
    SECTION = "Runs"

    def fetch(self, limit: int, after: str | None) -> Listing:
        runs = self.desk.runs(limit=limit, after=after)
        entries = [Entry(run.id, rows.run(run), partial(run_card, run), ToRun(run.id)) for run in runs]
        return Listing("Runs, newest first", entries, next_page(runs, limit), _NO_RUNS)

    def selection_changed(self) -> None:
        super().selection_changed()
        if entry := self.entries.selected:
            self._add_timeline(entry.key)

    @work(exclusive=True, group="timeline")
    async def _add_timeline(self, run_id: str) -> None:
        try:
            trace = await asyncio.to_thread(lambda: self.desk.runs(run_id))
        except MemdeskError as error:
            self.report(error)
        else:
            self.detail.show(render.run_trace(trace))
