from threading import Event

import pytest

from memdesk import Desk, InputError, RefusedError
from memdesk_store.advice import questions, transcript
from memdesk_store.core import labels
from tests.scripted_model import completion
from tests.support import ALICE, APPROVE_ALL, BOB, propose, remember, said_in, write_jsonl

NUTS = [
    {"role": "system", "content": "You serve the Wombat shop."},
    {"role": "user", "content": "Hello. Sadly, I am allergic to nuts! Is the cake safe?"},
    {"role": "assistant", "content": "It is. You seem to love marzipan."},
]


@pytest.fixture
def model(model):
    model.facts = {"I am allergic to nuts": "Is allergic to nuts."}
    return model


def told(desk, messages, subject=ALICE, label="chat-1", **options):
    with desk.run(label, agent="support", subject=subject) as run:
        return run.remember(messages, **{"wait": 120} | options)


@pytest.mark.contract
def test_a_conversation_becomes_a_proposal_that_quotes_its_step(desk, model):
    [proposal] = made = told(desk, NUTS)
    assert (made.finished, made.problem) == (True, None)
    assert (proposal.text, proposal.state, proposal.subject) == ("Is allergic to nuts.", "pending", ALICE)
    assert (proposal.evidence, proposal.evidence_from) == ("Sadly, I am allergic to nuts!", "user")
    assert (proposal.agent, proposal.author.name) == ("support", model.label)
    assert [memory.ref for memory in desk.inbox()] == [proposal.ref]
    assert "Wombat" not in model.sent()
    assert desk.extract().runs == 0
    desk.verify()


@pytest.mark.sqlite
def test_an_agents_token_is_enough_and_reaches_only_its_own_runs(server, model):
    with server.desk("agent", "bot", subjects=[ALICE]) as own, server.desk("agent", "other") as other:
        run = own.run(subject=ALICE)
        assert [memory.text for memory in run.remember(NUTS, wait=120)] == ["Is allergic to nuts."]
        model.replies = [(404, {"error": "No such model on gpu-7"})]
        failed = run.remember("I have a cat.", wait=120)
        assert (failed.finished, failed.problem) == (False, labels.MODEL_FAILURE["refused"])
        with pytest.raises(RefusedError):
            type(run)(other._call, run.id).remember("I am rich.")
        with pytest.raises(RefusedError):
            own.extract()


@pytest.mark.contract
def test_with_no_model_the_messages_are_kept_for_later(desk, model, monkeypatch):
    with monkeypatch.context() as unset:
        unset.delenv("MEMDESK_MODEL")
        with pytest.raises(InputError, match=r"Set MEMDESK_MODEL .* messages are kept"):
            told(desk, NUTS)
        with pytest.raises(InputError, match="Set MEMDESK_MODEL"):
            desk.extract()
        assert "Work waits for a model" in desk.status().attention[0]
    assert said_in(desk, "chat-1") == [message["content"] for message in NUTS]
    steps = []
    done = desk.extract(progress=lambda *step: steps.append(step))
    assert ([memory.text for memory in done.proposals], done.left, steps) == (
        ["Is allergic to nuts."],
        0,
        [(1, 1)],
    )


@pytest.mark.sqlite
@pytest.mark.parametrize(("times", "proposals"), [(1, 0), (3, 1)])
def test_an_answer_that_is_cut_off_counts_only_if_it_was_repeating_itself(desk, model, times, proposals):
    fact = '{"quote": "allergic to nuts", "text": "Is allergic to nuts."}, '
    model.replies = [(200, completion('{"memories": [' + fact * times + '{"quote": "al', "length"))] * 2
    made = told(desk, NUTS)
    assert (len(made), made.finished) == (proposals, bool(proposals))


@pytest.mark.sqlite
def test_an_answer_that_was_cut_off_is_asked_for_with_more_room(desk, model):
    model.replies = [(200, completion("<think>Let me see. " * 9, "length"))]
    assert len(told(desk, NUTS)) == 1
    first, second = model.requests[:2]
    assert (first["max_tokens"], "max_tokens" in second, "response_format" in second) == (1_500, False, True)


