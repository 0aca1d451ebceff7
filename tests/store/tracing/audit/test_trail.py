from datetime import timedelta

import pytest

from memdesk import InputError, NotFoundError
from tests.support import ALICE, BOB, propose, remember

pytestmark = pytest.mark.contract


def actions(events):
    return [event.action for event in reversed(events)]


@pytest.mark.local  # through a server, the events name the token
def test_each_change_is_one_event_with_actor_reason_and_originating_run(desk):
    memory = propose(desk, "Likes tea", label="ticket-7")
    desk.approve(memory.id, reason="She said so")
    desk.edit(memory.id, "Likes green tea", reason="More exact")
    desk.rollback(memory.id, reason="Too exact")
    desk.expire(memory.id, reason="Old")

    assert [(e.action, e.actor.name, e.reason, e.run, e.version) for e in desk.show(memory.id).events] == [
        ("memory.proposed", "support", None, "ticket-7", 1),
        ("memory.approved", "reviewer", "She said so", "ticket-7", 1),
        ("memory.edited", "reviewer", "More exact", "ticket-7", 2),
        ("memory.rolled_back", "reviewer", "Too exact", "ticket-7", 3),
        ("memory.expired", "reviewer", "Old", "ticket-7", 3),
    ]


def test_the_log_is_filtered_by_actor_action_memory_run_subject_and_time(desk, colleague, clock):
    tea = remember(desk, "Likes tea", label="first")
    clock.advance(days=10)
    colleague.reject(propose(desk, "Likes coffee", BOB, "second").id)

    assert actions(desk.log(actor="colleague")) == ["memory.rejected"]
    assert (
        actions(desk.log(action="proposed"))
        == actions(desk.log(action="memory.proposed"))
        == ["memory.proposed"] * 2
    )
    assert actions(desk.log(memory=tea.id)) == ["memory.proposed", "memory.approved"]
    bobs = ["run.started", "memory.proposed", "run.ended", "memory.rejected"]
    assert (
        actions(desk.log(run="second"))
        == actions(desk.log(subject=BOB))
        == actions(desk.log(since="5d"))
        == bobs
    )
    assert actions(desk.log(until="5d", action="memory")) == ["memory.proposed", "memory.approved"]
    assert [event.seq for event in desk.log(limit=2, before=4)] == [3, 2]


def test_a_filter_that_names_nothing_is_an_error(desk):
    with pytest.raises(InputError, match="The actions are"):
        desk.log(action="blessed")
    with pytest.raises(NotFoundError):
        desk.log(subject=ALICE)


def test_an_erased_subject_still_leads_to_their_events(desk):
    remember(desk, "Likes tea")
    desk.erase(subject=ALICE)
    events = desk.log(subject=ALICE)
    assert (events[0].action, events[-1].action) == ("erasure.completed", "run.started")
    assert {(event.subject, event.run) for event in events} == {(None, None)}


def test_the_store_is_shown_as_it_stood(desk, clock):
    def next_day():
        clock.advance(days=1)
        return clock() - timedelta(hours=12)

    def stood(moment, **filters):
        return [(memory.text, memory.state) for memory in desk.list(at=moment, **filters)]

    empty = next_day()
    tea = propose(desk, "Likes tea")
    proposed = next_day()
    desk.approve(tea.id)
    cat = remember(desk, "Has a cat", label="ticket-2")
    approved = next_day()
    desk.edit(tea.id, "Likes coffee")
    desk.expire(tea.id, at="1d")
    desk.erase(memory=cat.id)
    edited, lapsed = next_day(), next_day()

    assert stood(empty) == []
    assert stood(proposed) == [("Likes tea", "pending")]
    assert stood(approved) == [(None, "active"), ("Likes tea", "active")]
    assert stood(edited) == [("Likes coffee", "active")]
    assert stood(edited, state="erased") == [(None, "erased")]
    assert stood(lapsed) == [("Likes coffee", "expired")]
