from threading import Event

from tests.console.tui.harness import opened
from tests.store.advice.test_shorter_index import overfull
from tests.store.connectors.folders.places import memory_folder, shop
from tests.support import remember


async def test_a_folder_is_worked_through_and_synced(desk, tmp_path):
    topics = {"pay": "Read `src/billing.py`.", "rate": "[/b] `src/coupons.py`.", "ship": "Ship on Mondays."}
    folder = memory_folder(tmp_path / "memory", **topics)
    desk.import_(folder, project="the shop", repo=shop(tmp_path / "shop").path)
    async with opened(desk) as person:
        await person.press("8", "enter")
        await person.sees("2 to look at")
        await person.press("j", "F")
        await person.sees("Corrected as")
        await person.press("r")
        await person.answer()
        await person.select("the rest")
        await person.press("a")
        await person.sees("nothing to look at")
        await person.press("W")
        await person.sees("Sync would change")
        await person.press("s")
        await person.sees("The files have every decision")
        await person.press("8", "j", "enter")
        await person.sees("Ship on Mondays")
    assert "src/payments.py" in (folder / "pay.md").read_text()
    assert not (folder / "rate.md").exists()


async def test_marked_findings_are_corrected_after_a_preview(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory", pay="Read `src/billing.py`.", tax="Tax: `src/billing.py`.")
    desk.import_(folder, repo=shop(tmp_path / "shop").path)
    async with opened(desk) as person:
        await person.press("8", "enter")
        await person.sees("2 to look at")
        await person.press("j", "asterisk", "F")
        await person.sees("src/billing.py → src/payments.py")
        await person.answer()
        await person.sees("Corrected 2.")


async def test_the_keys_work_while_a_slow_model_shortens_the_index(desk, model, tmp_path):
    overfull(desk, tmp_path)
    answered = Event()
    model.meanwhile = answered.wait
    async with opened(desk) as person:
        try:
            await person.press("8", "enter")
            await person.sees("Shorten index")
            await person.press("Z")
            await person.sees("Asking the model")
            await person.press("Z")
            await person.sees("still at work")
        finally:
            answered.set()
        await person.sees("Press 1 for the inbox")
        await person.press("1")
        await person.sees("A shorter index, for 4 memories")


async def test_a_memory_is_merged_by_the_model_or_its_failure_is_said(desk, model):
    other, _ = remember(desk, "Likes rain."), remember(desk, "Enjoys drizzle.")
    async with opened(desk) as person:
        await person.press("2", "Z")
        await person.answer("m404")
        await person.sees("m404")
        await person.press("Z")
        await person.answer(other.id)
        await person.sees("Press 1 for the inbox")
    assert [source.ref for source in desk.inbox()[0].proposal.absorbs] == [other.ref]