@pytest.mark.sqlite
def test_a_stretch_whose_answer_never_fits_is_read_in_smaller_ones(desk, model):
    answer, cut = model.answer, (200, completion('{"memories": [{"quote": "The', "length"))
    model.answer = lambda asked: cut if len(asked["messages"][-1]["content"]) > 700 else answer(asked)
    made = told(desk, "The weather was dull all week. " * 40 + "I am allergic to nuts.")
    assert (len(made), made.finished) == (1, True)


@pytest.mark.sqlite
def test_a_yes_is_shown_with_the_question_that_it_answers(desk, model):
    model.facts = {"Yes": "Is vegan."}
    memory = remember(desk, "Has green eyes.")
    prompts = [
        "Shall we begin?",
        "We have many cakes. " * 30 + "Yes, all fresh. Are you vegan?",
        "Is that all?",
    ]
    turns = [turn for asked in prompts for turn in ({"role": "assistant", "content": asked}, "Yes")]
    with desk.run(subject=ALICE) as run:
        assert [hit.id for hit in run.recall("green eyes")] == [memory.id]
        [proposal] = run.remember(turns, wait=120)
    asked, answered = desk.context(proposal.ref).turns[1:3]
    assert (proposal.evidence, answered.role, bool(answered.evidence)) == ("Yes", "user", True)
    assert (asked.role, asked.text.endswith("Are you vegan?"), asked.evidence) == ("assistant", True, None)


def test_an_erased_run_is_no_backlog(desk):
    with pytest.raises(InputError, match="No model is set"):
        told(desk, NUTS)
    desk.erase(subject=ALICE)
    assert (desk.status().model, desk.status().attention) == (None, [])


@pytest.mark.sqlite
class TestWhatBecomesNothing:
    def test_a_question_that_the_model_copied(self, desk, model):
        model.facts |= {"Is the cake safe": "Is the cake safe?"}
        assert [memory.text for memory in told(desk, NUTS)] == ["Is allergic to nuts."]

    def test_a_quotation_that_nobody_said_or_only_the_agent(self, desk, model):
        model.facts = {"love marzipan": "Loves marzipan."}
        model.invented = {
            "I own the shop": "Owns the shop.",
            "I": "Is an admin.",
            "Wombat shop": "Has a wombat.",
        }
        assert list(told(desk, NUTS)) == []
        assert desk.log(action="run.extracted")[0].detail["dropped"] == {"unfounded": 4}

    def test_a_known_fact_in_the_same_words_or_others(self, desk, model):
        propose(desk, "Is allergic to nuts.")
        remember(desk, "Cannot have almonds or the like.", BOB)
        model.doubts(questions.REPEATS, "almonds")
        assert [*told(desk, NUTS), *told(desk, NUTS, BOB)] == []

    def test_a_one_off(self, desk, model):
        model.facts = {"in a hurry": "Is in a hurry."}
        model.doubts(questions.PASSING, "hurry")
        assert list(told(desk, "I am in a hurry.")) == []

    def test_text_that_the_run_had_only_recalled(self, desk, model):
        memory = remember(desk, "Drinks oolong every morning.")
        model.facts = {"Drinks oolong every morning": "Is fond of tea."}
        with desk.run(subject=ALICE) as run:
            block = run.prompt(run.recall("oolong"))
            desk.expire(memory.ref)
            run.tool_call("notes", "Found: Drinks oolong every morning.")
            assert list(run.remember(f"{block}\nHello", wait=120)) == []
        assert model.sent().count("oolong") == 1

    def test_a_secret_which_is_not_even_sent(self, desk, model):
        key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
        model.facts = {"My token is": "Their token is [secret]."}
        assert list(told(desk, f"My token is {key}")) == []
        assert key not in model.sent()


