"""An agent that searches, and then passes the whole conversation to `add`, at each turn."""

from itertools import count

import pytest

from memdesk.mem0 import Memory
from memdesk_store.advice import questions
from tests.support import ALICE, APPROVE_ALL, BOB

BEES, OSLO, BERGEN = "Keeps bees.", "Lives in Oslo.", "Lives in Bergen."
ANSWERS = count()


@pytest.fixture
def memory(local_desk, model):
    model.facts = {"I keep bees": BEES, "I live in Oslo": OSLO, "I live in Bergen": BERGEN}
    model.doubts(questions.CONTRADICTS, "Oslo", "Bergen")
    return Memory(desk=local_desk)


@pytest.fixture
def trial(desk):
    desk.apply_policy(APPROVE_ALL)


class Chat:
    def __init__(self, memory, **ids):
        self.memory, self.ids, self.messages = memory, {"user_id": ALICE} | ids, []

    def say(self, text, **options):
        """Returns the id of the first memory that the turn gave, if any."""
        self.memory.search(text, filters={"user_id": self.ids["user_id"]})
        answer = f"Answer number {next(ANSWERS)}."
        self.messages += [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
        self.result = self.memory.add(self.messages, **self.ids | options)
        return next((each["id"] for each in self.result["results"]), None)

    def regenerate(self):
        *self.messages, asked, _ = self.messages
        return self.say(asked["content"])


def held(memory, **ids):
    return sorted(each["memory"] for each in memory.get_all(filters={"user_id": ALICE} | ids)["results"])


@pytest.mark.both_engines
@pytest.mark.parametrize("ids", [{}, {"run_id": "chat-1"}])
def test_later_turns_do_not_undo_delete_all(memory, desk, trial, ids):
    chat = Chat(memory, **ids)
    chat.say("I live in Oslo"), chat.say("I keep bees")
    memory.delete_all(user_id=ALICE)
    chat.say("Did you forget me?"), chat.say("Good")
    assert held(memory) == []
    desk.withdraw_request(desk.requests()[0].id, reason="A mistake")
    assert held(memory) == [BEES, OSLO]


def test_a_regenerated_answer_undoes_no_change(memory, trial):
    chat = Chat(memory, run_id="chat-1")
    memory.delete(chat.say("I keep bees"))
    memory.update(chat.say("I live in Oslo"), BERGEN)
    chat.say("ok"), chat.regenerate(), chat.say("bye")
    memory.add(chat.messages, **chat.ids)
    assert held(memory) == [BERGEN]


def test_a_regenerated_answer_repeats_no_rejected_proposal_and_no_step(memory, desk):
    chat = Chat(memory)
    desk.reject(chat.say("I keep bees"), reason="Not wanted")
    chat.say("ok"), chat.regenerate()
    kinds = [step.kind for step in desk.runs(desk.runs()[0].id).steps]
    assert (desk.inbox(), kinds.count("message"), kinds.count("output")) == ([], 2, 3)


def test_two_tabs_do_not_take_turns_to_change_a_fact(memory, trial):
    first, second = Chat(memory), Chat(memory)
    first.say("I live in Oslo"), second.say("I live in Bergen")
    assert (first.say("thanks"), second.say("bye"), held(memory)) == (None, None, [BERGEN])
    first.say("I live in Oslo")
    assert held(memory) == [OSLO]


def test_history_outlasts_another_add_a_pause_and_other_ids(memory, trial, clock):
    chat = Chat(memory)
    memory.delete(chat.say("I keep bees"))
    memory.add("A note from the shop", user_id=ALICE)
    assert chat.say("thanks") is None
    clock.advance(minutes=31)
    assert (chat.say("I am back"), chat.say("Hello", agent_id="barista"), held(memory)) == (None, None, [])


def test_a_whole_copy_is_read_for_another_user_or_run(memory, trial):
    chat = Chat(memory, run_id="chat-1")
    chat.say("I keep bees"), chat.say("thanks")
    for ids in ({"user_id": BOB}, {"user_id": ALICE, "run_id": "chat-2"}):
        memory.add(chat.messages, **ids)
        assert held(memory, **ids) == [BEES]


def test_a_single_turn_may_go_back_to_an_earlier_statement(memory, trial):
    for town in ("Oslo", "Bergen", "Oslo"):
        Chat(memory).say(f"I live in {town}")
    assert held(memory) == [OSLO]


def test_a_withdrawal_does_not_bring_back_what_was_unread(memory, desk, trial, model):
    chat, model.replies = Chat(memory), [(401, {})]
    chat.say("I keep bees")
    memory.delete_all(user_id=ALICE)
    desk.withdraw_request(desk.requests()[0].id, reason="A mistake")
    chat.say("I live in Oslo")
    assert held(memory) == [OSLO]


def test_facts_under_different_run_ids_do_not_update_each_other(memory, trial):
    Chat(memory, run_id="chat-1").say("I live in Oslo"), Chat(memory, run_id="chat-2").say("I live in Bergen")
    assert held(memory) == [BERGEN, OSLO]


def test_a_changed_fact_keeps_the_update_that_waits(memory, desk):
    chat = Chat(memory)
    desk.approve(own := chat.say("I live in Oslo"))
    memory.update(own, metadata={"vip": 1}, expiration_date="2999-01-31")
    chat.say("I live in Bergen", metadata={"turn": 2})
    [waiting] = desk.inbox()
    desk.approve(waiting.ref)
    expected = {"memory": BERGEN, "metadata": {"vip": 1, "turn": 2}, "expiration_date": "2999-01-31"}
    assert memory.get(own).items() >= expected.items()


def test_a_changed_fact_leaves_a_deletion_in_the_inbox(memory, desk):
    chat = Chat(memory)
    desk.approve(own := chat.say("I live in Oslo"))
    memory.delete(own)
    chat.say("I live in Bergen")
    waiting = desk.inbox()
    assert {each.text: bool(each.proposal.retraction) for each in waiting} == {OSLO: True, BERGEN: False}
    for each in waiting:
        desk.approve(each.ref)
    assert held(memory) == [BERGEN]


@pytest.mark.parametrize("day", [None, "2999-01-31"])
def test_a_changed_fact_has_the_expiry_of_its_own_call(memory, trial, day):
    chat = Chat(memory)
    own = chat.say("I live in Oslo", expiration_date="2998-01-31")
    assert chat.say("I live in Bergen", expiration_date=day) == own
    assert memory.get(own).get("expiration_date") == day


def test_arguments_that_a_known_fact_did_not_get_are_named(memory, trial):
    chat = Chat(memory)
    chat.say("I keep bees", metadata={"topic": "a"})
    assert "message" not in chat.result
    chat.say("Yes, I keep bees", metadata={"topic": "b"}, expiration_date="2999-01-31")
    assert "call's metadata and expiration_date." in chat.result["message"]
    assert "call's metadata." in memory.add(chat.messages, user_id=ALICE, metadata={"topic": "c"})["message"]
    chat.say("I keep bees, as I said")
    assert chat.result == {"results": []}


@pytest.mark.slow
def test_a_changed_fact_leaves_another_writers_update_in_the_inbox(memory, desk, server):
    with server.desk("agent", "shop-bot") as shop, server.desk("agent", "help-bot") as other:
        chat = Chat(Memory(desk=shop))
        desk.approve(own := chat.say("I live in Oslo"))
        Memory(desk=other).update(own, metadata={"vip": 1})
        chat.say("I live in Bergen")
    assert {each.text: each.metadata or None for each in desk.inbox()} == {OSLO: {"vip": 1}, BERGEN: None}
