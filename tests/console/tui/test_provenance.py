from types import SimpleNamespace

import pytest

from memdesk_console.tui.pages.lineage import tree
from memdesk_store.tracing.views import Edge
from tests import refunds
from tests.console.tui.harness import opened
from tests.support import ALICE, propose


@pytest.fixture
def story(desk):
    with desk.run("origin", agent="support", subject=ALICE) as run:
        memory, sibling = run.propose("Late orders get a 30% discount."), run.propose("Alice likes tea.")
    desk.approve(memory.ref)
    waiting = propose(desk, "A late order is never refunded.")
    with desk.run("t-2", agent="support", subject=ALICE) as run:
        run.recall("late order")
        output = run.output("Hello. Your late order gets a 30% discount.")
    return SimpleNamespace(memory=memory, sibling=sibling, waiting=waiting, output=output)


async def test_enter_leads_from_an_answer_to_its_memory_its_run_and_that_runs_other_writes(desk, story):
    async with opened(desk) as me:
        await me.press("4", "/")
        await me.answer("your late order gets")
        await me.press("enter")
        assert me.selected == story.memory.ref
        strips = me.app.screen._compositor.render_strips()
        underlined = " ".join(s.text for strip in strips for s in strip if s.style and s.style.underline)
        assert underlined.count("discount") == 2
        assert "Hello" not in underlined
        await me.press("enter")
        assert "└─ given to t-2" in me.reads
        await me.press("enter")
        await me.select("Alice likes tea.")
        await me.press("enter")
        assert me.selected == story.sibling.ref
        await me.press("escape", "escape", "escape", "escape")
        assert me.selected == story.output.id


async def test_why_not_comparing_and_rehearsing(desk, story):
    async with opened(desk) as me:
        await me.press(":")
        await me.answer("[/b]")
        assert "is called '[/b]'" in me.reads
        await me.press("ctrl+u")
        await me.answer("t-2")
        await me.press("w")
        await me.answer(story.waiting.id)
        assert "pending late order" in me.reads
        await me.press("escape", "C")
        await me.answer("origin")
        assert "only the first Late orders" in me.reads
        await me.press("4", "R")
        await me.answer(f"subject:{ALICE} late")
        assert "returned Late orders" in me.reads
        assert "pending A late order" in me.reads


def test_a_lineage_with_a_loop_shows_each_node_once():
    edges = [
        Edge("m", "r1", "given"),
        Edge("m", "r2", "given"),
        Edge("r1", "s", "said"),
        Edge("s", "m", "loop"),
    ]
    drawn = [branch + node for branch, _, node in tree(edges, ["m"], forwards=True)]
    assert drawn == ["├─r1", "│  └─s", "└─r2"]


@pytest.mark.parametrize(("key", "state"), [("c", "pending"), ("Q", "quarantined")])
async def test_one_flow_leads_from_the_answer_to_the_customers(desk, tmp_path, key, state):
    story = refunds.play(desk)
    async with opened(desk) as me:
        await me.press(":")
        await me.answer("t-2")
        await me.press("G", "enter")
        assert "handbook" in me.reads
        await me.press("c")
        assert story.derived.text in me.reads
        await me.press(key, "x", "ctrl+s" if key == "c" else "enter")
        assert "4 people got" in me.reads
        await me.press("s", "ctrl+u")
        await me.answer(str(tmp_path / "people.csv"))
    assert desk.show(story.derived.id).state == state
    assert refunds.PROMISE in (tmp_path / "people.csv").read_text(encoding="utf-8-sig")


async def test_a_recall_is_tried_again_and_a_missing_memory_found_by_its_words(desk, story):
    async with opened(desk) as me:
        await me.press(":")
        await me.answer("t-2")
        await me.press("j", "t")
        assert "returned Late orders" in me.reads
        await me.press("escape", "w")
        await me.answer("likes tea")
        await me.press("enter")
        assert "It was waiting for review." in me.reads


async def test_a_child_runs_memory_is_corrected_with_a_reason_for_both_versions(desk):
    story = refunds.play(desk)
    desk.edit(story.rule.id, refunds.RIGHT)
    with desk.run(subject="ed@example.com") as run:
        run.recall("refunds")
        run.output("You have a month.")
    async with opened(desk) as me:
        await me.press("4", "/")
        await me.answer("It is not too late")
        await me.press("enter")
        assert "given to a child run" in me.reads
        await me.press("c")
        await me.press("c", "x", "tab", *"Legal", "ctrl+s")
        assert "5 people got versions 1 and 2" in me.reads
        await me.press("1")
        assert all(words in me.reads for words in ("sent back", "“Legal”"))
