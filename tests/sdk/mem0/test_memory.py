"""`memdesk.mem0` under review, with no mem0 installed."""

import asyncio
import inspect
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from threading import Event
from uuid import uuid4

import httpx2
import pytest

from memdesk import AsyncDesk, InputError, RefusedError
from memdesk.mem0 import AsyncMemory, Memory
from memdesk_store.connectors.mem0 import adding
from memdesk_store.core.display import json_pairs
from memdesk_store.storage import errands
from tests.support import ALICE, APPROVE_ALL, BOB, everything, remember

TEA = "Likes green tea"
TURN = [
    {"role": "system", "content": "You sell drinks."},
    {"role": "user", "content": "I keep bees. What tea shall I have?"},
    {"role": "assistant", "content": "Green tea, as you like it."},
]


@pytest.fixture(params=["local", pytest.param("server", marks=pytest.mark.slow)])
def memory(request, local_desk):
    if request.param == "local":
        yield Memory(desk=local_desk)
        return
    with request.getfixturevalue("server").desk("agent", "shop-bot") as remote:
        yield Memory(desk=remote)


@pytest.fixture
def trial(desk):
    desk.apply_policy(APPROVE_ALL)


@pytest.fixture
def model(model):
    model.facts = {"I keep bees": "Keeps bees."}
    return model


def add(memory, text=TEA, **options):
    [added] = memory.add(text, **{"user_id": ALICE, "infer": False} | options)["results"]
    return added["id"]


def texts(found):
    return [each["memory"] for each in found["results"]]


def held(memory, **ids):
    return texts(memory.get_all(filters=ids or {"user_id": ALICE}))


def test_every_write_waits_for_review(memory, desk):
    [added] = memory.add(TEA, user_id=ALICE, metadata={"shop": "north"}, infer=False)["results"]
    own = added["id"]

    def seen():
        found = texts(memory.search("tea", filters={"user_id": ALICE}))
        assert held(memory) == found == [each["memory"] for each in filter(None, [memory.get(own)])]
        return found, [change["event"] for change in memory.history(own)]

    assert (added["state"], seen()) == ("pending", ([], []))
    desk.approve(own)
    assert memory.update(own, "Likes black tea", {"cups": 2}, date(2999, 1, 31))["state"] == "pending"
    assert (seen(), desk.show(own).expires_at) == (([TEA], ["ADD"]), None)
    desk.approve(f"{own}@2")
    assert (memory.get(own)["metadata"], desk.show(own).expires_at.year) == (
        {"shop": "north", "cups": 2},
        2999,
    )
    desk.undo()
    assert (seen()[0], desk.show(own).expires_at) == ([TEA], None)
    desk.approve(f"{own}@2")
    assert memory.delete(own)["state"] == "pending"
    assert (desk.inbox()[0].proposal.retraction, seen()[0]) == (True, ["Likes black tea"])
    desk.approve(f"{own}@3")
    assert seen() == ([], ["ADD", "UPDATE", "DELETE"])
    desk.verify()


def test_deleting_its_own_proposal_withdraws_it(memory, desk):
    own = add(memory)
    memory.update(own, metadata={"cups": 2})
    assert [(each.text, each.metadata) for each in desk.inbox()] == [(TEA, {"cups": 2})]
    assert (memory.delete(own), desk.inbox()) == ({"message": "Memory deleted successfully!"}, [])


@pytest.mark.parametrize("decision", ["expire", "quarantine"])
def test_what_a_reviewer_took_out_stays_out(memory, desk, trial, decision):
    own = add(memory, expiration_date="2999-01-31")
    getattr(desk, decision)(own)
    listed = memory.get_all(filters={"user_id": ALICE}, show_expired=True)
    assert (memory.get(own), texts(listed), memory.history(own)) == (None, [], [])
    with pytest.raises(ValueError, match="not found"):
        memory.update(own, metadata={"cups": 2})


def test_a_reviewers_expiry_outranks_the_agents(memory, desk, trial):
    desk.expire(own := add(memory), at="2998-01-01T12:00Z")
    with pytest.raises(RefusedError, match="expiration_date"):
        memory.update(own, expiration_date=None)
    memory.update(own, "Likes black tea")
    assert memory.get(own)["expiration_date"] == "2998-01-01"


