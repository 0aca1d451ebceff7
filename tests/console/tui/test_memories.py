from tests.console.tui.harness import answer, footer, opened, press, reads, select, selected
from tests.support import ALICE, propose, recalled, remember


async def test_search_narrows_the_list_until_escape(desk):
    servers = remember(desk, "订单系统部署在上海机房")
    remember(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "/")
        await answer(pilot, "部署")
        assert selected(pilot) == servers.ref
        assert "Alice likes tea." not in reads(pilot)
        await press(pilot, "escape")
        assert "Alice likes tea." in reads(pilot)


async def test_keys_typed_into_the_search_are_only_text(desk):
    memory = propose(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "/", *"aq1x?")
        assert "aq1x?" in reads(pilot)
        assert "No memory has any of these words." in reads(pilot)
    assert desk.show(memory.id).state == "pending"


async def test_history_says_who_decided_and_why(desk):
    desk.approve(propose(desk, "Alice likes tea.").ref, reason="She said so twice.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "enter")
        assert "by reviewer (person)" in reads(pilot)
        assert "Reason She said so twice." in reads(pilot)


async def test_a_pending_edit_can_be_approved_from_its_history(desk):
    remember(desk, "Refunds within 90 days.", key="refunds")
    edit = propose(desk, "Refunds within 30 days.", key="refunds")
    async with opened(desk) as pilot:
        await press(pilot, "enter")
        assert selected(pilot) == edit.ref
        await press(pilot, "a", "escape")
        assert "Nothing waits for review" in reads(pilot)
    assert recalled(desk, "refunds") == ["Refunds within 30 days."]


async def test_rolling_back_goes_to_the_previous_text(desk):
    desk.edit(remember(desk, "Refunds within 90 days.").ref, "Refunds within 365 days.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "b", "enter")
    assert recalled(desk, "refunds") == ["Refunds within 90 days."]


async def test_rolling_back_goes_to_the_selected_version(desk):
    first = remember(desk, "Refunds within 30 days.")
    desk.edit(desk.edit(first.ref, "Refunds within 90 days.").ref, "Refunds within 365 days.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "enter")
        await select(pilot, first.ref)
        await press(pilot, "b", "enter")
    assert recalled(desk, "refunds") == ["Refunds within 30 days."]


async def test_expiring_without_a_time_ends_recall_now(desk):
    remember(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "t", "enter")
        assert "expired" in reads(pilot)
    assert recalled(desk, "tea") == []


async def test_an_unreadable_expiry_can_be_corrected(desk, clock):
    memory = remember(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "2", "t")
        await answer(pilot, "30?")
        assert desk.show(memory.id).expires_at is None
        await press(pilot, "backspace", "d", "enter")
    assert recalled(desk, "tea") == ["Alice likes tea."]
    clock.advance(days=31)
    assert recalled(desk, "tea") == []


async def test_only_a_note_is_offered_for_promotion(desk):
    remember(desk, "Alice likes tea.")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.note("Alice moved to Exampleton.", layer="task")
    async with opened(desk) as pilot:
        await press(pilot, "2", "down")
        assert "Promote" not in footer(pilot)
        await press(pilot, "up", "p", "enter")
    assert [(m.text, m.layer) for m in desk.inbox()] == [("Alice moved to Exampleton.", "long_term")]
