import asyncio
from pathlib import Path

import pytest

from memdesk import Desk
from memdesk_console.tui.actions import ACTIONS
from tests.console.tui.harness import opened
from tests.support import HOSTILE, ROOT, propose, remember, sql


async def test_help_palette_mouse_and_theme(desk):
    first, second = propose(desk, "Alice likes tea."), propose(desk, "Alice rides a bicycle.")
    async with opened(desk) as me:
        await me.press("?", "a")
        assert "a Approve this version" in me.reads
        assert "Propose this note" not in me.reads
        await me.press("?", "T")
        assert not me.app.current_theme.dark
        await me.pilot.click(offset=(20, 3))
        await me.press("ctrl+p")
        me.send(*"approve this")
        await me.sees("Reject this version", there=False)
        await me.sees("Approve this version")
        await me.press("enter")
        await me.sees(f"Approved {second.ref}")
        await me.pilot.click(offset=(me.screen.index("Log"), 0))
        await me.sees("memory.approved")
    assert [memory.id for memory in desk.inbox()] == [first.id]


async def test_a_read_only_console_offers_no_change(desk):
    propose(desk, "Alice likes tea.")
    with Desk(read_only=True) as reader:
        async with opened(reader) as me:
            assert "read-only" in me.reads
            assert me.keys.isdisjoint("aresuxi")
            await me.press("a", "enter")
            assert "Inbox › Memory" in me.reads
    assert len(desk.inbox()) == 1


async def test_on_a_server_a_reviewer_decides_and_is_offered_no_erasure(desk, server):
    memory = propose(desk, "Alice likes tea.")
    async with opened(server.desk("reviewer")) as me:
        assert "x" not in me.keys
        await me.press("a")
        for section in "234567":
            await me.press(section, "enter")
            assert "Could not be read" not in me.reads, section
    assert desk.show(memory.id).state == "active"


async def test_an_empty_store_offers_the_folders_that_it_finds_and_reads_none_unasked(desk, monkeypatch):
    folder = Path.home() / ".claude" / "projects" / "-shop" / "memory"
    folder.mkdir(parents=True)
    (folder / "tea.md").write_text(
        "---\nname: Tea\ndescription: The shop sells tea\ntype: project\n---\nOolong.\n"
    )
    calls, import_ = [], desk.import_
    monkeypatch.setattr(
        desk, "import_", lambda *args, **options: calls.append(args) or import_(*args, **options)
    )
    async with opened(desk) as me:
        assert "Claude Code's memory ~/.claude" in me.reads
        assert calls == []
        await me.press("enter", "enter")
        assert "Would import from claude-code: 1 new memory" in me.reads
        assert desk.list() == []
        await me.press("enter", "1")
        assert "The shop sells tea" in me.reads


async def test_an_empty_store_offers_the_demo(desk):
    async with opened(desk) as me:
        await me.select("demo")
        await me.pilot.press("enter")
    assert me.app.return_value == "demo"


async def test_the_log_verifies_until_a_row_is_altered(desk, home):
    propose(desk, "Alice likes tea.")
    async with opened(desk) as me:
        await me.press("6", "v", "enter")
        assert "The log verifies" in me.reads
        sql(home, "UPDATE memories SET state = 'active'")
        await me.press("v", "enter")
        assert "The log verifies" not in me.reads
        assert "Verify the log" in me.reads


async def test_a_policy_is_tried_before_it_is_applied_and_stale_memories_are_offered(desk):
    doubtful = remember(desk, "Alice may like tea.", confidence=0.1)
    async with opened(desk) as me:
        await me.press("7")
        await me.select("stale")
        await me.press("enter")
        assert me.selected == doubtful.ref
        await me.press("c", "escape")
        await me.select("policy")
        await me.press("enter", "e")
        draft = me.app.screen.query_one("TextArea")
        draft.text = "[[rule]"
        await me.press("ctrl+s")
        assert "TOML" in me.reads
        draft.text = '[[rule]]\nname = "all"\naction = "reject"\n'
        await me.press("ctrl+s")
        assert "1 disputed" in me.reads
        assert desk.policy().rules == []
        await me.press("a", "enter")
    assert (desk.policy().rules, desk.stale()) == (["all"], [])


@pytest.mark.slow
async def test_hostile_text_is_only_text_on_every_page(desk):
    name = "[/b] \x1b[31m \u202e 小明 🍵"
    with desk.run(name, agent=name, subject=name) as run:
        memory = run.propose(HOSTILE, evidence=HOSTILE)
        desk.approve(memory.ref, reason=HOSTILE)
        run.recall("bold")
        run.propose(f"{HOSTILE} again", derived_from=[memory.id])
        run.output(HOSTILE, cites=[memory.id])
    desk.open_request(name)
    tour = "v 2 j enter j j j j G 3 enter j j j G 4 enter k 6 j j 7 5 j enter escape k enter x"
    async with opened(desk, (80, 24)) as me:
        for key in tour.split():
            await me.press(key)
            assert "[/b]" in me.screen or key == "7", key
            assert not set(me.screen) & set("\x1b\u202e\x00\ud800")
            assert "unexpectedly" not in me.screen
        assert "This cannot be undone" in me.reads


async def test_a_crash_report_shows_no_local_variable(desk, capsys):
    def crash(text=HOSTILE):
        raise RuntimeError

    with pytest.raises(RuntimeError):  # noqa: PT012
        async with opened(desk) as me:
            me.app.call_later(crash)
            await asyncio.wait_for(me.app._exception_event.wait(), 30)
    report = capsys.readouterr().err
    assert "in crash" in report
    assert "bold" not in report


def test_the_manual_has_every_key():
    manual = (ROOT / "docs/guides/console.md").read_text(encoding="utf-8")
    shown = {action.shown.split()[0] for action in ACTIONS}
    assert [key for key in sorted(shown) if f"`{key}`" not in manual] == []