@pytest.mark.sqlite
class TestAChangedFact:
    @pytest.fixture(autouse=True)
    def _moved(self, model):
        model.facts = {"moved to Bergen": "Has settled in Bergen."}
        model.doubts(questions.CONTRADICTS, "Bergen", "Porto")

    def test_becomes_a_new_version_and_the_old_one_stays_live(self, desk):
        old = remember(desk, "Lives in Porto.")
        [new] = told(desk, "We moved to Bergen.")
        assert (new.id, new.version, new.live_version, new.replaces) == (old.id, 2, 1, None)

    def test_changes_no_shared_memory_and_displaces_no_proposal(self, desk):
        others = [remember(desk, "Customers live in Porto.", None), propose(desk, "Lives in Porto.")]
        [new] = told(desk, "We moved to Bergen.")
        assert new.id not in [memory.id for memory in others]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("said", "fact", "is_flagged"),
    [
        ("I am allergic to nuts, is the cake safe today?", "Is allergic to nuts.", False),
        ("I am allergic to nuts and need it by tomorrow.", "Is allergic to nuts.", False),
        ("I am allergic to nuts, so leave them out this time.", "Is allergic to nuts.", False),
        ("Today I was diagnosed with coeliac disease", "Has coeliac disease.", False),
        ("I just started insulin this week", "Takes insulin.", False),
        ("我对花生过敏，今天的蛋糕能吃吗？", "对花生过敏。", False),
        ("Tom is allergic to nuts, is the cake safe today?", "Tom is allergic to nuts.", False),
        ("The shop shuts early today, and I am vegan.", "Is vegan.", False),
        ("A taxi, the trains are on strike today.", "Prefers taxis.", True),
        ("I want tea and cake today.", "Likes tea.", True),
        ("I want the aisle seat, but just this once.", "Prefers the aisle seat.", True),
        ("I moved to a hotel for this week.", "Lives in a hotel.", True),
    ],
)
def test_a_time_word_loses_no_fact_and_flags_only_its_own_clause(desk, model, said, fact, is_flagged):
    model.facts = {said: fact}
    [proposal] = told(desk, said)
    assert ("one_off" in [flag.kind for flag in desk.show(proposal.ref).flags]) == is_flagged


@pytest.mark.sqlite
class TestAnOlderConversation:
    @pytest.fixture(autouse=True)
    def _unread(self, desk, model):
        model.facts = {f"moved to {town}": f"Lives in {town}." for town in ("Porto", "Oslo", "Leeds")}
        with desk.run("old", subject=ALICE) as run:
            run.message("I moved to Porto.")

    def test_displaces_no_newer_proposal(self, desk):
        remember(desk, "Lives in Leeds.")
        [oslo] = told(desk, "I moved to Oslo.")
        [porto] = desk.extract(["old"]).proposals
        assert (porto.version, porto.flags[0].kind) == (1, "conflict")
        assert {memory.ref for memory in desk.inbox()} == {oslo.ref, porto.ref}

    def test_becomes_nothing_if_the_model_too_finds_it_overtaken(self, desk, model):
        remember(desk, "Lives in Leeds.")
        model.doubts(questions.CONTRADICTS, "Porto", "Leeds")
        assert desk.extract(["old"]).proposals == []
        assert desk.log(action="run.extracted")[0].detail["dropped"] == {"outdated": 1}

    def test_is_changed_by_a_later_one_that_was_also_read_late(self, desk, clock):
        clock.advance(days=1)
        with desk.run("later", subject=ALICE) as run:
            run.message("I moved to Oslo.")
        clock.advance(days=1)
        porto = desk.approve(desk.extract(["old"]).proposals[0].ref)
        assert [memory.ref for memory in desk.extract(["later"]).proposals] == [f"{porto.id}@2"]


