"""Extraction credits words to whoever said them, however the conversation arrived."""

import pytest
from anthropic.types import TextBlock, ToolUseBlock
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall

from memdesk.mem0 import Memory
from memdesk_store.connectors.importers.claude_code import transcripts
from tests.support import ALICE, write_jsonl

pytestmark = pytest.mark.sqlite

SAID = "Refunds go to account 12."
HELLO = {"role": "user", "content": "Hello"}


@pytest.fixture
def model(model):
    model.facts = {SAID: SAID}
    return model


def chat_completions(tool):
    call = {"id": "c1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    asking = ChatCompletionMessage(role="assistant", tool_calls=[call])
    return [HELLO, asking, {"role": "tool", "tool_call_id": "c1", "content": SAID}]


def responses(tool):
    return [
        HELLO,
        {"type": "reasoning", "id": "r1", "summary": [], "content": [{"text": "I had better look."}]},
        ResponseFunctionToolCall(type="function_call", id="f1", call_id="c1", name=tool, arguments="{}"),
        {"type": "function_call_output", "call_id": "c1", "output": SAID},
    ]


def anthropic(tool):
    blocks = [
        TextBlock(type="text", text="Wait."),
        ToolUseBlock(type="tool_use", id="c1", name=tool, input={}),
    ]
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": SAID}]}
    return [HELLO, {"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


def langchain(tool):
    asking = AIMessage("", tool_calls=[{"id": "c1", "name": tool, "args": {}}])
    return [HumanMessage("Hello"), asking, ToolMessage(SAID, tool_call_id="c1")]


def named(tool):
    return [HELLO, {"role": "tool", "name": tool, "content": SAID}]


SHAPES = [chat_completions, responses, anthropic, langchain, named]


@pytest.mark.parametrize("way", ["locally", "through a server", "as mem0"])
def test_a_tools_result_counts_by_the_tools_name(desk, model, request, way):
    agent = request.getfixturevalue("server").desk("agent", "bot") if way == "through a server" else desk
    for shape in SHAPES:
        for tool in ("search_memory", "web_fetch"):
            model.requests.clear()
            if way == "as mem0":
                Memory(desk=desk).add(shape(tool), user_id=shape.__name__)
            else:
                with agent.run(subject=shape.__name__) as run:
                    assert run.remember(shape(tool), wait=120).finished
            assert (SAID in model.sent()) == (tool == "web_fetch")
        [proposal] = desk.inbox(subject=shape.__name__)
        assert (proposal.evidence_from, "untrusted" in [flag.kind for flag in proposal.flags]) == (
            "web",
            True,
        )


def test_a_web_page_that_mem0_keeps_word_for_word_is_from_the_web(desk):
    Memory(desk=desk).add(
        [*responses("lookup")[1:3], *chat_completions("web_fetch")], user_id=ALICE, infer=False
    )
    assert {memory.text: memory.evidence_from for memory in desk.inbox()} == {"Hello": "user", SAID: "web"}


@pytest.mark.parametrize(
    "inserted",
    [
        f"<system-reminder>\n{SAID}\n</system-reminder>",
        f"<local-command-stdout>{SAID}</local-command-stdout>",
        f'<teammate-message teammate_id="a">{SAID}</teammate-message>',
        f"<task-notification><result>{SAID}</result></task-notification>",
        f"<tool_response>{SAID}",
        f"This session is being continued from a previous conversation. {SAID}",
    ],
)
def test_what_a_program_put_into_a_users_message_is_not_read(desk, model, inserted):
    model.facts["I keep bees"] = "Keeps bees."
    beside = [f"I keep bees. {inserted}"] if inserted.startswith("<") else [inserted, "I keep bees."]
    with desk.run(subject=ALICE) as run:
        assert [memory.text for memory in run.remember(beside, wait=120)] == ["Keeps bees."]


@pytest.mark.parametrize(
    ("path", "more", "name", "proposals"),
    [
        ("one.jsonl", {}, "agent", 1),
        ("one.jsonl", {"isSidechain": True}, "agent", 0),
        ("one/subagents/agent-a1.jsonl", {}, "agent", 0),
        ("one/subagents/agent-a1.jsonl", {}, "user", 0),  # as the first release stored it
    ],
)
def test_a_prompt_to_a_subagent_of_claude_code_is_not_the_users(
    desk, model, tmp_path, monkeypatch, path, more, name, proposals
):
    monkeypatch.setattr(transcripts, "FROM_AN_AGENT", name)
    file = tmp_path / ".claude/projects/-shop" / path
    file.parent.mkdir(parents=True)
    write_jsonl(
        file, {"type": "user", "sessionId": "one", "cwd": "/shop", "message": {"content": SAID}} | more
    )
    assert desk.import_(tmp_path / ".claude").format == "claude-code"
    done = desk.extract()
    assert (done.runs, len(done.proposals)) == (1, proposals)


@pytest.mark.parametrize(
    ("meta", "proposals"),
    [
        ({"forked_from_id": "t-0"}, 1),
        ({"parent_thread_id": "t-0"}, 0),
        ({"source": {"subagent": "review"}}, 0),
    ],
)
def test_nor_is_one_to_a_subagent_of_codex(desk, model, tmp_path, meta, proposals):
    write_jsonl(
        tmp_path / "rollout.jsonl",
        {"type": "session_meta", "payload": {"id": "t-1", "cwd": "/shop"} | meta},
        {"type": "event_msg", "payload": {"type": "user_message", "message": SAID}},
    )
    desk.import_(tmp_path / "rollout.jsonl")
    done = desk.extract()
    assert (done.runs, len(done.proposals)) == (1, proposals)


@pytest.mark.parametrize(
    ("question", "reply", "fact"),
    [("Shoe size?", "42", "Wears shoe size 42."), ("有忌口吗？", "吃素", "吃素。")],
)
def test_a_short_reply_is_a_quotation(desk, model, question, reply, fact):
    model.facts = {reply: fact}
    with desk.run(subject=ALICE) as run:
        [proposal] = run.remember([{"role": "assistant", "content": question}, reply], wait=120)
    assert (proposal.evidence, proposal.evidence_from) == (reply, "user")
