from types import SimpleNamespace

import pytest

from tests.console.tui.harness import answer, opened, press, reads, select, selected
from tests.support import ALICE, remember


@pytest.fixture
def story(desk):
    memory = remember(desk, "Late orders get a discount.", label="origin")
    with desk.run("t-2", agent="support", subject=ALICE) as run:
        run.recall("late order")
        output = run.output("You get 30% off.")
    return SimpleNamespace(memory=memory, output=output)


async def test_enter_leads_from_an_output_to_the_run_that_wrote_its_memory_and_escape_back(desk, story):
    async with opened(desk) as pilot:
        await press(pilot, "3", "enter")
        await select(pilot, story.output.id)
        await press(pilot, "enter")
        assert selected(pilot) == story.memory.ref
        assert "A recall returned it" in reads(pilot)
        assert "does not show that it caused the answer" in reads(pilot)
        await press(pilot, "enter", "enter")
        assert selected(pilot) == story.memory.run_id
        await press(pilot, "escape", "escape", "escape")
        assert selected(pilot) == story.output.id


async def test_the_list_of_runs_shows_the_selected_runs_timeline(desk, story):
    async with opened(desk) as pilot:
        await press(pilot, "3")
        assert f"{story.output.id} output" in reads(pilot)
        await press(pilot, "j")
        assert story.output.id not in reads(pilot)
        assert f"wrote {story.memory.ref}" in reads(pilot)


@pytest.mark.parametrize("by", ["label", "id"])
async def test_why_takes_a_run_label_or_an_output_id(desk, story, by):
    async with opened(desk) as pilot:
        await press(pilot, "w")
        await answer(pilot, "t-2" if by == "label" else story.output.id)
        assert "in run origin" in reads(pilot)


async def test_why_reports_an_unknown_output(desk):
    async with opened(desk) as pilot:
        await press(pilot, "w")
        await answer(pilot, "[/b]")
        assert "No output or run has the id or label '[/b]'" in reads(pilot)


async def test_why_says_when_no_memory_was_used(desk):
    with desk.run("t-1") as run:
        run.output("Hello.")
    async with opened(desk) as pilot:
        await press(pilot, "w")
        await answer(pilot, "t-1")
        assert "No memory was used" in reads(pilot)


async def test_a_memorys_impact_leads_to_the_outputs_that_followed_it(desk, story):
    async with opened(desk) as pilot:
        await press(pilot, "2", "enter")
        assert "1 output, 0 derived memories" in reads(pilot)
        await select(pilot, story.output.id)
        await press(pilot, "enter", "k")
        assert f"Output {story.output.id} of run t-2" in reads(pilot)
