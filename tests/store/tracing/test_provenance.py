import pytest

from memdesk import InputError, NotFoundError, RefusedError
from tests.support import ALICE, BOB, propose, remember

pytestmark = pytest.mark.contract


def answer(desk, label, query, text, subject=ALICE):
    with desk.run(label, agent="support", subject=subject) as run:
        run.recall(query)
        return run.output(text)


def test_why_names_the_version_as_it_read_and_the_run_that_wrote_it(desk):
    memory = remember(desk, "Prefers window seats", label="ticket-1")
    output = answer(desk, "ticket-2", "seats", "I booked a window seat.")
    desk.edit(memory.id, "Prefers aisle seats")

    [found] = desk.why(output.id).memories
    assert (found.ref, found.text, found.run, found.state) == (
        memory.ref,
        "Prefers window seats",
        "ticket-1",
        "superseded",
    )
    assert [(e.kind, e.query, e.rank) for e in found.evidence] == [
        ("returned", "seats", 1),
        ("supports", None, None),
    ]
    assert desk.why("ticket-2") == desk.why(output.run_id) == desk.why(output.id)


def test_why_leaves_out_what_was_withheld_or_recalled_later(desk):
    remember(desk, "Likes tea")
    propose(desk, "Prefers window seats")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("seats")
        output = run.output("Any seat will do.")
        run.recall("tea")
    assert desk.why(output.id).memories == []


def test_a_cited_memory_comes_first_and_then_the_one_that_the_output_echoes(desk):
    facts = [
        "Flight meals: vegan",
        "On a flight she always takes the window seat",
        "Flight miles go to her husband's card",
    ]
    meals, seat, miles = (remember(desk, fact) for fact in facts)
    with desk.run("ticket-2", subject=ALICE) as run:
        assert run.recall("flight")[0].id == meals.id
        desk.edit(miles.id, "Flight miles go to her own card")
        output = run.output("You have the window seat.", cites=[miles.id])
    assert [found.ref for found in desk.why(output.id).memories] == [miles.ref, seat.ref, meals.ref]


def test_why_says_when_it_has_nothing_to_explain(desk):
    with desk.run("ticket-1") as run:
        message = run.message("Hello")
    with pytest.raises(InputError, match="a message, not an output"):
        desk.why(message.id)
    with pytest.raises(NotFoundError, match="no recorded output"):
        desk.why("ticket-1")
    with pytest.raises(NotFoundError):
        desk.why("ticket-2")


def test_impact_follows_derived_memories_to_their_outputs(desk):
    rule = remember(desk, "Late orders get a discount", None)
    owed = remember(desk, "Is owed a voucher", BOB, derived_from=[rule.id])
    promise = propose(desk, "Expects a gift", BOB, derived_from=[owed.id])
    direct = answer(desk, "ticket-2", "discount", "You get a discount.")
    indirect = answer(desk, "ticket-3", "voucher", "Here is your voucher.", BOB)
    answer(desk, "ticket-4", "opening hours", "We open at nine.")

    impact = desk.impact(rule.id)
    assert [memory.id for memory in impact.derived] == [owed.id, promise.id]
    assert [(o.id, o.run, o.subject, [v.id for v in o.via]) for o in impact.outputs] == [
        (direct.id, "ticket-2", ALICE, [rule.id]),
        (indirect.id, "ticket-3", BOB, [owed.id]),
    ]


def test_impact_of_one_version_leaves_out_the_others(desk):
    memory = remember(desk, "Likes tea")
    first = answer(desk, "ticket-2", "tea", "Tea it is.")
    edited = desk.edit(memory.id, "Likes green tea")
    second = answer(desk, "ticket-3", "tea", "Green tea it is.")
    assert [output.id for output in desk.impact(edited.ref).outputs] == [second.id]
    assert [output.id for output in desk.impact(memory.id).outputs] == [first.id, second.id]


def test_a_run_keeps_its_steps_in_order_with_its_writes_and_children(desk):
    with desk.run("ticket-1", agent="support", subject=ALICE, model="scripted") as run:
        run.message("Tea, please")
        run.tool_call("stock", "tea")
        run.recall("tea")
        memory = run.propose("Likes tea")
        run.output("Here you are.")
        child = desk.run(agent="helper", parent=run.id)
    trace = desk.runs("ticket-1")
    assert [step.kind for step in trace.steps] == ["message", "tool_call", "recall", "write", "output"]
    assert (trace.agent, trace.model, trace.wrote, [c.id for c in trace.children]) == (
        "support",
        "scripted",
        [memory],
        [child.id],
    )


def test_continuing_a_run_is_explicit(desk):
    with desk.run("ticket-1") as first:
        first.message("Hello")
    with pytest.raises(RefusedError, match="has ended"):
        first.message("Again")
    with desk.continue_run(first.id) as same, desk.run("ticket-1") as second:
        same.message("Again")
    assert (len(desk.runs(first.id).steps), desk.runs(second.id).steps) == (2, [])
    with pytest.raises(InputError, match=f"2 runs have the label .*{first.id}"):
        desk.runs("ticket-1")


def test_an_agents_exception_ends_its_run_and_passes_through(desk):
    with pytest.raises(ZeroDivisionError), desk.run("ticket-1"):
        raise ZeroDivisionError
    assert [(event.action, event.detail) for event in desk.log(limit=1)] == [("run.ended", {"failed": True})]
