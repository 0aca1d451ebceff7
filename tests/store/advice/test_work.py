import json
from contextlib import closing
from queue import SimpleQueue
from threading import Event
from types import SimpleNamespace

import pytest

from memdesk import Desk, verify_receipt
from memdesk.mem0 import Memory
from memdesk_store.advice import background, backlog, client, questions, work
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.model_queue import MOST_TRIES
from tests.support import ALICE, BOB, everything, propose, python, readable_with_any_key, remember, ticket


@pytest.fixture
def model(model):
    model.facts = {"my quokka": "Keeps a quokka."}
    return model


def once(model, action):
    """Have something happen during the next call."""

    def meanwhile():
        model.meanwhile = lambda: None
        action()

    model.meanwhile = meanwhile


def test_two_servers_do_each_job_once(desk, store, clock, model, monkeypatch):
    desk.apply_policy("[model]\nextract = true")
    for number in range(4):
        ticket(desk, f"chat-{number}", "I feed my quokka.", subject=f"customer-{number}")
    done, real = SimpleQueue(), work.next_job

    def watched(*arguments):
        if (advance := real(*arguments)).result == "done":
            done.put(advance)
        return advance

    monkeypatch.setattr(work, "next_job", watched)
    monkeypatch.setattr(background, "EVERY_SECONDS", 0.02)
    with (
        closing(open_store(Home.locate(), clock)) as other,
        background.working(store),
        background.working(other),
    ):
        for _ in range(8):
            done.get(timeout=120)
    assert [memory.proposal.checked for memory in desk.inbox()] == [True] * 4
    assert sum("response_format" in request for request in model.requests) == 4
    assert len(desk.log(action="memory.checked")) == 4


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_job_of_a_killed_process_is_done_by_the_next(desk, clock, model):
    ticket(desk, "chat-1", "I feed my quokka.")
    with python("import memdesk; memdesk.Desk().extract()") as doomed:
        once(model, doomed.kill)
        doomed.wait()
    assert desk._call(work.advance, "extract").result == "elsewhere"
    clock.advance(seconds=31)
    assert [memory.text for memory in desk.extract().proposals] == ["Keeps a quokka."]


def test_a_process_that_was_taken_for_dead_stores_nothing(desk, store, clock, model):
    ticket(desk, "chat-1", "I feed my quokka.")
    with closing(open_store(Home.locate(), lambda: clock() + 2 * work.CLAIM)) as other:
        once(model, Desk(other).extract)
        desk.extract()
    assert len(desk.log(action="run.extracted")) == len(desk.inbox()) == 1


@pytest.mark.sqlite
def test_a_long_call_keeps_its_claim(desk, clock, model, monkeypatch):
    ticket(desk, "chat-1", "I feed my quokka.")
    renewed, update, others = Event(), work.model_queue.update, []

    def slowly():
        monkeypatch.setattr(work.model_queue, "update", lambda *a, **k: (update(*a, **k), renewed.set()))
        clock.advance(seconds=20)
        renewed.wait(120)
        clock.advance(seconds=15)
        others.append(desk._call(work.advance, "extract").result)

    once(model, slowly)
    assert (len(desk.extract().proposals), others) == (1, ["elsewhere"])


@pytest.mark.sqlite
def test_one_slow_search_for_work_does_not_put_off_the_next_for_long(desk, store, model, monkeypatch):
    time, search = SimpleNamespace(now=0, monotonic=lambda: time.now), backlog.queue_waiting

    def held_up(caller):
        time.now += 3
        search(caller)

    monkeypatch.setattr(background, "time", time)
    monkeypatch.setattr(backlog, "queue_waiting", held_up)
    worker = background._Worker(store, None)
    worker._round()
    memory = propose(desk, "Likes jazz.")
    time.now += 5
    worker._round()
    assert desk.show(memory.id).proposal.checked


def test_the_daily_cap_holds_until_the_next_day(desk, clock, model):
    desk.apply_policy("[model]\ndaily_calls = 5")
    for subject in (ALICE, BOB, "cy@example.com"):
        propose(desk, "Likes jazz.", subject)
    [remark] = desk.scan().remarks
    status = desk.status()
    assert remark.startswith("The model has yet to check 1 memory. The model's calls for today are used up")
    assert (len(model.requests), status.model.calls_today, status.model.to_check) == (4, 4, 1)
    assert (status.model.input_tokens, status.model.output_tokens) == (400, 8)
    assert "used up" in status.attention[0]
    clock.advance(days=1)
    assert (desk.scan().remarks, desk.status().attention, desk.status().model.calls) == ([], [], 6)


