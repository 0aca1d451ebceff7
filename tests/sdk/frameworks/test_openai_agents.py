import asyncio
import json

import agents
import httpx2
import pytest
from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call
from mcp import Client
from openai import AsyncOpenAI
from openai.types.responses import ResponseFunctionWebSearch

from memdesk.openai_agents import MemdeskProcessor
from memdesk_store.connectors.mcp import tools
from tests.support import ALICE, APPROVE_ALL, BOB, NO_SUCH_MEMORY, everything, python, remember

SEAT = "Alice prefers window seats."


@pytest.fixture(autouse=True)
def _no_exporter():
    agents.set_trace_processors([])
    yield
    agents.set_trace_processors([])


def registered(desk):
    processor = MemdeskProcessor(desk, agent="travel")
    agents.set_trace_processors([processor])
    return processor


def call(tool, **arguments):
    return function_call(tool, arguments, call_id=f"call-{tool}")


def about(label, subject=ALICE, **options):
    return RunConfig(group_id=label, trace_metadata={"subject": subject}, **options)


def client_answering(*script):
    """A real client whose HTTP answers are scripted, in the shape of whichever API it asks."""
    items = (assistant_message(item) if isinstance(item, str) else item for item in script)

    def respond(request):
        item = next(items).model_dump(exclude_none=True)
        if request.url.path.endswith("/responses"):
            return httpx2.Response(
                200, json={"id": "r", "object": "response", "model": "m", "output": [item]}
            )
        message = {"role": "assistant", "content": item["content"][0]["text"] if "content" in item else None}
        if "call_id" in item:
            message["tool_calls"] = [{"index": 0, "id": item["id"], "type": "function", "function": item}]
        reply = {"id": "c", "created": 1, "model": "m", "choices": [{"index": 0, "finish_reason": "stop"}]}
        streamed = json.loads(request.content).get("stream")
        reply["choices"][0]["delta" if streamed else "message"] = message
        events = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        return httpx2.Response(200, text=events) if streamed else httpx2.Response(200, json=reply)

    return AsyncOpenAI(
        api_key="none", http_client=httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    )


async def results_of(memory, config, *calls, said="Hello"):
    """What the model is told of its calls, which it makes one after another."""
    model = ScriptedModel([*([each] for each in calls), [assistant_message("Done.")]])
    agent = Agent("Travel", model=model, tools=memory.tools)
    result = await Runner.run(agent, said, run_config=config, hooks=memory.hooks)
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


def steps(desk, run):
    return [(step.kind, step.text) for step in desk.runs(run).steps]


def test_the_manuals_example_runs(run_example, monkeypatch):
    client = client_answering(call("propose", text=SEAT), "Booked.", call("recall", query="seat"), "Window.")
    monkeypatch.setattr("agents.models._openai_shared._default_openai_client", client)
    run_example("docs/integrations/openai-agents.md")


@pytest.mark.parametrize(
    ("model", "streamed"),
    [
        (agents.OpenAIResponsesModel, False),
        (agents.OpenAIChatCompletionsModel, False),
        (agents.OpenAIChatCompletionsModel, True),
    ],
)
async def test_a_trace_becomes_a_run_with_each_step_once(desk, model, streamed):
    @agents.function_tool
    def book(city: str) -> str:
        return "Seat 12A"

    client = client_answering(call("recall", query="seat"), call("book", city="Lisbon"), "You have 12A.")
    agent = Agent("Travel", model=model("m", client), tools=[*registered(desk).tools, book])
    said = [
        {"role": role, "content": text}
        for role, text in (("user", "Hi"), ("assistant", "Hi"), ("user", "Book"))
    ]
    if streamed:
        assert [
            event async for event in Runner.run_streamed(agent, said, run_config=about("t")).stream_events()
        ]
    else:
        await Runner.run(agent, said, run_config=about("t"))
    assert steps(desk, "t") == [
        ("message", "Book"),
        ("recall", "seat"),
        ("tool_call", '{"city":"Lisbon"} → Seat 12A'),
        ("output", "You have 12A."),
    ]
    [run] = desk.runs()
    assert (run.subject, run.agent, run.model, bool(run.ended_at)) == (ALICE, "travel", "m", True)


