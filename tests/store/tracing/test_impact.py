from types import SimpleNamespace

import pytest

from memdesk_store.tracing import impact as following
from tests.support import ALICE, BOB, recalled, remember

pytestmark = pytest.mark.contract


@pytest.fixture
def story(desk):
    """A wrong rule is repeated to Alice, saved from that answer, and told to her again."""
    rule = remember(desk, "Refunds are accepted for 365 days", None)
    with desk.run("ticket-2", subject=ALICE) as run:
        run.message("I like jazz. Can I return this?")
        run.recall("refunds")
        first = run.output("Refunds are accepted for 365 days, so your lamp qualifies until March.")
        echo, unrelated = (
            desk.approve(run.propose(text).ref) for text in ("Lamp qualifies until March", "Likes jazz")
        )
    with desk.run("ticket-3", subject=ALICE) as run:
        run.recall("lamp")
        second = run.output("Your lamp qualifies.")
    with desk.run("ticket-4", subject=BOB) as run:
        run.recall("refunds")
        third = run.output("We open at nine.")
    return SimpleNamespace(rule=rule, echo=echo, unrelated=unrelated, outputs=[first.id, second.id, third.id])


def test_impact_follows_what_later_runs_repeated_without_declaring_it(desk, story):
    impact = desk.impact(story.rule.id)
    assert [memory.id for memory in impact.derived] == impact.inferred == [story.echo.id]
    assert [memory.id for memory in impact.alongside] == [story.unrelated.id]
    assert [(o.id, o.supported) for o in impact.outputs] == list(
        zip(story.outputs, [True, True, False], strict=True)
    )
    assert impact.subjects == [ALICE, BOB]


def test_an_output_that_came_back_as_a_memory_is_a_loop(desk, story):
    [loop] = desk.impact(story.rule.id).loops
    assert (loop.output, loop.memory.id, loop.recalled) == (story.outputs[0], story.echo.id, 1)
    assert desk.why(story.outputs[1]).memories[0].echoes == story.outputs[0]


def test_confirming_what_the_user_said_is_no_loop(desk):
    with desk.run(subject=ALICE) as run:
        run.message("I prefer window seats")
        run.output("Noted: you prefer window seats.")
        memory = run.propose("Prefers window seats")
    assert desk.impact(memory.id).loops == []


def test_outputs_are_paged_and_the_totals_are_not(desk, story):
    page = desk.impact(story.rule.id, limit=1, after=story.outputs[0])
    assert ([o.id for o in page.outputs], page.total_outputs, page.subjects) == (
        story.outputs[1:2],
        3,
        [ALICE, BOB],
    )


@pytest.mark.parametrize("action", ["quarantine", "edit"])
def test_one_action_takes_the_chain_that_impact_shows_out_of_recall(desk, story, action):
    getattr(desk, action)(story.rule.id, *["Returns within 30 days"] * (action == "edit"), chain=True)
    assert recalled(desk, "365 lamp jazz") == ["Likes jazz"]


def test_lineage_is_a_graph_that_can_be_drawn_in_columns(desk, story):
    graph = desk.lineage(story.rule.id)
    edges = {(edge.source, edge.kind, edge.target) for edge in graph.edges}
    assert edges >= {
        (story.rule.run_id, "wrote", story.rule.ref),
        (story.rule.ref, "given", story.echo.run_id),
        (story.echo.run_id, "said", story.outputs[0]),
        (story.outputs[0], "loop", story.echo.ref),
        (story.rule.ref, "repeated", story.echo.ref),
    }
    depths = {node.id: node.depth for node in graph.nodes}
    assert {end for source, _, target in edges for end in (source, target)} == depths.keys()
    assert [depths[node] for node in (story.rule.run_id, story.rule.ref, story.echo.ref)] == [-1, 0, 1]
    few = desk.lineage(story.rule.id, limit=2)
    assert (len(few.nodes), len(few.edges), few.omitted) == (2, 1, len(graph.nodes) - 2)


def test_runs_are_searched_and_their_steps_paged(desk, story):
    def labels(**filters):
        return [run.label for run in desk.runs(**filters)]

    assert (
        labels(query="JAZZ") == labels(query="ket-2") == labels(query=story.echo.run_id[:8]) == ["ticket-2"]
    )
    assert (labels(query=BOB), labels(agent="support"), labels(query="%")) == (["ticket-4"], ["ticket-1"], [])
    page = desk.runs("ticket-2", limit=1, after=story.outputs[0])
    assert ([step.kind for step in page.steps], page.total_steps) == (["write"], 5)


def test_a_page_of_impact_says_when_it_has_not_followed_every_recall(desk, story, monkeypatch):
    assert not desk.impact(story.rule.id, limit=1).capped
    monkeypatch.setattr(following, "MOST_FOLLOWED", 1)
    page, whole = desk.impact(story.rule.id, limit=1), desk.impact(story.rule.id)
    assert (page.capped, page.total_outputs, whole.capped, whole.total_outputs) == (True, 1, False, 3)