@pytest.mark.sqlite
def test_a_model_that_is_down_stops_the_work_and_loses_nothing(desk, model):
    for subject in (ALICE, BOB):
        ticket(desk, subject, "I feed my quokka.", subject=subject)
    model.replies = [(503, {"error": "Still loading quokka"})] * 6
    done, status = desk.extract(), desk.status()
    assert (done.left, status.model.failures, status.model.failure) == (2, 1, "busy")
    assert "Still loading" in done.problem
    assert "quokka" not in str(status)
    assert (len(desk.extract().proposals), desk.status().attention) == (2, [])


@pytest.mark.sqlite
def test_nonsense_holds_up_no_other_job_and_is_given_up_until_a_person_asks(desk, clock, model):
    first, second = propose(desk, "Likes jazz."), propose(desk, "Likes rain.", BOB)
    model.replies = ["Bananas"] * 2
    desk.scan()
    assert [desk.show(memory.id).proposal.checked for memory in (first, second)] == [False, True]
    model.replies = ["Bananas"] * 2 * (MOST_TRIES - 1)
    results = []
    for _ in range(MOST_TRIES):
        clock.advance(hours=1)
        results.append(desk._call(work.advance, "check").result)
    assert (results, desk.status().model.given_up) == (["failed", "failed", "idle"], 1)
    assert (desk.scan().remarks, desk.show(first.id).proposal.checked) == ([], True)


@pytest.mark.sqlite
class TestAnEndpointThatFails:
    def fail(self, model, status, word=""):
        answer = model.answer
        model.answer = lambda asked: (
            (status, {}) if word in asked["messages"][-1]["content"] else answer(asked)
        )

    @pytest.mark.parametrize("status", [500, 400, 403])
    def test_on_some_conversations_still_reads_the_rest(self, desk, clock, model, status):
        for number in range(6):
            ticket(desk, f"odd-{number}", "I have a wombat.", subject=BOB)
        ticket(desk, "chat-1", "I feed my quokka.")
        self.fail(model, status, "wombat")
        done = desk.extract()
        assert ([memory.text for memory in done.proposals], done.left) == (["Keeps a quokka."], 6)
        for result in ("set_aside", "done"):
            clock.advance(hours=1)
            assert desk._call(work.advance, "extract").result == result
        assert len(desk.status().model.skipped) == 1

    @pytest.mark.contract
    def test_on_one_message_skips_only_that_until_a_person_asks(self, desk, model):
        pets = ["quokka", "wombat", "emu", "wombat's cub", "gecko"]
        model.facts = {f"my {pet}.": f"Keeps a {pet}." for pet in pets}
        self.fail(model, 500, "wombat")
        with desk.run(subject=ALICE) as run:
            calls = [pets[:2], pets[2:4], pets[4:]]
            made = [run.remember([f"I feed my {pet}." for pet in said], wait=120) for said in calls]
        assert [each.finished for each in made] == [False, False, True]
        assert [memory.text for memory in made[-1]] == ["Keeps a quokka.", "Keeps a emu.", "Keeps a gecko."]
        told = [event.reason for event in desk.log(action="run.message_skipped")]
        assert told == [made[-1].problem] * 2
        assert told[0].endswith(f"memdesk extract {run.id}")
        assert told[0] in desk.status().attention
        again = desk.extract()
        assert (again.runs, again.proposals, again.left, again.problem) == (1, [], 0, told[0])
        status = desk.status()
        assert (status.model.to_check, status.model.failure, status.attention) == (3, None, [told[0]])

        del model.answer
        model.requests.clear()
        assert [memory.evidence for memory in desk.extract([run.id]).proposals] == [
            "I feed my wombat.",
            "I feed my wombat's cub.",
        ]
        assert not any(f"user: I feed my {pet}" in model.sent() for pet in pets[::2])
        assert (desk.status().model.skipped, desk.extract().runs) == ([], 0)
        desk.verify()

    def test_on_one_message_of_mem0s_reads_on_and_forgets_it_with_the_rest(self, desk, model):
        self.fail(model, 500, "wombat")
        memory = Memory(desk=desk)
        memory.add("I have a wombat.", user_id=ALICE)
        assert desk.extract().runs == 1
        added = memory.add("I feed my quokka.", user_id=ALICE)
        assert [each["memory"] for each in added["results"]] == ["Keeps a quokka."]
        assert "was skipped" in added["message"]
        memory.delete_all(user_id=ALICE)
        assert (desk.status().model.skipped, desk.extract().runs) == ([], 0)

    def test_to_answer_one_conversation_in_time_still_reads_the_rest(self, desk, model, monkeypatch):
        ticket(desk, "odd", "I have a wombat.", subject=BOB)
        ticket(desk, "chat-1", "I feed my quokka.")
        ask = client.Model.ask

        def slow(self, request):
            if "wombat" in request.messages[-1]["content"]:
                raise client.ModelError("slow", "No answer in time.")
            return ask(self, request)

        monkeypatch.setattr(client.Model, "ask", slow)
        assert len(desk.extract().proposals) == 1

    @pytest.mark.parametrize("status", [500, 400])
    def test_for_everyone_costs_no_job_a_try(self, desk, clock, model, status):
        ticket(desk, "chat-1", "I feed my quokka.")
        self.fail(model, status)
        desk.extract()
        for _ in range(MOST_TRIES):
            clock.advance(hours=1)
            assert desk._call(work.advance, "extract").result == "stopped"
        del model.answer
        clock.advance(hours=1)
        assert len(desk._call(work.advance, "extract").proposals) == 1

    def test_after_one_conversation_takes_another_first(self, desk, model):
        ticket(desk, "odd", "I have a wombat.", subject=BOB)
        ticket(desk, "chat-1", "I feed my quokka.")
        model.replies = [(503, {})] * 6
        assert desk.extract().proposals == []
        assert len(desk._call(work.advance, "extract").proposals) == 1