async def test_only_what_was_approved_is_recalled_and_why_names_it(desk, agents_desk):
    memory = registered(agents_desk)

    async def chat(label, *calls, subject=ALICE, answer="Done."):
        model = ScriptedModel([calls, [assistant_message(answer)]], emit_traces=True)
        agent = Agent("Travel", model=model, tools=memory.tools)
        result = await Runner.run(agent, "A seat", run_config=about(label, subject), hooks=memory.hooks)
        return " ".join(item.output for item in result.new_items if item.type == "tool_call_output_item")

    recall = call("recall", query="window seats")
    told = await chat(
        "monday", call("propose", text=SEAT, kind="preference"), call("note", text="Seats are few")
    )
    assert "waits for review" in told
    assert "Seats are few" in await chat("monday", recall)
    assert await chat("tuesday", recall) == "Nothing is remembered about that."
    approved = desk.approve(desk.inbox()[0].ref)
    assert SEAT not in await chat("bobs", recall, subject=BOB)
    assert SEAT in await chat("friday", recall, answer=f"By the window [{approved.id}].")

    [cause] = desk.why("friday").memories
    assert (cause.id, cause.run, "cited" in [found.kind for found in cause.evidence]) == (
        approved.id,
        "monday",
        True,
    )
    assert [kind for kind, _ in steps(desk, "friday")].count("output") == 1
    assert "No memory has the id" in await chat(
        "typo", call("report", memory=NO_SUCH_MEMORY, verdict="wrong")
    )
    await chat("saturday", call("report", memory=approved.id, verdict="wrong"))
    assert desk.inbox()[0].proposal.retraction


async def test_a_run_that_waits_for_approval_and_hands_off_stays_one_run(desk):
    @agents.function_tool(needs_approval=True)
    def pay() -> str:
        return "Paid"

    memory = registered(desk)
    model = ScriptedModel([[call("transfer_to_cashier")], [call("pay")], [assistant_message("All paid.")]])
    model.model = "m"  # which the resumed run, beginning with a tool, has yet to learn
    agent = Agent("Travel", model=model, handoffs=[Agent("cashier", model=model, tools=[pay])])
    paused = await Runner.run(agent, "Pay", run_config=about("t"), hooks=memory.hooks)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    await Runner.run(agent, state, run_config=about("t"), hooks=memory.hooks)
    assert [text for _, text in steps(desk, "t")] == [
        "Pay",
        "Travel → cashier",
        "{}",
        "{} → Paid",
        "All paid.",
    ]
    assert desk.runs("t").ended_at


async def test_with_tracing_off_the_tools_say_what_to_do(desk):
    agent = Agent("Travel", model=ScriptedModel([[call("note", text="Hi")]]), tools=registered(desk).tools)
    with pytest.raises(agents.UserError, match="Leave tracing on"):
        await Runner.run(agent, "Hi", run_config=about("t", tracing_disabled=True))
    assert desk.runs() == []


async def test_in_the_applications_own_trace_each_person_gets_their_own_run(desk, agents_desk):
    memory = registered(agents_desk)
    with agents.trace("Morning"), agents.custom_span("Queue"):
        await asyncio.gather(
            results_of(memory, about("a"), call("propose", text=SEAT, evidence_from="user"), said="Window"),
            results_of(memory, about(7, 1815), call("propose", text="Likes the aisle."), said="Aisle"),
        )
    assert {(m.text, m.subject, m.run, m.evidence_from) for m in desk.inbox()} == {
        (SEAT, ALICE, "a", "user"),
        ("Likes the aisle.", "1815", "7", None),
    }
    assert [(run.subject, run.ended_at is not None) for run in desk.runs() if run.label == "a"] == [
        (ALICE, True)
    ]
    assert [kind for kind, _ in steps(desk, "7")] == ["message", "write", "output"]
    desk.erase(subject=ALICE)
    assert "indow" not in everything(desk)


async def test_the_outer_traces_own_subject_counts(desk):
    memory = registered(desk)
    with agents.trace("Morning", group_id="t", metadata={"subject": 1815}):
        for text in ("Likes tea.", "Likes jazz."):
            await results_of(memory, RunConfig(), call("propose", text=text))
    assert [(memory.subject, memory.run) for memory in desk.inbox()] == [("1815", "t")] * 2
    assert len(desk.runs()) == 1


