"""The one screen: a list, the selected row in full, and the keys that apply."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Thread

from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Input, Label

from memdesk import Desk, MemdeskError, NotFoundError
from memdesk._syncing import unsynced
from memdesk_console.render.layout import lines
from memdesk_console.render.words import BAD
from memdesk_console.tui import actions, company, pages
from memdesk_console.tui.actions import BoundAction
from memdesk_console.tui.actions.bulk import Marked
from memdesk_console.tui.attention import ROW_CHANGED, Attention
from memdesk_console.tui.dialogs.dialog import Dialog, explain
from memdesk_console.tui.dialogs.form import StrayKeys
from memdesk_console.tui.key_router import KeyRouter
from memdesk_console.tui.model import Done, Entry, Link, Listing, Outcome, Page
from memdesk_console.tui.widgets.bars import Hints, StatusLine, TopBar
from memdesk_console.tui.widgets.detail import Detail
from memdesk_console.tui.widgets.filter_box import FilterBox
from memdesk_console.tui.widgets.rows import Rows
from memdesk_console.tui.window import Window
from memdesk_store.core.vocabulary import Access

POLL = 0.4  # seconds, as are the next two
_TYPING_PAUSE = 0.1
_PASSING = 0.02  # a row that is selected for less is not read in full
_STORE_WAS_SLOW = "Your decision is stored. What you typed while the store was busy with it was not used."


class Browser(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.rows: Rows = Rows()
        self.detail: Detail = Detail()
        self.filter: FilterBox = FilterBox()
        self._top, self._status, self._keys = TopBar(), StatusLine(), Hints(id="keys")
        self._trail = Label(id="trail")
        self.window = Window(pages.SECTIONS[0](desk))
        self.role: Access = "auditor"  # until the first read gives the real role
        self.has_model = False
        self._is_asking = False  # a slow call is under way
        self._listing = Listing("", [])
        self.ready = asyncio.Event()  # set once the rows shown belong to `window`
        self._wanted: str | None = None  # the key of the row to select once they have loaded
        self._leaving: set[str] = set()  # rows that are hidden while their decision is being stored
        self._attention = Attention()
        self.router: KeyRouter = KeyRouter(self, self._attention, self._status)
        self._company = company.Company(desk)
        self.entered_at = 0  # the size of the log when the page was opened
        self.is_expecting = False  # a change made here is not in the rows yet
        self._events: int | None = None
        self._changing = asyncio.Lock()
        self._progress = Label(id="progress")

    def compose(self) -> ComposeResult:
        yield self._top
        with Container(id="body"):
            yield self.rows
            yield self.detail
        with Horizontal(id="line"):
            yield self.filter
            yield self._status
            yield self._progress
            yield self._trail
        yield self._keys

    def on_mount(self) -> None:
        self._enter(self.window)
        self.set_interval(POLL, self._poll)
        self.set_interval(POLL, self._show_progress)
        self.set_interval(company.EVERY, self._meet_company)
        self.set_interval(60, self._keep_fresh)  # ages, snoozes and expiries move without an event

    def available_actions(self) -> list[BoundAction]:
        marked = Marked(list(self.rows.marked)) if self.rows.marked else None
        entry = self.rows.selected if self.ready.is_set() else None
        about = self._listing.record if self.ready.is_set() else None
        # While there are marks, a key decides on them or on nothing.
        records = (marked,) if marked else (entry and entry.record, about)
        return actions.available(self, *records, entry, self.page, self.window, self.rows)

    # What actions do

    @property
    def page(self) -> Page:
        return self.window.page

    def say(self, message: str, *, problem: bool = False) -> None:
        self._status.say(message, problem=problem)

    def open(self, target: Link | Page, typed: str = "", *, afresh: bool = False) -> None:
        entry = self.rows.selected
        left = replace(self.window, left_at=(entry.key if entry else None, self.rows.index))
        page = pages.linked(self.desk, target) if isinstance(target, Link) else target
        self._enter(Window(page, typed, came_from=None if afresh else left))

    def back(self) -> None:
        if window := self.window.came_from:
            self._enter(window, *window.left_at)

    def ask(self, dialog: Dialog) -> None:
        if self.router.doubt:
            dialog.warn(self.router.doubt)
        dialog.closed = partial(self._dialog_closed, dialog)
        self.router.opening = self.app.push_screen(dialog)

    def _dialog_closed(self, dialog: Dialog, outcome: Outcome | None) -> None:
        self._finished(outcome)
        if dialog.unused and outcome is not None:
            self.ask(StrayKeys(_STORE_WAS_SLOW, dialog.unused))

    def change(self, call: Callable[[], Outcome | Dialog], *, leaves: bool = False) -> None:
        """Run a change in a worker, after any earlier ones. It may return a question instead.

        With `leaves`, a queue hides the selected row at once, and shows it again if the change fails.
        """
        if self.router.doubt:
            self._attention.refuse()
            self.say(f"Nothing was done. {self.router.doubt}", problem=True)
            return
        leaving = self.rows.selected.key if leaves and self.page.IS_QUEUE and self.rows.selected else ""
        if leaving:
            self._leaving.add(leaving)
            self._present()
        self.is_expecting |= not leaving
        self._change(call, leaving)

    def leave(self) -> None:
        self._leave()

    @work
    async def _leave(self) -> None:
        """Quit once the changes in progress are stored. If one fails, stay open to show the error."""
        was_busy = self._changing.locked()
        async with self._changing:
            if not (was_busy and self._status.has_problem):
                if self._company.open_here:
                    self._company.open_here = None
                    await self._company.exchange()
                self.app.exit()

    def to_start(self) -> None:
        self.rows.move(-self.rows.index)
        if self.window.starts:
            self._enter(replace(self.window, starts=()), keep_marks=True)

    def end_filter(self) -> None:
        self.filter.value = ""
        self.filter.close()

    @work
    async def _change(self, call: Callable[[], Outcome | Dialog], leaving: str) -> None:
        async with self._changing:
            try:
                outcome: Outcome | Dialog | None = await asyncio.to_thread(call)
            except Exception as error:
                self.say(explain(error), problem=True)
                self._attention.refuse()
                outcome = None
            self._leaving.discard(leaving)
            if isinstance(outcome, Dialog):
                self.ask(outcome)
                outcome = None
            self._finished(outcome, shown=bool(leaving))

    def _meanwhile(self, call: Callable[[], str]) -> None:
        """One at a time, and in a thread that does not keep the console from closing."""

        def run() -> None:
            try:
                self.call_later(report, call(), problem=False)
            except Exception as error:
                self.call_later(report, explain(error), problem=True)

        def report(message: str, *, problem: bool) -> None:
            self._is_asking = False
            self.say(message, problem=problem)
            self.reload()

        if self._is_asking:
            self.say("The model is still at work on your last request.")
        else:
            self._is_asking = True
            Thread(target=run, name="asking", daemon=True).start()

    def _finished(self, outcome: Outcome | None, *, shown: bool = False) -> None:
        if isinstance(outcome, Page):
            if outcome.ENDS_TRAIL:
                self.window = Window(pages.SubjectsPage(self.desk))
            self.open(outcome)
            return
        if outcome is not None:
            done = outcome if isinstance(outcome, Done) else Done(outcome)
            self.say(done.message)
            self._wanted = done.select
            if done.then:
                self._meanwhile(done.then)
        if expected := outcome is not None and not shown:
            self._attention.is_displaced = False
            self.rows.marked.clear()
        self.reload(expected=expected)

    # Reading

    def _enter(
        self, window: Window, key: str | None = None, index: int = 0, *, keep_marks: bool = False
    ) -> None:
        self.window, self._wanted, self._attention.is_displaced = window, key, False
        self.ready.clear()
        if not keep_marks:
            self.rows.marked.clear()
        self.filter.reset(window.typed, window.page.FILTERS)
        self._top.show_section(window.trail[0])
        self._show_trail()
        self._load(index=index)

    def _show_trail(self) -> None:
        names = [page.NAME for page in self.window.trail]
        trail = " › ".join(["…"] * (len(names) > 3) + names[-3:]) if self.window.came_from else ""
        self._trail.update(trail + "  read-only" * (self.role == "auditor" and self._events is not None))

    def _show_progress(self) -> None:
        now, screen = self.page.progress, self.app.screen
        if now and isinstance(screen, Dialog):
            screen.show_progress(now)
        elif now or self._progress.display:
            self._progress.update(now.words if now else "")
            self._progress.display = now is not None

    def _keep_fresh(self) -> None:
        if self.page.LIVE:
            self.reload()

    def reload(self, *, expected: bool = False) -> None:
        self.is_expecting |= expected
        self._load()

    @work(exclusive=True, group="rows")
    async def _load(self, *, index: int = 0, after: float = 0) -> None:
        """Read the rows again. The cursor stays on its row or, if that has gone, moves to the next."""
        await asyncio.sleep(after)
        is_same_page = self.ready.is_set()
        problem = await self._read(self.rows.entries[self.rows.index :] if is_same_page else [])
        before = self.rows.selected if is_same_page else None
        if not is_same_page:
            self.rows.reset(index)
            self.entered_at = self._events or 0
        self._present(self._wanted or (None if is_same_page else self._listing.start))
        now = self.rows.selected
        self._wanted = (before.key if before else self._wanted) if problem else None
        if before and (now and now.key) != before.key and not self.is_expecting:
            self._attention.is_displaced = True
            if now:
                self.say(ROW_CHANGED)
        self.is_expecting &= self._changing.locked()
        self.ready.set()
        self._show_trail()
        self._show_keys()
        if isinstance(self.app.screen, Dialog):
            self.app.screen.store_changed(page_is_gone=isinstance(problem, NotFoundError))
        self.call_later(self._move_window)  # the cursor may have moved on meanwhile

    async def _read(self, near: list[Entry]) -> Exception | None:
        try:
            if self._events is None:
                self.role = (await asyncio.to_thread(self.desk.whoami)).role
            stats = await asyncio.to_thread(self.desk.pulse)
            self._top.show_queue_stats(stats)
            self.has_model = stats.has_model
            self.window, self._listing = await asyncio.to_thread(self.window.holding, {e.key for e in near})
            self._events = stats.events
            self._count_unsynced()
            if self.page.IS_QUEUE and not self.ready.is_set():  # so as not to start on a colleague's card
                await self._company.exchange()
        except Exception as error:
            # The store's message would repeat the name of a subject who has just been erased.
            is_gone = isinstance(error, NotFoundError) and not self.window.typed
            why = "This is no longer in the store." if is_gone else explain(error)
            self._listing = Listing("Could not be read", [], empty=_problem(why))
            return error
        return None

    @work(exclusive=True, group="unsynced")
    async def _count_unsynced(self) -> None:
        if self.role != "auditor":
            with suppress(MemdeskError):  # the page's own read shows it
                self._top.show_unsynced(await asyncio.to_thread(unsynced, self.desk))

    @work(group="poll")
    async def _poll(self) -> None:
        if self._running_in("poll", "rows") > 1:
            return
        try:
            events: int | None = (await asyncio.to_thread(self.desk.pulse)).events
        except Exception:  # reloading shows the error, and clears text that may have been erased
            events = self._events = None
        if events is None or events != self._events:
            self._events = events
            self._keep_fresh()

    def _present(self, select: str | None = None) -> None:
        listing, self.rows.taken = self._listing, self._company.taken
        self.rows.show([e for e in listing.entries if e.key not in self._leaving], select)
        self.rows.border_title = Content(listing.title)
        self.set_class(not self.rows.entries, "-no-rows")
        self.detail.border_title = None if self.rows.entries else Content(listing.title)
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        entry, rows = self.rows.selected, self.rows
        total = f"{self.window.offset + len(rows.entries):,}{'+' if self._listing.more else ''}"
        position = f"{self.window.offset + rows.index + 1:,} of {total}" if entry else ""
        rows.border_subtitle = f"{len(rows.marked):,} marked · {position}" if rows.marked else position
        if entry and entry.expand:
            self._expand(entry)
        if not (entry and entry.expand and entry.key == self.detail.key):
            self.detail.show(entry.key if entry else None, _card(entry) if entry else self._listing.empty)
        self._attention.note(rows.in_sight, entry)
        self._company.open_here = entry.proposal if entry else None
        if self._company.has_news:
            self._meet_company()
        self._show_keys()
        self._move_window()

    @work(group="company")
    async def _meet_company(self) -> None:
        if self._running_in("company") > 1:
            return
        is_due = self.page.IS_QUEUE
        while is_due or self._company.has_news:
            is_due = False
            await self._company.exchange()
        if self._company.taken != self.rows.taken:
            self.rows.taken = self._company.taken
            self.rows.refresh()

    def _move_window(self) -> None:
        near = self.window.around(self._listing, self.rows.index)
        if near is not self.window and self.rows.entries and not self._running_in("rows"):
            self.window = near
            self._load()

    def _running_in(self, *groups: str) -> int:
        return sum(worker.group in groups and not worker.is_finished for worker in self.workers)

    @work(exclusive=True, group="expand")
    async def _expand(self, entry: Entry) -> None:
        await asyncio.sleep(_PASSING)
        try:
            full = await asyncio.to_thread(entry.expand or (lambda: entry))
        except Exception as error:
            problem = _problem(explain(error))
            full = replace(entry, detail=lambda: problem, expand=None)
        if self.rows.selected is entry:
            self.rows.entries[self.rows.index] = replace(full, cursor=entry.cursor)
            self.on_rows_moved()

    def _show_keys(self) -> None:
        self._keys.show(
            actions.hints(self.available_actions()) if not self.filter.has_focus else self.filter.HINTS
        )

    def on_descendant_focus(self) -> None:
        self._show_keys()

    def on_descendant_blur(self) -> None:
        self._show_keys()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value.strip() != self.window.typed:
            self.window = replace(self.window, typed=event.value.strip(), starts=())
            self.ready.clear()
            self._load(after=_TYPING_PAUSE)


def _card(entry: Entry) -> RenderableType:
    try:
        return entry.detail()
    except Exception as error:
        return _problem(explain(error))


def _problem(message: str) -> RenderableType:
    return lines(Text(message, BAD))  # on its own, a Text would get CSS's red and not the theme's
