from tests.console.tui.harness import opened
from tests.store.advice.test_checks import TRUSTING, quoted


async def test_the_inbox_marks_what_awaits_a_check(desk):
    desk.apply_policy(TRUSTING)
    quoted(desk, "Keeps bees.")
    async with opened(desk) as person:
        await person.sees("awaits check")