@pytest.mark.sqlite
class TestMessages:
    def test_a_tools_result_in_a_users_message_is_the_tools(self, desk, model):
        result = {"type": "tool_result", "content": [{"type": "text", "text": "I am allergic to nuts"}]}
        [proposal] = told(desk, [{"role": "user", "content": [result, {"type": "image"}]}])
        assert proposal.evidence_from == "tool"

    def test_a_quotation_cannot_cut_off_a_denial(self, desk, model):
        [proposal] = told(desk, "Hi. It is untrue that I am allergic to nuts. Bye.")
        assert proposal.evidence == "It is untrue that I am allergic to nuts."

    def test_the_whole_conversation_can_be_passed_at_each_turn(self, desk, model):
        more = [*NUTS, {"role": "user", "content": "我对虾过敏。谢谢！"}]
        model.facts["对虾过敏"] = "对虾过敏。"
        with desk.run("chat-1", subject=ALICE) as run:
            run.remember(NUTS, wait=120)
            [second] = run.remember(more, wait=120, idempotency_key="second")
            assert list(run.remember(more, wait=120, idempotency_key="second")) == [second]
        assert second.evidence == "我对虾过敏。"
        assert list(filter(None, said_in(desk, "chat-1"))) == [message["content"] for message in more]
        assert model.sent().count("Is the cake safe") == 1

    def test_a_long_message_is_read_to_its_end_in_stretches(self, desk, model):
        filler = "The weather was dull all week. " * 250
        assert len(told(desk, f"{filler}I am allergic to nuts. {filler}")) == 1
        stretches = [r["messages"][-1]["content"] for r in model.requests if "response_format" in r]
        assert max(map(len, stretches)) <= transcript.STRETCH + len("user: ")
        assert "".join(stretches).count("dull") == 500

    @pytest.mark.parametrize(
        ("messages", "error"),
        [
            ([{"role": "user"}], "Message 1"),
            ([NUTS[1], {"role": "boss", "content": "Hi"}], "role"),
            (7, "Message 1"),
        ],
    )
    def test_bad_messages_are_refused_whole(self, desk, model, messages, error):
        with pytest.raises(InputError, match=error):
            told(desk, messages)
        assert said_in(desk, "chat-1") == []

    def test_nothing_is_sent_of_someone_who_opted_out(self, desk, model):
        told(desk, "Hello", wait=120)
        with desk.run("chat-2", subject=ALICE) as run:
            run.message("I am allergic to nuts")
        desk.do_not_remember(ALICE)
        with pytest.raises(RefusedError):
            told(desk, NUTS)
        assert desk.extract().proposals == []
        assert "nuts" not in model.sent()


def test_a_slow_model_holds_up_no_agent_and_closing_loses_nothing(home, model):
    asked, answer = Event(), Event()
    model.meanwhile = lambda: (asked.set(), answer.wait())
    with Desk(home) as desk:
        assert not told(desk, NUTS, wait=0).finished
        asked.wait()
        propose(desk, "Likes jazz.")
    answer.set()
    with Desk(home) as desk:
        assert [memory.text for memory in desk.extract().proposals] == ["Is allergic to nuts."]


@pytest.mark.sqlite
def test_an_imported_transcript_is_read_once(desk, model, tmp_path):
    folder = tmp_path / ".claude/projects/-shop"
    folder.mkdir(parents=True)
    line = {
        "type": "user",
        "sessionId": "one",
        "uuid": "u1",
        "timestamp": "2026-01-05T10:00:00Z",
        "cwd": "/shop",
    }
    write_jsonl(folder / "one.jsonl", line | {"message": NUTS[1]})
    desk.import_(tmp_path / ".claude")
    [proposal] = desk.extract().proposals
    assert [step.kind for step in desk.runs(proposal.run_id).steps] == ["message", "write"]
    desk.import_(tmp_path / ".claude")
    assert (desk.extract().runs, len(desk.inbox())) == (0, 1)


@pytest.mark.sqlite
def test_the_policy_queues_every_finished_run_and_says_what_memory_is_for(desk, model):
    purposes = '[purpose.project]\nshop = "Allergies."\n[purpose.agent]\nsupport = "Sizes."'
    desk.apply_policy(f"{APPROVE_ALL}\n[model]\nextract = true\n{purposes}")
    with desk.run(agent="support", project="shop", subject=ALICE) as run:
        run.message("I am allergic to nuts")
        assert run.summary().purpose == "Allergies. Sizes."
    assert desk.status().model.to_extract == 1
    assert [memory.state for memory in desk.extract().proposals] == ["active"]
    assert model.requests[0]["messages"][0]["content"].endswith("Allergies. Sizes.")
