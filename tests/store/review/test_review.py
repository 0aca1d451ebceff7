from datetime import datetime

import pytest

from memdesk import ConflictError, InputError, NotFoundError, RefusedError
from memdesk_store.review import decisions
from memdesk_store.storage.store import Caller
from tests.support import ALICE, BOB, HOSTILE, propose, recalled, remember

pytestmark = pytest.mark.contract


def test_only_an_approved_proposal_is_recalled(desk):
    waiting, approved, rejected = (propose(desk, f"Likes {kind} tea") for kind in ("white", "green", "black"))
    desk.approve(approved.id)
    desk.reject(rejected.id)
    assert recalled(desk, "tea") == ["Likes green tea"]
    assert [memory.id for memory in desk.inbox()] == [waiting.id]
    assert [memory.state for memory in desk.list()] == ["rejected", "active", "pending"]


@pytest.mark.parametrize("by", ["key", "replaces"])
def test_the_approved_version_stays_live_while_an_agents_change_waits(desk, by):
    memory = remember(desk, "Refunds within 90 days", key="refunds")
    change = propose(desk, "Refunds within 365 days", **{by: "refunds" if by == "key" else memory.id})
    assert (change.id, change.version, desk.inbox()[0].replaces) == (memory.id, 2, "Refunds within 90 days")
    assert recalled(desk, "refunds") == ["Refunds within 90 days"]

    desk.reject(change.id)
    assert recalled(desk, "refunds") == ["Refunds within 90 days"]
    desk.approve(propose(desk, "Refunds within 365 days", key="refunds").id)
    assert recalled(desk, "refunds") == ["Refunds within 365 days"]
    assert [version.decision for version in desk.show(memory.id).versions] == [
        "approved",
        "rejected",
        "approved",
    ]


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_decision_on_a_replaced_version_fails_with_a_way_forward(desk, decision):
    seen = propose(desk, "Refunds within 90 days", key="refunds")
    propose(desk, "Refunds within 365 days", key="refunds")
    for ref in (seen.ref, seen.id):
        with pytest.raises(ConflictError, match=f"decide on {seen.id}@2"):
            getattr(desk, decision)(ref)
    assert getattr(desk, decision)(f"{seen.id}@2").text == "Refunds within 365 days"


def test_an_edit_of_a_version_that_has_changed_fails(desk):
    memory = remember(desk, "Likes tea")
    desk.edit(memory.ref, "Likes green tea")
    for stale in (lambda ref: desk.edit(ref, "Likes coffee"), desk.rollback, desk.expire):
        with pytest.raises(ConflictError, match="has changed"):
            stale(memory.ref)


def test_an_edit_does_not_silently_replace_an_agents_waiting_change(desk):
    memory = remember(desk, "Likes tea")
    propose(desk, "Likes coffee", replaces=memory.id)
    with pytest.raises(ConflictError):
        desk.edit(memory.id, "Likes green tea")


def test_an_edited_proposal_waits_unless_it_is_approved_too(desk):
    edited = desk.edit(propose(desk, "Likes tea").id, "Likes green tea")
    assert (edited.state, recalled(desk, "tea")) == ("pending", [])
    exact = f"  Likes oolong tea\r\n{HOSTILE}"
    assert desk.edit(edited.ref, exact, approve=True).state == "active"
    assert recalled(desk, "tea") == [exact]


def test_a_rollback_is_a_new_version_of_an_approved_text(desk):
    memory = remember(desk, "Likes tea")
    with pytest.raises(InputError, match="no earlier approved"):
        desk.rollback(memory.id)
    desk.reject(propose(desk, "Hates tea", replaces=memory.id).ref)
    desk.edit(memory.id, "Likes green tea")
    with pytest.raises(InputError, match="never approved"):
        desk.rollback(memory.id, to=2)
    assert desk.rollback(memory.id).version == 4
    assert recalled(desk, "tea") == ["Likes tea"]


def test_an_expired_memory_is_not_recalled_though_nothing_swept(desk, clock):
    memory = desk.expire(remember(desk, "Likes tea").id, at="2d")
    assert recalled(desk, "tea") == ["Likes tea"]
    clock.advance(days=2)
    assert recalled(desk, "tea") == desk.list(state="active") == []
    assert [found.id for found in desk.list(state="expired")] == [memory.id]
    desk.expire(memory.id, at="1d")
    assert recalled(desk, "tea") == ["Likes tea"]


def test_a_clock_that_is_set_back_revives_nothing(desk, clock):
    desk.expire(remember(desk, "Likes tea").id)
    clock.advance(days=-1)
    assert recalled(desk, "tea") == []


