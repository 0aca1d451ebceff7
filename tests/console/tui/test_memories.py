import pytest

from memdesk import InputError
from memdesk_console.tui.pages.memories import WHERE
from memdesk_console.tui.query import WINDOW, complete, parse
from tests.console.tui.harness import opened
from tests.support import ALICE, propose, recalled, remember, write_jsonl


@pytest.mark.parametrize(
    ("typed", "words", "where"),
    [
        ("state:pending agent:support late order", "late order", {"state": "pending", "agent": "support"}),
        ('tea agent:"night shift" state:', "tea", {"agent": "night shift"}),
        (
            "layer:long-term state:qu flagged:n",
            "",
            {"layer": "long_term", "state": "quarantined", "flagged": False},
        ),
        ("https://example.com/a:b C++", "https://example.com/a:b C++", {}),
        ("subject:Alice@Example.com", "", {"subject": "Alice@Example.com"}),
    ],
)
def test_a_filter_is_read_while_it_is_typed(typed, words, where):
    query = parse(typed, WHERE)
    assert (query.words, query.where) == (words, where)


def test_a_filter_completes_and_refuses():
    assert [complete(typed, WHERE) for typed in ("tea st", "state:a", "tea")] == [
        "tea state:",
        "state:active",
        None,
    ]
    with pytest.raises(InputError, match="flagged:yes"):
        parse("flagged:maybe", WHERE)


async def test_the_filter_narrows_the_list_and_its_keys_are_only_text(desk):
    servers, tea = remember(desk, "订单系统部署在上海机房"), remember(desk, "Alice likes tea.")
    waiting = propose(desk, "Alice is allergic to bergamot.")
    async with opened(desk) as me:
        await me.press("2")
        for typed, found in (("部署", servers), ("state:active alice", tea), ("berga", waiting)):
            await me.press("/")
            await me.answer(typed)
            assert [entry.id for entry in me.browser.rows.entries] == [found.ref]
            await me.press("escape")
        await me.press("/")
        await me.answer("state:aq1x?")
        assert "aq1x?" in me.reads
        assert "Could not be read" in me.reads
    assert desk.show(waiting.id).state == "pending"


async def test_a_long_list_is_held_a_window_at_a_time_and_the_cursor_outlasts_new_rows(desk, tmp_path):
    def add(name, count):
        notes = ({"text": f"{name} {n}", "layer": "task", "run": "bulk"} for n in range(count))
        desk.import_(write_jsonl(tmp_path / f"{name}.jsonl", *notes))

    add("old", 2 * WINDOW)
    everything = [memory.ref for memory in desk.list()]
    async with opened(desk) as me:
        await me.press("2", "G", "G", "G")
        assert me.selected == everything[-1]
        assert f"{2 * WINDOW} of {2 * WINDOW}" in me.reads
        assert len(me.browser.rows.entries) <= WINDOW
        await me.press(*["pageup"] * 6)
        assert me.selected == everything[-1 - 6 * me.browser.rows.size.height]
        await me.press("g")
        add("new", WINDOW + 5)
        await me.sees(f"{WINDOW + 6} of")
        assert me.selected == everything[0]


async def test_a_memory_is_tended_from_its_page(desk):
    first = remember(desk, "Refunds within 30 days.")
    desk.edit(
        desk.edit(first.ref, "Refunds within 90 days.").ref, "Refunds within 365 days.", reason="A typo."
    )
    async with opened(desk) as me:
        await me.press("2", "enter")
        assert "A typo." in me.reads
        await me.select("version 1")
        await me.press("b", "enter")
        assert recalled(desk, "refunds") == [first.text]
        await me.press("g", "Q", "enter")
        assert recalled(desk, "refunds") == []
        await me.press("Q", "enter", "P", "y")
        assert (desk.show(first.id).pinned, me.app.clipboard) == (True, f"{first.id}@4")
        await me.press("t")
        await me.answer("30?")
        assert recalled(desk, "refunds") == [first.text]
        await me.press("ctrl+u", "enter")
    assert recalled(desk, "refunds") == []


async def test_a_note_is_promoted(desk):
    with desk.run("ticket-2", subject=ALICE) as run:
        run.note("Alice moved to Exampleton.", layer="task")
    async with opened(desk) as me:
        await me.press("2", "p")
    assert [(m.text, m.layer) for m in desk.inbox()] == [("Alice moved to Exampleton.", "long_term")]
