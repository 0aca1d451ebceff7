import math
import random
from datetime import UTC, datetime
from typing import TypedDict
from uuid import UUID

import pytest
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import (
    GetOp,
    InvalidNamespaceError,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, interrupt

from memdesk import InputError, RefusedError
from memdesk.langgraph import MemdeskStore
from tests.support import ALICE, APPROVE_ALL, HOSTILE, everything

LAYERS = {"memories/{subject}": "long_term", "scratch/{subject}": "session", "playbook": "long_term"}
ALICES, BOBS = ("memories", "alice@example%2Ecom"), ("memories", "bob")


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(tool, **arguments):
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": tool}])


def graph_of(store, *nodes, state=MessagesState, **options):
    built = StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0].__name__)
    return built.compile(store=store, **options)


def config(store, thread, subject=ALICE):
    return {"configurable": {"thread_id": thread}, "callbacks": [store.callback(subject)]}


def chat(graph, thread, text="Hello", subject=ALICE):
    return graph.invoke({"messages": [("user", text)]}, config(graph.store, thread, subject))["messages"]


def steps(desk, run):
    return [(step.kind, step.text) for step in desk.runs(run).steps if step.kind not in ("recall", "write")]


def answer(state):
    profile = get_store().get(ALICES, "profile")
    return {"messages": [AIMessage(f"You like {profile.value['likes'] if profile else 'nothing yet'}.")]}


def learn(state):
    profile = get_store().get(ALICES, "profile")
    likes = [*(profile.value["likes"] if profile else []), state["messages"][-2].content]
    get_store().put(ALICES, "profile", {"likes": likes})


def test_the_manuals_example_runs(run_example):
    run_example("docs/integrations/langgraph.md")


def random_op(chance):
    namespace = chance.choice([ALICES, (*ALICES, "trips"), (*ALICES, "a/b: c"), BOBS, ("playbook", "trips")])
    key = chance.choice(["k", "/notes/今日.md", "a: b"])
    number, tag = chance.randrange(3), chance.choice(["tea", "", HOSTILE])
    value = chance.choice([{"n": number, "in": {"tag": tag}, "list": [number]}, {"n": number}])
    prefix = namespace[: chance.choice([2, 3])]
    where = chance.choice(
        [{"n": {chance.choice(["$gt", "$lte", "$ne"]): 1}}, {"in": {"tag": tag}}, {"list": [1]}]
    )
    ends = MatchCondition("suffix", chance.choice([("trips",), ("*",), ("*", "*", "*")]))
    return chance.choice(
        [
            *[PutOp(namespace, key, value)] * 3,
            PutOp(namespace, key, None),
            *[GetOp(namespace, key)] * 2,
            SearchOp(prefix, chance.choice([None, where]), 99, query=chance.choice([None, "tea"])),
            ListNamespacesOp((MatchCondition("prefix", prefix), ends), chance.choice([None, 2])),
        ]
    )


def comparable(result):
    """The stores promise no common order of items, and have clocks of their own."""
    if isinstance(result, list):
        return sorted(map(comparable, result), key=repr)
    return (result.namespace, result.key, result.value) if hasattr(result, "key") else result


def test_random_operations_give_what_in_memory_store_gives(desk, agents_desk):
    desk.apply_policy(APPROVE_ALL)
    ours, theirs, chance = (
        MemdeskStore(agents_desk, LAYERS),
        InMemoryStore(),
        random.Random(agents_desk.is_remote),
    )
    compared = []

    def compare(state):
        for _ in range(60):
            ops = [random_op(chance) for _ in range(chance.choice([1, 3]))]
            for namespace in [name for name, items in theirs._data.items() if not items]:
                del theirs._data[namespace]  # it lists a namespace that was emptied, or merely read
            ops.sort(key=lambda op: not isinstance(op, ListNamespacesOp))
            expected = list(map(comparable, theirs.batch(ops)))
            assert list(map(comparable, ours.batch(ops))) == expected, ops
            compared.extend(type(op) for op, result in zip(ops, expected, strict=True) if result)

    chat(graph_of(ours, compare), "random")
    assert (set(compared), desk.inbox()) == ({GetOp, SearchOp, ListNamespacesOp}, [])
    desk.verify()


@pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)
def test_a_thread_builds_on_its_draft_and_others_wait_for_review(desk, agents_desk):
    graph = graph_of(MemdeskStore(agents_desk, LAYERS, agent="travel"), answer, learn)
    chat(graph, "monday", "tea")
    assert chat(graph, "monday", "jazz")[-1].content == "You like ['tea']."
    assert [found.kind for found in desk.why("monday").memories[0].evidence][:1] == ["draft"]
    [card] = desk.inbox()
    assert (card.subject, card.run, card.agent) == (ALICE, "monday", "travel")
    assert card.key == desk.runs(card.run_id).steps[1].text == f"memories/{ALICE}: profile"

    reader = graph_of(graph.store, answer)
    assert chat(reader, "tuesday")[-1].content == "You like nothing yet."
    assert [held.id for held in desk.why("tuesday").withheld] == [card.id]
    desk.edit(card.ref, card.text.replace("jazz", "blues"), approve=True)
    assert chat(reader, "friday")[-1].content == "You like ['tea', 'blues']."
    assert [(memory.id, memory.run) for memory in desk.why("friday").memories] == [(card.id, "monday")]
    trace = desk.runs("friday")
    assert [step.name for step in trace.steps] == ["user", "get, in answer", None]
    assert trace.ended_at
    assert desk.why_not("tuesday", card.id).reasons[0].kind == "pending"

    desk.erase(subject=ALICE)
    assert "blues" not in everything(desk)
    assert chat(reader, "saturday")[-1].content == "You like nothing yet."


async def test_an_async_agents_tools_and_answers_are_one_run(desk, agents_desk):
    async def remember(fact: str) -> str:
        """Keep a fact."""
        await get_store().aput(("scratch", ALICES[1]), "fact", {"text": fact})
        return (await get_store().asearch(("scratch",), query="tea"))[0].value["text"]

    store = MemdeskStore(agents_desk, LAYERS)
    model = Scripted(messages=iter([calling("remember", fact="Likes tea"), "Tea it is."]))
    await create_agent(model, [remember], store=store).ainvoke({"messages": "I like tea"}, config(store, "t"))
    assert steps(desk, "t") == [
        ("message", "I like tea"),
        ("tool_call", "{'fact': 'Likes tea'} → Likes tea"),
        ("output", "Tea it is."),
    ]
    assert ([memory.text for memory in desk.why("t").memories], desk.inbox()) == (["Likes tea"], [])


def test_a_deep_agents_files_are_reviewed_as_text(desk, agents_desk):
    store = MemdeskStore(agents_desk, LAYERS)

    def agent(*script):
        backend = StoreBackend(namespace=lambda runtime: ("memories", "alice"))
        return create_deep_agent(Scripted(messages=iter(script)), backend=backend, store=store)

    file = {"file_path": "/seat.md"}
    write = calling("write_file", content="# Seat\nAisle\n", **file)
    edit = calling("edit_file", old_string="Aisle", new_string="Window", **file)
    assert (
        "/seat.md" in chat(agent(write, edit, calling("ls", path="/"), "Ok"), "a", subject="alice")[-2].text
    )
    [card] = desk.inbox()
    assert (card.text, card.key) == ("# Seat\nWindow\n", "memories/alice: /seat.md")
    assert "not found" in chat(agent(calling("read_file", **file), "No"), "b", subject="alice")[-2].text
    desk.edit(card.ref, "Window, at the front", approve=True)
    assert "the front" in chat(agent(calling("read_file", **file), "Front"), "c", subject="alice")[-2].text
    assert desk.why("c").memories[0].id == card.id


def test_without_a_subject_the_conversation_is_filed_under_the_namespace_it_uses(desk):
    graph = graph_of(MemdeskStore(desk, LAYERS), answer, learn)
    chat(graph, "monday", "tea", subject=None)
    assert [run.subject for run in desk.runs()] == [ALICE]
    assert steps(desk, "monday") == [("message", "tea"), ("output", "You like nothing yet.")]


def test_without_the_callback_a_thread_still_has_its_drafts(desk):
    graph = graph_of(MemdeskStore(desk, LAYERS), answer, learn)
    for text in ("tea", "jazz"):
        said = graph.invoke({"messages": [text]}, {"configurable": {"thread_id": 7}})["messages"][-1]
    assert said.content == "You like ['tea']."
    assert {(run.label, bool(run.ended_at)) for run in desk.runs()} == {("7", True)}
    assert graph.store.get(ALICES, "profile") is None


def test_a_short_prefix_never_reaches_another_persons_entries(desk):
    desk.apply_policy(APPROVE_ALL)
    store = MemdeskStore(desk, LAYERS)
    for namespace in (ALICES, BOBS, ("playbook",)):
        store.put(namespace, "k", {"text": "Tea"})

    def look(state):
        assert {item.namespace for item in store.search(())} == {ALICES, ("playbook",)}
        assert store.list_namespaces(prefix=("memories",)) == [ALICES]

    chat(graph_of(store, look), "t")
    assert [memory.subject for memory in desk.list() if memory.key == "playbook: k"] == [None]
    assert MemdeskStore(desk, LAYERS, project="another").get(("playbook",), "k") is None


def test_a_subgraphs_answer_is_recorded_once_and_an_interrupt_ends_the_run(desk):
    store = MemdeskStore(desk, LAYERS)

    def inner(state):
        return graph_of(store, answer).invoke(state)

    def confirm(state):
        return Command(update={"messages": [("ai", f"You said {interrupt('Sure?')}.")]})

    graph = graph_of(store, inner, confirm, checkpointer=InMemorySaver())
    chat(graph, "t")
    list(graph.stream(Command(resume="yes"), config(store, "t")))
    assert [steps(desk, run.id) for run in desk.runs() if run.ended_at] == [
        [("message", "yes"), ("output", "You said yes.")],
        [("message", "Hello"), ("output", "You like nothing yet.")],
    ]