def test_every_read_is_logged_in_the_conversations_run(memory, desk, trial):
    own, ids = add(memory, run_id="chat-1"), {"user_id": ALICE, "run_id": "chat-1"}
    memory.search("tea", filters=ids), memory.get_all(filters=ids), memory.get(own), memory.history(own)
    memory.add(TURN, **ids, infer=False)
    [run] = desk.runs()
    reads = [step for step in desk.runs(run.id).steps if step.kind == "recall"]
    assert [[use.id for use in step.memories] for step in reads] == [[own]] * 4
    assert [each.text for each in desk.why("Green tea, as you like it").memories] == [TEA]


@pytest.mark.both_engines
def test_why_finds_a_search_that_was_made_with_fewer_ids(memory, desk, trial):
    add(memory)
    memory.search("tea", filters={"user_id": ALICE})
    memory.add(TURN, user_id=ALICE, agent_id="barista", run_id="chat-1", infer=False)
    memory.add(TURN, user_id=ALICE, agent_id="barista", run_id="chat-2", infer=False)
    assert [[each.text for each in desk.why(chat).memories] for chat in ("chat-1", "chat-2")] == [[TEA], []]


def test_a_pause_ends_a_conversation_that_has_no_run_id(memory, desk, clock):
    for _ in range(2):
        held(memory), held(memory), held(memory, user_id=ALICE, run_id="chat-1")
        clock.advance(minutes=31)
    assert sorted((run.label or "", run.recalls) for run in desk.runs()) == [("", 2), ("", 2), ("chat-1", 2)]


def test_why_not_tells_a_filter_from_a_threshold(memory, desk, trial):
    own = add(memory, agent_id="barista")
    memory.search("tea", filters={"user_id": ALICE, "role": "assistant"})
    memory.search("tea", filters={"user_id": ALICE}, threshold=0.99)
    assert [reason.kind for reason in desk.why_not(desk.runs()[0].id, own).reasons] == [
        "filtered",
        "below_limit",
    ]


@pytest.mark.both_engines
def test_nothing_is_stored_for_everyone_or_found_across_users(memory, desk, trial):
    add(memory, agent_id="barista", run_id="chat-1")
    add(memory, "Steep tea briefly", user_id=None, agent_id="barista")
    add(memory, "Wants iced tea", user_id=None, run_id="chat-2")
    assert [list(each.scope) for each in desk.list()] == [["conversation"], ["agent"], ["user"]]
    assert (held(memory, agent_id="barista"), held(memory, run_id="chat-1")) == (["Steep tea briefly"], [TEA])
    add(memory, user_id=BOB, run_id="chat-1")
    with pytest.raises(ValueError, match="Give the user_id"):
        held(memory, run_id="chat-1")


def test_it_finds_what_the_rest_of_memdesk_keeps_under_any_alias(memory, desk):
    remember(desk, TEA), remember(desk, "Tea is free on Mondays", subject=None)
    desk.alias(ALICE, "7")
    assert texts(memory.search("tea", filters={"user_id": 7})) == [TEA]


@pytest.mark.both_engines
def test_delete_all_opens_a_request_and_holds_the_memories_back(memory, desk, trial):
    own = add(memory)
    add(memory, "Likes jazz", user_id=BOB)
    for user in (ALICE, ALICE, "nobody"):
        memory.delete_all(user_id=user)
    [request] = desk.requests()
    assert (request.subject, held(memory), memory.get(own)) == (ALICE, [], None)
    desk.withdraw_request(request.id, reason="A mistake")
    assert held(memory) == [TEA]
    memory.delete_all(user_id=ALICE)
    assert desk.erase(subject=ALICE).status == "complete"
    assert (desk.requests(), held(memory, user_id=BOB)) == ([], ["Likes jazz"])
    desk.verify()
    assert (memory.get(own), memory.history(own), ALICE in everything(desk)) == (None, [], False)


def test_delete_all_for_a_conversation_only_proposes_retractions(memory, desk):
    desk.approve(add(memory, run_id="chat-1")), desk.approve(add(memory, "Likes jazz", run_id="chat-2"))
    assert "review" in memory.delete_all(user_id=ALICE, run_id="chat-1")["message"]
    assert ([each.text for each in desk.inbox()], desk.requests(), len(held(memory))) == ([TEA], [], 2)


