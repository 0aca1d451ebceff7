"""While the store makes every write wait, each integration leaves the event loop free."""

import asyncio

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph

from memdesk import AsyncDesk, Desk
from memdesk.anthropic import AsyncMemdeskMemoryTool
from memdesk.langgraph import MemdeskStore
from memdesk.openai_agents import MemdeskProcessor
from tests.sdk.test_async import locked
from tests.support import ALICE


@pytest.fixture(params=[Desk, AsyncDesk])
async def either(request, store):
    given = request.param(store)
    yield given
    agents.set_trace_processors([])
    if isinstance(given, AsyncDesk):
        await given.close()


async def held_up(store, work):
    """Return the work's result, having seen the loop turn while one of its writes waited."""
    with locked(store):
        task = asyncio.ensure_future(work)
        while not (store.waiting_writers or task.done()):
            await asyncio.sleep(0.001)
        assert not task.done()
    return await task


async def test_the_agents_sdk_answers_before_its_steps_are_stored_and_they_keep_their_order(
    desk, store, either
):
    @agents.function_tool
    def book(seat: int) -> str:
        return "Booked"

    memory = MemdeskProcessor(either)
    agents.set_trace_processors([memory])

    def chat(*calls):
        script = ([function_call(*each, call_id=f"call-{n}")] for n, each in enumerate(calls))
        model = ScriptedModel([*script, [assistant_message("Done.")]])
        config = agents.RunConfig(group_id=f"{len(calls)} calls", trace_metadata={"subject": ALICE})
        agent = agents.Agent("Travel", model=model, tools=[book, *memory.tools])
        return agents.Runner.run(agent, "Book", run_config=config, hooks=memory.hooks)

    with locked(store):
        await chat(*(("book", {"seat": seat}) for seat in range(6)))
        with store.reading("default") as tx:
            assert tx.position() == 0
    booked = [f'{{"seat":{seat}}} → Booked' for seat in range(6)]
    assert [step.text for step in desk.runs("6 calls").steps] == ["Book", *booked, "Done."]

    await held_up(store, chat(("book", {"seat": 1}), ("note", {"text": "Seat 1"})))
    assert [step.kind for step in desk.runs("2 calls").steps] == ["message", "tool_call", "write", "output"]


async def test_langgraph(desk, store, either):
    async def keep(state):
        await get_store().aput(("memories", "ada"), "drink", {"text": "Likes tea"})
        return {"messages": [("ai", "Noted.")]}

    memories = MemdeskStore(either, {"memories/{subject}": "long_term"})
    graph = StateGraph(MessagesState).add_node(keep).add_edge(START, "keep").compile(store=memories)
    config = {"configurable": {"thread_id": "t"}, "callbacks": [memories.callback("ada")]}
    await held_up(store, graph.ainvoke({"messages": ["Tea"]}, config))
    assert [step.kind for step in desk.runs("t").steps] == ["message", "write", "output"]


async def test_anthropic(desk, store, either):
    run = either.run(subject=ALICE)
    tool = AsyncMemdeskMemoryTool(await run if isinstance(either, AsyncDesk) else run)
    await held_up(store, tool.call({"command": "create", "path": "/memories/a", "file_text": "Likes tea"}))
    assert [memory.text for memory in desk.inbox()] == ["Likes tea"]
