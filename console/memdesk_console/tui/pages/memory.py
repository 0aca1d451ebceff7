"""One memory: its history, and what it went on to touch."""

from collections.abc import Iterator
from functools import partial

from memdesk import Desk, Impact, Memory, MemoryHistory
from memdesk_console import render
from memdesk_console.render.memories import decision_label, version_card
from memdesk_console.render.provenance import affected_card
from memdesk_console.render.words import dim, line
from memdesk_console.tui import rows
from memdesk_console.tui.links import ToMemory, ToRun, ToWhy
from memdesk_console.tui.pages.list_page import Listing
from memdesk_console.tui.pages.review_page import ReviewPage, memory_entry
from memdesk_console.tui.widgets.entries import Entry
from memdesk_store.ids import version_id
from memdesk_store.text.display import counted
from memdesk_store.views import Version


class MemoryPage(ReviewPage):
    SECTION = "Memories"

    def __init__(self, desk: Desk, link: ToMemory) -> None:
        super().__init__(desk)
        self._memory_id = link.id
        self._linked_version = link.version

    def fetch(self, limit: int, after: str | None) -> Listing:
        history = self.desk.show(self._memory_id)
        entries = [_overview(history), *self._versions(history), *_impact(self.desk.impact(self._memory_id))]
        return Listing(f"Memory {history.id}", entries)

    def show(self, listing: Listing, *, more: bool = False) -> None:
        super().show(listing, more=more)
        linked, self._linked_version = self._linked_version, None
        if linked and self.memory and linked != self.memory.version:
            self.entries.select(version_id(self._memory_id, linked))

    @property
    def earlier_version(self) -> Version | None:
        entry, history = self.entries.selected, self.memory
        if entry is None or not isinstance(history, MemoryHistory):
            return None
        return next((v for v in history.versions if v.ref == entry.key and v.ref != history.ref), None)

    def _versions(self, history: MemoryHistory) -> Iterator[Entry]:
        for version in reversed(history.versions):
            row = rows.row(
                dim(f"version {version.version}"), decision_label(version.decision), rows.gist(version.text)
            )
            if version.version == history.pending_version:
                waiting = self.desk.show(version.ref)
                yield Entry(version.ref, row, partial(render.memory_card, waiting), _writer(version), waiting)
            else:
                card = partial(version_card, version, live=version.version == history.live_version)
                yield Entry(version.ref, row, card, _writer(version), history)


def _overview(history: MemoryHistory) -> Entry:
    origin = line(f"written in run {history.run or history.run_id}") if history.run_id else None
    row = rows.row(dim("history"), render.state_label(history.state), origin)
    return Entry("history", row, partial(render.memory_history, history), _writer(history), history)


def _impact(impact: Impact) -> Iterator[Entry]:
    derived = counted(len(impact.derived), "derived memory", "derived memories")
    summary = f"{counted(len(impact.outputs), 'output')}, {derived}"
    yield Entry("impact", rows.row(dim("impact"), summary), partial(render.impact, impact))
    for memory in impact.derived:
        yield memory_entry(memory, rows.row(dim("  derived"), rows.gist(memory.text)))
    for output in impact.outputs:
        row = rows.row(dim("  output"), line(output.run or output.run_id, 24), rows.gist(output.text))
        yield Entry(output.id, row, partial(affected_card, output), ToWhy(output.id))


def _writer(version: Memory | Version) -> ToRun | None:
    return ToRun(version.run_id) if version.run_id else None