def test_a_user_who_opted_out_is_served_without_memory(memory, desk, trial):
    add(memory)
    desk.do_not_remember(ALICE)
    assert (memory.add(TURN, user_id=ALICE, infer=False)["results"], held(memory)) == ([], [])
    assert "bees" not in everything(desk)


@pytest.mark.both_engines
def test_imported_ids_keep_working(memory, desk, trial, tmp_path):
    own, unapproved = str(uuid4()), str(uuid4())
    record = {"id": own, "memory": TEA, "user_id": ALICE, "run_id": "chat-1", "metadata": {"shop": "north"}}
    for name, each in (("old", record), ("new", {"id": unapproved, "memory": "Likes gin", "user_id": ALICE})):
        (path := tmp_path / f"{name}.json").write_text(json.dumps({"results": [each]}), encoding="utf-8")
        desk.import_(path, approve=name == "old")
    [found] = memory.search("tea", filters={"run_id": "chat-1", "shop": "north"})["results"]
    assert found.items() >= record.items()
    memory.update(own, "Likes black tea")
    assert memory.get(own).items() >= (record | {"memory": "Likes black tea"}).items()
    memory.delete(own)
    assert [(each["memory_id"], each["event"]) for each in memory.history(own)][-1] == (own, "DELETE")
    with pytest.raises(ValueError, match="not approved"):  # or the rule would approve its text
        memory.update(unapproved, metadata={"cups": 2})


