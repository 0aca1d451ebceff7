import asyncio

import pytest

from memdesk import Desk, Request, verify_receipt
from memdesk_console.tui.query import WINDOW
from tests.console.tui.harness import opened
from tests.pausing import paused_search
from tests.support import ALICE, BOB, propose, recalled, remember, said_in, ticket

SECRET = "Alice is allergic to bergamot."


@pytest.fixture
def allergy(desk):
    memory = remember(desk, SECRET)
    desk.open_request(ALICE, Request(reference="letter-7"))
    return memory


async def test_a_request_leads_through_preview_and_typed_id_to_a_saved_receipt(
    desk, allergy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    remember(desk, "Bob likes cycling.", subject=BOB)
    async with opened(desk) as me:
        await me.press("5", "enter")
        assert SECRET in me.reads
        await me.press("x")
        await me.answer(BOB)
        assert "nothing was erased" in me.reads
        remember(desk, "Alice moved to Exampleton.")
        await me.press("ctrl+u")
        await me.answer(ALICE)
        assert "changed since the preview" in me.reads
        assert recalled(desk, "bergamot") == [SECRET]
        await me.press("escape", "x")
        await me.answer(ALICE)
        [receipt] = desk.receipts()
        assert f"Receipt {receipt.id} complete" in me.reads
        assert "Customer code" in me.reads
        await me.press("s", "enter", "s", "enter")
        assert "That file exists already" in me.reads
        await me.press("escape", "escape")
        assert ALICE not in me.reads
    saved = (tmp_path / f"receipt-{receipt.id}.json").read_text(encoding="utf-8")
    assert verify_receipt(saved, desk.pubkey())["request"]["reference"] == "letter-7"
    assert [memory.text for memory in desk.list()] == ["Bob likes cycling."]


async def test_each_mention_is_treated_as_decided(desk, allergy):
    texts = (f"{what} went to {ALICE} once." for what in ("A kettle", "Some socks", "The invoice", "Flowers"))
    mentions = [remember(desk, text, subject=BOB, label="ticket-2") for text in texts]
    async with opened(desk) as me:
        await me.press("5", "enter")
        for words, keys in (("kettle", "e"), ("socks", "r"), ("Flowers", "eu"), ("invoice", "p")):
            await me.select(words)
            await me.press(*keys)
        await me.answer()
        assert "Give a reason" in me.reads
        await me.answer("tax")
        await me.press("x")
        await me.answer(ALICE)
    after = [desk.show(mention.id).text for mention in mentions]
    assert [text and ALICE in text for text in after] == [None, False, True, True]
    assert sorted(kept["why"] for kept in desk.receipts()[0].kept) == ["decision", "undecided"]


@pytest.mark.parametrize(
    "keys", [["e"], ["enter", "enter", "G"], ["5", "x", "x"]], ids=["editor", "run", "confirm"]
)
async def test_text_that_is_erased_elsewhere_leaves_the_screen(desk, keys):
    propose(desk, SECRET)
    async with opened(desk) as me:
        await me.press(*keys)
        assert "bergamot" in me.reads
        with Desk() as elsewhere:
            elsewhere.erase(subject=ALICE)
        await me.sees("bergamot", there=False)
        await me.sees("Type the id", there=False)
        assert ALICE not in me.reads
        await me.press("escape")
        assert "bergamot" not in me.reads


async def test_a_subjects_holds_requests_settings_and_export(desk, tmp_path):
    remember(desk, SECRET)
    async with opened(desk) as me:
        await me.press("5", "D", "H")
        await me.answer("Court case")
        await me.press("R", "enter", "s", "ctrl+u")
        await me.answer(str(tmp_path / "alice.html"))
        assert (len(desk.holds()), len(desk.requests()), desk.subject(ALICE).do_not_remember) == (1, 1, True)
        await me.select("legal hold")
        await me.press("r", "enter", "g", "r")
        await me.answer("Sent in error")
    assert (desk.holds(), desk.requests()) == ([], [])
    assert SECRET in (tmp_path / "alice.html").read_text(encoding="utf-8")


async def test_through_a_server_a_conversation_is_one_decision(local_desk, server):
    desk = local_desk
    remember(desk, SECRET)
    ticket(desk, "ticket-2", "Hello. Ali is diabetic.", "Ring 07700 900123. Thanks.", "Ali paid.")
    with server.desk("admin") as remote:
        async with opened(remote) as me:
            await me.press("5", "X")
            await me.answer(ALICE)
            await me.press("a")
            await me.answer("Ali, 07700900123")
            await me.select("conversation")
            await me.press("s")
            await me.select("diabetic")
            assert "Redact the sentence │ Hello. [redacted]" in me.reads
            await me.select("paid")
            await me.press("r", "x", "tab")
            me.send(*"PR-9")
            await me.settle()
            assert "2 will lose the whole sentence, 1 will be redacted" in me.reads
            assert "will be redacted [redacted] paid." in me.reads
            await me.press("escape", "x")
            await me.answer(ALICE)
            assert "Customer code" in me.reads
    assert said_in(desk, "ticket-2") == ["Hello. [redacted]", "[redacted] Thanks.", "[redacted] paid."]
    assert desk.receipts()[0].request["reference"] == "PR-9"


@pytest.mark.slow
async def test_a_mention_beyond_the_first_rows_is_reached_and_decided(desk, allergy):
    steps = ticket(desk, "ticket-2", *(f"Parcel {number} is for {ALICE}." for number in range(WINDOW + 5)))
    async with opened(desk) as me:
        await me.press("5", "enter", "j", "r", "G", "G")
        last = me.selected
        assert f"{WINDOW + 7} of {WINDOW + 7}" in me.reads
        await me.press("e", "x")
        await me.answer(ALICE)
    erased = [step for step, text in zip(steps, said_in(desk, "ticket-2"), strict=True) if text is None]
    assert (erased, desk.receipts()[0].redacted) == ([last], WINDOW + 4)


async def test_a_long_preview_says_how_far_it_has_got(desk, allergy):
    async with opened(desk) as me:
        with paused_search():
            await me.press("5")
            me.send("enter")
            async with asyncio.timeout(30):
                while "Searching other records for mentions: 0 of" not in me.reads:
                    await asyncio.sleep(0.05)
        await me.sees("Searching other records", there=False)
        assert SECRET in me.reads


async def test_a_request_is_recorded_for_an_unknown_id_with_a_warning(desk, allergy):
    async with opened(desk) as me:
        await me.press("5", "N")
        await me.answer(ALICE.upper())
        assert f"Nearly the same id: {ALICE}" in me.reads
