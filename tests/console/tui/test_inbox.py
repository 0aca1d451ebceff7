import threading

from memdesk import StorageError
from memdesk_console.tui.pages.list_page import PAGE_SIZE
from tests.console.tui.harness import answer, footer, opened, press, reads, select, selected, settle
from tests.support import ALICE, propose, recalled, remember, write_jsonl


async def test_opens_on_the_oldest_proposal_with_the_count_and_its_age(desk, clock):
    clock.advance(days=-56)
    oldest = propose(desk, "Alice likes tea.", evidence="Tea, as always.")
    clock.advance(days=56)
    propose(desk, "Alice likes cycling.")
    async with opened(desk, size=(80, 24)) as pilot:
        assert selected(pilot) == oldest.ref
        assert "2 pending, oldest 56 days" in reads(pilot)
        assert "Evidence Tea, as always." in reads(pilot)


async def test_an_empty_store_says_how_to_begin(desk):
    async with opened(desk) as pilot:
        await press(pilot, "a", "r", "e", "x", "j", "enter")
        assert "memdesk import PATH" in reads(pilot)
        assert "memdesk demo --tui" in reads(pilot)
        assert "Approve" not in footer(pilot)


async def test_approving_makes_only_the_selected_memory_recallable(desk):
    propose(desk, "Alice likes tea.")
    cycling = propose(desk, "Alice likes cycling.")
    async with opened(desk) as pilot:
        await select(pilot, cycling.id)
        await press(pilot, "a")
        assert f"Approved {cycling.ref}" in reads(pilot)
        assert "1 pending" in reads(pilot)
    assert recalled(desk, "Alice likes") == ["Alice likes cycling."]


async def test_the_next_card_is_there_before_the_store_has_answered(desk, monkeypatch):
    propose(desk, "Alice likes tea.")
    second = propose(desk, "Alice likes cycling.")
    released, approve = threading.Event(), desk.approve
    monkeypatch.setattr(desk, "approve", lambda ref: released.wait(60) and approve(ref))
    async with opened(desk) as pilot:
        await pilot.press("a")
        shown = selected(pilot)
        await pilot.press("a")
        released.set()
        await settle(pilot)
        assert shown == second.ref
        assert "Nothing waits for review" in reads(pilot)
    assert desk.status().pending == 0


async def test_a_proposal_that_changed_unseen_is_not_approved(desk):
    propose(desk, "Refunds within 90 days.", key="refunds")
    async with opened(desk) as pilot:
        newer = propose(desk, "Refunds within 365 days.", key="refunds")
        await press(pilot, "a")
        assert "has changed, so nothing was done" in reads(pilot)
        assert selected(pilot) == newer.ref
    assert recalled(desk, "refunds") == []


async def test_a_row_returns_when_its_approval_cannot_be_stored(desk, monkeypatch):
    def full(ref):
        raise StorageError("The disk is full. [/b]")

    memory = propose(desk, "Alice likes tea.")
    monkeypatch.setattr(desk, "approve", full)
    async with opened(desk) as pilot:
        await press(pilot, "a")
        assert "The disk is full. [/b]" in reads(pilot)
        assert selected(pilot) == memory.ref


async def test_a_store_that_cannot_be_read_does_not_look_empty(desk, monkeypatch):
    def unreadable(**options):
        raise StorageError("The keys cannot be read.")

    monkeypatch.setattr(desk, "inbox", unreadable)
    async with opened(desk) as pilot:
        assert "The keys cannot be read." in reads(pilot)
        assert "no memories yet" not in reads(pilot)


async def test_the_stores_warning_is_shown(desk, store, monkeypatch):
    monkeypatch.setattr(type(store), "warning", property(lambda _: "The data is older."), raising=False)
    async with opened(desk) as pilot:
        assert "The data is older." in reads(pilot)


async def test_rejecting_takes_a_reason_or_none(desk):
    first, second = propose(desk, "Alice is angry."), propose(desk, "Alice is tired.")
    async with opened(desk) as pilot:
        await press(pilot, "r")
        await answer(pilot, "a quirk")
        await press(pilot, "r", "enter")
    decided = [desk.show(memory.id).versions[0] for memory in (first, second)]
    assert [(v.decision, v.reason) for v in decided] == [("rejected", "a quirk"), ("rejected", None)]


async def test_escape_leaves_a_rejection_undone(desk):
    memory = propose(desk, "Alice likes tea.")
    async with opened(desk) as pilot:
        await press(pilot, "r", "escape")
        assert selected(pilot) == memory.ref
    assert desk.show(memory.id).state == "pending"


async def test_a_pending_edit_shows_the_text_that_stays_live(desk):
    remember(desk, "Refunds within 90 days.", key="refunds")
    propose(desk, "Refunds within 365 days.", key="refunds")
    async with opened(desk) as pilot:
        assert "[-90-]{+365+}" in reads(pilot)


async def test_the_next_page_loads_as_the_cursor_nears_the_end(desk, tmp_path):
    facts = ({"text": f"Fact {number}.", "subject": ALICE} for number in range(PAGE_SIZE + 5))
    desk.import_(write_jsonl(tmp_path / "facts.jsonl", *facts))
    async with opened(desk) as pilot:
        assert pilot.app.screen.entries.option_count == PAGE_SIZE
        await press(pilot, "a", "end", "end")
        assert pilot.app.screen.entries.option_count == PAGE_SIZE + 4
        assert selected(pilot) == desk.inbox()[-1].ref
