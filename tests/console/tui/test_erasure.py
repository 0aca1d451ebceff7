import pytest

from memdesk import Request
from tests.console.tui.harness import answer, opened, press, reads, select
from tests.support import ALICE, BOB, recalled, remember

SECRET = "Alice is allergic to bergamot."


@pytest.fixture
def allergy(desk):
    memory = remember(desk, SECRET)
    desk.open_request(ALICE, Request(reference="letter-7"))
    return memory


@pytest.fixture
def mention(desk, allergy):
    return remember(desk, f"Bob sends gifts to {ALICE} each year.", subject=BOB, label="ticket-2")


async def test_an_open_request_leads_through_the_preview_to_a_receipt(desk, allergy):
    remember(desk, "Bob likes cycling.", subject=BOB)
    async with opened(desk) as pilot:
        await press(pilot, "4")
        assert "letter-7" in reads(pilot)
        await press(pilot, "enter")
        assert SECRET in reads(pilot)
        await press(pilot, "x")
        await answer(pilot, ALICE)
        [receipt] = desk.receipts()
        assert f"Receipt {receipt.id} complete" in reads(pilot)
        assert "Customer code" in reads(pilot)
    assert [memory.text for memory in desk.list()] == ["Bob likes cycling."]
    assert desk.requests() == []


@pytest.mark.parametrize("typed", ["", "yes", BOB])
async def test_nothing_is_erased_without_the_exact_id(desk, allergy, typed):
    async with opened(desk) as pilot:
        await press(pilot, "4", "enter", "x")
        await answer(pilot, typed)
        assert "nothing was erased" in reads(pilot)
    assert recalled(desk, "bergamot") == [SECRET]


async def test_nothing_is_erased_that_the_preview_did_not_show(desk, allergy):
    async with opened(desk) as pilot:
        await press(pilot, "4", "enter", "x")
        remember(desk, "Alice moved to Exampleton.")
        await answer(pilot, ALICE)
        assert "changed since the preview" in reads(pilot)
        await press(pilot, "escape")
        assert "Alice moved to Exampleton." in reads(pilot)
    assert desk.receipts() == []


async def test_no_page_keeps_the_text_of_an_erased_memory(desk, allergy):
    async with opened(desk) as pilot:
        await press(pilot, "2", "enter", "enter")
        await select(pilot, allergy.ref)
        await press(pilot, "x", "x")
        await answer(pilot, allergy.id)
        assert desk.show(allergy.id).state == "erased"
        assert [type(page).__name__ for page in pilot.app.pages] == ["ErasurePage", "ReceiptPage"]
        for key in ("escape", "escape", "1", "2", "3", "enter", "end", "enter"):
            await press(pilot, key)
            assert "bergamot" not in reads(pilot)
        assert f"{allergy.ref} erased" in reads(pilot)


@pytest.mark.parametrize(
    ("keys", "status", "names_alice", "state"),
    [
        (["e"], "complete", False, "erased"),
        (["r"], "complete", False, "active"),
        (["p", *"tax", "enter"], "complete", True, "active"),
        (["e", "u"], "partial", True, "active"),
    ],
    ids=["erase", "redact", "keep", "undecided"],
)
async def test_a_mention_is_treated_as_decided(desk, mention, keys, status, names_alice, state):
    async with opened(desk) as pilot:
        await press(pilot, "4", "enter")
        await select(pilot, mention.id)
        await press(pilot, *keys, "x")
        await answer(pilot, ALICE)
    after = desk.show(mention.id)
    assert (desk.receipts()[0].status, ALICE in (after.text or ""), after.state) == (
        status,
        names_alice,
        state,
    )


async def test_keeping_a_mention_needs_a_reason(desk, mention):
    async with opened(desk) as pilot:
        await press(pilot, "4", "enter", "j", "p", "enter")
        assert "Give a reason" in reads(pilot)


async def test_a_typed_subject_is_previewed_with_its_lookalikes(desk, allergy):
    remember(desk, "The other Alice likes tea.", subject="Alice@Example.com")
    async with opened(desk) as pilot:
        await press(pilot, "4", "s")
        await answer(pilot, ALICE)
        assert "Alice@Example.com (not erased)" in reads(pilot)


async def test_an_unknown_subject_is_an_error_in_the_prompt(desk):
    async with opened(desk) as pilot:
        await press(pilot, "4", "s")
        await answer(pilot, "nobody")
        assert "'nobody'" in reads(pilot)
        assert len(pilot.app.pages) == 1


async def test_a_memory_is_previewed_by_a_prefix_of_its_id(desk, allergy):
    async with opened(desk) as pilot:
        await press(pilot, "4", "m")
        await answer(pilot, allergy.id[:5])
        assert f"Erasing memory {allergy.id}" in reads(pilot)


async def test_a_receipt_is_saved_as_json_but_never_over_a_file(desk, allergy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    receipt = desk.erase(subject=ALICE)
    async with opened(desk) as pilot:
        await press(pilot, "4", "enter", "s", "enter")
        assert (tmp_path / f"receipt-{receipt.id}.json").read_text(encoding="utf-8") == receipt.to_json()
        await press(pilot, "s", "enter")
        assert "That file exists already" in reads(pilot)
        await press(pilot, "ctrl+u")
        await answer(pilot, "no/r.json")
        assert "The receipt was not saved" in reads(pilot)
