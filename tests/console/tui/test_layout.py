"""Snapshots, as the characters on the screen. UPDATE_SNAPSHOTS=1 rewrites them."""

import os
import re
from pathlib import Path

import pytest

from tests.console.tui.harness import opened
from tests.support import ALICE, propose, remember

SNAPSHOTS = Path(__file__).with_name("snapshots")


def steady(screen, desk):
    """Without what differs from run to run: ids, dates, times and ages."""
    events = desk.log()
    for record in {name for e in events for name in (e.memory_id, e.run_id, e.step_id) if name}:
        screen = screen.replace(record, record[0].ljust(len(record), "_"))
    screen = re.sub(r"\d{4}-\d\d-\d\d|\d\d:\d\d(:\d\d)?", lambda time: re.sub(r"\d", "0", time[0]), screen)
    return "".join(line.rstrip() + "\n" for line in screen.splitlines())


@pytest.mark.parametrize(
    ("name", "size", "keys"),
    [
        ("inbox-80", (80, 24), []),
        ("memory-80", (80, 24), ["enter"]),
        ("run-200", (200, 20), ["3", "enter", "G"]),
    ],
)
async def test_the_layout_is_as_it_was(desk, clock, name, size, keys):
    clock.advance(days=-3.5)
    remember(desk, "Refunds within 90 days.", key="refunds")
    propose(
        desk, "Refunds within 365 days.", key="refunds", evidence="A friend says refunds run for 365 days."
    )
    with desk.run("ticket-2", agent="support", subject=ALICE) as run:
        run.message("我只喝乌龙茶 🍵 Are there refunds?")
        run.recall("refunds")
        run.propose("小明只喝乌龙茶 🍵", evidence="我只喝乌龙茶")
        run.output("Yes, refunds are given within 90 days.")
    async with opened(desk, size) as me:
        await me.press(*keys)
        await me.pilot.pause()  # for the scroll bars
        drawn, snapshot = steady(me.screen, desk), SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(drawn, encoding="utf-8")
    assert drawn == snapshot.read_text(encoding="utf-8")
