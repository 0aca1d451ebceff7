"""Driving the console as a person would, and reading what they would see."""

import asyncio
from contextlib import asynccontextmanager

from memdesk_console.tui.app import Console


@asynccontextmanager
async def opened(desk, size=(160, 50)):
    """A Pilot for a console that has finished loading its inbox."""
    async with Console(desk).run_test(size=size, notifications=True) as pilot:
        await settle(pilot)
        yield pilot


async def settle(pilot):
    """Return once no worker runs and no message waits, however many more each of them sets off."""
    app, quiet = pilot.app, 0
    async with asyncio.timeout(60):
        while quiet < 2:
            await pilot.pause(0)
            if workers := list(app.workers):
                # A worker that a newer one replaces is cancelled, which `wait` reports by raising.
                await asyncio.gather(*(worker.wait() for worker in workers), return_exceptions=True)
            nodes = [app, *(node for s in app.screen_stack for node in s.walk_children(with_self=True))]
            loading = not all(screen.is_mounted for screen in app.screen_stack)
            quiet = 0 if workers or loading or any(node.message_queue_size for node in nodes) else quiet + 1


async def press(pilot, *keys):
    for key in keys:
        await pilot.press(key)
        await settle(pilot)


async def answer(pilot, text):
    """Type into the focused field and press Enter."""
    await pilot.press(*text)
    await press(pilot, "enter")


async def select(pilot, record_id):
    """Put the cursor on the loaded row of a memory, version, run, step, request or mention."""
    entries = pilot.app.screen.entries
    entries.select(next(option.id for option in entries.options if option.id.startswith(record_id)))
    await settle(pilot)


def screen(pilot):
    """The characters on the terminal."""
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


def reads(pilot):
    """The words on the terminal, so that a match does not depend on padding."""
    return " ".join(screen(pilot).split())


def footer(pilot):
    return screen(pilot).splitlines()[-1]


def selected(pilot):
    return pilot.app.screen.entries.selected.key