async def test_without_a_subject_nothing_personal_is_kept_for_everyone(desk):
    desk.apply_policy(APPROVE_ALL)
    proposed = [
        {"text": "Alice lives in Lisbon."},
        {"text": "Window seats.", "kind": "preference"},
        {"text": "Alice is diabetic.", "kind": "fact"},
        {"text": "Alice cycles.", "kind": "fact", "evidence": "I cycle to my office."},
        {"text": "Check the fare before booking.", "kind": "lesson"},
    ]
    calls = [function_call("propose", each, call_id=f"call-{n}") for n, each in enumerate(proposed)]
    told = await results_of(registered(desk), about("t", None), *calls)
    assert ["whose conversation" in each for each in told] == [True, True, True, True, False]
    assert [memory.text for memory in desk.list()] == ["Check the fare before booking."]
    assert steps(desk, "t")[0] == ("message", "Hello")


@pytest.mark.parametrize("hooked", [False, True])
async def test_a_web_search_is_a_tool_call(desk, hooked):
    action = {"type": "search", "query": "Lisbon weather"}
    search = ResponseFunctionWebSearch(id="w", type="web_search_call", status="completed", action=action)
    memory, model = registered(desk), agents.OpenAIResponsesModel("m", client_answering(search, "Sunny."))
    agent = Agent("Travel", model=model, tools=[agents.WebSearchTool()])
    await Runner.run(agent, "Weather?", run_config=about("t"), hooks=memory.hooks if hooked else None)
    run = desk.runs("t")
    assert (run.model, [step.name for step in run.steps]) == ("m", ["user", "web_search", None])
    assert json.loads(run.steps[1].text) == action


async def test_the_tools_are_those_of_mcp(desk):
    def shape(schema):
        return {name: each.get("description") for name, each in schema["properties"].items()}

    memory = registered(desk)
    async with Client(tools.server(lambda request: None)) as client:
        served = (await client.list_tools()).tools
    assert [(t.name, t.description, shape(t.params_json_schema)) for t in memory.tools] == [
        (t.name, t.description, shape(t.input_schema)) for t in served
    ]

    tea = remember(desk, "Likes tea")
    told = await results_of(
        memory,
        about("t"),
        call("recall", query="tea", limit=None, budget=1, index=None),
        call("expand", memory=tea.id, to=None),
        call("note", text="Halfway", layer="task", key=None),
        call("resume"),
        call("record_output", text="Done.", cites=[tea.id]),
    )
    assert f"over the budget: {tea.id}" in told[0]
    assert (json.loads(told[1])["text"], json.loads(told[3])["notes"][0]["text"]) == ("Likes tea", "Halfway")
    assert [step for step in steps(desk, "t") if step[0] == "output"] == [("output", "Done.")]


async def test_a_step_that_cannot_be_stored_is_logged_and_the_agent_goes_on(server, caplog):
    memory = registered(server.desk("agent", subjects=[BOB]))
    assert await results_of(memory, about("t"), said="My secret") == []
    memory.force_flush()
    assert ("only for certain subjects" in caplog.text, "My secret" in caplog.text) == (True, False)


@pytest.mark.slow
def test_a_program_that_exits_at_once_loses_no_step(desk):
    code = """
import agents, memdesk, memdesk.openai_agents
from agents.testing import ScriptedModel, assistant_message
memory = memdesk.openai_agents.MemdeskProcessor(memdesk.AsyncDesk())
agents.set_trace_processors([memory])
agent = agents.Agent("Travel", model=ScriptedModel([[assistant_message("Bye.")]]))
agents.Runner.run_sync(agent, "Hi", run_config=agents.RunConfig(group_id="t"), hooks=memory.hooks)
"""
    assert python(code).communicate() == ("", "")
    assert (steps(desk, "t"), bool(desk.runs("t").ended_at)) == (
        [("message", "Hi"), ("output", "Bye.")],
        True,
    )


async def test_an_inner_agent_with_a_subject_of_its_own_leaves_the_conversation_where_it_is(desk):
    memory = registered(desk)
    script = [[call("propose", text="Likes the aisle.")], [assistant_message("Kept.")]]
    inner = Agent("Clerk", model=ScriptedModel(script), tools=memory.tools)
    script = [[call("clerk", input="Bob's seat")], [assistant_message("Done.")]]
    outer = Agent(
        "Travel", model=ScriptedModel(script), tools=[inner.as_tool("clerk", "", run_config=about("b", BOB))]
    )
    await Runner.run(outer, "For two", run_config=about("a"), hooks=memory.hooks)
    assert [(waiting.subject, waiting.run) for waiting in desk.inbox()] == [(BOB, "b")]
    assert (desk.runs("a").subject, steps(desk, "a")[-1]) == (ALICE, ("output", "Done."))