def test_infer_proposes_what_the_model_finds_under_the_calls_ids(memory, desk, trial, model):
    memory.add(
        [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Welcome"}],
        agent_id="a",
        infer=False,
    )
    options = {"agent_id": "a", "metadata": {"shop": "north"}, "expiration_date": "2999-01-31"}
    [added] = memory.add(TURN, **options)["results"]
    assert added == {"id": added["id"], "memory": "Keeps bees.", "event": "ADD"}
    assert memory.get(added["id"]).items() >= options.items()
    assert (desk.show(added["id"]).scope, "user: Hello" in model.sent()) == ({"agent": "a"}, False)
    chats = ("chat-1", "chat-1", "chat-2")
    assert [len(memory.add(TURN, user_id=ALICE, run_id=chat)["results"]) for chat in chats] == [1, 0, 1]


def test_a_failing_model_loses_no_message(memory, desk, model):
    model.replies = [(401, {})] * 5
    result = memory.add(TURN, user_id=ALICE)
    assert (result["results"], "later" in result["message"], "bees" in everything(desk)) == ([], True, True)


def test_adds_wait_their_turn_and_each_returns_its_own(memory, trial, model, monkeypatch):
    monkeypatch.setattr(errands, "MOST_AT_ONCE", 1)
    things = ("stamps", "coins", "vases")
    model.facts = {f"I collect {thing}": f"Collects {thing}." for thing in things}
    with ThreadPoolExecutor() as pool:
        added = list(pool.map(lambda said: memory.add(said, user_id=ALICE), model.facts))
    assert [texts(each) for each in added] == [[fact] for fact in model.facts.values()]


def test_what_an_add_did_not_wait_for_is_read_while_the_store_is_open(
    memory, store, trial, model, monkeypatch
):
    monkeypatch.setattr(errands, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(adding, "WAIT_SECONDS", 0)
    model.meanwhile = (may_answer := Event()).wait
    added = [memory.add("I keep bees", user_id=user) for user in (ALICE, BOB)]
    may_answer.set()
    store.errands.start(lambda: None).wait()
    assert [texts(each) for each in added] == [[], []]
    assert held(memory) == held(memory, user_id=BOB) == ["Keeps bees."]


def test_an_update_cancels_no_deletion(memory, desk):
    desk.approve(own := add(memory))
    memory.delete(own)
    with pytest.raises(ValueError, match="waits for review"):
        memory.update(own, metadata={"seen": 1})
    assert [each.proposal.retraction for each in desk.inbox()] == [True]


@pytest.mark.both_engines
@pytest.mark.parametrize(
    "deleted", [{"user_id": ALICE, "agent_id": "a"}, {"run_id": "1"}, {"user_id": ALICE}]
)
def test_delete_all_covers_the_messages_that_are_unread(memory, desk, trial, model, deleted):
    both = [{"user_id": ALICE, "agent_id": "a", "run_id": "1"}, {"user_id": BOB, "agent_id": "a"}]
    model.replies = [(401, {})] * 2
    assert [texts(memory.add("I keep bees", **ids)) for ids in both] == [[], []]
    memory.delete_all(**deleted)
    assert [texts(memory.add("Hello", **ids)) for ids in both] == [[], []]
    assert [(each.subject, each.text) for each in desk.list()] == [(BOB, "Keeps bees.")]
    desk.verify()


def test_delete_all_drops_what_the_model_is_reading(memory, desk, trial, model):
    model.meanwhile = lambda: memory.delete_all(agent_id="a")
    assert (memory.add("I keep bees", agent_id="a"), desk.list()) == ({"results": []}, [])


def test_a_message_that_is_sent_again_is_read_again(memory, trial, model):
    memory.add(TURN, user_id=ALICE, infer=False)
    model.facts = {"I keep bees": "Is a beekeeper."}
    for _ in range(2):
        [added] = memory.add(TURN, user_id=ALICE)["results"]
        memory.delete(added["id"])
    assert texts(memory.add([*TURN, {"role": "user", "content": "Thanks"}], user_id=ALICE)) == []


def test_a_run_id_that_a_user_and_an_agent_share_needs_one_of_them(memory, trial):
    add(memory, run_id="1"), add(memory, "Steep tea briefly", user_id=None, agent_id="barista", run_id="1")
    for call in (lambda: memory.delete_all(run_id="1"), lambda: held(memory, run_id="1")):
        with pytest.raises(ValueError, match="user_id or the agent_id"):
            call()
    memory.delete_all(agent_id="barista", run_id="1")
    assert (held(memory, agent_id="barista"), held(memory)) == ([], [TEA])


@pytest.mark.both_engines
def test_two_searches_serve_two_answers_and_no_third(memory, desk, trial):
    add(memory)
    chats = ("chat-1", "chat-2", "chat-3")
    for query in ("tea", "green tea"):
        memory.search(query, filters={"user_id": ALICE})
    for chat in chats:
        memory.add(TURN[2:], user_id=ALICE, run_id=chat, infer=False)
    assert [[each.text for each in desk.why(chat).memories] for chat in chats] == [[TEA], [TEA], []]


def test_a_time_in_metadata_is_kept_as_text(memory, trial):
    own = add(memory, metadata={"at": (at := datetime(2031, 1, 31, 9, tzinfo=UTC)), "on": at.date()})
    kept = memory.get(own)["metadata"]
    assert (datetime.fromisoformat(kept["at"]), kept["on"]) == (at, "2031-01-31")


def test_a_card_tells_a_text_from_a_number_and_keeps_a_change_to_its_line(memory, desk):
    assert json_pairs({"a": "5", "b": 5, "c": "five"}) == [("a", '"5"'), ("b", "5"), ("c", "five")]
    desk.approve(own := add(memory))
    memory.update(own, metadata={"seen": 1})
    changes = desk.inbox()[0].proposal.changed_parts["metadata"]
    assert [change.text for change in changes if change.kind != "same"] == ["seen: 1"]


@pytest.mark.parametrize(
    ("filters", "spelling"),
    [({"n": {"gte": 1}}, "gte"), ({"AND": [{"n": 1}]}, "and"), ({"$or": [{"n": {"in": [1]}}]}, "in")],
)
def test_a_recall_names_its_own_spelling_of_an_operator(desk, filters, spelling):
    with pytest.raises(InputError, match=rf'"\${spelling}"'):
        desk.run().recall("tea", filters=filters)


async def test_from_config_may_be_awaited():
    memory = AsyncMemory.from_config({})
    assert await memory is memory
    memory.close()


def test_no_argument_is_ignored(memory, desk):
    alice = {"filters": {"user_id": ALICE}}
    for name, call in {
        "vector_store": lambda: Memory.from_config(
            {"vector_store": {"provider": "qdrant"}, "version": "v1.1"}
        ),
        "llm": lambda: AsyncMemory.from_config({"llm": {}}),
        "infer": lambda: memory.add(TEA, user_id=ALICE),
        "True or False": lambda: add(memory, infer="false"),
        "time zone": lambda: add(memory, metadata={"at": datetime.fromisoformat("2031-01-31")}),
        "prompt": lambda: add(memory, prompt="Keep it short"),
        "memory_type": lambda: add(memory, memory_type="procedural_memory"),
        "timestamp": lambda: add(memory, timestamp=1),
        "expiration_date": lambda: add(memory, expiration_date="soon"),
        "agent_id": lambda: add(memory, metadata={"agent_id": "barista"}),
        "at least one": lambda: add(memory, user_id=None),
        "user_id": lambda: memory.search("tea", user_id=ALICE),
        "limit": lambda: memory.get_all(**alice, limit=5),
        "top_k": lambda: memory.get_all(**alice, top_k=-1),
        "rerank": lambda: memory.search("tea", **alice, rerank=True),
        "explain": lambda: memory.search("tea", **alice, explain=True),
        "show_expired": lambda: memory.search("tea", **alice, show_expired=True),
        "like": lambda: held(memory, user_id=ALICE, shop={"like": "n%"}),
        "run_id": lambda: held(memory, run_id="*"),
        "data": lambda: memory.update("1", "Tea", data="Gin"),
        "reset": memory.reset,
    }.items():
        with pytest.raises(ValueError, match=name):
            call()
    assert desk.runs() == []


@pytest.mark.slow
def test_a_token_keeps_to_its_subjects_and_project(server, desk, trial):
    bobs = add(Memory(desk=desk), user_id=BOB)
    with server.desk("agent", subjects=[ALICE], projects=["shop"]) as remote:
        memory = Memory(desk=remote)
        assert (desk.show(add(memory)).scope, held(memory)) == ({"user": ALICE, "project": "shop"}, [TEA])
        assert (memory.get(bobs), memory.history(bobs)) == (None, [])
        for call in (lambda: held(memory, user_id=BOB), lambda: memory.delete_all(user_id=BOB)):
            with pytest.raises(RefusedError):
                call()
    assert (desk.show(bobs).state, desk.requests()) == ("active", [])


@pytest.mark.slow
def test_a_call_is_one_request_which_may_arrive_twice(server, desk, trial, model, monkeypatch):
    send, paths = httpx2.Client.send, []

    def twice(client, request, **options):
        if "/api/" in request.url.path:
            paths.append(request.url.path.rpartition("/")[2])
            send(client, request, **options).close()
        return send(client, request, **options)

    monkeypatch.setattr(httpx2.Client, "send", twice)
    monkeypatch.setenv("MEMDESK_URL", server.url)
    monkeypatch.setenv("MEMDESK_TOKEN", server.token("agent"))
    with Memory() as memory:
        own = add(memory)
        assert texts(memory.search("tea", filters={"user_id": ALICE})) == held(memory) == [TEA]
        assert texts(memory.add(TURN, user_id=ALICE)) == ["Keeps bees."]
        memory.get(own), memory.update(own, "Likes black tea"), memory.delete(own)
        assert [each["event"] for each in memory.history(own)] == ["ADD", "UPDATE", "DELETE"]
        memory.delete_all(ALICE)
    assert paths == ["add", "search", "get-all", "add", "get", "update", "delete", "history", "delete-all"]
    assert ([run.recalls for run in desk.runs()], len(desk.list()), len(desk.requests())) == ([4], 2, 1)


async def test_async_memory_has_the_same_calls_and_serves_many_at_once(store, desk, trial):
    for name in (name for name in vars(Memory) if not name.startswith("_")):
        assert inspect.signature(getattr(AsyncMemory, name)) == inspect.signature(getattr(Memory, name))
    memory = AsyncMemory(desk=AsyncDesk(store))
    users = [f"user-{number % 2}" for number in range(6)]
    await asyncio.gather(
        *(memory.add(f"Has {n} cats", user_id=user, infer=False) for n, user in enumerate(users))
    )
    assert len(texts(await memory.search("cats", filters={"user_id": "user-1"}))) == 3
    assert len(desk.runs()) == 2
