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


@pytest.mark.parametrize("route", ["earlier_turn", "child_run", "parent_run"])
def test_why_shows_what_a_related_run_was_given(desk, route):
    rule = remember(desk, refunds.WRONG, None)
    first = desk.run("chat", subject=ALICE)
    second = desk.run("chat", subject=ALICE) if route == "earlier_turn" else desk.run("look", parent=first.id)
    given, answering = (second, first) if route == "child_run" else (first, second)
    given.recall("refunds")
    output = answering.output(PROMISE)
    desk.edit(rule.id, RIGHT)
    given.recall("refunds")

    answer = desk.why(output.id)
    assert (answer.memories, answer.verdict) == ([], "incomplete")
    [memory] = answer.passed_on
    assert (memory.ref, memory.route, memory.given_in) == (rule.ref, route, given.id)
    assert [each.kind for each in memory.evidence] == ["returned", "supports"]
    assert memory.approved_by == desk.show(rule.id).versions[0].decided_by


def test_a_list_of_some_versions_counts_the_people_of_the_others(desk):
    old = remember(desk, refunds.WRONG, None)
    answered(desk, "t-1")
    desk.edit(old.id, RIGHT)
    answered(desk, "t-2")
    answered(desk, "t-3", BOB)
    reports = desk.impact(old.ref), desk.impact(old.ref, through=2), desk.impact(old.id)
    assert [(each.versions, len(each.people), each.other_people) for each in reports] == [
        ([1], 1, 1),
        ([1, 2], 2, 0),
        ([1, 2], 2, 0),
    ]


def test_a_refusal_ranks_below_a_promise_in_other_words(desk):
    rule = remember(desk, "Opened items can get a full refund within 90 days.", None)
    refusal = answered(desk, "no", text="Sorry, opened items cannot get a refund.")
    answered(desk, "yes", BOB, text="You have three months to send the item back, used or unused.")
    answered(desk, "limit", "cy@example.com", text="Opened items cannot get a refund after 90 days.")
    people = desk.impact(rule.id).people
    assert [(each.run, each.tie) for each in people] == [
        ("limit", "supported"),
        ("yes", "given"),
        ("no", "given"),
    ]
    assert desk.why(refusal.id).memories[0].support == []


def test_what_a_correction_sent_back_says_why_and_is_not_approved_in_bulk(desk, colleague):
    story = refunds.play(desk)
    colleague.edit(story.rule.ref, RIGHT, chain=True, reason="Legal says 30")
    [waiting] = desk.inbox()
    back = waiting.proposal.sent_back
    assert (back.by.name, back.reason, back.corrected.ref) == ("colleague", "Legal says 30", story.rule.ref)
    assert [each.ref for each in desk.decide("approve", [waiting.ref]).skipped] == [waiting.ref]
    assert desk.decide("approve", [waiting.ref], include_flagged=True).done[0].state == "active"
    desk.undo()
    assert desk.inbox()[0].proposal.sent_back == back


def test_what_a_revoked_rule_had_approved_says_why(desk):
    desk.apply_policy(APPROVE_ALL)
    propose(desk, "Refunds take a week.")
    [waiting] = desk.revoke_rule("everything", reason="Too wide")
    assert "revoked the rule everything" in waiting.proposal.sent_back.label
    assert waiting.proposal.sent_back.reason == "Too wide"
    assert desk.decide("approve", [waiting.ref]).done == []


def test_runs_and_proposals_are_found_without_accents(desk):
    output = answered(desk, "t-1", "José Núñez")
    waiting = propose(desk, "Has a café")
    assert [run.id for run in desk.runs(query="jose nunez")] == [output.run_id]
    assert [memory.id for memory in desk.inbox(query="caf afe")] == [waiting.id]
