"""From a wrong answer to who approved its memory, and on to the people who got it."""

import csv

import pytest

from memdesk import ConflictError
from memdesk_store.privacy.exports.spreadsheet import people_lines
from tests import refunds
from tests.refunds import PROMISE, RIGHT
from tests.support import ALICE, APPROVE_ALL, BOB, propose, remember

pytestmark = pytest.mark.contract


def answered(desk, label, subject=ALICE, query="refunds", text="Noted."):
    with desk.run(label, subject=subject) as run:
        if query:
            run.recall(query)
        return run.output(text)


def test_why_names_the_approval_that_held_at_the_time(desk, colleague):
    desk.apply_policy(APPROVE_ALL)
    memory = propose(desk, "Refunds take a week.")
    by_rule = answered(desk, "t-1")
    desk.revoke_rule("everything")
    colleague.approve(memory.ref, reason="Checked")
    by_person = answered(desk, "t-2")

    [first], [second] = (desk.why(output.id).memories for output in (by_rule, by_person))
    assert (first.approved_by.kind, first.approved_by.name) == ("policy", "everything")
    assert (second.approved_by.name, second.approval_reason) == ("colleague", "Checked")
    assert first.approved_at < by_rule.at < second.approved_at


def test_each_person_has_one_row_and_the_likeliest_come_first(desk):
    story = refunds.play(desk)
    people = desk.impact(story.rule.ref, limit=1).people
    rows = [(each.subject[:2], each.tie, each.run, each.route, each.outputs) for each in people]
    assert rows[:2] == [("cy", "cited", "t-3", "same_run", 1), ("fa", "supported", "t-2", "same_run", 2)]
    assert sorted(rows[2:]) == [("di", "given", "t-4", "child_run", 1), ("gu", "given", "t-1", "same_run", 2)]
    sheet = {row["ticket"]: row for row in csv.DictReader(people_lines(people))}
    assert [sheet["t-2"][name] for name in ("question", "answer", "version")] == [
        "Can I get a refund?",
        PROMISE,
        story.rule.ref,
    ]
    assert sheet["t-1"]["question"] == "'=1+1 is my order"


def test_a_version_reaches_later_turns_of_its_own_customers_only(desk):
    old = remember(desk, "Refunds take a week.", None)
    first = answered(desk, "chat")
    later = answered(desk, "chat", query=None)
    answered(desk, "chat", BOB, query=None)
    new = desk.edit(old.id, "Refunds take a day.")
    other = answered(desk, "t-9", BOB)

    outputs = desk.impact(old.ref).outputs
    assert [(o.id, o.route, o.given_in) for o in outputs] == [
        (first.id, "same_run", first.run_id),
        (later.id, "earlier_turn", first.run_id),
    ]
    assert [output.id for output in desk.impact(new.ref).outputs] == [other.id]
    assert desk.impact(old.id).total_outputs == 3


@pytest.mark.parametrize(("act", "state"), [("edit", "pending"), ("quarantine", "quarantined")])
def test_only_the_chain_that_was_shown_is_acted_on(desk, act, state):
    rule = remember(desk, refunds.WRONG, None)
    gone, kept = (remember(desk, text, None, derived_from=[rule.ref]) for text in ("Be kind.", "Be quick."))
    shown = [memory.ref for memory in desk.impact(rule.ref).in_use]
    unseen = remember(desk, "Be brief.", None, derived_from=[rule.ref])
    desk.expire(gone.id)
    arguments = (rule.ref, RIGHT) if act == "edit" else (rule.ref,)

    with pytest.raises(ConflictError, match=gone.id):
        getattr(desk, act)(*arguments, chain=shown)
    assert desk.show(rule.ref).state == "active"
    getattr(desk, act)(*arguments, chain=[kept.ref])
    assert [desk.show(memory.id).state for memory in (kept, unseen)] == [state, "active"]


def test_many_uses_are_drawn_as_one_group(desk):
    rule = remember(desk, "Refunds take a week.", None, "origin")
    for number in range(5):
        answered(desk, f"t-{number}")
    nodes = desk.lineage(rule.id, grouped=True).nodes
    assert [(node.kind, node.label) for node in nodes] == [
        ("run", "origin"),
        ("memory", rule.text),
        ("group", "5 runs"),
    ]
