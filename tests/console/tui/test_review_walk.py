"""Two reviewers and an agent, at random, in two consoles. `tests/review_walk.py` has what must hold."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from textual.widgets import Input

from memdesk import Desk
from memdesk_console.tui.widgets.bars import StatusLine
from memdesk_store.storage.store import Caller
from tests.console.tui.harness import opened
from tests.review_walk import REVIEWERS, SEEDS, Step, Walk

pytestmark = pytest.mark.slow

STEPS = 60


class Reviewer:
    def __init__(self, walk, name, person, caller):
        self.walk, self.name, self.me, self.rows = walk, name, person, person.browser.rows
        self.random = walk.random
        self.listed, self.read = set(), set()
        self._caller = caller

    async def take_a_step(self):
        await self.me.settle()
        self.listed, self.read = set(), set()
        self.me.browser.query_one(StatusLine).clear()
        moves = [self.key] * 4 + [self.burst, self.reject] * 2 + [self.click, self.refresh]
        step = await self.random.choice(moves)()
        await self.me.settle()
        step.listed, step.read = self.listed, self.read
        step.screen = " ".join([self.me.reads, *(field.value for field in self.me.app.screen.query(Input))])
        if not step.did.startswith("burst"):
            step.said = str(self.me.browser.query_one(StatusLine).content)
        if step.said.startswith("The selected row"):  # a colleague's change has replaced the message
            step.said = ""
        self.walk.check(step)
        while self.has_dialog:
            await self.me.press("escape")

    @property
    def has_dialog(self):
        return self.me.app.screen is not self.me.browser

    def send(self, *keys):
        """Note what is on the screen, and type before it can change."""
        shown = {
            entry.key for entry in self.rows.in_sight if entry.row.plain[12:30].strip() in self.me.screen
        }
        self.listed |= {ref for entry in self.rows.entries if entry.key in shown for ref in entry.versions}
        self.listed |= set(self.rows.marked)
        self.read |= set(self.rows.selected.versions if self.rows.selected else ())
        self.me.send(*keys)

    async def key(self):
        key = self.random.choice("aaasjk  *um")
        self.send(key)
        await self.me.settle()
        if self.has_dialog:
            self.send("enter")
        return Step(self.name, repr(key))

    async def burst(self):
        keys = "".join(self.random.choices("aasj", k=4))
        with self._caller.recording():  # holds the write lock, so the store is slow
            self.send(*keys)
            await asyncio.sleep(0.05)
        return Step(self.name, f"burst {keys}")

    async def reject(self):
        """A colleague may decide the card, and the list refresh, before the key or after it."""
        if not self.rows.selected:
            return await self.refresh()
        reason, moment = self.walk.reason(), self.random.choice(["before", "midway", "never"])
        await self.disturb(moment == "before")
        self.send("r", *reason[:4])
        await self.disturb(moment == "midway")
        self.send(*reason[4:], "enter")
        return Step(self.name, f"reject, disturbed {moment}", reason=reason)

    async def disturb(self, really):
        if really:
            await self.me.settle()
            for ref in self.rows.selected.versions if self.rows.selected else ():
                self.walk.interfere(ref)
            await self.refresh()

    async def click(self):
        if self.rows.entries:
            await self.me.pilot.click(self.rows, (5, self.random.randint(1, len(self.rows.in_sight))))
        return Step(self.name, "click a row", most=0)

    async def refresh(self):
        self.me.browser.call_later(self.me.browser.reload)
        await self.me.settle()
        return Step(self.name, "refresh", most=0)


@pytest.mark.parametrize("seed", SEEDS)
async def test_only_what_was_shown_is_decided(desk, store, seed, monkeypatch):
    monkeypatch.setattr("memdesk_console.tui.browser.POLL", 3600)  # the walk says when a list is refreshed
    monkeypatch.setattr("memdesk_console.tui.company.EVERY", 3600)
    walk, reviewers = Walk(desk, seed), []
    async with AsyncExitStack() as stack:
        for name in REVIEWERS:
            monkeypatch.setenv("MEMDESK_ACTOR", name)
            theirs = stack.enter_context(Desk())
            reviewers.append(
                Reviewer(walk, name, await stack.enter_async_context(opened(theirs)), Caller.person(store))
            )
        assert len({each.me.selected for each in reviewers}) == 2

        for _ in range(STEPS):
            if walk.random.random() < 0.6:
                walk.propose()
            await walk.random.choice(reviewers).take_a_step()
    assert {"approved", "rejected", "snoozed"} <= set(walk.done)