class TestErasure:
    def test_a_receipt_and_an_export_name_the_model_that_was_sent_the_records(self, desk, model, tmp_path):
        ticket(desk, "chat-1", "I feed my quokka.", subject=ALICE)
        desk.extract()
        remember(desk, "Likes rain.", BOB)
        desk.export(tmp_path / "alice.json", subject=ALICE)
        assert json.loads((tmp_path / "alice.json").read_bytes())["recipients"]["models"] == [model.label]
        receipt = desk.erase(subject=ALICE)
        verify_receipt(receipt.to_json(), desk.pubkey())
        assert receipt.recipients["models"] == [model.label]
        assert "models" not in desk.erase(subject=BOB).recipients

    def test_a_receipt_says_that_a_removal_test_replayed_the_records(self, desk):
        memory = remember(desk, "Likes rain.")
        with desk.run("chat-1", subject=ALICE) as run:
            run.recall("rain")
            output = run.output("It rains.")
        desk.why(output.id, test=lambda replay: "It rains.")
        assert desk.erase(memory=memory.id).recipients["models"] == ["the model of a removal test"]

    @pytest.mark.parametrize("target", [{"subject": ALICE}, {"run": "chat-1"}])
    def test_during_an_extraction_leaves_nothing(self, desk, home, model, target):
        ticket(desk, "chat-1", "I feed my quokka.", subject=ALICE)
        receipts = []
        once(model, lambda: receipts.append(desk.erase(**target)))
        done = desk.extract()
        assert (done.proposals, done.left, len(model.requests)) == ([], 0, 1)
        assert receipts[0].recipients["models"] == [model.label]
        assert "quokka" not in everything(desk) + readable_with_any_key(
            home / "data/memdesk.db", home / "keys"
        )

    def test_of_a_neighbour_during_a_check_stops_it_being_sent(self, desk, model):
        old = remember(desk, "Keeps a quokka.")
        new = propose(desk, "Has no pets.", label="ticket-2")
        model.doubts(questions.CONTRADICTS, "quokka")
        once(model, lambda: desk.erase(memory=old.id))
        desk.scan()
        assert (desk.show(new.id).proposal.checked, desk.show(new.id).flags) == (True, [])
        assert "quokka" not in model.sent()
        desk.verify()


@pytest.mark.slow
@pytest.mark.sqlite
def test_the_doctor_tries_the_model(desk, model):
    assert vars(desk.doctor()[-1]).items() >= {"name": "model", "ok": True}.items()
    model.replies = ["Yes", '{"memories": []}']
    assert "extracted no memory" in desk.doctor()[-1].detail
    model.replies = [(404, {"error": {"message": "No model is named tiny"}})]
    assert "answered 404: No model is named tiny" in desk.doctor()[-1].detail
