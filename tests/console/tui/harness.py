"""Driving the console as a person would, and reading what they would see."""

import asyncio
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from memdesk_console.tui.app import Console


class Person:
    def __init__(self, pilot):
        self.pilot, self.app, self.browser = pilot, pilot.app, pilot.app.browser

    def send(self, *keys):
        """All at once, as a terminal delivers fast typing. Pilot's `press` waits for the CPU after each."""
        for key in keys:
            is_character = len(key) == 1
            event = events.Key(_character_to_key(key) if is_character else key, key if is_character else None)
            event.set_sender(self.app)
            self.app.post_message(event)

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def answer(self, text=""):
        """Type into the focused field and press Enter."""
        self.send(*text)
        await self.settle()
        await self.press("enter")

    async def select(self, words):
        """Move the cursor to the first row that has these words, or this id."""
        rows = self.browser.rows
        rows.move(next(n for n, e in enumerate(rows.entries) if words in f"{e.key} {e.row}") - rows.index)
        await self.settle()

    async def settle(self):
        """Return once no worker runs and no message waits, however many more each of them sets off."""
        quiet = 0
        async with asyncio.timeout(60):
            while quiet < 3:
                await asyncio.sleep(0.002)
                screens = self.app.screen_stack
                nodes = [self.app, *(node for s in screens for node in s.walk_children(with_self=True))]
                busy = self.app.workers or any(n.message_queue_size or not n.is_mounted for n in nodes)
                quiet = 0 if busy else quiet + 1
        await self.pilot.pause(0)

    async def sees(self, words, *, there=True):
        """Wait, without touching a key, for words to appear or to go."""
        async with asyncio.timeout(30):
            while (words in self.reads) != there:
                await asyncio.sleep(0.05)
        await self.settle()

    @property
    def screen(self):
        """The characters on the terminal, with the page that a dialog lies over."""
        screens = self.app.screen_stack[::-1]
        return "\n".join(strip.text for screen in screens for strip in screen._compositor.render_strips())

    @property
    def reads(self):
        """The words on the terminal, so that a match does not depend on padding."""
        return " ".join(self.screen.split())

    @property
    def keys(self):
        return {bound.action.keys[0] for bound in self.browser.available_actions()}

    @property
    def selected(self):
        return self.browser.rows.selected.id


@asynccontextmanager
async def opened(desk, size=(140, 24)):
    async with Console(desk).run_test(size=size) as pilot:
        person = Person(pilot)
        await person.settle()
        yield person
