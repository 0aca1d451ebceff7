import json

import agents
import httpx2
import pytest
from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call
from openai import AsyncOpenAI

from memdesk.openai_agents import MemdeskProcessor
from tests.support import ALICE, BOB, NO_SUCH_MEMORY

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
            return httpx2.Response(200, json={"id": "r", "object": "response", "output": [item]})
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
    assert [(run.subject, run.agent, bool(run.ended_at)) for run in desk.runs()] == [(ALICE, "travel", True)]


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