def test_an_agent_cannot_revive_an_expired_memory(desk):
    desk.expire(remember(desk, "Likes tea", key="drink").id)
    again = propose(desk, "Likes tea a lot", key="drink")
    assert (again.state, recalled(desk, "tea")) == ("pending", [])
    desk.reject(again.ref)
    assert recalled(desk, "tea") == []


def test_waiting_for_weeks_approves_nothing(desk, clock):
    memory = propose(desk, "Likes tea")
    clock.advance(weeks=8)
    assert (desk.status().pending, desk.status().oldest_pending) == (1, memory.created_at)
    assert recalled(desk, "tea") == []


def test_a_promoted_note_goes_through_review_and_outlives_the_note(desk, clock):
    with desk.run("ticket-1", subject=ALICE) as run:
        note = run.note("Likes tea", evidence="Tea, please")
    promoted = desk.promote(note.id)
    assert (promoted.state, promoted.layer, promoted.run, recalled(desk, "tea")) == (
        "pending",
        "long_term",
        "ticket-1",
        [],
    )

    desk.approve(promoted.id)
    clock.advance(days=2)
    assert desk.show(note.id).state == "expired"
    assert (recalled(desk, "tea"), desk.show(promoted.id).evidence) == (["Likes tea"], "Tea, please")
    with pytest.raises(InputError, match="Only session and task"):
        desk.promote(promoted.id)


def test_a_note_cannot_be_used_to_get_around_review(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        for layer in ("long_term", "external"):
            with pytest.raises(InputError, match="session, task"):
                run.note("Likes tea", layer=layer)
        assert run.propose("Plan: gold", layer="external").state == "pending"


@pytest.mark.local
def test_an_agent_cannot_decide(desk, store):
    memory = propose(desk, "Likes tea")
    with pytest.raises(RefusedError, match="needs the role reviewer"):
        decisions.approve(Caller.person(store).as_agent("support"), memory.id)


def test_an_agent_cannot_replace_what_it_could_not_recall(desk):
    memory = remember(desk, "Likes tea")
    with pytest.raises(RefusedError, match="outside this run's scope"):
        propose(desk, "Likes coffee", BOB, replaces=memory.id)


def test_any_unique_prefix_names_a_memory(desk):
    first, _ = propose(desk, "Likes tea"), propose(desk, "Likes cycling")
    assert desk.show(first.id[:8].upper()).id == first.id
    with pytest.raises(InputError, match="More than one"):
        desk.show("m")
    for unknown in ("", "%", "m_", "zzz", f"{first.id}@9", first.id + "0"):
        with pytest.raises(NotFoundError):
            desk.show(unknown)


def test_lists_come_in_pages(desk):
    made = [propose(desk, f"Fact {number}").id for number in range(5)]
    assert [memory.id for memory in desk.inbox(limit=2, after=made[1])] == made[2:4]
    assert [memory.id for memory in desk.list(limit=2, after=made[3])] == [made[2], made[1]]
    runs = desk.runs()
    assert desk.runs(limit=2, after=runs[0].id) == runs[1:3]
    desk.approve(made[1])
    assert [memory.id for memory in desk.inbox(limit=2, after=made[1])] == made[2:4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "  "}, "memory is empty"),
        ({"text": None}, "must be text"),
        ({"text": "x" * 100_001}, "limit is 100,000"),
        ({"subject": ""}, "subject is empty"),
        ({"scope": ["team"]}, "not one of"),
        ({"scope": ["project"]}, "has no project"),
        ({"expires_at": "soon"}, "not a time"),
        ({"expires_at": "01/02/2031"}, "day first or month first"),
        ({"expires_at": datetime(2031, 1, 1)}, "no time zone"),  # noqa: DTZ001
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(desk, options, message):
    with desk.run("ticket-1", subject=ALICE) as run:
        before = desk.checkpoint()
        with pytest.raises(InputError, match=message):
            run.propose(**{"text": "Likes tea"} | options)
        assert desk.checkpoint() == before


def test_an_edit_does_not_go_live_because_someone_approved_meanwhile(desk):
    seen = propose(desk, "Refunds within 90 days.")
    desk.approve(seen.ref)
    with pytest.raises(ConflictError, match="has become active"):
        desk.edit(seen.ref, "Refunds within 9 days.", state=seen.state)
    assert recalled(desk, "refunds") == ["Refunds within 90 days."]


def test_a_long_history_is_read_a_stretch_at_a_time(desk):
    memory = remember(desk, "Has 0 cats")
    for cats in range(1, 5):
        desk.edit(memory.id, f"Has {cats} cats")
    stretch = desk.show(memory.id, limit=2, before=4)
    assert (stretch.text, stretch.total_versions) == ("Has 4 cats", 5)
    assert (stretch.versions, stretch.events) == (
        desk.show(memory.id).versions[1:3],
        desk.show(memory.id).events[-2:],
    )
