from tests.console.tui.harness import opened, press, reads
from tests.support import HOSTILE, propose, recalled, remember


async def test_a_saved_edit_still_waits_for_review(desk):
    propose(desk, "Alice likes tea")
    async with opened(desk) as pilot:
        await press(pilot, "e", "!", "ctrl+s")
        assert "Alice likes tea!" in reads(pilot)
    assert [memory.text for memory in desk.inbox()] == ["Alice likes tea!"]


async def test_save_and_approve_stores_exactly_the_edited_text(desk):
    propose(desk, "Alice likes tea")
    async with opened(desk) as pilot:
        await press(pilot, "e", "茶", "ctrl+g")
    assert recalled(desk, "tea") == ["Alice likes tea茶"]


async def test_invisible_characters_are_spelled_out_and_survive_an_edit(desk):
    memory = propose(desk, f"{HOSTILE}\n\t小明 🍵\n")
    async with opened(desk) as pilot:
        await press(pilot, "e")
        assert "[/b] <b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩ ⟨U+0000⟩ ⟨U+D800⟩" in reads(pilot)
        await press(pilot, "!", "ctrl+g")
    assert desk.show(memory.id).text == f"{HOSTILE}!\n\t小明 🍵\n"


async def test_a_conflict_keeps_the_draft_and_shows_the_other_version(desk):
    propose(desk, "Refunds within 90 days", key="refunds")
    async with opened(desk, size=(80, 24)) as pilot:
        await press(pilot, "e", "!")
        propose(desk, "Refunds within 365 days", key="refunds")
        await press(pilot, "ctrl+g")
        assert "Not saved" in reads(pilot)
        assert "Refunds within 90 days!" in reads(pilot)
        assert "Refunds within 365 days" in reads(pilot)
        assert recalled(desk, "refunds") == []
        await press(pilot, "ctrl+g")
    assert recalled(desk, "refunds") == ["Refunds within 90 days!"]


async def test_a_refused_edit_leaves_the_editor_open(desk):
    remember(desk, "Alice likes tea")
    async with opened(desk) as pilot:
        await press(pilot, "2", "e", "ctrl+s")
        assert "The text is unchanged." in reads(pilot)
        await press(pilot, "!", "ctrl+s")
    assert recalled(desk, "tea") == ["Alice likes tea!"]


async def test_discarding_a_draft_takes_a_second_escape(desk):
    propose(desk, "Alice likes tea")
    async with opened(desk) as pilot:
        await press(pilot, "e", "q", "escape")
        assert "Alice likes teaq" in reads(pilot)
        await press(pilot, "escape")
        assert "teaq" not in reads(pilot)
    assert [memory.version for memory in desk.inbox()] == [1]
