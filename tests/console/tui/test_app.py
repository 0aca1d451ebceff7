import pytest

from tests.console.tui.harness import footer, opened, press, reads, screen, selected, settle
from tests.support import HOSTILE, propose


async def test_arrows_and_letters_move_without_wrapping_around(desk):
    first, second = propose(desk, "Alice likes tea."), propose(desk, "Alice likes cycling.")
    async with opened(desk) as pilot:
        for key, expected in (("k", first), ("j", second), ("down", second), ("up", first)):
            await press(pilot, key)
            assert selected(pilot) == expected.ref


async def test_a_long_text_scrolls_without_leaving_the_list(desk):
    propose(desk, "\n".join(f"Line {number}." for number in range(15)), evidence="At the very end.")
    async with opened(desk, size=(80, 24)) as pilot:
        assert "At the very end." not in reads(pilot)
        await press(pilot, "J", "J")
        assert "At the very end." in reads(pilot)


async def test_help_lists_the_keys_that_apply(desk):
    propose(desk, "Alice likes tea.")
    async with opened(desk, size=(80, 24)) as pilot:
        await press(pilot, "?")
        assert "a Approve this version" in reads(pilot)
        assert "w Trace an output" in reads(pilot)
        assert "Propose this note" not in reads(pilot)
        await press(pilot, "?")
        assert "a Approve" in footer(pilot)


async def test_keys_do_not_reach_the_page_under_a_dialog(desk):
    propose(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "?", "a", "2")
        assert "Close" in footer(pilot)
    assert desk.status().pending == 1


async def test_clicking_a_tab_opens_its_section(desk):
    async with opened(desk) as pilot:
        await pilot.click(offset=(screen(pilot).index("Runs"), 0))
        await settle(pilot)
        assert "No run is on record" in reads(pilot)


async def test_reloading_shows_what_others_wrote(desk):
    async with opened(desk) as pilot:
        memory = propose(desk, "Alice likes tea.")
        await press(pilot, "ctrl+r")
        assert selected(pilot) == memory.ref


async def test_q_quits(desk):
    async with opened(desk) as pilot:
        await pilot.press("q")
    assert pilot.app.return_code == 0


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_hostile_text_is_only_text_on_every_page(desk, size):
    name = "[/b] \x1b[31m \u202e 小明 🍵"
    with desk.run(name, agent=name, subject=name) as run:
        memory = run.propose(HOSTILE, evidence=HOSTILE)
        desk.approve(memory.ref, reason=HOSTILE)
        run.recall("bold")
        run.propose(f"{HOSTILE} again", derived_from=[memory.id])
        run.output(HOSTILE, cites=[memory.id])
    desk.open_request(name)
    tour = "r escape 2 j enter j j j j enter k enter j j j j 3 4 enter x".split()  # noqa: SIM905
    async with opened(desk, size) as pilot:
        for key in tour:
            await press(pilot, key)
            assert "[/b]" in screen(pilot)
            assert not set(screen(pilot)) & set("\x1b\u202e\x00\ud800")
        assert "This cannot be undone" in reads(pilot)
