from tests.console.tui.harness import opened
from tests.support import ALICE, BOB, remember


async def test_two_subjects_are_merged_after_a_preview_and_the_alias_is_removed(desk):
    remember(desk, "Likes tea.")
    remember(desk, "Likes cycling.", BOB)
    async with opened(desk) as me:
        await me.press("5")
        await me.select(ALICE)
        await me.press("M")
        await me.answer(BOB)
        assert "Nothing is merged until you press M" in me.reads
        await me.press("M")
        assert len(desk.subjects()) == 2
        await me.answer(BOB)
        assert "Likes cycling." in me.reads
        assert desk.subject(ALICE).aliases == [BOB]
        await me.press("U")
        await me.answer(BOB)
        assert "All records stay" in me.reads
    assert (desk.subject(ALICE).aliases, desk.subject(ALICE).memories) == ([], 2)