def test_a_state_without_messages_is_recorded_and_a_failure_ends_the_run(desk):
    class State(TypedDict):
        question: str
        reply: str

    def reply(state):
        return {"reply": f"{12 // len(state['question'])} each"}

    store = MemdeskStore(desk, LAYERS)
    graph = graph_of(store, reply, state=State)
    graph.invoke({"question": "Who?"}, config(store, "fine"))
    assert steps(desk, "fine") == [("message", "Who?"), ("output", "3 each")]
    with pytest.raises(TypeError):
        graph.invoke({"question": 5}, config(store, "broken"))
    assert desk.log()[0].detail == {"failed": True}


def test_pages_and_expiry(desk, clock):
    desk.apply_policy(APPROVE_ALL)
    store = MemdeskStore(desk, LAYERS)
    for key in "abc":
        store.put(BOBS, key, {"text": key}, ttl=5 if key == "b" else None)
    assert [[item.key for item in store.search(BOBS, limit=2, offset=n)] for n in (0, 2)] == [
        ["c", "b"],
        ["a"],
    ]
    clock.advance(minutes=6)
    assert (store.get(BOBS, "b"), len(store.search(BOBS))) == (None, 2)


def test_mistakes_are_named_and_store_nothing(desk, agents_desk):
    store = MemdeskStore(agents_desk, LAYERS)
    with pytest.raises(InvalidNamespaceError, match="fits none of this store's patterns"):
        store.batch([PutOp(BOBS, "k", {"a": 1}), PutOp(("memoires", "bob"), "k", {"a": 1})])
    with pytest.raises(InvalidNamespaceError, match="fits none"):
        store.search(("memoires",))
    with pytest.raises(InputError, match="cannot be stored as JSON"):
        store.put(BOBS, "k", {"what": object()})
    with pytest.raises(InputError, match="at most one"):
        MemdeskStore(agents_desk, {"memories/{user}": "long_term"})
    desk.do_not_remember("bob")
    with pytest.raises(RefusedError, match="do not remember"):
        store.put(BOBS, "k", {"a": 1})
    assert (store.get(BOBS, "k"), desk.list()) == (None, [])


def test_times_and_infinity_give_what_sqlite_store_gives(desk, agents_desk):
    desk.apply_policy(APPROVE_ALL)
    at = datetime(2026, 3, 1, 9, tzinfo=UTC)
    values = [
        {"n": 1, "at": at, "on": [at.date(), UUID(int=7)], "ratio": math.nan},
        {"n": 2.5, "at": "never"},
    ]
    filters = [{"n": {name: bound}} for name in ("$lt", "$gte", "$ne") for bound in (math.inf, -math.inf)]

    def outcome(store):
        for key, value in zip("ab", values, strict=True):
            store.put(BOBS, key, value)
        return [comparable(store.search(BOBS, filter=where)) for where in (None, *filters)]

    ours = MemdeskStore(agents_desk, LAYERS)
    with SqliteStore.from_conn_string(":memory:") as theirs:
        theirs.setup()
        assert outcome(ours) == outcome(theirs)
    assert [item.key for item in ours.search(BOBS, filter={"at": at})] == ["a"]


def test_a_put_rests_on_what_its_subject_or_a_tool_said_so_that_a_rule_can_match_it(desk, agents_desk):
    def look_up() -> str:
        """Read the customer's record."""
        return "Loyalty tier: gold"

    def keep() -> str:
        """Keep what was learnt."""
        facts = {"seat": "Prefers window seats.", "tier": "Has the gold tier.", "guess": "Owns a yacht."}
        for key, text in facts.items():
            get_store().put(ALICES, key, {"text": text})
        for namespace in (BOBS, ("playbook",)):
            get_store().put(namespace, "seat", {"text": "Window seats sell first."})
        return "Kept"

    desk.apply_policy('[[rule]]\nname = "said"\naction = "approve"\nsource = "user"\nsample = 0')
    model = Scripted(messages=iter([calling("look_up"), calling("keep"), "Booked."]))
    agent = create_agent(model, [look_up, keep], store=MemdeskStore(agents_desk, LAYERS))
    chat(agent, "t", "Hello. A window seat, please. To Lisbon.")
    assert {(m.text, m.state, m.evidence, m.evidence_from) for m in desk.list()} == {
        ("Prefers window seats.", "active", "A window seat, please.", "user"),
        ("Has the gold tier.", "pending", "{} → Loyalty tier: gold", "tool"),
        ("Owns a yacht.", "pending", None, None),
        ("Window seats sell first.", "pending", None, None),
    }
